"""Projecting a vessel pattern onto the flat map of `sphere`.

Stored templates depend on every number here. Lengths are in window pixels, unless they say otherwise.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.matching import sphere

MAP_PIXEL = 1.5
MAP_SIZE = (400, 580)  # map pixels, with the iris at the centre
MAP_CENTRE = complex(*MAP_SIZE[::-1]) / 2

# Vessel strength, from 0 to 1.
BORDER = 3  # of the sclera is left out
_EROSION = np.ones((2 * BORDER + 1, 2 * BORDER + 1), np.uint8)
GAMMA = 0.7  # lifts faint vessels, which tell as much as strong ones
_STRENGTHS = (np.arange(256, dtype=np.float32) / np.float32(255)) ** GAMMA
ANTIALIAS_SIGMA = 0.6
STRENGTH_SIGMA = 2.0

# Only the part of the map that has any sclera is worked on. These change no result.
_SURVEY_STRIDE = 4  # map pixels, between the points that find that part
_MARGIN = 24  # map pixels around it, which every later filter stays within
_ROW_MARGIN = 4  # window pixels, likewise
_OUTSIDE = -9  # a row or column of no picture


class FlatMap(NamedTuple):
    """The part of the flat map that the sclera covers.

    Attributes:
        strength: The vessels', float32 (rows, columns) from 0 to 1.
        sclera: Its mask, likewise.
        corner: The column + i·row of this part's first pixel, from the iris.
    """

    strength: np.ndarray
    sclera: np.ndarray
    corner: complex

    def points_at(self, pixels: np.ndarray) -> np.ndarray:
        """The points of `sphere` at complex `pixels` of this part (column + i·row)."""
        return MAP_PIXEL * (self.corner + pixels)


def flatten(pattern: np.ndarray, gaze: complex) -> FlatMap:
    """Project an `Eye`'s pattern onto the flat map, for an eye that has this `gaze`."""
    view = sphere.view_matrix(gaze)
    rows, columns = _covered_part(pattern, view)
    places = _in_window(_map_on_sphere()[rows, columns], view)
    # As one picture of two channels: with a single plane, OpenCV 4 and 5 round the coordinates differently.
    flat_strength, flat_sclera = cv2.split(cv2.remap(_strength_and_mask(pattern), *places, cv2.INTER_LINEAR))
    corner = complex(columns.start, rows.start) - MAP_CENTRE
    return FlatMap(blur(flat_strength, STRENGTH_SIGMA), flat_sclera, corner)


def blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    """Blur a `plane` of the flat map, by a Gaussian whose `sigma` is in window pixels."""
    return cv2.GaussianBlur(plane, (0, 0), sigma / MAP_PIXEL)


def _strength_and_mask(pattern: np.ndarray) -> np.ndarray:
    """float32 (rows, columns, 2). About half of a window's rows have no sclera, and are skipped."""
    planes = np.zeros((*pattern.shape, 2), np.float32)
    _, top, _, height = cv2.boundingRect(pattern)
    rows = slice(max(top - _ROW_MARGIN, 0), top + height + _ROW_MARGIN)
    sclera = cv2.erode((pattern[rows] > 0).view(np.uint8), _EROSION)
    strength = cv2.GaussianBlur(cv2.LUT(pattern[rows] * sclera, _STRENGTHS), (0, 0), ANTIALIAS_SIGMA)
    cv2.merge([strength, sclera.astype(np.float32)], planes[rows])
    return planes


@cache
def _map_on_sphere() -> np.ndarray:
    rows, columns = np.indices(MAP_SIZE, sparse=True)
    return sphere.on_sphere((MAP_PIXEL * (columns + 1j * rows - MAP_CENTRE)).astype(np.complex64))


def _in_window(on_sphere: np.ndarray, view: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns and rows, for `cv2.remap`."""
    columns, rows, depths = cv2.split(cv2.transform(on_sphere, view))
    columns[depths <= 0] = _OUTSIDE
    return columns, rows


def _covered_part(pattern: np.ndarray, view: np.ndarray) -> tuple[slice, slice]:
    """The map's rows and columns that have any sclera. No piece that survives erosion fits between the samples."""
    survey = np.ascontiguousarray(_map_on_sphere()[::_SURVEY_STRIDE, ::_SURVEY_STRIDE])
    covered = cv2.remap(pattern, *_in_window(survey, view), cv2.INTER_NEAREST)
    left, top, width, height = _SURVEY_STRIDE * np.array(cv2.boundingRect(covered))
    return np.s_[max(top - _MARGIN, 0) : top + height + _MARGIN, max(left - _MARGIN, 0) : left + width + _MARGIN]
