"""Flattens the eyeball, so that a vessel keeps its shape and position when the gaze changes.

The flat map is azimuthal equidistant around the iris. Its points are complex numbers x + iy, in window pixels from
there. A gaze is a complex number too: the x and y of the unit vector along which the eye looks.

Stored templates depend on every number here, so a better value belongs in a new template version.
"""

import numpy as np

from sclera_keras.eye import WINDOW, WINDOW_IRIS

# A real eyeball's radius is about one iris width. A larger sphere undoes less of the foreshortening, but near the
# rim it magnifies an error in its centre far less.
RADIUS = 1.15 * WINDOW_IRIS
MAX_GAZE = 0.55  # the sine of 33°
IRIS_CENTRE = complex(WINDOW[1] - 1, WINDOW[0] - 1) / 2  # in the window: column + i·row

_IRIS_RADIUS = WINDOW_IRIS / 2
MASK_STRIDE = 4  # the gaze is read from every fourth row and column
# Percentiles stand in for the extremes of the eye's opening, which a stray speck would move.
CORNER_PERCENTILES = (0.5, 99.5)
LOWER_LID_PERCENTILE = 99
MIN_DEPTH = 0.1  # of the radius, towards the camera; the surface is seen edge-on at 0


def estimate_gaze(sclera: np.ndarray) -> complex:
    """Estimate the gaze from the window's bool `sclera`, by how far the iris lies off the middle of the eye's opening.

    Its length is at most `MAX_GAZE`. x grows to the picture's right. y is negative for an upward gaze, and else 0.
    """
    rows, columns = np.nonzero(sclera[::MASK_STRIDE, ::MASK_STRIDE])
    if not len(rows):
        return 0j
    x = MASK_STRIDE * columns - IRIS_CENTRE.real
    y = MASK_STRIDE * rows - IRIS_CENTRE.imag

    left, right = np.percentile(x, CORNER_PERCENTILES)
    middle = (min(left, -_IRIS_RADIUS) + max(right, _IRIS_RADIUS)) / 2
    # The upper lid follows the iris, so only sclera showing below the iris tells of an upward gaze.
    below_iris = max(0.0, np.percentile(y, LOWER_LID_PERCENTILE) - _IRIS_RADIUS)
    gaze = -complex(middle, below_iris) / RADIUS
    return gaze * min(1, MAX_GAZE / max(abs(gaze), 1e-6))


def to_window(points: np.ndarray, gaze: complex) -> np.ndarray:
    """Map complex points of the flat map to the window's column + i·row. Those on the far side become NaN."""
    matrix = view_matrix(gaze)
    column, row, depth = np.moveaxis(on_sphere(points) @ matrix[:, :3].T + matrix[:, 3], -1, 0)
    return np.where(depth > 0, column + 1j * row, np.nan)


def from_window(pixels: np.ndarray, gaze: complex) -> np.ndarray:
    """Undo `to_window`. Pixels beyond the eyeball's rim are taken to lie on it."""
    matrix = view_matrix(gaze)
    xy = (pixels - complex(*matrix[:2, 3])) / RADIUS
    seen = np.stack([xy.real / RADIUS, xy.imag / RADIUS, np.sqrt(np.maximum(1 - np.abs(xy) ** 2, 0))], axis=-1)
    x, y, z = np.moveaxis(seen @ matrix[:, :3], -1, 0)
    return RADIUS * np.arctan2(np.hypot(x, y), z) * np.exp(1j * np.arctan2(y, x))


def on_sphere(points: np.ndarray) -> np.ndarray:
    """Complex `points` of the flat map as (..., 3): x, y and z on a unit sphere with the iris at its pole."""
    polar_angle = np.abs(points) / RADIUS
    xy = points / RADIUS * np.sinc(polar_angle / np.pi)
    return np.stack([xy.real, xy.imag, np.cos(polar_angle)], axis=-1)


def view_matrix(gaze: complex) -> np.ndarray:
    """The affine map (3, 4) from `on_sphere` to the window's column and row, and a depth that is above 0 if visible."""
    # The shortest rotation that takes the pole to the gaze.
    xy = np.array([gaze.real, gaze.imag])
    z = np.sqrt(1 - abs(gaze) ** 2)
    rotation = np.block([[np.eye(2) - np.outer(xy, xy) / (1 + z), xy[:, None]], [-xy, z]])
    origin = IRIS_CENTRE - RADIUS * gaze
    return np.column_stack([rotation * [[RADIUS], [RADIUS], [1]], [origin.real, origin.imag, -MIN_DEPTH]])
