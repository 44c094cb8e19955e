"""Proposing eyes, by running the scanner over a pyramid of the picture."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.io.cutting import reduce
from sclera_keras.pipeline.finder.networks import run_network
from sclera_keras.pipeline.finder.outputs import SCAN_IRIS, SCAN_STRIDE, SCAN_TILE
from sclera_keras.pipeline.finder.sighting import Sighting

# The coarse levels share one tile. Each has its longer side, and its top left corner in the tile.
_COARSE_LEVELS = ((160, (0, 0)), (80, (0, 176)), (40, (96, 176)), (20, (152, 176)), (10, (188, 176)))

# The fine levels are cut into tiles, which overlap by a margin on every side.
_MARGIN = 16
_FINEST_SIDE = 672  # three tiles
_MIN_ZOOM = 0.2  # which finds an iris of 20 px in a picture of any size
_MAX_ZOOM = 0.5
_LEVEL_STEP = 3  # the scanner's range of sizes is 4 to 1
_MIN_ODDS = -1.7  # a probability of 0.15


class _Level(NamedTuple):
    """A reduced copy of the picture, placed on a tile."""

    corner: complex  # where the picture's top left corner lies in the tile
    size: complex  # its width + i·height there
    picture_size: complex  # the same in the picture's own pixels

    def proposal(self, found: Sighting) -> Sighting | None:
        """Move what was `found` in the tile to the picture's pixels. None if it lies outside this level."""
        x = (found.centre - self.corner).real / self.size.real
        y = (found.centre - self.corner).imag / self.size.imag
        if not (0 <= x < 1 and 0 <= y < 1):
            return None
        centre = complex(x * self.picture_size.real, y * self.picture_size.imag)
        return Sighting(centre, found.width * abs(self.picture_size) / abs(self.size), odds=found.odds)


def scan_coarsely(image: np.ndarray) -> list[Sighting]:
    """Propose eyes whose iris takes a fiftieth of the longer side or more. One eye may be proposed twice."""
    tile = np.zeros((SCAN_TILE, SCAN_TILE, 3), np.uint8)
    levels = []
    level = image
    for side, (top, left) in _COARSE_LEVELS:
        level = reduce(level, _size_at(image, side / max(image.shape[:2])))
        tile[top : top + level.shape[0], left : left + level.shape[1]] = level
        levels.append(_Level(complex(left, top), _extent(level), _extent(image)))
    proposals = (level.proposal(found) for found in _peaks(tile) for level in levels)
    return [proposal for proposal in proposals if proposal]


def scan_finely(image: np.ndarray) -> list[Sighting]:
    """As `scan_coarsely`, for the smaller eyes."""
    proposals: list[Sighting] = []
    for level in _fine_levels(image):
        for top, left in product(_starts(level.shape[0]), _starts(level.shape[1])):
            part = level[top : top + SCAN_TILE, left : left + SCAN_TILE]
            tile = np.zeros((SCAN_TILE, SCAN_TILE, 3), np.uint8)
            tile[: part.shape[0], : part.shape[1]] = part
            placed = _Level(-complex(left, top), _extent(level), _extent(image))
            proposals += filter(None, map(placed.proposal, _peaks(tile)))
    return proposals


def _fine_levels(image: np.ndarray) -> Iterator[np.ndarray]:
    longer_side = max(image.shape[:2])
    zoom = min(max(_FINEST_SIDE / longer_side, _MIN_ZOOM), _MAX_ZOOM)
    level = image
    while zoom * longer_side > 1.2 * _COARSE_LEVELS[0][0]:
        level = reduce(level, _size_at(image, zoom))
        yield level
        zoom /= _LEVEL_STEP


def _starts(length: int) -> range:
    stride = SCAN_TILE - 2 * _MARGIN
    return range(0, max(length - 2 * _MARGIN, 1), stride)


def _peaks(tile: np.ndarray) -> Iterator[Sighting]:
    return peaks_of(run_network("scanner", tile))


def peaks_of(outputs: np.ndarray, min_odds: float = _MIN_ODDS) -> Iterator[Sighting]:
    """The proposals in the scanner's `outputs` that have more than `min_odds`, in the pixels of its input."""
    odds = np.ascontiguousarray(outputs[..., 0])
    is_peak = (odds > min_odds) & (odds == cv2.dilate(odds, np.ones((3, 3), np.uint8)))
    for row, column in zip(*np.nonzero(is_peak), strict=True):
        peak_odds, x, y, size = outputs[row, column].tolist()
        centre = SCAN_STRIDE * complex(column + 0.5 + x, row + 0.5 + y)
        yield Sighting(centre, SCAN_IRIS * math.exp(size), odds=peak_odds)


def _size_at(image: np.ndarray, zoom: float) -> tuple[int, int]:
    return max(1, round(zoom * image.shape[0])), max(1, round(zoom * image.shape[1]))


def _extent(image: np.ndarray) -> complex:
    return complex(image.shape[1], image.shape[0])
