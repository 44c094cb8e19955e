"""The geometric matcher: it counts the keypoint matches that fit one plausible motion of the eyeball.

Points are complex numbers on the flat map of `sphere`, where that motion is close to a similarity: z ↦ a·z + b.

Stored thresholds depend on every number here. Lengths are in window pixels, where the iris is 256 wide.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sclera_keras.io.parallel import product_on_one_core
from sclera_keras.matching import sphere
from sclera_keras.matching.features import Features
from sclera_keras.matching.frame import shared_mark

# The iris is only a prior: its two fits may be this far apart.
MAX_SCALE = 1.5
MAX_ROTATION = math.radians(35)
MAX_SHIFT = 110.0

INLIER_TOLERANCE = 5.0
MIN_SEPARATION = 11.0  # closer matches show the same piece of vessel, and count once

# Each pair among the best matches proposes a similarity, and those with the most support are refined.
_SEED_MATCHES = 32
_SEED_PAIRS = np.tril_indices(_SEED_MATCHES, -1)
_SEED_TOLERANCE = 1.3 * INLIER_TOLERANCE
_REFINED_PROPOSALS = 3
_REFINEMENT_TOLERANCES = (2.0 * INLIER_TOLERANCE, 1.5 * INLIER_TOLERANCE, INLIER_TOLERANCE)
_FIT_UNIT = 250  # about an iris width, which brings the terms of the fit near 1
# Ridge penalties that hold a refined motion to no change: shift, similarity, shear, and three kinds of bend.
STIFFNESS = np.diag([1e-6, 1e-4, 0.02, 0.03, 0.03, 0.03])

_DEFINING_MATCHES = 2  # any two matches fit a similarity, so they are no evidence
_SCLERA_AREA = 12_000  # on one side of the iris
_CHANCE_OF_INLIER = math.pi * INLIER_TOLERANCE**2 / _SCLERA_AREA  # for a wrong match
MAX_SCORE = 300.0
_BLOCK = 48  # descriptors


@dataclass(frozen=True, eq=False)
class Match:
    """A score, with the inliers' x and y in each eye's window: two float arrays (n, 2), row for row."""

    score: float
    first: np.ndarray = field(repr=False)
    second: np.ndarray = field(repr=False)


# Takes two eyes, their matched points (n,) and the largest rotation in radians, to a score and the inliers (n,).
Judge = Callable[[Features, Features, np.ndarray, np.ndarray, float], tuple[float, np.ndarray]]


def by_keypoints(
    first: Features, second: Features, first_points: np.ndarray, second_points: np.ndarray, max_rotation: float
) -> tuple[float, np.ndarray]:
    """−log₁₀ of the chance that so many matches agree by luck. They are not independent, so it is only a scale."""
    inliers = find_inliers(first_points, second_points, max_rotation)
    return significance(int(inliers.sum()), len(inliers)), inliers


def score(first: Features, second: Features, judge: Judge = by_keypoints) -> float:
    """From 0 to 300. Symmetric."""
    return _compare(first, second, judge).score


def score_any_way_up(first: Features, second: Features, judge: Judge = by_keypoints) -> float:
    """As `score`, but one eye may be turned by any angle, or mirrored. Strangers score a little higher too."""
    return max(_compare(each, second, judge, math.inf).score for each in (first, first.mirrored()))


def match(first: Features, second: Features, judge: Judge = by_keypoints) -> Match:
    """As `score`, with the keypoints that matched."""
    value, first_inliers, second_inliers = _compare(first, second, judge)
    return Match(value, _window_xy(first_inliers, first.gaze), _window_xy(second_inliers, second.gaze))


def match_any_way_up(first: Features, second: Features, judge: Judge = by_keypoints) -> Match:
    """As `match`, with the `score_any_way_up`."""
    plain, mirrored = (_compare(each, second, judge, math.inf) for each in (first, first.mirrored()))
    best = plain if plain.score >= mirrored.score else mirrored._replace(first=-mirrored.first.conj())
    return Match(best.score, _window_xy(best.first, first.gaze), _window_xy(best.second, second.gaze))


def _window_xy(points: np.ndarray, gaze: complex) -> np.ndarray:
    in_window = sphere.to_window(points, gaze)
    return np.stack([in_window.real, in_window.imag], 1)


class _Evidence(NamedTuple):
    """A score, and the inliers on each eye's flat map."""

    score: float
    first: np.ndarray
    second: np.ndarray


def _compare(first: Features, second: Features, judge: Judge, max_rotation: float = MAX_ROTATION) -> _Evidence:
    # The fit runs one way, so the pair is put in a fixed order to make the score symmetric.
    if first.points.tobytes() > second.points.tobytes():
        value, second_inliers, first_inliers = _compare(second, first, judge, max_rotation)
        return _Evidence(value, first_inliers, second_inliers)
    if min(len(first.points), len(second.points)) <= _DEFINING_MATCHES:
        return _Evidence(0.0, first.points[:0], second.points[:0])

    ours, theirs = _spread_out(*_mutual_matches(first, second))
    value, inliers = judge(first, second, ours, theirs, max_rotation)
    evidence = _Evidence(value, ours[inliers], theirs[inliers])
    mark = shared_mark(first, second, ours, theirs, inliers)
    if mark is None:
        return evidence
    ours, theirs = ours[~mark.matches], theirs[~mark.matches]
    value, inliers = judge(first, second, ours, theirs, max_rotation)
    off_the_mark = _Evidence(value, ours[inliers], theirs[inliers])
    on_the_mark = evidence._replace(score=evidence.score * mark.doubt)
    return max(off_the_mark, on_the_mark, key=lambda each: each.score)


