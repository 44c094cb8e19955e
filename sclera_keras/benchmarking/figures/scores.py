"""The figures of one set of comparison scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sclera_keras.metrics import Scores, Trials

FALSE_ACCEPT_RATES = (0.01, 0.001, 0.0001)  # those of Table 13.6 of Rot et al., and that of Raja et al.


def figures_of(
    found: Scores | Trials,
    rates: Sequence[float] = FALSE_ACCEPT_RATES,
    threshold: float | None = None,
    distance: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """What `evaluate scores --json` prints. Failures to acquire are counted, and enter no rate.

    Errors are counted at the `threshold`, or else at the EER. If `distance`, the scores are negated distances, and
    both the given and the returned threshold are distances.
    """
    scores = found.scores if isinstance(found, Trials) else found
    genuine, impostor = scores.acquired
    sign = -1 if distance else 1
    lowest_match = scores.eer_threshold if threshold is None else sign * threshold
    false_matches, false_non_matches = scores.errors_at(lowest_match)
    figures: dict[str, Any] = {
        "eer": scores.eer,
        "auc": scores.auc,
        "genuine": len(genuine),
        "impostor": len(impostor),
        "failures_to_acquire": scores.failures,
        "threshold": sign * lowest_match,
        "false_matches": false_matches,
        "misses": false_non_matches,
        "verification_rate": {f"{fmr:g}": scores.verification_rate(fmr) for fmr in rates},
    }
    if isinstance(found, Trials):
        cmc = identification_rates(found)
        figures["eer_interval"] = found.eer_interval(seed)
        figures["rank1"] = float(cmc[0]) if len(cmc) else None
    return figures


def identification_rates(trials: Trials) -> np.ndarray:
    """A score file's CMC curve. Where references also probe, as from `compare`, each pair counts both ways round."""
    references_also_probe = np.intersect1d(trials.references, trials.probes).size > 0
    return replace(trials, ranking="both" if references_also_probe else "probes").cmc()
