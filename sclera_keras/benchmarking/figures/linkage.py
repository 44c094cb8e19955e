"""Whether templates made under two keys can be tied to each other."""

import numpy as np

from sclera_keras.metrics import Scores
from sclera_keras.protection.distances import agreement

_FLOOR_SHUFFLES = 10  # relabellings that the floor of D_sys is the mean of
_EPSILON = 1e-12  # stands in for an empty bin


def d_sys(mated: np.ndarray, non_mated: np.ndarray, bins: int = 30) -> float:
    """The linkability of Gomez-Barrero et al. 2018, from 0 to 1, of genuine and impostor scores across two keys."""
    edges = np.histogram_bin_edges(np.concatenate([mated, non_mated]), bins)
    mated_share = np.histogram(mated, edges)[0] / len(mated)
    non_mated_share = np.histogram(non_mated, edges)[0] / len(non_mated)
    # D = 2·LR / (1 + LR) − 1, written so that it needs no division by an empty bin.
    local = np.maximum(mated_share - non_mated_share, 0) / np.maximum(mated_share + non_mated_share, _EPSILON)
    return float(mated_share @ local)


def across_keys(old: np.ndarray, new: np.ndarray, eyes: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    """What links the `old` and `new` templates, uint8 (photographs, bits / 8), of the same photographs of `eyes`."""
    scores = agreement(old, new)
    mated = np.equal.outer(eyes, eyes)
    floor = _d_sys_floor(scores, eyes, rng)
    # Whether who resembles whom survives the change. Genuine pairs are left out, since they score high under any key.
    old_impostor = agreement(old, old)[~mated]
    new_impostor = agreement(new, new)[~mated]
    return {
        "old_against_new_eer": Scores(scores[mated], scores[~mated]).eer,  # chance is 0.5
        "d_sys": d_sys(scores[mated], scores[~mated]),
        "d_sys_floor": floor,
        "structure_correlation": float(np.corrcoef(old_impostor, new_impostor)[0, 1]),
    }


def _d_sys_floor(scores: np.ndarray, eyes: np.ndarray, rng: np.random.Generator) -> float:
    """D_sys by chance. Whole eyes are relabelled, so that it has as few independent scores as the real figure."""
    distinct, eye_numbers = np.unique(eyes, return_inverse=True)
    by_chance = []
    for _ in range(_FLOOR_SHUFFLES):
        relabelled = rng.permutation(len(distinct))[eye_numbers]
        mated = np.equal.outer(eye_numbers, relabelled)
        by_chance.append(d_sys(scores[mated], scores[~mated]))
    return float(np.mean(by_chance))
