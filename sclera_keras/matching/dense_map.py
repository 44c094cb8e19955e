"""The vessels' strength at every place of the flat map, kept small enough to store in a template.

Stored templates depend on every number here. Lengths are in window pixels, where the iris is 256 wide.
"""

import struct
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.errors import DamagedFile
from sclera_keras.matching.flat_map import MAP_PIXEL, FlatMap

PIXEL = 2 * MAP_PIXEL
_LOCAL_MEAN_SIGMA = 9.0
_CONTRAST_SIGMA = 10.0
_FAINT = 0.03  # a contrast below which lines are not brought up to full strength
_RIM = 8.0  # within this of the sclera's edge, where folds and lashes are alike in everyone, a place counts less
_BLOCK = 6  # pixels of this map: about as far as one piece of vessel runs
_MAX_PLACES = 32_000  # OpenCV resamples no longer a row. Only a sclera that fills the window has more.
_HEADER = struct.Struct("<HHff")  # rows, columns, and the corner's x and y


class Places(NamedTuple):
    """Every place of a map that has sclera, block by block: their complex `points`, and their `contrast`."""

    points: np.ndarray
    contrast: np.ndarray
    block_starts: np.ndarray


@dataclass(frozen=True, eq=False)
class DenseMap:
    """Part of the flat map, at half its resolution.

    Attributes:
        levels: uint8 (rows, columns): 0 off the sclera, and on it from 1 to 255 with the vessels' strength.
        corner: The point of its first pixel.
    """

    levels: np.ndarray = field(repr=False)
    corner: complex

    @classmethod
    def of(cls, flat: FlatMap) -> "DenseMap":
        rows, columns = (length // 2 for length in flat.strength.shape)
        strength, sclera = (
            cv2.resize(plane[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
            for plane in (flat.strength, flat.sclera)
        )
        levels = ((sclera > 0.99) * (1.5 + 254 * strength)).astype(np.uint8)
        left, top, width, height = cv2.boundingRect(levels)
        corner = flat.points_at(np.array(2 * complex(left, top) + 0.5 + 0.5j))
        return cls(np.pad(levels[top : top + height, left : left + width], 1), complex(corner) - PIXEL * (1 + 1j))

    def mirrored(self) -> "DenseMap":
        """The map of this eye's mirror image."""
        last_column = self.corner + PIXEL * (self.levels.shape[1] - 1)
        return DenseMap(np.ascontiguousarray(self.levels[:, ::-1]), -last_column.conjugate())

    def to_bytes(self) -> bytes:
        """The stored form, little-endian: rows and columns as uint16, the corner as complex64, and the levels."""
        return _HEADER.pack(*self.levels.shape, self.corner.real, self.corner.imag) + self.levels.tobytes()

    @classmethod
    def at_start_of(cls, stored: bytes) -> tuple["DenseMap", bytes]:
        """Undo `to_bytes`, and return what follows too. It raises `DamagedFile`."""
        rows, columns, x, y = _HEADER.unpack(stored[: _HEADER.size].ljust(_HEADER.size, b"\0"))
        end = _HEADER.size + rows * columns
        if not (rows and columns and end <= len(stored) and np.isfinite(x + y)):
            raise DamagedFile("a stored template is damaged")
        levels = np.frombuffer(stored[_HEADER.size : end], np.uint8).reshape(rows, columns)
        return cls(levels, complex(x, y)), stored[end:]

    def contrast_at(self, points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Read the `contrast` at complex `points` (n,), moved by each of the `offsets` (m,): float32 (m, n)."""
        pixels = ((points - self.corner) * (1 / PIXEL)).astype(np.complex64)
        steps = (offsets[:, None] / PIXEL).astype(np.complex64)
        return cv2.remap(self.contrast, pixels.real + steps.real, pixels.imag + steps.imag, cv2.INTER_LINEAR)

    @cached_property
    def contrast(self) -> np.ndarray:
        """The strength less its local mean, over its local spread, so that no one vessel outweighs the rest."""
        inside = cv2.erode((self.levels > 0).view(np.uint8), np.ones((3, 3), np.uint8))
        sclera = inside.astype(np.float32)

        def local_mean(plane: np.ndarray, sigma: float) -> np.ndarray:
            total, weight = (cv2.GaussianBlur(each, (0, 0), sigma / PIXEL) for each in (plane, sclera))
            return total / (weight + 1e-6)

        strength = sclera * self.levels / 255
        detail = sclera * (strength - local_mean(strength, _LOCAL_MEAN_SIGMA))
        weight = np.minimum(cv2.distanceTransform(inside, cv2.DIST_L2, 3) * (PIXEL / _RIM), 1)
        return weight * detail / np.sqrt(local_mean(detail * detail, _CONTRAST_SIGMA) + _FAINT**2)

    @cached_property
    def places(self) -> Places:
        """Where the `contrast` is not 0."""
        rows, columns = (each[:_MAX_PLACES] for each in np.nonzero(self.contrast))
        blocks = rows // _BLOCK * self.levels.shape[1] + columns // _BLOCK
        order = np.argsort(blocks, kind="stable")
        points = (self.corner + PIXEL * (columns + 1j * rows)).astype(np.complex64)
        starts = np.flatnonzero(np.diff(blocks[order], prepend=-1))
        return Places(points[order], self.contrast[rows, columns][order], starts)
