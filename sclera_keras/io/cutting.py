"""Cutting a turned and rescaled rectangle out of a picture.

A place is a complex number x + iy, in pixels from the picture's top left corner, so the first pixel's centre is
0.5 + 0.5i. Multiplying by `turn(degrees)` turns clockwise.
"""

import cmath
import math
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

PlaceT = TypeVar("PlaceT", complex, np.ndarray)

_MAX_SAMPLES = 4  # each way, for a pixel of the result, so that a cut costs the same in any picture
_PIXELS_PER_SAMPLE = 1.5  # a bilinear sample spans about this many
_SKIPPED = 1.3  # `reduce` takes a sample for every 1.3 to 2.6 pixels


def turn(degrees: float) -> complex:
    """The unit vector that points this many `degrees` clockwise from the picture's x axis."""
    return cmath.rect(1, math.radians(degrees))


def degrees_of(direction: complex) -> float:
    """Undo `turn`, for a `direction` of any length: from −180 to 180."""
    return math.degrees(cmath.phase(direction))


def reduce(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize a `picture` to these rows and columns, from a few samples for each pixel of the result."""
    rows, columns = size
    samples = 2 ** int(np.clip(np.log2(picture.shape[1] / columns / _SKIPPED), 0, np.log2(_MAX_SAMPLES)))
    picture = cv2.resize(picture, (samples * columns, samples * rows), interpolation=cv2.INTER_LINEAR)
    while picture.shape[1] > columns:  # OpenCV halves far more quickly than it reduces by any other factor
        picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return picture


@dataclass(frozen=True)
class Cut:
    """A rectangle in a picture, at any angle and scale."""

    centre: complex  # in the picture
    step: complex  # the vector in the picture from one pixel of the cut to the next on its right
    size: tuple[int, int]  # its own rows and columns

    @property
    def tilt(self) -> float:
        """In degrees clockwise."""
        return degrees_of(self.step)

    def to_picture(self, place: PlaceT) -> PlaceT:
        """Where a `place` in the cut lies in the picture."""
        return self.centre + self.step * (place - complex(*self.size[::-1]) / 2)

    def from_picture(self, place: complex) -> complex:
        """Where a `place` in the picture lies in the cut."""
        return (place - self.centre) / self.step + complex(*self.size[::-1]) / 2

    def of(self, picture: np.ndarray, border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
        """Cut it out of a `picture` of up to four channels. OpenCV's `border` fills what lies beyond: black."""
        rows, columns = self.size
        samples = min(math.ceil(abs(self.step) / _PIXELS_PER_SAMPLE), _MAX_SAMPLES)
        fine = Cut(self.centre, self.step / samples, (rows * samples, columns * samples))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        sampled = cv2.warpAffine(picture, fine._matrix(), fine.size[::-1], flags=flags, borderMode=border)
        return sampled if samples == 1 else cv2.resize(sampled, (columns, rows), interpolation=cv2.INTER_AREA)

    def restore(self, plane: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Undo `of`: put a `plane` of the cut's size in zeros of the picture's `size`, as (rows, columns)."""
        rows, columns = self.size
        corners = np.array([self.to_picture(complex(x, y)) for x in (0, columns) for y in (0, rows)])
        points = np.column_stack([corners.real, corners.imag])
        left, top = np.clip(np.floor(points.min(0)), 0, size[::-1]).astype(int)
        right, bottom = np.clip(np.ceil(points.max(0)), 0, size[::-1]).astype(int)
        restored = np.zeros(size, plane.dtype)  # the pages that stay 0 take no memory
        if right > left and bottom > top:
            matrix = self._matrix() - [[0, 0, left], [0, 0, top]]
            restored[top:bottom, left:right] = cv2.warpAffine(plane, matrix, (right - left, bottom - top))
        return restored

    def _matrix(self) -> np.ndarray:
        """From the cut's pixel indices to the picture's."""
        first = self.to_picture(0.5 + 0.5j) - (0.5 + 0.5j)
        return np.array([[self.step.real, -self.step.imag, first.real], [self.step.imag, self.step.real, first.imag]])
