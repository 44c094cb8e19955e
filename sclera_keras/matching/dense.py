"""Asking for more evidence than keypoints give: once they have aligned two eyes, all the vessels must agree.

A few keypoints can fit one motion by luck, above all on faint or compressed pictures. The vessels between them then
disagree. Stored thresholds depend on every number here. Lengths are in window pixels.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sclera_keras.matching import frame, geometric
from sclera_keras.matching.dense_map import DenseMap
from sclera_keras.matching.features import Features

_MOTIONS = 3  # are tried
_PROPOSALS = 40  # are looked through for them
_SIDE_STIFFNESS = 0.1  # holds the two sides of the iris to one shift, as `geometric.STIFFNESS` holds the rest
_STIFFNESS = np.diag([*np.diag(geometric.STIFFNESS), _SIDE_STIFFNESS])
_SIDE_WIDTH = 62.5  # over which one side's shift gives way to the other's
# The true alignment, and then six wrong ones. They show what these two patterns share by chance.
_OFFSETS = np.array([0, *(10 * np.exp(2j * np.pi * np.arange(6) / 6))])

_SCALE = 0.16  # brings the threshold to 15

# A mark agrees best where nothing has moved in the frame. An owner's vessels agree better under the eye's own motion.
# The fewer the inliers, the less of that is allowed.
_SLIDING = 25.0  # matches may slide this far along a mark's lines
_MAX_SHARES_IN_FRAME = (0.3, 0.95)  # of the agreement, at the two ends of `frame.INLIER_SHARES`
_BEYOND_CHANCE = 3.5  # an agreement in the frame that unrelated pictures seldom reach
_WORTH_CHECKING = 8.0  # a lower score is far from any threshold
# A photograph and its copy agree in the frame too, but they also share nearly every keypoint, or the sclera's outline.
_INLIERS_OF_A_COPY = 0.9
_SAME_OUTLINE = 0.9  # intersection over union


class _Motion(NamedTuple):
    moved: np.ndarray  # where it takes the first map's places
    agreed: float
    first_inliers: np.ndarray
    second_inliers: np.ndarray
    inlier_share: float


def judge(
    first: Features, second: Features, first_points: np.ndarray, second_points: np.ndarray, max_rotation: float
) -> tuple[float, np.ndarray]:
    """A `geometric.Judge` for features that have a `dense` map.

    The evidence for a motion is the `agreement` under it, plus the root of its keypoints' score. The score is the
    square of the best evidence, so that it grows as a logarithm of chance does.
    """
    assert first.dense
    assert second.dense
    points = first.dense.places.points
    terms = _terms_of(points)
    best = 0.0, np.zeros(len(first_points), bool)
    for inliers, coefficients in _motions(first_points, second_points, max_rotation):
        moved = points + np.einsum("nk,k->n", terms, coefficients.astype(np.complex64))
        agreed = agreement(first.dense, second.dense, moved)
        by_keypoints = geometric.significance(int(inliers.sum()), len(inliers))
        score = min(_SCALE * max(agreed + math.sqrt(by_keypoints), 0) ** 2, geometric.MAX_SCORE)
        motion = _Motion(moved, agreed, first_points[inliers], second_points[inliers], inliers.mean())
        if score > best[0] and (score < _WORTH_CHECKING or not _is_of_a_mark(first, second, motion)):
            best = score, inliers
    return best


def _is_of_a_mark(first: Features, second: Features, motion: _Motion) -> bool:
    """Whether something that is fixed in the frame explains how well two eyes agree under a `motion`."""
    assert first.dense
    assert second.dense
    if not (first.placement and second.placement and len(motion.moved)) or motion.inlier_share >= _INLIERS_OF_A_COPY:
        return False
    points = first.dense.places.points
    rotation = float(np.angle(np.vdot(points - points.mean(), motion.moved - motion.moved.mean()), deg=True))
    movements = np.abs(frame.left_in_frame(first, second, motion.first_inliers, rotation) - motion.second_inliers)
    if 2 * np.count_nonzero(movements > _SLIDING) > len(movements):
        return False
    unmoved = frame.left_in_frame(first, second, points, rotation)
    allowed = motion.agreed * float(np.interp(motion.inlier_share, frame.INLIER_SHARES, _MAX_SHARES_IN_FRAME))
    if agreement(first.dense, second.dense, unmoved) < max(allowed, _BEYOND_CHANCE):
        return False
    shared = np.count_nonzero(second.dense.contrast_at(unmoved, _OFFSETS[:1]))
    return bool(shared < _SAME_OUTLINE * (len(points) + len(second.dense.places.points) - shared))


def agreement(first: DenseMap, second: DenseMap, moved: np.ndarray) -> float:
    """The correlation of two maps, in standard deviations of chance. `first.places` have `moved` to these points."""
    if not len(moved):
        return 0.0
    _, contrast, block_starts = first.places
    # Neighbouring pixels are not independent, and blocks nearly are.
    by_block = np.add.reduceat(second.contrast_at(moved, _OFFSETS) * contrast, block_starts, axis=1)
    variance = np.square(by_block[1:]).sum(1).mean()
    return float(by_block[0].sum() / math.sqrt(variance + 1))


def _terms_of(points: np.ndarray) -> np.ndarray:
    """Those of `geometric`, and a shift for each side of the iris, which the conjunctiva's sliding calls for."""
    return np.column_stack([geometric.terms_of(points), np.tanh(points.real / _SIDE_WIDTH)])


def _motions(
    first_points: np.ndarray, second_points: np.ndarray, max_rotation: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The best supported motions that differ from each other: each one's inliers, and its coefficients."""
    terms = _terms_of(first_points.astype(complex))
    tried: list[np.ndarray] = []
    for support in geometric.proposals(first_points, second_points, max_rotation)[:_PROPOSALS]:
        if all(2 * np.count_nonzero(support & other) <= np.count_nonzero(support) for other in tried):
            tried.append(support)
            yield geometric.refined(terms, second_points - first_points, support, _STIFFNESS)
            if len(tried) == _MOTIONS:
                return
