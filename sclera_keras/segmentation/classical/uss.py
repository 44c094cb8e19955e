"""Unsupervised sclera segmentation (Riccio et al. 2017), by the steps of its authors' program."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

_SIDE = 500
_A, _B = 2 + np.sqrt(3), 7 - 4 * np.sqrt(3)


class _Part(NamedTuple):
    pixels: np.ndarray
    solidity: float
    merit: float
    row: int  # of its centroid


def uss(image: np.ndarray) -> np.ndarray:
    """RGB uint8 to the sclera as float32 0 or 1, at the photograph's size."""
    zoom = min(1, _SIDE / max(image.shape[:2]))
    size = (max(1, round(image.shape[1] * zoom)), max(1, round(image.shape[0] * zoom)))
    whiteness = whiteness_of(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
    levels = cv2.normalize(whiteness, whiteness.copy(), 0, 255, cv2.NORM_MINMAX).round().astype(np.uint8)
    levels = ndimage.median_filter(levels, 8)
    clusters = cluster_levels(levels)[levels]
    sclera = _chosen_parts(clusters > clusters.mean() + 0.75 * clusters.std(), np.maximum(whiteness, 0))
    return (cv2.resize(sclera.astype(np.float32), image.shape[1::-1]) > 0.5).astype(np.float32)


def whiteness_of(image: np.ndarray) -> np.ndarray:
    """Q = B + G - R, after a quasi-sigmoid has compressed each channel."""
    red, green, blue = (image[..., channel] for channel in range(3))
    scale = min(red.mean() + red.std() / 2, green.max() + green.std() / 2, blue.max() + blue.std() / 2)
    power = _B ** (np.arange(256) / max(scale, 1))
    compressed = (1 - power) / (1 + _A * power)
    return compressed[blue] + compressed[green] - compressed[red]


def cluster_levels(levels: np.ndarray) -> np.ndarray:
    """The cluster number of each of the 256 grey levels, from 1 up. A cluster is known by its first level."""
    flat, counts = levels.ravel(), np.bincount(levels.ravel(), minlength=256)

    def mean_by_level(values: np.ndarray) -> np.ndarray:
        return np.bincount(flat, values, 256) / np.maximum(counts, 1)

    offsets = [axis - mean_by_level(axis)[flat] for axis in np.indices(levels.shape).reshape(2, -1)]
    spread, mass = mean_by_level(np.hypot(*offsets)), counts / flat.size * np.arange(256)
    numbers = np.zeros(256, int)
    firsts: np.ndarray = np.zeros(0, int)
    for level in np.flatnonzero(counts):
        narrow, wide = np.minimum(spread[firsts], spread[level]), np.maximum(spread[firsts], spread[level])
        apart = np.abs(mass[firsts] - mass[level]) + np.log(level - firsts + 1) + narrow / (wide + 1)
        if len(firsts) and apart.min() < 1.5:
            numbers[level] = apart.argmin() + 1
        else:
            firsts = np.append(firsts, level)
            numbers[level] = len(firsts)
    return numbers


def _chosen_parts(foreground: np.ndarray, whiteness: np.ndarray) -> np.ndarray:
    """The most sclera-like part, and the solid ones beside it, with holes filled."""
    labels, _ = ndimage.label(foreground, np.ones((3, 3)))
    large = 1 + np.flatnonzero(np.bincount(labels.ravel())[1:] > 0.03 * foreground.sum())
    parts = [_measured(labels == label, whiteness) for label in large]
    if not parts:
        return np.zeros_like(foreground)
    best = max(parts, key=lambda part: part.merit)
    beside = [part.pixels for part in parts if part.pixels[best.row].any() and part.solidity >= 0.7 * best.solidity]
    return ndimage.binary_fill_holes(np.any([best.pixels, *beside], 0))


def _measured(pixels: np.ndarray, whiteness: np.ndarray) -> _Part:
    places, shape = np.argwhere(pixels), np.array(pixels.shape)
    solidity = len(places) / max(cv2.contourArea(cv2.convexHull(places.astype(np.int32))), len(places))
    outline = pixels & ~ndimage.binary_erosion(pixels)
    off_centre = np.hypot(*(places.mean(0) - shape / 2)) / np.hypot(*shape)
    merit = solidity * whiteness[pixels].mean() / (whiteness[outline].mean() + off_centre / 2 + 1e-9)
    return _Part(pixels, solidity, merit, round(places[:, 0].mean()))
