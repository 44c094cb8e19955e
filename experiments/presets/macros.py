"""The real macros as training pictures.

They share one lens, one bluish light and one white rest, and most have dark skin. Each copy therefore gets other
colours and another frame.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from experiments.presets.regions import BACKGROUND, CANVAS, HIDDEN_IRIS, IRIS, SCLERA
from experiments.presets.seeds import MACRO_SEED
from experiments.real_data import Macro
from sclera_keras.datasets.synthetic.fields import blur, mix, noise, ramp
from sclera_keras.eye import WINDOW_IRIS
from sclera_keras.io import images
from sclera_keras.training.material import Arrays

TYPICAL_IRIS = 560  # pixels, for a macro that shows none
_REST_ROWS = (1080, 1200)  # the white rest begins between these
_IRIS_TINTS = ((1.3, 0.8, 0.45), (0.6, 0.4, 0.3), (1.2, 1.1, 0.65), (1.5, 1.4, 1.2))  # brown, black, hazel and grey
_YELLOW = np.array([0.05, 0.2, 0.6], np.float32)  # absorption of red, green and blue
_BROWN = np.array([0.35, 0.55, 0.8], np.float32)

# Tracing the vessels. Lengths are in window pixels, and depths are those of a ridge in the logarithm of green.
_RED_SHARE = 0.7  # of red is subtracted, which takes out most of a grey line, such as a lash, and little of a vessel
_SIGMAS = (1.0, 1.6)
_DEPTHS = (0.0035, 0.03)  # from noise to a clear vessel
_MIN_AREA = 30  # a smaller dark spot is no vessel
_FOLD_DEPTH = (22, 10)  # within this of the rim, a line that runs along it is a fold
_GLARE = 0.035  # a spot this much brighter than its surroundings, whose edges look like ridges


@dataclass(frozen=True)
class _Picture:
    """A macro at the window's scale: RGB in 0-255, and two masks in 0-1, all float32."""

    image: np.ndarray
    sclera: np.ndarray
    iris: np.ndarray
    zoom: float


def iris_width(macro: Macro) -> float:
    """In the photograph's pixels."""
    return max(macro.ellipse[1]) if macro.ellipse else TYPICAL_IRIS


@cache
def _picture(macro: Macro) -> _Picture:
    zoom = WINDOW_IRIS / iris_width(macro)
    planes = images.read_image(macro.photograph), images.read_mask(macro.sclera_mask), images.read_mask(macro.iris_mask)
    image, sclera, iris = (_reduced(plane.astype(np.float32), zoom) for plane in planes)
    return _Picture(image, sclera, iris, zoom)


def middle_row(macro: Macro) -> float:
    """That of the eye's opening, at the window's scale."""
    picture = _picture(macro)
    return float(np.nonzero(picture.sclera + picture.iris > 0.5)[0].mean())


