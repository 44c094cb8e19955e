"""The geometric matcher: local vessel matches count only where they agree on one plausible motion of the eyeball.

Points are complex numbers on the flat map of `sphere`, where that motion is close to a similarity.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import betainc

from sclera_keras.matching import sphere
from sclera_keras.matching.features import Features

# Lengths are in window pixels, where the iris is 256 wide.
_TOLERANCE = 5.0
_PLACE = 11.0  # matches closer than this are one place, counted once
# The iris is only a prior: two fits may be this far apart in size, turn and place.
_MOST_ZOOM, _MOST_TURN, _MOST_SHIFT = 1.5, math.radians(35), 110.0
# That a wrong match lands within the tolerance, on one side of a sclera.
_CHANCE = math.pi * _TOLERANCE**2 / 12_000
_SEEDS = np.tril_indices(32, -1)  # pairs among the best matches, each of which proposes a motion
# How hard a refined motion is held to no change: shift, similarity, shear, and three kinds of bend.
_STIFFNESS = np.diag([1e-6, 1e-4, 0.02, 0.03, 0.03, 0.03])


@dataclass(frozen=True, eq=False)
class Match:
    """A score, and the places that agree: (n, 2) as x and y in each eye's window."""

    score: float
    first: np.ndarray = field(repr=False)
    second: np.ndarray = field(repr=False)


def score(first: Features, second: Features) -> float:
    """−log₁₀ of the chance that so many of the candidate matches would agree if they fell independently. From 0 up."""
    return _compare(first, second)[0]


def match(first: Features, second: Features) -> Match:
    """As `score`, with the evidence."""
    value, *points = _compare(first, second)
    places = [sphere.to_window(flat, features.turn) for flat, features in zip(points, (first, second), strict=True)]
    return Match(value, *(np.stack([place.real, place.imag], 1) for place in places))


def _compare(first: Features, second: Features) -> tuple[float, np.ndarray, np.ndarray]:
    # The fit runs one way, so the pair is put in a fixed order to make the score symmetric.
    if first.points.tobytes() > second.points.tobytes():
        value, theirs, ours = _compare(second, first)
        return value, ours, theirs
    if min(len(first.points), len(second.points)) < 3:
        return 0.0, first.points[:0], second.points[:0]
    ours, theirs = _candidates(first, second)
    agree = _agreeing(ours, theirs)
    # Any two matches agree, since two define the motion.
    hits, tries = int(agree.sum()) - 2, len(ours) - 2
    chance = betainc(hits, tries - hits + 1, _CHANCE) if hits > 0 else 1.0
    return -math.log10(max(chance, 1e-300)) + 0.0, ours[agree], theirs[agree]


def _candidates(first: Features, second: Features) -> tuple[np.ndarray, np.ndarray]:
    """Mutual nearest neighbours, best first, one for each place."""
    likeness = first.descriptors.astype(np.float32) @ second.descriptors.astype(np.float32).T
    partner = likeness.argmax(1)
    best = likeness[np.arange(len(likeness)), partner]
    mutual = np.flatnonzero(best == likeness.max(0)[partner])
    mutual = mutual[np.argsort(-best[mutual], kind="stable")]
    ours, theirs = first.points[mutual], second.points[partner[mutual]]

    crowding = (np.abs(ours[:, None] - ours) < _PLACE) | (np.abs(theirs[:, None] - theirs) < _PLACE)
    kept, taken = [], np.zeros(len(ours), bool)
    for index, neighbours in enumerate(crowding):
        if not taken[index]:
            kept.append(index)
            taken |= neighbours
    return ours[kept], theirs[kept]


def _agreeing(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Which matches follow the best plausible motion."""
    one, other = (side[_SEEDS[0] < len(ours)] for side in _SEEDS)
    factor = (theirs[one] - theirs[other]) / (ours[one] - ours[other])
    shift = theirs[one] - factor * ours[one]
    plausible = (
        (np.abs(np.log(np.abs(factor))) < math.log(_MOST_ZOOM))
        & (np.abs(np.angle(factor)) < _MOST_TURN)
        & (np.abs(shift) < _MOST_SHIFT)
    )
    support = np.abs(shift[plausible, None] + factor[plausible, None] * ours - theirs) < 1.3 * _TOLERANCE

    # What is left of a change of gaze after flattening is smooth, so the best similarities are allowed to bend.
    unit = ours.astype(complex) / 250
    terms = np.stack([np.ones_like(unit), unit, unit.conj(), unit.real**2, unit.real * unit.imag, unit.imag**2], 1)
    motion, best = theirs - ours, np.zeros(len(ours), bool)
    for agree in support[np.argsort(-support.sum(1), kind="stable")[:3]]:
        for slack in (2.0, 1.5, 1.0):
            adjoint = terms[agree].conj().T
            fit = np.linalg.solve(adjoint @ terms[agree] + _STIFFNESS, adjoint @ motion[agree])
            agree = np.abs(terms @ fit - motion) < slack * _TOLERANCE
        best = max(best, agree, key=np.count_nonzero)
    return best
