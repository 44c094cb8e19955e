"""Trims the flat border that an editor leaves around a picture: a frame, letterboxing, or the corners of a rotation."""

import math
from typing import NamedTuple

import numpy as np

_SCANLINES = 48  # that run inward from each side
_FEWEST_SCANLINES = 6  # that must meet the border's edge
_MAX_DEPTH = 0.45  # of the picture, from each side
_MAX_SLOPE = 1.0
_MAX_LAYERS = 3  # as a frame around a mount around a rotated picture
_MIN_SIDE = 24  # pixels
# In levels of the channel that differs most.
_MAX_GRAIN = 4  # of a border, under noise or compression
_MIN_STEP = 12  # from a border to the picture


class _Edge(NamedTuple):
    """Where a border ends: its depth from one side, as a line along that side. Both are in pixels."""

    start: float = 0.0
    slope: float = 0.0

    def deepest(self, first: int, last: int) -> int:
        return max(0, math.ceil(self.start + max(self.slope * first, self.slope * last)))


def trim_border(image: np.ndarray) -> np.ndarray:
    """Crop a picture to what lies inside its border.

    A border is flat, of any colour, and ends at a sharp straight edge. A few sound photographs have such an
    area too, so `Bsif` trims only a picture that it would otherwise refuse.

    Args:
        image: RGB uint8 (rows, columns, 3).

    Returns:
        A view of an upright rectangle inside the border, or `image` itself where there is none.
    """
    for _ in range(_MAX_LAYERS):
        inside = _inside_one_border(image)
        if inside.shape == image.shape or min(inside.shape[:2]) < _MIN_SIDE:
            break
        image = inside
    return image


def _inside_one_border(image: np.ndarray) -> np.ndarray:
    rows, columns, _ = image.shape
    if min(rows, columns) < _MIN_SIDE:
        return image
    sideways = image.transpose(1, 0, 2)
    upper, lower, leftmost, rightmost = map(_edge_below_top, (image, image[::-1], sideways, sideways[::-1]))
    top, bottom, left, right = 0, rows, 0, columns
    for _ in range(5):  # under a rotation, each pair of sides limits the other
        top = upper.deepest(left, right)
        bottom = rows - lower.deepest(left, right)
        left = leftmost.deepest(top, bottom)
        right = columns - rightmost.deepest(top, bottom)
    return image[top : max(top, bottom), left : max(left, right)]


def _edge_below_top(image: np.ndarray) -> _Edge:
    """The edge of a border that has the colour of either top corner, or of the top's middle."""
    rows, columns, _ = image.shape
    places = np.arange(_SCANLINES) * (columns - 1) // (_SCANLINES - 1)
    outermost = image[0, places].astype(np.int16)
    for colour in outermost[[0, -1, _SCANLINES // 2]]:
        is_border = _differences(outermost, colour) <= _MAX_GRAIN
        if is_border.sum() >= _FEWEST_SCANLINES:
            differences = _differences(image[: int(_MAX_DEPTH * rows), places[is_border]], colour)
            edge = _straight_edge(places[is_border], differences, blur=1 + max(rows, columns) // 400)
            if edge:
                return edge
    return _Edge()


def _differences(pixels: np.ndarray, colour: np.ndarray) -> np.ndarray:
    channels = np.abs(pixels - colour)
    return np.maximum(np.maximum(channels[..., 0], channels[..., 1]), channels[..., 2])


def _straight_edge(places: np.ndarray, differences: np.ndarray, blur: int) -> _Edge | None:
    """Find where scanlines leave a border.

    Args:
        places: Of the scanlines along the side, int (scanlines,).
        differences: From the border's colour, int (depth, scanlines).
        blur: The pixels over which resampling may have spread an edge.
    """
    depths = (differences > _MIN_STEP).argmax(0)
    scanlines = np.arange(len(places))
    before = differences[np.maximum(depths - blur - 1, 0), scanlines]
    after = differences[np.minimum(depths + blur, len(differences) - 1), scanlines]
    is_step = (depths > 0) & (after - before >= _MIN_STEP)
    if is_step.sum() < _FEWEST_SCANLINES:
        return None

    # Of the lines through two of the steps, the one that passes the most.
    x, y = places[is_step], depths[is_step]
    gap = len(x) // 3
    slopes = (y[gap:] - y[:-gap]) / np.maximum(x[gap:] - x[:-gap], 1)
    misses = np.abs(y - y[:-gap, None] - slopes[:, None] * (x - x[:-gap, None]))
    inliers = max(misses <= blur, key=np.count_nonzero)
    if inliers.sum() < max(_FEWEST_SCANLINES, len(x) / 2):
        return None
    x, y = x[inliers], y[inliers]
    on_edge = scanlines[is_step][inliers]
    outside = differences[:, on_edge][np.arange(len(differences))[:, None] < y]
    if np.median(outside) > _MAX_GRAIN or np.median(before[on_edge]) > np.median(after[on_edge]) / 8:
        return None

    edge = _Edge(float(np.median(y))) if np.median(np.abs(y - np.median(y))) == 0 else _fitted_edge(x, y)
    if abs(edge.slope) > _MAX_SLOPE:
        return None
    is_blended = np.median(differences[y, on_edge] / after[on_edge]) < 0.9
    return edge._replace(start=edge.start + blur) if edge.slope or is_blended else edge


def _fitted_edge(x: np.ndarray, y: np.ndarray) -> _Edge:
    slope, start = np.polyfit(x, y, 1)
    return _Edge(start, slope)
