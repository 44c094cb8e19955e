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
    """Read a fixed texture, whose finest bumps are about one unit wide.

    Args:
        x: Where to read it, across. It broadcasts with `y` to (rows, columns).
        y: Where to read it, down.
        seed: Picks a part of the texture.
        rough: Mix in bumps of every larger size.

    Returns:
        float32 (rows, columns). The whole texture has mean 0 and variance 1.
    """
    left, top = np.random.default_rng(seed).uniform(0, _TILE_SIDE, 2).tolist()
    u, v = np.broadcast_arrays(x * _TEXELS_PER_BUMP + left, y * _TEXELS_PER_BUMP + top)
    return cv2.remap(_tile(rough), _wrap(u), _wrap(v), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _wrap(texels: np.ndarray) -> np.ndarray:
    return np.asarray(texels - np.floor(texels / _TILE_SIDE) * _TILE_SIDE, np.float32)


def ramp(value: np.ndarray, start: float, end: float) -> np.ndarray:
    """Step smoothly from 0 to 1.

    Args:
        value: Floats, of any shape.
        start: Where the result is 0.
        end: Where it is 1. If this is the smaller, the step falls.

    Returns:
        Floats in 0-1, of the same shape and dtype.
    """
    t = np.clip((value - float(start)) * float(1 / (end - start)), 0, 1)
    return t * t * (3 - 2 * t)


def bump(value: np.ndarray, width: float) -> np.ndarray:
    """Evaluate a Gaussian of height 1 around 0.

    Args:
        value: Floats, of any shape.
        width: Its σ.

    Returns:
        Floats in 0-1, of the same shape and dtype.
    """
    exponent = value * value * float(-0.5 / width**2)
    return np.exp(np.maximum(exponent, _MIN_EXPONENT))


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Blur with a Gaussian.

    Args:
        image: (rows, columns) or (rows, columns, channels).
        sigma: In pixels.

    Returns:
        The same shape and dtype. For a σ of 0.2 or less, `image` itself.
    """
    return cv2.GaussianBlur(image, (0, 0), float(sigma)) if sigma > _MIN_SIGMA else image


def colour(rgb: ArrayLike) -> np.ndarray:
    """Shape a colour to broadcast over a picture's planes.

    Args:
        rgb: Three numbers.

    Returns:
        float32 (3, 1, 1).
    """
    return np.asarray(rgb, np.float32).reshape(3, 1, 1)


def mix(under: np.ndarray | float, over: np.ndarray | float, alpha: np.ndarray | float) -> np.ndarray:
    """Lay one picture or value on another.

    Args:
        under: What shows where `alpha` is 0.
        over: What shows where it is 1.
        alpha: In 0-1.

    Returns:
        An array, of the shape to which the three broadcast.
    """
    return np.asarray(under + (over - under) * alpha)


def strokes(canvas: np.ndarray, lines: np.ndarray, value: tuple[float, ...], width: int) -> None:
    """Draw polylines with sub-pixel ends, and no antialiasing.

    Args:
        canvas: uint8 (rows, columns) or (rows, columns, channels). It is changed in place.
        lines: Floats (lines, points, 2): x and y in pixels.
        value: One level in 0-255 for each channel.
        width: OpenCV's thickness, from `stroke_width`.
    """
    points = np.round(lines * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(  # type: ignore[call-overload]
        canvas, points, isClosed=False, color=value, thickness=width, lineType=cv2.LINE_8, shift=_SUBPIXEL_BITS
    )


def stroke_width(wanted: float) -> tuple[int, float]:
    """Find the nearest width that OpenCV can draw.

    Args:
        wanted: In pixels.

    Returns:
        The thickness to ask for, and the width in pixels that it really draws.
    """
    half = round((wanted - 1) / 2)
    if half < 1:
        return 1, 1.0
    return 2 * half, 2.0 * half + 1


def supersampled(points: np.ndarray, factor: int) -> np.ndarray:
    """Place points on a finer canvas over the same frame.

    Args:
        points: Floats (..., 2) in pixels, with whole numbers at the pixels' centres.
        factor: The canvas's pixels to one of the frame's, each way.

    Returns:
        The same points in the canvas's pixels.
    """
    return (points + 0.5) * factor - 0.5
