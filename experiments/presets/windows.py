"""Clean eyes at the window's scale, and the marked and degraded tiles that are cut from them afresh at every step.

The array `views` is uint8 (views, rows, columns, 5): RGB, the vessels' strength, and the sclera, each in 0-255.
"""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from experiments import real_data
from experiments.presets.close_ups import resize
from experiments.presets.retinas import Retina
from experiments.presets.seeds import MARK_SEED, PLAIN_SEED, WINDOW_SEED
from sclera_keras.datasets.synthetic import Capture, Identity, Vessels, lifelike
from sclera_keras.datasets.synthetic.degradation import Degradation
from sclera_keras.datasets.synthetic.fields import ramp
from sclera_keras.datasets.synthetic.marks import Ink, Mark
from sclera_keras.datasets.synthetic.render import render, render_raw
from sclera_keras.eye import GAZES, WINDOW_IRIS
from sclera_keras.io import images
from sclera_keras.training.material import Arrays
from sclera_keras.training.objectives import MarkedExample

VIEWS = 2  # of each identity, at one gaze
SIZE = (608, 352)  # width and height, which hold the eye's opening

_GAZE_SHARES = (0.15, 0.15, 0.55, 0.15)
_CLEAR_DENSITY = 0.1  # a vessel this dense counts in full, and a fainter one less
_LARGE = 1.6  # a plain eye is rendered so much larger, and reduced as a close-up is
_LARGEST = 2.4  # likewise, for a `plain_view`
_RETINAL_ZOOM = 0.38  # brings the vessels to about the width of scleral ones
_RETINAL_ABSORPTION = np.array([0.15, 1, 0.95])  # of red, green and blue, by a vessel

# Shares of the identities.
_PLAIN = 0.35  # as `Identity.draw` gives them: redder than most real eyes
_BLOODLESS = 0.12  # of the others: with no vessel at all
_STRAINED = 0.2  # likewise
_HARSH = 0.15
# Shares of the tiles.
_TURNED_ANY_WAY = 0.3
_UNRESAMPLED = 0.25  # resampling blurs the labels, and the network would learn that blur
_MARKED = 0.4
_SMALL = 0.55
_CUT_OFF = 0.08


def rendered_views(number: int) -> Arrays:
    """Render one identity twice, with a camera that adds next to no noise."""
    rng = np.random.default_rng([WINDOW_SEED, number, 9])
    plain = rng.random() < _PLAIN
    identity = (Identity.draw if plain else lifelike.identity)(WINDOW_SEED, number, "LR"[number % 2])
    if not plain and rng.random() < _BLOODLESS:
        identity = replace(identity, vessels=Vessels.none())
    gaze = int(rng.choice(len(GAZES), p=_GAZE_SHARES))
    views = []
    for view in range(VIEWS):
        scale = _LARGE if plain and view else 1
        width, height = (round(scale * length) for length in SIZE)
        capture = (Capture.draw if plain else lifelike.capture)(rng, GAZES[gaze], SIZE, rng.random() < _HARSH)
        if not plain and rng.random() < _STRAINED:
            capture = lifelike.strained(capture, rng)
        centre = (width / 2, scale * (150 - 12 * capture.pose.lid_pull))
        capture = capture.with_pose(size=(width, height), iris_width=scale * WINDOW_IRIS, centre=centre)
        capture = replace(capture, camera=replace(capture.camera, noise=0.1, sharpening=0))
        raw = render_raw(identity, capture)
        strength = np.sqrt(raw.vessel_cover * np.minimum(raw.vessel_density / _CLEAR_DENSITY, raw.vessel_cover))
        planes = np.dstack([raw.image, np.round(255 * strength), 255 * raw.sclera]).astype(np.uint8)
        views.append(_reduced(planes))
    return {"views": np.stack(views)}


def plain_view(number: int) -> Arrays:
    """Render a plain eye at a close-up's size, and reduce it. Every vessel counts in full, as in a true mask."""
    rng = np.random.default_rng([WINDOW_SEED, number, 13])
    scale = np.exp(rng.uniform(0, np.log(_LARGEST)))
    width, height = (round(scale * length) for length in SIZE)
    capture = Capture.draw(rng, rng.choice(GAZES), SIZE)
    capture = capture.with_pose(size=(width, height), iris_width=scale * WINDOW_IRIS, centre=(width / 2, scale * 170))
    rendering = render(Identity.draw(PLAIN_SEED, number, "LR"[number % 2]), capture)
    planes = np.dstack([rendering.image, 255 * rendering.vessels, 255 * rendering.sclera]).astype(np.uint8)
    return {"views": np.dstack([resize(part, SIZE[0] / width)[: SIZE[1]] for part in np.dsplit(planes, [3])])[None]}


