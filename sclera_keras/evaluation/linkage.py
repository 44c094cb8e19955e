"""Whether templates made under two keys can be tied to each other."""

import numpy as np

from sclera_keras.metrics import Scores
from sclera_keras.protection.distances import agreement


def d_sys(mated: np.ndarray, non_mated: np.ndarray, bins: int = 30) -> float:
    """The global linkability of Gomez-Barrero et al. 2018: 0 is unlinkable, 1 fully linkable."""
    edges = np.histogram_bin_edges(np.concatenate([mated, non_mated]), bins)
    same, other = (np.histogram(scores, edges)[0] / len(scores) for scores in (mated, non_mated))
    # D = 2·LR / (1 + LR) − 1, written so that it needs no division by an empty bin.
    return float(same @ (np.maximum(same - other, 0) / np.maximum(same + other, 1e-12)))


def across_keys(old: np.ndarray, new: np.ndarray, eyes: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    """What links `old` and `new`, the templates of the same photographs of `eyes` under two keys."""
    scores, mated = agreement(old, new), np.equal.outer(eyes, eyes)
    # Whole eyes are relabelled, so that the floor has as few independent scores as the figure has.
    names, numbers = np.unique(eyes, return_inverse=True)
    floors = []
    for _ in range(10):
        shuffled = np.equal.outer(numbers, rng.permutation(len(names))[numbers])
        floors.append(d_sys(scores[shuffled], scores[~shuffled]))
    return {
        "old_against_new_eer": Scores(scores[mated], scores[~mated]).eer,
        "d_sys": d_sys(scores[mated], scores[~mated]),
        "d_sys_floor": float(np.mean(floors)),
        # Among different eyes alone: that an eye resembles itself under any key is no news.
        "structure_correlation": float(np.corrcoef(agreement(old, old)[~mated], agreement(new, new)[~mated])[0, 1]),
    }
