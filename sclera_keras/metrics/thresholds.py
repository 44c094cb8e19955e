"""The score at which a comparison counts as a match. `far` is the false-match rate (FMR), as a share."""

import math
from typing import NamedTuple

import numpy as np

from sclera_keras.errors import InputError

# What uncalibrated thresholds aim at for one pair: 0.1 % false matches against an enrolment of three photographs.
DEFAULT_PAIR_FAR = 0.001 / 3

_HEADROOM_DECADES = 5  # a search of 10,000 eyes takes four, and leaves one
_TAIL_ONE_IN = 10  # the tail is the top tenth of the impostor scores,
_MIN_TAIL = 10  # or this many, if that is more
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
        """Allow for further chances of a false match, such as each enrolled eye in a search.

        Args:
            eyes: How many chances there are. 0 counts as 1.

        Returns:
            The lowest matching score under which the search errs as seldom as one verification does.
        """
        return self.value + self.per_decade * math.log10(max(eyes, 1))

    def within(self, top: float) -> "Threshold":
        """Keep the threshold in reach of scores that have an upper bound.

        Args:
            top: The highest possible score.

        Returns:
            A threshold no higher than `top`, which rises so slowly that a search of 10,000 eyes can still match.
        """
        headroom = max(top - self.value, 0)
        return Threshold(min(self.value, top), min(self.per_decade, headroom / _HEADROOM_DECADES))


def check_measurable(impostors: int, far: float) -> None:
    """Refuse a false-match rate that so many impostor scores cannot show.

    Args:
        impostors: How many pairs of different eyes were scored.
        far: The rate that is asked for.

    Raises:
        InputError: `far` is not strictly between 0 and 1, or is less than one pair's share.
    """
    if not 0 < far < 1:
        raise InputError(f"the false-match rate must lie between 0 and 1, got {far}")
    if impostors * far < 1 - _ROUNDING:
        raise InputError(
            f"a false-match rate of {far:g} is not measurable from {impostors} pairs of different eyes: "
            f"it takes at least {math.ceil(1 / far - _ROUNDING)}"
        )


def fit_threshold(impostor: np.ndarray, far: float) -> Threshold:
    """Set a threshold just above all but a share of the impostor scores.

    Their top tenth is taken to fall off exponentially. That gives `per_decade`, and carries the threshold beyond the
    highest score where there are too few to show the rate.

    Args:
        impostor: Scores of different eyes, float (pairs,), at least one.
        far: The share of them that may match, strictly between 0 and 1.

    Returns:
        A threshold that lets through no more than that share, even where scores tie.
    """
    descending = np.sort(impostor)[::-1]
    tail = descending[: max(_MIN_TAIL, len(descending) // _TAIL_ONE_IN)]
    # An exponential tail thins by e with each mean excess.
    per_decade = float(np.mean(tail - tail[-1]) * math.log(10))

    allowed_false_matches = far * len(descending) + _ROUNDING
    unseen_decades = max(0.0, -math.log10(allowed_false_matches))
    highest_rejected = descending[int(allowed_false_matches)] + per_decade * unseen_decades
    return Threshold(float(np.nextafter(highest_rejected, np.inf)), per_decade)
