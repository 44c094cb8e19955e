"""Small tools for painting with float32 arrays."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

_TILE = 512
_TEXELS_PER_BUMP = 6


@cache
def _tile(rough: bool) -> np.ndarray:
    """Seamless noise of unit variance: bumps of one size, or a 1/f mix of many."""
    frequency = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE))
    gain = np.exp(-0.5 * (frequency * _TEXELS_PER_BUMP * 1.5) ** 2)
    if rough:
        gain = gain / (frequency + 0.006)
    white = np.random.default_rng(int(rough)).standard_normal((_TILE, _TILE))
    field = np.fft.irfft2(np.fft.rfft2(white) * gain)
    return ((field - field.mean()) / field.std()).astype(np.float32)


def noise(x: np.ndarray, y: np.ndarray, seed: int, rough: bool = False) -> np.ndarray:
    """A fixed texture read at (x, y), whose finest bumps are about one unit wide."""
    starts = np.random.default_rng(seed).uniform(0, _TILE, 2).tolist()
    u, v = (axis * _TEXELS_PER_BUMP + start for axis, start in zip((x, y), starts, strict=True))
    u, v = (np.float32(axis - np.floor(axis / _TILE) * _TILE) for axis in np.broadcast_arrays(u, v))
    return cv2.remap(_tile(rough), np.asarray(u), np.asarray(v), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def ramp(value: np.ndarray, start: float, end: float) -> np.ndarray:
    """A smooth step from 0 at `start` to 1 at `end`; it falls if `end` is the smaller."""
    t = np.clip((value - float(start)) * float(1 / (end - start)), 0, 1)
    return t * t * (3 - 2 * t)


def bump(value: np.ndarray, width: float) -> np.ndarray:
    """A Gaussian of height 1 around 0."""
    return np.exp(np.maximum(value * value * float(-0.5 / width**2), -30))


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian blur; `sigma` in pixels."""
    return cv2.GaussianBlur(image, (0, 0), float(sigma)) if sigma > 0.2 else image


def colour(rgb: ArrayLike) -> np.ndarray:
    """An RGB triple shaped to broadcast over a picture. Pictures are painted as planes: (3, rows, columns)."""
    return np.asarray(rgb, np.float32).reshape(3, 1, 1)


def mix(under: np.ndarray | float, over: np.ndarray | float, alpha: np.ndarray | float) -> np.ndarray:
    """`over` laid on `under`."""
    return np.asarray(under + (over - under) * alpha)


def strokes(canvas: np.ndarray, lines: np.ndarray, value: tuple[float, ...], width: int) -> None:
    """Draw polylines (n, points, 2), given in pixels, with sub-pixel ends."""
    cv2.polylines(canvas, np.round(lines * 16).astype(np.int32), False, value, width, cv2.LINE_8, 4)  # type: ignore[call-overload]


def stroke_width(wanted: float) -> tuple[int, float]:
    """OpenCV's nearest thickness to a width in pixels, and the width that it really draws."""
    half = round((wanted - 1) / 2)
    return (1, 1.0) if half < 1 else (2 * half, 2.0 * half + 1)
