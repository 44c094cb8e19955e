"""The score at which a comparison counts as a match. `far` is the false-match rate (FMR), as a share."""

import math
from typing import NamedTuple

import numpy as np

from sclera_keras.errors import InputError

# What uncalibrated thresholds aim at for one pair: 1 false match in 10,000, against an enrolment of three photographs.
DEFAULT_PAIR_FAR = 0.0001 / 3

_HEADROOM_DECADES = 5  # a search of 10,000 eyes takes four, and leaves one
_TAIL_ONE_IN = 10  # the tail is the top tenth of the impostor scores,
_MIN_TAIL = 10  # or this many, if that is more
_CONFIDENCE = 0.95
_RESAMPLES = 400
_ROUNDING = 1e-9  # 49 × (1 / 49) is less than 1 in floating point


class Threshold(NamedTuple):
    """Where matches begin, and how fast false matches thin out beyond.

    Attributes:
        value: The lowest score that matches.
        per_decade: The rise in `value` that makes false matches ten times as rare.
    """

    value: float
    per_decade: float

    def among(self, eyes: float) -> float:
        """The lowest matching score at which so many chances of a false match err as seldom as one does."""
        return self.value + self.per_decade * math.log10(max(eyes, 1))

    def within(self, top: float) -> "Threshold":
        """For scores that end at `top`: no higher, and rising so slowly that a search of 10,000 can still match."""
        headroom = max(top - self.value, 0)
        return Threshold(min(self.value, top), min(self.per_decade, headroom / _HEADROOM_DECADES))


def check_rate(far: float) -> None:
    """Raise `InputError` unless a false-match rate is strictly between 0 and 1."""
    if not 0 < far < 1:
        raise InputError(f"the false-match rate must lie between 0 and 1, got {far}")


def fit_threshold(impostor: np.ndarray, far: float) -> Threshold:
    """Set a threshold just above all but a share of the impostor scores.

    Their top tenth is taken to fall off exponentially. That gives `per_decade`, and carries the threshold beyond the
    highest score where there are too few to show the rate. No more than `far` get through, even where scores tie.
    """
    descending = np.sort(impostor)[::-1]
    tail = descending[: max(_MIN_TAIL, len(descending) // _TAIL_ONE_IN)]
    # An exponential tail thins by e with each mean excess.
    per_decade = float(np.mean(tail - tail[-1]) * math.log(10))

    allowed_false_matches = far * len(descending) + _ROUNDING
    unseen_decades = max(0.0, -math.log10(allowed_false_matches))
    highest_rejected = descending[int(allowed_false_matches)] + per_decade * unseen_decades
    return Threshold(float(np.nextafter(highest_rejected, np.inf)), per_decade)


def bound_threshold(impostor: np.ndarray, eyes: np.ndarray, far: float) -> Threshold:
    """As `fit_threshold`, raised until a 95 % bound over eyes supports the rate.

    Pairs that share an eye are not independent, so it is the eyes that are resampled: `eyes` is int (pairs, 2). Each
    resample has half as many, since a person's two eyes are not independent either. Its exponential tail is fitted,
    and the threshold is the one that serves 95 % of the resamples.
    """
    order = np.argsort(-impostor)
    scores, (first, second) = impostor[order], eyes[order].T
    count = int(eyes.max()) + 1
    tail_share = max(1 / _TAIL_ONE_IN, far)
    values = []
    for draws in np.random.default_rng(0).multinomial(count // 2, np.full(count, 1 / count), _RESAMPLES):
        weights = draws[first] * draws[second]
        cumulative = weights.cumsum()
        last = int(np.searchsorted(cumulative, tail_share * cumulative[-1]))
        mean_excess = weights[:last] @ (scores[:last] - scores[last]) / max(weights[:last].sum(), 1)
        values.append(scores[last] + mean_excess * math.log(tail_share / far))
    fitted = fit_threshold(impostor, far)
    return fitted._replace(value=max(fitted.value, float(np.quantile(values, _CONFIDENCE))))
