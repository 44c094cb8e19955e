"""Unsupervised sclera segmentation (Riccio et al. 2017), by the steps and with the numbers of its authors' program."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

MAX_SIDE = 500  # pixels; a larger photograph is reduced
SIGMOID_A = 2 + np.sqrt(3)
SIGMOID_B = 7 - 4 * np.sqrt(3)
MEDIAN_WINDOW = 8  # pixels
MAX_LEVEL_DISTANCE = 1.5  # from a grey level to the cluster that it joins
FOREGROUND_DEVIATIONS = 0.75  # standard deviations above the mean cluster number
MIN_PART_SHARE = 0.03  # of the foreground
MIN_RELATIVE_SOLIDITY = 0.7  # of a further part, against the best one's


class _Part(NamedTuple):
    """A connected part of the foreground."""

    mask: np.ndarray
    solidity: float  # its share of its convex hull
    merit: float  # how much like a sclera it is
    centroid_row: int


def uss(image: np.ndarray) -> np.ndarray:
    """Find the sclera as the whitest compact parts of an RGB uint8 photograph. The float32 mask is 0 or 1."""
    rows, columns = image.shape[:2]
    zoom = min(1, MAX_SIDE / max(rows, columns))
    small_size = (max(1, round(columns * zoom)), max(1, round(rows * zoom)))
    whiteness = whiteness_of(cv2.resize(image, small_size, interpolation=cv2.INTER_AREA))

    stretched = cv2.normalize(whiteness, whiteness.copy(), 0, 255, cv2.NORM_MINMAX)
    levels = ndimage.median_filter(stretched.round().astype(np.uint8), MEDIAN_WINDOW)
    clusters = cluster_levels(levels)[levels]
    foreground = clusters > clusters.mean() + FOREGROUND_DEVIATIONS * clusters.std()

    sclera = _choose_parts(foreground, np.maximum(whiteness, 0))
    full_size = cv2.resize(sclera.astype(np.float32), (columns, rows))
    return (full_size > 0.5).astype(np.float32)


def whiteness_of(image: np.ndarray) -> np.ndarray:
    """Q = B + G - R, after compressing each channel by (1 - b^(x/m)) / (1 + a·b^(x/m)). It is low on skin."""
    red, green, blue = np.moveaxis(image, -1, 0)[:3]
    m = min(red.mean() + red.std() / 2, green.max() + green.std() / 2, blue.max() + blue.std() / 2)
    power = SIGMOID_B ** (np.arange(256) / max(m, 1))
    compressed = (1 - power) / (1 + SIGMOID_A * power)
    return compressed[blue] + compressed[green] - compressed[red]


def cluster_levels(levels: np.ndarray) -> np.ndarray:
    """Cluster a uint8 plane's grey levels in rising order. Each of 256 gets a cluster from 1, or 0 if unused."""
    counts = np.bincount(levels.ravel(), minlength=256)
    mass = counts / levels.size * np.arange(256)  # the authors' P·g
    spread = _spread_by_level(levels, counts)  # their S

    clusters = np.zeros(256, int)
    first_levels: np.ndarray = np.zeros(0, int)
    for level in np.flatnonzero(counts):
        narrower = np.minimum(spread[first_levels], spread[level])
        wider = np.maximum(spread[first_levels], spread[level])
        distance = np.abs(mass[first_levels] - mass[level]) + np.log(level - first_levels + 1) + narrower / (wider + 1)
        if len(first_levels) and distance.min() < MAX_LEVEL_DISTANCE:
            clusters[level] = distance.argmin() + 1
        else:
            first_levels = np.append(first_levels, level)
            clusters[level] = len(first_levels)
    return clusters


def _spread_by_level(levels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(256,): the mean distance of each grey level's pixels from their centroid."""
    flat = levels.ravel()

    def mean_by_level(values: np.ndarray) -> np.ndarray:
        return np.bincount(flat, weights=values, minlength=256) / np.maximum(counts, 1)

    y, x = np.indices(levels.shape).reshape(2, -1)
    distance = np.hypot(y - mean_by_level(y)[flat], x - mean_by_level(x)[flat])
    return mean_by_level(distance)


def _choose_parts(foreground: np.ndarray, whiteness: np.ndarray) -> np.ndarray:
    """The most sclera-like part, and the solid ones beside it, with holes filled."""
    labels, _ = ndimage.label(foreground, structure=np.ones((3, 3)))
    areas = np.bincount(labels.ravel())[1:]  # label 0 is the background
    large_labels = 1 + np.flatnonzero(areas > MIN_PART_SHARE * foreground.sum())
    parts = [_measure_part(labels == label, whiteness) for label in large_labels]
    if not parts:
        return np.zeros_like(foreground)
    best = max(parts, key=lambda part: part.merit)
    beside = [
        part.mask
        for part in parts
        if part.mask[best.centroid_row].any() and part.solidity >= MIN_RELATIVE_SOLIDITY * best.solidity
    ]
    return ndimage.binary_fill_holes(np.any([best.mask, *beside], axis=0))


def _measure_part(mask: np.ndarray, whiteness: np.ndarray) -> _Part:
    pixels = np.argwhere(mask)
    hull_area = cv2.contourArea(cv2.convexHull(pixels.astype(np.int32)))
    solidity = len(pixels) / max(hull_area, len(pixels))

    shape = np.array(mask.shape)
    centroid = pixels.mean(axis=0)
    off_centre = np.hypot(*(centroid - shape / 2)) / np.hypot(*shape)  # as a share of the diagonal
    outline = mask & ~ndimage.binary_erosion(mask)
    merit = solidity * whiteness[mask].mean() / (whiteness[outline].mean() + off_centre / 2 + 1e-9)
    return _Part(mask, solidity, merit, centroid_row=round(centroid[0]))
