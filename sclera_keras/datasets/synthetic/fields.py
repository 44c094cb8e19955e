"""Small tools for painting with float32 arrays."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

GAMMA = 2.2  # the usual approximation of sRGB's curve

_TILE_SIDE = 512  # texels, after which the noise repeats
_TEXELS_PER_BUMP = 6
_MIN_SIGMA = 0.2  # pixels; a narrower blur is skipped
_MIN_EXPONENT = -30  # of a bump's tail
_SUBPIXEL_BITS = 4  # OpenCV takes a line's points as integers with so many fractional bits


@cache
def _tile(rough: bool) -> np.ndarray:
    """Seamless noise of unit variance: bumps of one size, or a 1/f mix of many."""
    frequency = np.hypot(np.fft.fftfreq(_TILE_SIDE)[:, None], np.fft.rfftfreq(_TILE_SIDE))
    gain = np.exp(-0.5 * (frequency * _TEXELS_PER_BUMP * 1.5) ** 2)
    if rough:
        gain = gain / (frequency + 0.006)
    white = np.random.default_rng(int(rough)).standard_normal((_TILE_SIDE, _TILE_SIDE))
    field = np.fft.irfft2(np.fft.rfft2(white) * gain)
    return ((field - field.mean()) / field.std()).astype(np.float32)


def noise(x: np.ndarray, y: np.ndarray, seed: int, rough: bool = False) -> np.ndarray:
    """Read a fixed texture of mean 0 and variance 1, at an `x` and `y` that broadcast to (rows, columns).

    Its bumps are about one unit wide, and `rough` mixes in larger ones. The `seed` picks a part of it.
    """
    left, top = np.random.default_rng(seed).uniform(0, _TILE_SIDE, 2).tolist()
    u, v = np.broadcast_arrays(x * _TEXELS_PER_BUMP + left, y * _TEXELS_PER_BUMP + top)
    return cv2.remap(_tile(rough), _wrap(u), _wrap(v), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _wrap(texels: np.ndarray) -> np.ndarray:
    return np.asarray(texels - np.floor(texels / _TILE_SIDE) * _TILE_SIDE, np.float32)


def ramp(value: np.ndarray, start: float, end: float) -> np.ndarray:
    """Step smoothly from 0 at `start` to 1 at `end`. Either may be the larger."""
    t = np.clip((value - float(start)) * float(1 / (end - start)), 0, 1)
    return t * t * (3 - 2 * t)


def bump(value: np.ndarray, width: float) -> np.ndarray:
    """A Gaussian of height 1 around 0, whose σ is `width`."""
    exponent = value * value * float(-0.5 / width**2)
    return np.exp(np.maximum(exponent, _MIN_EXPONENT))


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Blur with a Gaussian of `sigma` pixels. One that is too narrow to matter gives `image` itself."""
    return cv2.GaussianBlur(image, (0, 0), float(sigma)) if sigma > _MIN_SIGMA else image


def colour(rgb: ArrayLike) -> np.ndarray:
    """Three numbers as float32 (3, 1, 1), to broadcast over a picture's planes."""
    return np.asarray(rgb, np.float32).reshape(3, 1, 1)


def mix(under: np.ndarray | float, over: np.ndarray | float, alpha: np.ndarray | float) -> np.ndarray:
    """Blend from `under`, where `alpha` is 0, to `over`, where it is 1."""
    return np.asarray(under + (over - under) * alpha)


def strokes(canvas: np.ndarray, lines: np.ndarray, value: tuple[float, ...], width: int) -> None:
    """Draw `lines` (lines, points, 2) on a uint8 `canvas`, with sub-pixel ends and no antialiasing."""
    points = np.round(lines * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(  # type: ignore[call-overload]
        canvas, points, isClosed=False, color=value, thickness=width, lineType=cv2.LINE_8, shift=_SUBPIXEL_BITS
    )


def stroke_width(wanted: float) -> tuple[int, float]:
    """The thickness to ask of OpenCV for a `wanted` width in pixels, and the width that it really draws."""
    half = round((wanted - 1) / 2)
    if half < 1:
        return 1, 1.0
    return 2 * half, 2.0 * half + 1


def supersampled(points: np.ndarray, factor: int) -> np.ndarray:
    """Place `points` (..., 2) on a canvas that is `factor` times as fine. Whole numbers are pixels' centres."""
    return (points + 0.5) * factor - 0.5
