"""The score at which a comparison counts as a match."""

import math
from typing import NamedTuple

import numpy as np

from sclera_keras.errors import InputError

# What uncalibrated thresholds aim at for one pair: 0.1 % false matches against an enrolment of three photographs.
DEFAULT_PAIR_FAR = 0.001 / 3


class Threshold(NamedTuple):
    """A match is a score of at least `value`. Raising it by `per_decade` makes false matches ten times as rare."""

    value: float
    per_decade: float

    def among(self, eyes: int) -> float:
        """The value under which a search of so many eyes errs as seldom as one verification does."""
        return self.value + self.per_decade * math.log10(max(eyes, 1))

    def within(self, top: float) -> "Threshold":
        """For scores that end at `top`: slowed so that a search of 10,000 eyes can still find a match."""
        return Threshold(min(self.value, top), min(self.per_decade, max(top - self.value, 0) / 5))


def check_measurable(impostors: int, far: float) -> None:
    """Refuse a false-match rate that so many impostor scores cannot show."""
    if not 0 < far < 1:
        raise InputError(f"the false-match rate must lie between 0 and 1, got {far}")
    if impostors * far < 1 - 1e-9:
        raise InputError(
            f"a false-match rate of {far:g} is not measurable from {impostors} pairs of different eyes: "
            f"it takes at least {math.ceil(1 / far - 1e-9)}"
        )


def fit_threshold(impostor: np.ndarray, far: float) -> Threshold:
    """Just above all but a share `far` of the impostor scores.

    Their top tenth is taken to fall off exponentially. That places the threshold where there are too few to show it.
    """
    falling = np.sort(impostor)[::-1]
    tail = falling[: max(10, len(falling) // 10)]
    per_decade = float(np.mean(tail - tail[-1]) * math.log(10))
    allowed = far * len(falling) + 1e-9
    beyond = per_decade * max(0.0, -math.log10(allowed))
    return Threshold(float(np.nextafter(falling[int(allowed)] + beyond, np.inf)), per_decade)
