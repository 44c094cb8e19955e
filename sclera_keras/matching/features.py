"""Local vessel features: places along the vessels of the flattened eyeball, and what surrounds each.

A description is turned to face away from the iris, so it does not change with the camera's roll, yet it keeps the
direction of each vessel, which a rotation-invariant one would throw away.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.matching import sphere

MOST_POINTS = 480
# Lengths are in window pixels, but for the flat map's own size.
_STEP = 1.5  # one pixel of the flat map
_HALF_MAP = (200, 290)  # its rows and columns on each side of the iris
_MAP = _STEP * (np.arange(-_HALF_MAP[1], _HALF_MAP[1]) + 1j * np.arange(-_HALF_MAP[0], _HALF_MAP[0])[:, None])
_SQUARE = (np.arange(-3, 4) + 1j * np.arange(-3, 4)[:, None]).ravel()
_CELLS = 9.0 * _SQUARE[np.abs(_SQUARE) <= 3]  # where the surroundings are sampled
POINT = np.dtype([("place", "<c8"), ("descriptor", "i1", 3 * len(_CELLS))])


@dataclass(frozen=True, eq=False)
class Features:
    """A template for the geometric matcher."""

    points: np.ndarray = field(repr=False)  # complex64 (n,), on the flat map
    descriptors: np.ndarray = field(repr=False)  # int8 (n, 87), each of length about 127
    turn: complex  # the gaze under which the map was flattened

    def rows(self) -> np.ndarray:
        """One POINT for each, the strongest first."""
        rows = np.empty(len(self.points), POINT)
        rows["place"], rows["descriptor"] = self.points, self.descriptors
        return rows

    def to_bytes(self) -> bytes:
        """As galleries store it: the turn, then the rows."""
        return np.array(self.turn, "<c8").tobytes() + self.rows().tobytes()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Features":
        if len(stored) % POINT.itemsize != 8:
            raise InputError("a stored template is damaged")
        rows = np.frombuffer(stored, POINT, offset=8)
        return cls(rows["place"].copy(), rows["descriptor"].copy(), complex(np.frombuffer(stored, "<c8", 1)[0]))


def extract(pattern: np.ndarray) -> Features:
    """From an `Eye`'s pattern."""
    turn = sphere.estimate_turn(pattern > 0)
    inside: np.ndarray = cv2.erode((pattern > 0).astype(np.uint8), np.ones((7, 7), np.uint8)).astype(np.float32)
    # The power lifts faint vessels, which tell as much as strong ones.
    strength = cv2.GaussianBlur(inside * (pattern / np.float32(255)) ** 0.7, (0, 0), 0.6)
    strength, inside = cv2.split(
        _sample(cv2.merge([strength, inside]), sphere.to_window(_MAP.astype(np.complex64), turn))
    )
    strength = _blur(strength, 2.0)

    corners = cv2.goodFeaturesToTrack(strength, MOST_POINTS, 1e-3, 4, mask=(strength > 0.08).astype(np.uint8))
    if corners is None:
        return Features(np.zeros(0, np.complex64), np.zeros((0, 3 * len(_CELLS)), np.int8), turn)
    x, y = corners.reshape(-1, 2).T
    points = _MAP[y.astype(int), x.astype(int)]
    outwards = (points / np.abs(points))[:, None]
    cells = _sample(_lines(strength, inside), (x + 1j * y)[:, None] + outwards * _CELLS / _STEP)
    direction = (cells[..., 1] + 1j * cells[..., 2]) * np.conj(outwards) ** 2
    cells = np.stack([cells[..., 0], direction.real, direction.imag], -1)
    # One strong vessel must not outweigh the rest of the surroundings.
    descriptors = (cells / np.sqrt(np.linalg.norm(cells, axis=-1, keepdims=True) + 1e-4)).reshape(len(points), -1)
    descriptors *= 127 / (np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-9)
    return Features(points.astype(np.complex64), descriptors.round().astype(np.int8), turn)


def _lines(strength: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """(rows, columns, 3), pooled over a cell: the amount of line, and the cosine and sine of twice its direction."""
    xx, yy, xy = (cv2.Sobel(strength, -1, dx, dy) for dx, dy in ((2, 0), (0, 2), (1, 1)))
    line = np.maximum(-(xx + yy), 0)
    weight = 2 * line / (np.abs(xx + yy) + np.sqrt((xx - yy) ** 2 + 4 * xy**2) + 1e-6)
    # Less its local mean, the amount is 0 on average on the sclera and off it, so the mask's shape matches nothing.
    amount = line - inside * _blur(line, 12) / (_blur(inside, 12) + 1e-3)
    return _blur(cv2.merge([amount, (xx - yy) * weight, 2 * xy * weight]), 4.0)


def _blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (0, 0), sigma / _STEP)


def _sample(planes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Bilinear, and 0 outside or at NaN."""
    x, y = (np.nan_to_num(axis, nan=-9).astype(np.float32) for axis in (places.real, places.imag))
    return cv2.remap(planes, x, y, cv2.INTER_LINEAR)
