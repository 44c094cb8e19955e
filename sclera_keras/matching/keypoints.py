"""The paper's baseline descriptors of a vessel map: SIFT, SURF, ORB and dense SIFT.

A score is the mean Euclidean distance between matched descriptors, negated so that higher is more alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sclera_keras.errors import require

SIDE = 750  # a map's longer side is scaled to this
MOST_POINTS = 200
_GRID = 16  # dense SIFT's points each way


@dataclass(frozen=True)
class Descriptor:
    """`find` takes a uint8 map to one row for each point. `farthest` is the distance given where there is none."""

    find: Callable[[np.ndarray], np.ndarray]
    farthest: float
    on_grid: bool = False

    def describe(self, vessels: np.ndarray) -> np.ndarray:
        """A vessel map in 0-1 to float32 (points, values)."""
        size = np.maximum(np.round(np.array(vessels.shape[::-1]) * SIDE / max(vessels.shape)), 64).astype(int)
        reduced = cv2.resize(vessels, size.tolist(), interpolation=cv2.INTER_AREA)
        return self.find(np.round(255 * reduced).astype(np.uint8)).astype(np.float32)

    def scores(self, one: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
        """Grid points match by their places, and detected points where each is the other's nearest."""
        return -np.array([self._distance(one, other) for other in others])

    def _distance(self, first: np.ndarray, second: np.ndarray) -> float:
        if self.on_grid:
            return float(np.linalg.norm(first - second, axis=1).mean())
        if not (len(first) and len(second)):
            return self.farthest
        squares = np.square(first).sum(1)[:, None] + np.square(second).sum(1) - 2 * first @ second.T
        partner = squares.argmin(1)
        mutual = squares.argmin(0)[partner] == np.arange(len(first))
        return float(np.linalg.norm(first[mutual] - second[partner[mutual]], axis=1).mean())


def _unit_rows(rows: np.ndarray | None) -> np.ndarray:
    return np.zeros((0, 0)) if rows is None else rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)


def _sift(levels: np.ndarray) -> np.ndarray:
    return _unit_rows(cv2.SIFT.create(MOST_POINTS).detectAndCompute(levels, None)[1])


def _dense_sift(levels: np.ndarray) -> np.ndarray:
    square = cv2.resize(levels, (400, 400), interpolation=cv2.INTER_AREA)
    places = ((np.arange(_GRID) + 0.5) * 400 / _GRID).tolist()
    return _unit_rows(cv2.SIFT.create().compute(square, [cv2.KeyPoint(x, y, 12, 0) for y in places for x in places])[1])


def _orb(levels: np.ndarray) -> np.ndarray:
    packed = cv2.ORB.create(MOST_POINTS).detectAndCompute(levels, None)[1]
    return np.zeros((0, 0)) if packed is None else np.unpackbits(packed.astype(np.uint8), axis=1) / 16


def _surf(levels: np.ndarray) -> np.ndarray:
    require("mahotas", "baselines")  # OpenCV's own builds leave SURF out
    from mahotas.features import surf

    return _unit_rows(np.nan_to_num(surf.surf(levels, max_points=MOST_POINTS, descriptor_only=True)))


DESCRIPTORS = {
    "sift": Descriptor(_sift, 2**0.5),
    "surf": Descriptor(_surf, 2),
    "orb": Descriptor(_orb, 1),
    "dense-sift": Descriptor(_dense_sift, 2**0.5, on_grid=True),
}
