"""Finding photographs that are filed under the wrong eye, from their scores alone."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from sclera_keras.metrics.thresholds import fit_threshold
from sclera_keras.metrics.trials import Trials

_SUSPECT_DECADES = 3  # beyond the best score that strangers should reach
_MAX_MIX_UPS = 10  # pairs of eyes
_MIN_STRANGERS = 10  # scores, to show where theirs end
_FEWEST_IN_TAIL = 3  # with fewer, the margin would be beyond every score.
_GENUINE_QUANTILE = 0.1
_MAX_FMR = 0.01  # at the median genuine score. A weaker system cannot tell a mix-up from its own errors.


def misfiled(*repeats: Trials) -> list[tuple[int, int]]:
    """Each photograph that seems to be misfiled, with one that shows the same eye under another label.

    Two eyes are mixed up if they score as one eye does, and far above the tail of all the other impostor scores.
    """
    suspects = {(reference, probe) for trials in repeats for reference, probe in _suspects(trials)}
    return likeliest_misfiled(sorted(suspects))


def _suspects(trials: Trials) -> list[list[int]]:
    is_scored = np.isfinite(trials.values)
    genuine = trials.values[is_scored & trials.is_genuine]
    impostors = np.flatnonzero(is_scored & ~trials.is_genuine)
    if not len(genuine):
        return []
    impostors = impostors[np.argsort(-trials.values[impostors], kind="stable")]
    scores = trials.values[impostors]
    pairs = np.stack([trials.references[impostors], trials.probes[impostors]], axis=1)
    eye_pairs = np.sort(trials.eye_numbers[pairs], axis=1) @ [len(trials.eyes), 1]
    as_one_eye = np.quantile(genuine, _GENUINE_QUANTILE)

    # One mix-up would hide another, so the best pairs of eyes are set aside one by one, and the last gap counts.
    is_stranger = np.ones(len(scores), bool)
    suspects = np.zeros((0, 2), int)
    for _ in range(_MAX_MIX_UPS if len(scores) else 0):
        best = is_stranger.argmax()
        is_stranger &= eye_pairs != eye_pairs[best]
        strangers = scores[is_stranger]
        if scores[best] < as_one_eye or len(strangers) < max(_MIN_STRANGERS, len(scores) / 2):
            break
        tail = fit_threshold(strangers, 1 / len(strangers))
        beyond_strangers = tail.value + tail.per_decade * _decades(strangers, eye_pairs[is_stranger])
        is_telling = tail.per_decade > 0 and np.mean(strangers >= np.median(genuine)) <= _MAX_FMR
        if is_telling and scores[best] >= beyond_strangers:
            suspects = pairs[scores >= max(beyond_strangers, as_one_eye)]
    return suspects.tolist()


def _decades(descending: np.ndarray, eye_pairs: np.ndarray) -> float:
    """`_SUSPECT_DECADES`, widened where the tail's slope rests on few pairs of eyes, or on few distinct scores."""
    tail = slice(max(_MIN_STRANGERS, len(descending) // 10))
    count = max(min(len(np.unique(each[tail])) for each in (descending, eye_pairs)), _FEWEST_IN_TAIL)
    # The quantile of an exponential whose mean was estimated from `count` samples.
    return count * (10 ** (_SUSPECT_DECADES / count) - 1) / math.log(10)


def likeliest_misfiled(suspects: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """The photograph that is in most of the suspect pairs is the likeliest to be misfiled, and so on for the rest."""
    found = []
    while suspects:
        ((odd, _),) = Counter(photograph for pair in suspects for photograph in pair).most_common(1)
        found.append((odd, next(other for pair in suspects if odd in pair for other in pair if other != odd)))
        suspects = [pair for pair in suspects if odd not in pair]
    return found