def significance(inliers: int, candidates: int) -> float:
    """−log₁₀ of the binomial distribution's upper tail."""
    successes = inliers - _DEFINING_MATCHES
    trials = candidates - _DEFINING_MATCHES
    if successes <= 0:
        return 0.0
    # Summed here, since SciPy's `betainc` would add a third to the time that a command takes to start.
    ways = math.lgamma(trials + 1) - math.lgamma(successes + 1) - math.lgamma(trials - successes + 1)
    first_term = ways + successes * math.log(_CHANCE_OF_INLIER) + (trials - successes) * math.log1p(-_CHANCE_OF_INLIER)
    counts = np.arange(successes, trials)
    later_terms = np.cumprod((trials - counts) / (counts + 1) * _CHANCE_OF_INLIER / (1 - _CHANCE_OF_INLIER))
    return min(max(0.0, -(first_term + math.log1p(later_terms.sum())) / math.log(10)), MAX_SCORE)


def _mutual_matches(first: Features, second: Features) -> tuple[np.ndarray, np.ndarray]:
    """The keypoints whose descriptors are each other's nearest, row for row, best first."""
    correlations = np.empty((len(first.points), len(second.points)), np.float32)
    ours, theirs = first.descriptors.astype(np.float32), second.descriptors.T.astype(np.float32, "C")
    # Square blocks multiply quicker than thin strips. The sums are whole numbers, so their order changes nothing.
    for start in range(0, len(second.points), _BLOCK):
        block = np.s_[:, start : start + _BLOCK]
        product_on_one_core(ours, theirs[block], correlations[block])
    partners = correlations.argmax(1)
    best = correlations[np.arange(len(correlations)), partners]
    mutual = np.flatnonzero(best == correlations.max(0)[partners])
    ranked = mutual[np.argsort(-best[mutual], kind="stable")]
    return first.points[ranked], second.points[partners[ranked]]


def _spread_out(first_points: np.ndarray, second_points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop each match that lies, in either eye, too close to a better one that is kept."""
    close_in_first = np.abs(first_points[:, None] - first_points) < MIN_SEPARATION
    close_in_second = np.abs(second_points[:, None] - second_points) < MIN_SEPARATION
    kept = []
    suppressed = np.zeros(len(first_points), bool)
    for index, neighbours in enumerate(close_in_first | close_in_second):
        if not suppressed[index]:
            kept.append(index)
            suppressed |= neighbours
    return first_points[kept], second_points[kept]


def find_inliers(
    reference_points: np.ndarray, probe_points: np.ndarray, max_rotation: float = MAX_ROTATION
) -> np.ndarray:
    """Which matches (n,), given best first, fit the best plausible motion. It is RANSAC with a fixed choice of samples.

    `max_rotation` is in radians. If no pair of the best matches proposes a plausible motion, there are no inliers.
    """
    terms = terms_of(reference_points.astype(complex))
    best = np.zeros(len(reference_points), bool)
    for support in proposals(reference_points, probe_points, max_rotation)[:_REFINED_PROPOSALS]:
        inliers, _ = refined(terms, probe_points - reference_points, support, STIFFNESS)
        best = max(best, inliers, key=np.count_nonzero)
    return best


def terms_of(points: np.ndarray) -> np.ndarray:
    """(n, 6): a similarity and a bend. What is left of a change of gaze after flattening is smooth."""
    z = points / _FIT_UNIT
    return np.stack([np.ones_like(z), z, z.conj(), z.real**2, z.real * z.imag, z.imag**2], 1)


def refined(
    terms: np.ndarray, displacements: np.ndarray, inliers: np.ndarray, stiffness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a motion to some `inliers`, ever more tightly. It gives the last inliers, and a coefficient for each term."""
    for tolerance in _REFINEMENT_TOLERANCES:
        adjoint = terms[inliers].conj().T
        coefficients = np.linalg.solve(adjoint @ terms[inliers] + stiffness, adjoint @ displacements[inliers])
        inliers = np.abs(terms @ coefficients - displacements) < tolerance
    return inliers, coefficients


def proposals(reference_points: np.ndarray, probe_points: np.ndarray, max_rotation: float) -> np.ndarray:
    """bool (proposals, n): which matches follow each plausible similarity that two good ones define, most first."""
    later, earlier = _SEED_PAIRS
    present = later < len(reference_points)
    later = later[present]
    earlier = earlier[present]

    # A factor's length is the scale, and its angle the rotation.
    factors = (probe_points[later] - probe_points[earlier]) / (reference_points[later] - reference_points[earlier])
    shifts = probe_points[later] - factors * reference_points[later]
    plausible = (
        (np.abs(np.log(np.abs(factors))) < math.log(MAX_SCALE))
        & (np.abs(np.angle(factors)) < max_rotation)
        & (np.abs(shifts) < MAX_SHIFT)
    )
    predicted = shifts[plausible, None] + factors[plausible, None] * reference_points
    support = np.abs(predicted - probe_points) < _SEED_TOLERANCE
    return support[np.argsort(-support.sum(1), kind="stable")]
