"""Nearly the same as `resampling`, in OpenCV and in a third of the time.

It enlarges as TensorFlow does. To reduce, it has a filter of the same variance in place of TensorFlow's triangle, which
differs by a fraction of a grey level.
"""

import math

import cv2
import numpy as np
from numpy.typing import ArrayLike

_HALVED_BELOW_ZOOM = 0.4
# Variances, in square pixels.
_OF_HALVING = 1 / 4
_OF_BILINEAR = 1 / 6


def resample(picture: np.ndarray, size: ArrayLike, zoom: ArrayLike, shift: ArrayLike = (0, 0)) -> np.ndarray:
    """As `resampling.resample`."""
    lengths = np.asarray(size)
    zooms = np.broadcast_to(zoom, 2)
    shifts = np.asarray(shift)
    centres = [(np.arange(lengths[axis]) + 0.5 - shifts[axis]) / zooms[axis] for axis in (0, 1)]
    outside = [(centres[axis] < 0) | (centres[axis] > picture.shape[axis]) for axis in (0, 1)]

    # Only what the filter reaches is worked on.
    first = np.clip((-shifts - 2) / zooms - 1, 0, np.subtract(picture.shape[:2], 1)).astype(int)
    last = np.maximum((lengths + 2 - shifts) / zooms + 2, first + 1).astype(int)
    smooth, smooth_zooms = _antialiased(picture[first[0] : last[0], first[1] : last[1]], zooms)

    down, across = 1 / smooth_zooms
    top, left = (0.5 - shifts - zooms * first) / smooth_zooms - 0.5
    matrix = np.array([[across, 0, left], [0, down, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    result = cv2.warpAffine(smooth, matrix, lengths[::-1].tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    result[outside[0]] = 0
    result[:, outside[1]] = 0
    return result


def _antialiased(picture: np.ndarray, zooms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The picture in float32, ready for bilinear samples, and the zooms that are left once it has been halved."""
    if zooms.min() >= 1:
        return picture.astype(np.float32, copy=False), zooms
    variances = _OF_BILINEAR / np.minimum(zooms, 1) ** 2
    while zooms.max() < _HALVED_BELOW_ZOOM and min(picture.shape[:2]) > 1:
        rows, columns = picture.shape[:2]
        picture = cv2.resize(picture[: rows & ~1, : columns & ~1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        zooms = 2 * zooms
        variances = (variances - _OF_HALVING) / 4
    down, across = (_taps_of(float(variance) - _OF_BILINEAR) for variance in variances)
    return cv2.sepFilter2D(picture, cv2.CV_32F, across, down, borderType=cv2.BORDER_REFLECT), zooms


def _taps_of(variance: float) -> np.ndarray:
    """A bell. Where it is narrow, a sampled Gaussian would have too little variance."""
    if variance > 1 / 2:
        return cv2.getGaussianKernel(2 * math.ceil(3 * math.sqrt(variance)) + 1, math.sqrt(variance))
    return np.array([variance / 2, 1 - variance, variance / 2])