def _reduced(plane: np.ndarray, zoom: float) -> np.ndarray:
    return cv2.resize(plane, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def recoloured(macro: Macro, rng: np.random.Generator) -> np.ndarray:
    """The macro at the window's scale, often with another light, skin, iris and sclera: RGB uint8."""
    picture = _picture(macro)
    image = picture.image / 255
    sclera, iris = (blur(mask, 3)[..., None] for mask in (picture.sclera, picture.iris))
    y, x = np.meshgrid(*(np.arange(length, dtype=np.float32) for length in picture.sclera.shape), indexing="ij")
    if rng.random() < 0.7:
        white = np.median(image[picture.sclera > 0.5], axis=0)
        image = image * (white.max() * np.exp(rng.uniform(-0.02, 0.1) * np.array([0, -0.7, -1.3])) / white) ** 1.1
    if rng.random() < 0.5:
        rest = ramp(y / picture.zoom, *_REST_ROWS)[..., None]
        image = image * mix(1.0, rng.uniform(0.15, 0.7) * np.array([1, 0.75, 0.6]), rest)
    if rng.random() < 0.5:
        lighter = image ** rng.uniform(0.4, 0.9) * np.exp(rng.uniform(0, 0.25) * np.array([0.3, -0.4, -1]))
        image = mix(lighter, image, np.minimum(1.5 * blur(picture.sclera + picture.iris, 10), 1)[..., None])
    if rng.random() < 0.5:
        image = image * mix(1.0, np.array(_IRIS_TINTS[rng.integers(len(_IRIS_TINTS))]), iris)
    if rng.random() < 0.35:
        patches, flecks = (noise(x / size, y / size, int(rng.integers(2**31)), rough=True) for size in (70, 9))
        beside_iris = 2 * blur(picture.iris, rng.uniform(5, 16))
        yellowing = rng.uniform(0, 0.7) * (1 + 0.3 * patches)
        freckles = rng.uniform(0, 1) * (beside_iris + ramp(flecks + 0.8 * patches, 1, 4))
        image = image * np.exp(-sclera * (_YELLOW * yellowing[..., None] + _BROWN * freckles[..., None]))
    return np.clip(255 * image + 0.5, 0, 255).astype(np.uint8)


def region_picture(macros: list[Macro], number: int) -> Arrays:
    """A recoloured macro, cut anew, as `regions` gives a picture. A plain colour fills whatever it leaves empty."""
    rng = np.random.default_rng([MACRO_SEED, number, 1])
    macro = macros[number % len(macros)]
    picture = _picture(macro)
    rows, columns = np.nonzero(picture.sclera + picture.iris > 0.5)
    centre = np.array([columns.mean(), rows.mean()]) + WINDOW_IRIS * rng.normal((0, 0.1), 0.15)
    zoom = np.exp(rng.triangular(np.log(0.45), np.log(0.75), np.log(1.2)))
    framing = cv2.getRotationMatrix2D(centre.tolist(), rng.normal(0, 8), zoom)
    framing[0] *= rng.uniform(1, 1.8)  # a network's input stretches an upright photograph sideways
    framing[:, 2] = np.divide(CANVAS, 2) - framing[:, :2] @ centre

    fill = (rng.uniform(0, 255) * np.array([1, 0.8, 0.7]) ** rng.integers(3)).tolist()
    image = cv2.warpAffine(blur(recoloured(macro, rng), 0.4 / zoom), framing, CANVAS, borderValue=fill)
    classes = cv2.warpAffine(_class_bits(macro), framing, CANVAS, flags=cv2.INTER_NEAREST, borderValue=(BACKGROUND,))
    return {"picture": np.dstack([image, classes])}


def _class_bits(macro: Macro) -> np.ndarray:
    """The part of the iris behind a lid is a guess, so a pixel near its outline may be of either class."""
    picture = _picture(macro)
    behind_lids = np.full(picture.sclera.shape, BACKGROUND, np.uint8)
    if macro.ellipse:
        centre, size, angle = macro.ellipse
        for reach, bits in ((1.08, BACKGROUND | HIDDEN_IRIS), (0.92, HIDDEN_IRIS)):
            ellipse = np.multiply(centre, picture.zoom).tolist(), np.multiply(size, reach * picture.zoom).tolist()
            cv2.ellipse(behind_lids, (*ellipse, angle), (bits,), -1)
    return np.where(picture.sclera > 0.5, SCLERA, np.where(picture.iris > 0.5, IRIS, behind_lids))


def window_views(macros: list[Macro], views: int, number: int) -> Arrays:
    """Recoloured copies of a macro with the vessels that its sharp original shows, as `windows` gives views."""
    rng = np.random.default_rng([MACRO_SEED, number, 2])
    macro = macros[number % len(macros)]
    labels = np.round(255 * np.dstack([traced_vessels(macro), _picture(macro).sclera])).astype(np.uint8)
    return {"views": np.stack([np.dstack([recoloured(macro, rng), labels]) for _ in range(views)])}


def traced_vessels(macro: Macro) -> np.ndarray:
    """The vessels' strength in 0-1 at the window's scale, from a ridge filter on every pixel of the photograph.

    A network is no teacher here: one that has learned from rendered eyes misses the clearest of these vessels.
    """
    picture = _picture(macro)
    levels = np.log(images.read_image(macro.photograph) + np.float32(8))
    blood = levels[..., 1] - _RED_SHARE * levels[..., 0]
    by_scale = [_ridges(blood, sigma / picture.zoom) for sigma in _SIGMAS]
    depth = _reduced(np.max([depth for depth, _ in by_scale], axis=0), picture.zoom)
    across = _reduced(by_scale[-1][1], picture.zoom) @ np.array([1, 1j])

    from_rim = blur(cv2.distanceTransform((picture.sclera > 0.5).astype(np.uint8), cv2.DIST_L2, 5), 3)
    down, right = np.gradient(from_rim)
    along_rim = ramp(np.cos(np.angle(across) - 2 * np.arctan2(down, right)), 0, 0.7)
    green = np.log(picture.image[..., 1] + 8)
    glare = cv2.dilate((green - cv2.medianBlur(green, 5) > _GLARE).astype(np.float32), np.ones((7, 7), np.uint8))
    depth *= picture.sclera * (1 - along_rim * ramp(from_rim, *_FOLD_DEPTH)) * (1 - blur(glare, 1.5))

    strength = np.clip((depth - _DEPTHS[0]) / (_DEPTHS[1] - _DEPTHS[0]), 0, 1) ** 0.8
    _, pieces, measures, _ = cv2.connectedComponentsWithStats((strength > 0).astype(np.uint8))
    return strength * (measures[pieces, cv2.CC_STAT_AREA] >= _MIN_AREA)


def _ridges(plane: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """The depth of a dark line at each pixel, and the cosine and sine of twice the angle across it, unnormalised."""
    smooth = blur(plane, sigma) * sigma**2
    xx, yy = cv2.Sobel(smooth, -1, 2, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 2, ksize=1)
    across = np.dstack([(xx - yy) / 2, cv2.Sobel(smooth, -1, 1, 1) / 4])
    return np.maximum((xx + yy) / 2 + np.linalg.norm(across, axis=-1), 0), across
