"""The paper's baseline descriptors of a vessel map: SIFT, SURF, ORB and dense SIFT.

A score is the mean Euclidean distance between matched descriptors, negated so that higher is more alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sclera_keras.errors import require

SIDE = 750  # a map's longer side is scaled to this
MAX_KEYPOINTS = 200
_MIN_SIDE = 64  # a thinner map is stretched to this

_DENSE_SIDE = 400  # dense SIFT sees the map as a square
_DENSE_GRID = 16  # keypoints each way
_DENSE_DIAMETER = 12
_ORB_BITS = 256


@dataclass(frozen=True)
class Descriptor:
    """One baseline: how it describes a vessel map, and how it compares two.

    Attributes:
        find: Takes a uint8 (rows, columns) map to one descriptor for each keypoint, (keypoints, values).
        farthest: The greatest distance between two descriptors, which is given where a map has no keypoint.
        on_grid: Whether every map has the same keypoints, in the same order.
    """

    find: Callable[[np.ndarray], np.ndarray]
    farthest: float
    on_grid: bool = False

    def describe(self, vessels: np.ndarray) -> np.ndarray:
        """Describe a vessel map in 0-1: float32 (keypoints, values), each row of length 1 at most. It may be empty."""
        width_and_height = np.round(np.array(vessels.shape[::-1]) * SIDE / max(vessels.shape))
        size = np.maximum(width_and_height, _MIN_SIDE).astype(int)
        resized = cv2.resize(vessels, size.tolist(), interpolation=cv2.INTER_AREA)
        levels = np.round(255 * resized).astype(np.uint8)
        return self.find(levels).astype(np.float32)

    def scores(self, one: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
        """Score one map against many. A grid's keypoints match by position, and others if they are mutually nearest."""
        return -np.array([self._distance(one, other) for other in others])

    def _distance(self, first: np.ndarray, second: np.ndarray) -> float:
        if self.on_grid:
            return float(np.linalg.norm(first - second, axis=1).mean())
        if not (len(first) and len(second)):
            return self.farthest
        squared_distances = np.square(first).sum(1)[:, None] + np.square(second).sum(1) - 2 * first @ second.T
        partners = squared_distances.argmin(1)
        mutual = squared_distances.argmin(0)[partners] == np.arange(len(first))
        return float(np.linalg.norm(first[mutual] - second[partners[mutual]], axis=1).mean())


def _unit_rows(descriptors: np.ndarray | None) -> np.ndarray:
    """OpenCV gives None where it finds no keypoint."""
    if descriptors is None:
        return np.zeros((0, 0))
    return descriptors / (np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-9)


def _sift(levels: np.ndarray) -> np.ndarray:
    _, descriptors = cv2.SIFT.create(MAX_KEYPOINTS).detectAndCompute(levels, None)
    return _unit_rows(descriptors)


def _dense_sift(levels: np.ndarray) -> np.ndarray:
    square = cv2.resize(levels, (_DENSE_SIDE, _DENSE_SIDE), interpolation=cv2.INTER_AREA)
    centres = ((np.arange(_DENSE_GRID) + 0.5) * _DENSE_SIDE / _DENSE_GRID).tolist()
    grid = [cv2.KeyPoint(x, y, size=_DENSE_DIAMETER, angle=0) for y in centres for x in centres]
    _, descriptors = cv2.SIFT.create().compute(square, grid)
    return _unit_rows(descriptors)


def _orb(levels: np.ndarray) -> np.ndarray:
    """Scaled so that a squared distance is the share of bits that differ."""
    _, packed = cv2.ORB.create(MAX_KEYPOINTS).detectAndCompute(levels, None)
    if packed is None:
        return np.zeros((0, 0))
    return np.unpackbits(packed.astype(np.uint8), axis=1) / _ORB_BITS**0.5


def _surf(levels: np.ndarray) -> np.ndarray:
    require("mahotas", "baselines")  # OpenCV's own builds leave SURF out
    from mahotas.features import surf

    descriptors = surf.surf(levels, max_points=MAX_KEYPOINTS, descriptor_only=True)
    return _unit_rows(np.nan_to_num(descriptors))


# Unit vectors lie at most 2 apart, or √2 if, like SIFT's, they have no negative value.
DESCRIPTORS = {
    "sift": Descriptor(_sift, farthest=2**0.5),
    "surf": Descriptor(_surf, farthest=2),
    "orb": Descriptor(_orb, farthest=1),
    "dense-sift": Descriptor(_dense_sift, farthest=2**0.5, on_grid=True),
}
