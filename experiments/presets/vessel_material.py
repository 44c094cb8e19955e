"""Close-ups of rendered eyeballs, and the tiles that the vessel networks learn from.

A tile is (rows, columns, 4) uint8: the masked photograph of eq. 13.2, then the share of each pixel under a vessel.
"""

import io
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from experiments import real_data
from experiments.presets.workers import VESSEL_SEED, on_all_cores
from sclera_keras.eye import GAZES, WINDOW_IRIS
from sclera_keras.io import images
from sclera_keras.synthetic import Capture, Identity, Vessels, render
from sclera_keras.synthetic.fields import blur, noise
from sclera_keras.synthetic.view import View

VIEWS = 4  # of each identity


@dataclass(frozen=True)
class CloseUp:
    """A photograph cut to the eye's opening, kept compressed."""

    jpeg: bytes
    labels: np.ndarray  # a PNG of the sclera mask and the vessel cover
    iris: tuple[float, float, float]  # x, y, width
    gaze: int

    def unpack(self, zoom: float = 1.0) -> np.ndarray:
        """As a tile of the whole close-up, resized before it is masked, as the cascade does."""
        labels = cv2.imdecode(self.labels, cv2.IMREAD_COLOR)
        assert labels is not None
        image = images.read_image(io.BytesIO(self.jpeg))
        if zoom != 1:
            image, labels = (resize(pixels, zoom) for pixels in (image, labels))
        return np.dstack([image, labels[..., 1]]) * (labels[..., :1] > 127)


def resize(pixels: np.ndarray, zoom: float) -> np.ndarray:
    """Bilinear, with antialiasing."""
    smooth = blur(pixels, 0.35 * np.sqrt(max(zoom**-2 - 1, 0)))
    return cv2.resize(smooth, (max(1, round(pixels.shape[1] * zoom)), max(1, round(pixels.shape[0] * zoom))))


def views_of(seed: int, index: int) -> list[tuple[Identity, Capture]]:
    """Three captures at one gaze and one at a neighbouring gaze, alike in nothing but their vessels."""
    rng = np.random.default_rng([seed, index, 9])
    vessels, gaze = Vessels.grow(rng), str(rng.choice(GAZES, p=(0.22, 0.22, 0.34, 0.22)))
    neighbour = "straight" if gaze != "straight" else str(rng.choice(GAZES))
    return [
        (
            Identity.draw(seed, VIEWS * index + view, vessels=vessels),
            Capture.draw(rng, looking, harsh=rng.random() < 0.35),
        )
        for view, looking in enumerate([gaze, gaze, gaze, neighbour])
    ]


def close_ups(seed: int, identities: int, first: int = 0) -> list[CloseUp]:
    """`VIEWS` in a row of each identity."""
    groups = on_all_cores(partial(_close_ups, seed), range(first, first + identities))
    return [close_up for group in groups for close_up in group]


def _close_ups(seed: int, index: int) -> list[CloseUp]:
    rng, found = np.random.default_rng([seed, index, 10]), []
    for identity, capture in views_of(seed, index):
        if rng.random() < 0.2:  # beyond the renderer's own distances
            capture = capture.with_pose(
                iris_width=rng.choice([rng.uniform(120, 250), rng.uniform(750, 1050)], p=(0.6, 0.4))
            )
        capture = capture.with_pose(size=(4000, 4000), centre=(2000, 2000))
        left, top, right, bottom = View(identity, capture.pose).opening_box(border=0.8)
        capture = capture.with_pose(size=(right - left, bottom - top), centre=(2000 - left, 2000 - top))
        rendering, view = render(identity, capture), View(identity, capture.pose)
        mask = _as_if_predicted(rendering.sclera, view, rng)
        labels = np.dstack([mask, rendering.vessel_cover, np.zeros_like(mask)]) * 255
        png = cv2.imencode(".png", labels.round().astype(np.uint8))[1]
        x, y = view.iris_centre
        found.append(CloseUp(rendering.jpeg, png, (x, y, capture.pose.iris_width), GAZES.index(capture.gaze)))
    return found


def _as_if_predicted(sclera: np.ndarray, view: View, rng: np.random.Generator) -> np.ndarray:
    """A mask that strays onto lids and limbus, so that the networks learn that those hold no vessels."""
    outside, inside = (cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 3) for side in (~sclera, sclera))
    x, y = view.xy
    straying = rng.uniform(0, 0.3) * noise(x * 0.2, y * 0.2, int(rng.integers(2**31))) + rng.uniform(-0.15, 0.4)
    return ((outside - inside) / view.scale < straying) & (view.flesh < 0.3)


def tiles(source: list[CloseUp], shape: tuple[int, int], at_window_scale: bool) -> np.ndarray:
    """Two tiles of each close-up, and of the CHASE_DB1 training subjects one for every sixteen of those."""
    work = partial(_tiles_of, shape, at_window_scale)
    rendered = [tile for pair in on_all_cores(work, enumerate(source)) for tile in pair]
    return np.stack(rendered + _retinal_tiles(shape, len(rendered) // 16, 0.45 if at_window_scale else 0.8))


def _tiles_of(shape: tuple[int, int], at_window_scale: bool, item: tuple[int, CloseUp]) -> list[np.ndarray]:
    rng, close_up = np.random.default_rng([VESSEL_SEED, item[0], 11]), item[1]
    whole = close_up.unpack(WINDOW_IRIS / close_up.iris[2] * rng.uniform(0.85, 1.2) if at_window_scale else 1.0)
    return [_cut(whole, shape, rng) for _ in range(2)]


def _cut(whole: np.ndarray, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """A tile around a random unmasked pixel."""
    rows, columns = shape
    lit = np.argwhere(whole[::8, ::8, 0]) * 8
    top, left = (rng.choice(lit) if len(lit) else 0) + (rng.uniform(0.25, 0.75, 2) * shape).astype(int)
    return np.pad(whole, ((rows, rows), (columns, columns), (0, 0)))[top : top + rows, left : left + columns].copy()


def _retinal_tiles(shape: tuple[int, int], count: int, zoom: float) -> list[np.ndarray]:
    """Real vessels, repainted from the retina's orange onto white, so that their shapes count and not their ground."""
    rng, wholes = np.random.default_rng(VESSEL_SEED), []
    for photograph, tracing in real_data.chase("train"):
        image = images.read_image(photograph)
        field = cv2.erode((image[..., 0] > 20).astype(np.uint8), np.ones((31, 31), np.uint8))[..., None]
        green = np.log(image[..., 1] + np.float32(12))
        density = np.clip(blur(green, 14) - green, -0.1, 1)[..., None]
        for factor in (0.6, 1.0):
            painted = rng.uniform(170, 225) * np.exp(-density * rng.uniform(0.7, 1.6) * np.array([0.25, 1, 0.95]))
            whole = np.dstack([np.clip(painted, 1, 255), images.read_mask(tracing) * 255.0]) * field
            wholes.append(resize(whole.astype(np.uint8), zoom * factor))
    return [_cut(wholes[index % len(wholes)], shape, rng) for index in range(count)]
