"""Rendered close-ups, from which the tiles of `segnet`'s vessel network are cut."""

from dataclasses import dataclass

import cv2
import numpy as np

from sclera_keras.datasets.synthetic import Capture, Identity, Vessels, lifelike, render
from sclera_keras.datasets.synthetic.fields import blur, noise
from sclera_keras.datasets.synthetic.view import View
from sclera_keras.eye import GAZES

VIEWS = 4  # of each identity; the last is at another gaze

# Shares of the captures.
_GAZE_SHARES = (0.22, 0.22, 0.34, 0.22)
_HARSH = 0.35
_UNUSUAL_DISTANCE = 0.2

_FRAME = 4000  # pixels: room for any eye, before the frame is cut to its opening


@dataclass(frozen=True)
class CloseUp:
    """A photograph cut to the eye's opening.

    Attributes:
        image: uint8 (rows, columns, 3).
        labels: uint8 (rows, columns, 2): a sclera mask as a network might give it, and the vessel cover, in 0-255.
    """

    image: np.ndarray
    labels: np.ndarray

    def masked(self) -> np.ndarray:
        """As the cascade masks it (eq. 13.2): uint8 RGB and vessel cover, both 0 off the sclera."""
        return np.dstack([self.image, self.labels[..., 1]]) * (self.labels[..., :1] > 127)


def resize(pixels: np.ndarray, zoom: float) -> np.ndarray:
    """Resize bilinearly, with antialiasing, keeping the dtype."""
    if zoom == 1:
        return pixels
    smooth = blur(pixels, 0.35 * np.sqrt(max(zoom**-2 - 1, 0)))
    rows, columns = (max(1, round(length * zoom)) for length in pixels.shape[:2])
    return cv2.resize(smooth, (columns, rows))


def views_of(seed: int, number: int, is_lifelike: bool = False) -> list[tuple[Identity, Capture]]:
    """Three views of one identity at one gaze, and one at a neighbouring gaze. They share only their vessels.

    Every other lifelike identity also keeps its lids, as a real eye does, so their shape helps but cannot be relied on.
    """
    rng = np.random.default_rng([seed, number, 9])
    vessels = (Vessels.grow_lifelike if is_lifelike else Vessels.grow)(rng)
    draw_identity = lifelike.identity if is_lifelike else Identity.draw
    draw_capture = lifelike.capture if is_lifelike else Capture.draw
    main_gaze = str(rng.choice(GAZES, p=_GAZE_SHARES))
    other_gaze = "straight" if main_gaze != "straight" else str(rng.choice(GAZES))
    keeps_lids = is_lifelike and number % 2 == 0
    views = []
    for view, gaze in enumerate([main_gaze] * (VIEWS - 1) + [other_gaze]):
        identity = draw_identity(seed, VIEWS * number + (0 if keeps_lids else view), vessels=vessels)
        views.append((identity, draw_capture(rng, gaze, harsh=rng.random() < _HARSH)))
    return views


def close_ups_of(seed: int, number: int) -> list[CloseUp]:
    """Render the `VIEWS` close-ups of one identity."""
    rng = np.random.default_rng([seed, number, 10])
    return [_close_up(identity, capture, rng) for identity, capture in views_of(seed, number)]


def _close_up(identity: Identity, capture: Capture, rng: np.random.Generator) -> CloseUp:
    if rng.random() < _UNUSUAL_DISTANCE:
        far = rng.uniform(120, 250)
        near = rng.uniform(750, 1050)
        capture = capture.with_pose(iris_width=rng.choice([far, near], p=(0.6, 0.4)))
    middle = _FRAME // 2
    capture = capture.with_pose(size=(_FRAME, _FRAME), centre=(middle, middle))
    left, top, right, bottom = View(identity, capture.pose).opening_box(border=0.8)
    capture = capture.with_pose(size=(right - left, bottom - top), centre=(middle - left, middle - top))

    rendering = render(identity, capture)
    view = View(identity, capture.pose)
    mask = _as_if_predicted(rendering.sclera, view, rng)
    labels = np.round(np.dstack([mask, rendering.vessel_cover]) * 255).astype(np.uint8)
    return CloseUp(rendering.image, labels)


def _as_if_predicted(sclera: np.ndarray, view: View, rng: np.random.Generator) -> np.ndarray:
    """A mask that strays onto lids and limbus, so that the networks learn that those hold no vessels."""
    outside = cv2.distanceTransform((~sclera).astype(np.uint8), cv2.DIST_L2, 3)
    inside = cv2.distanceTransform(sclera.astype(np.uint8), cv2.DIST_L2, 3)
    x, y = view.xy
    waviness = rng.uniform(0, 0.3) * noise(x * 0.2, y * 0.2, int(rng.integers(2**31)))
    margin = waviness + rng.uniform(-0.15, 0.4)
    return ((outside - inside) / view.scale < margin) & (view.flesh < 0.3)
