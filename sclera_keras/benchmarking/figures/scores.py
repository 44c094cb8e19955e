"""The figures of one set of comparison scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NotRequired, TypedDict

import numpy as np

from sclera_keras.metrics import Scores, Trials
from sclera_keras.metrics.intervals import Interval

FALSE_ACCEPT_RATES = (0.01, 0.001, 0.0001)  # those of Table 13.6 of Rot et al., and that of Raja et al.


class ScoreFigures(TypedDict):
    """How well a set of scores tells eyes apart, as `evaluate scores --json` prints it. Rates are in 0-1.

    Attributes:
        eer: The equal error rate.
        auc: The area under the ROC curve.
        genuine: The number of genuine scores, less the failures to acquire.
        impostor: The number of impostor scores, likewise.
        failures_to_acquire: The number of pairs with no score.
        threshold: Where the errors were counted. It is a distance if the scores were distances.
        false_matches: The number of impostor scores that it accepts.
        misses: The number of genuine scores that it rejects: the false non-matches.
        verification_rate: By false match rate, such as "0.001". None where too few impostor scores measure it.
        eer_interval: Only for `Trials`: the 95 % interval of the EER. None with fewer than five subjects.
        rank1: Only for `Trials`: the share of probes whose own eye scores best. None where none can be ranked.
    """

    eer: float
    auc: float
    genuine: int
    impostor: int
    failures_to_acquire: int
    threshold: float
    false_matches: int
    misses: int
    verification_rate: dict[str, float | None]
    eer_interval: NotRequired[Interval | None]
    rank1: NotRequired[float | None]


def figures_of(
    found: Scores | Trials,
    rates: Sequence[float] = FALSE_ACCEPT_RATES,
    threshold: float | None = None,
    distance: bool = False,
    seed: int = 0,
) -> ScoreFigures:
    """Sum up a set of scores.

    Args:
        found: The scores, higher being more alike, as `read_scores` gives them.
        rates: The false match rates, in 0-1, at which to give the verification rate.
        threshold: Where to count errors. By default, at the EER.
        distance: Whether the scores are negated distances. Both thresholds, given and returned, are then distances.
        seed: For the EER's interval.

    Returns:
        The figures.

    Raises:
        InputError: There is no genuine score, or no impostor score.
    """
    scores = found.scores if isinstance(found, Trials) else found
    genuine, impostor = scores.acquired
    sign = -1 if distance else 1
    lowest_match = scores.eer_threshold if threshold is None else sign * threshold
    false_matches, false_non_matches = scores.errors_at(lowest_match)
    figures = ScoreFigures(
        eer=scores.eer,
        auc=scores.auc,
        genuine=len(genuine),
        impostor=len(impostor),
        failures_to_acquire=scores.failures,
        threshold=sign * lowest_match,
        false_matches=false_matches,
        misses=false_non_matches,
        verification_rate={f"{fmr:g}": scores.verification_rate(fmr) for fmr in rates},
    )
    if isinstance(found, Trials):
        cmc = identification_rates(found)
        figures["eer_interval"] = found.eer_interval(seed)
        figures["rank1"] = float(cmc[0]) if len(cmc) else None
    return figures


def identification_rates(trials: Trials) -> np.ndarray:
    """Work out the CMC curve of a score file.

    Args:
        trials: Where a photograph is both a reference and a probe, as in a batch from `compare`, each pair is
            taken to stand once, and is counted both ways round.

    Returns:
        What `Trials.cmc` does.
    """
    references_also_probe = np.intersect1d(trials.references, trials.probes).size > 0
    if not references_also_probe:
        return trials.cmc()
    both_ways = replace(
        trials,
        values=np.tile(trials.values, 2),
        references=np.append(trials.references, trials.probes),
        probes=np.append(trials.probes, trials.references),
    )
    return both_ways.cmc()
