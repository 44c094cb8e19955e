"""Whether templates made under two keys can be tied to each other."""

from typing import TypedDict

import numpy as np

from sclera_keras.metrics import Scores
from sclera_keras.protection.distances import agreement

_FLOOR_SHUFFLES = 10  # relabellings that the floor of D_sys is the mean of
_EPSILON = 1e-12  # stands in for an empty bin


class Linkage(TypedDict):
    """What still links templates after a change of key.

    Attributes:
        old_against_new_eer: The EER of old templates against new ones, in 0-1. Chance is 0.5.
        d_sys: The linkability of those scores, in 0-1.
        d_sys_floor: What `d_sys` comes to by chance, with the eyes' labels shuffled.
        structure_correlation: How far who resembles whom survives: the correlation of impostor scores under one key
            with those under the other, from −1 to 1.
    """

    old_against_new_eer: float
    d_sys: float
    d_sys_floor: float
    structure_correlation: float


def d_sys(mated: np.ndarray, non_mated: np.ndarray, bins: int = 30) -> float:
    """Measure the global linkability of Gomez-Barrero et al. 2018.

    Args:
        mated: float (pairs,): the scores of one eye's templates under different keys.
        non_mated: float (pairs,): those of different eyes' templates.
        bins: Of the histograms that estimate the two densities.

    Returns:
        From 0, unlinkable, to 1, fully linkable.
    """
    edges = np.histogram_bin_edges(np.concatenate([mated, non_mated]), bins)
    mated_share = np.histogram(mated, edges)[0] / len(mated)
    non_mated_share = np.histogram(non_mated, edges)[0] / len(non_mated)
    # D = 2·LR / (1 + LR) − 1, written so that it needs no division by an empty bin.
    local = np.maximum(mated_share - non_mated_share, 0) / np.maximum(mated_share + non_mated_share, _EPSILON)
    return float(mated_share @ local)


def across_keys(old: np.ndarray, new: np.ndarray, eyes: np.ndarray, rng: np.random.Generator) -> Linkage:
    """Measure what links the templates of the same photographs under two keys.

    Args:
        old: uint8 (photographs, bits / 8): packed bits under one key.
        new: The same under the other.
        eyes: (photographs,): the eye that each shows.
        rng: For the shuffles behind the floor.

    Returns:
        The figures.

    Raises:
        InputError: There is only one eye.
    """
    scores = agreement(old, new)
    mated = np.equal.outer(eyes, eyes)
    floor = _d_sys_floor(scores, eyes, rng)
    # Among different eyes alone: that an eye resembles itself under any key is no news.
    old_impostor = agreement(old, old)[~mated]
    new_impostor = agreement(new, new)[~mated]
    return Linkage(
        old_against_new_eer=Scores(scores[mated], scores[~mated]).eer,
        d_sys=d_sys(scores[mated], scores[~mated]),
        d_sys_floor=floor,
        structure_correlation=float(np.corrcoef(old_impostor, new_impostor)[0, 1]),
    )


def _d_sys_floor(scores: np.ndarray, eyes: np.ndarray, rng: np.random.Generator) -> float:
    """Whole eyes are relabelled, so that the floor has as few independent scores as the figure has."""
    distinct, eye_numbers = np.unique(eyes, return_inverse=True)
    by_chance = []
    for _ in range(_FLOOR_SHUFFLES):
        relabelled = rng.permutation(len(distinct))[eye_numbers]
        mated = np.equal.outer(eye_numbers, relabelled)
        by_chance.append(d_sys(scores[mated], scores[~mated]))
    return float(np.mean(by_chance))