def plain_tile(view: np.ndarray, side: int, rng: np.random.Generator) -> MarkedExample:
    """Cut a tile from the sclera of a `plain_view`, with no mark and no other camera."""
    on_sclera = np.argwhere(view[::8, ::8, 4]) * 8
    centre = rng.choice(on_sclera) if len(on_sclera) else np.zeros(2, int)
    top, left = np.clip(centre - side // 2 + rng.integers(-8, 8, 2), 0, np.subtract(view.shape[:2], side))
    tile = view[top : top + side, left : left + side][:, :: rng.choice([1, -1])].astype(np.float32)
    vessels, sclera = tile[..., 3] / 255, tile[..., 4] / 255
    return MarkedExample(tile[..., :3], np.dstack([vessels, np.zeros_like(vessels), sclera]))


def _reduced(planes: np.ndarray) -> np.ndarray:
    """To `SIZE`. OpenCV averages at most four channels at once."""
    return np.dstack([cv2.resize(part, SIZE, interpolation=cv2.INTER_AREA) for part in np.dsplit(planes, [3])])


def retinal_views(retinas: list[tuple[Path, Path]], number: int) -> Arrays:
    """Repaint real vessels from the retina's orange onto white, faintly and clearly, so only their shapes count."""
    rng = np.random.default_rng([WINDOW_SEED, number, 12])
    retina = Retina.read(*retinas[number])
    views = []
    for contrast in (0.2, 0.35, 0.6, 1.1):
        painted = retina.painted(rng.uniform(170, 225), contrast, _RETINAL_ABSORPTION)
        planes = [*np.moveaxis(painted, -1, 0), retina.cover, 255.0]
        reduced = [resize(plane * retina.field_of_view, _RETINAL_ZOOM) for plane in planes]
        views.append(np.dstack(reduced).round().astype(np.uint8))
    return {"views": np.stack(views)}


def london_view(photograph: Path, mask: Path) -> Arrays:
    """Enlarge a real eye that is too small to show a vessel. Whatever a network sees in it, it has invented."""
    iris = real_data.london_landmarks(photograph)["iris"]
    zoom = WINDOW_IRIS / np.ptp(iris[:, 0])
    framing = np.column_stack([zoom * np.eye(2), np.divide(SIZE, 2) - zoom * iris.mean(0)])
    image = cv2.warpAffine(images.read_image(photograph), framing, SIZE, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    sclera = cv2.warpAffine(images.read_mask(mask) * np.uint8(255), framing, SIZE)
    return {"views": np.dstack([image, np.zeros_like(sclera), sclera])[None]}


def mark_cover(number: int) -> Arrays:
    """Draw the shape of one mark, as `cover`. Its ink is drawn at each use."""
    return {"cover": Mark.draw(np.random.default_rng([MARK_SEED, number])).cover}


def marked_tile(
    view: np.ndarray, cover: np.ndarray, side: int, bloodlike_share: float, rng: np.random.Generator
) -> MarkedExample:
    """Cut a tile around a pixel of the sclera, and show it as some camera would, perhaps through a mark."""
    on_sclera = np.argwhere(view[::8, ::8, 4])[:, ::-1] * 8
    centre = (rng.choice(on_sclera) if len(on_sclera) else np.zeros(2)) + rng.normal(0, side / 8, 2)
    degrees = rng.uniform(0, 360) if rng.random() < _TURNED_ANY_WAY else rng.normal(0, 4)
    framing = _framing(centre, degrees, rng.lognormal(0, 0.13), side, mirror=rng.random() < 0.5)
    if rng.random() < _UNRESAMPLED:
        framing = _framing(centre.round(), 0, 1, side, mirror=rng.random() < 0.5)
    clean = _warp(view[..., :3], framing, side, cv2.INTER_CUBIC).astype(np.float32)
    vessels = _warp(view[..., 3], framing, side, cv2.INTER_CUBIC) / np.float32(255)
    sclera = _warp(view[..., 4], framing, side) / np.float32(255)

    marked = clean
    if rng.random() < _MARKED:
        zoom = np.exp(rng.uniform(np.log(0.5), np.log(1.6)))
        placing = _framing(rng.uniform(200, len(cover) - 200, 2), rng.choice([0, degrees]), zoom, side)
        ink = Ink.draw_bloodlike(rng) if bloodlike_share and rng.random() < bloodlike_share else Ink.draw(rng)
        marked = ink.apply(clean, _warp(cover, placing, side) / np.float32(255))
    marks = ramp(np.abs(marked - clean).max(-1), 1, 8)

    image = as_photographed(marked, rng)
    labels = np.dstack([vessels, marks, sclera])
    if rng.random() < _CUT_OFF:
        beyond_frame = (slice(None),) * rng.integers(2) + (slice(int(rng.integers(side // 2, side)), None),)
        image[beyond_frame] = 0
        labels[beyond_frame] = 0
    return MarkedExample(image, labels)


def as_photographed(window: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Show part of a window as it would come from a large photograph, or from a small one that was enlarged."""
    if rng.random() < _SMALL:
        iris_width = np.exp(rng.triangular(np.log(65), np.log(105), np.log(WINDOW_IRIS)))
        camera = Degradation.draw_phone(rng, iris_width / WINDOW_IRIS)
    else:
        # Reducing a large photograph averages its noise and compression away.
        sharpening = rng.uniform(0, 0.8) * (rng.random() < 0.3)
        camera = Degradation(noise=1.8 * rng.uniform() ** 2, grain=rng.uniform(0.2, 0.8), sharpening=sharpening)
    photograph = camera.apply(window, rng).astype(np.float32)
    return cv2.resize(photograph, window.shape[1::-1])


def _framing(centre: np.ndarray, degrees: float, zoom: float, side: int, mirror: bool = False) -> np.ndarray:
    """The affine map (2, 3) that brings `centre` to the middle of a tile."""
    linear = cv2.getRotationMatrix2D((0, 0), float(degrees), float(zoom))[:, :2] * [-1 if mirror else 1, 1]
    return np.column_stack([linear, side / 2 - linear @ centre])


def _warp(picture: np.ndarray, framing: np.ndarray, side: int, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.warpAffine(picture, framing, (side, side), flags=interpolation, borderMode=cv2.BORDER_REFLECT)
