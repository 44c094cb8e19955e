"""95 % confidence intervals, by resampling subjects.

Photographs of one person are not independent, so resampling photographs or scores would make an interval far too
narrow. The bootstrap's own percentiles are too narrow as well, unless there are dozens of subjects. So it gives only
the standard error, which Student's t then widens.
"""

import copy
import math
from collections.abc import Sequence

import numpy as np

RESAMPLES = 500
MIN_SUBJECTS = 5  # with fewer, there is no interval
_TAIL = 0.025

Interval = tuple[float, float]  # 95 %: its low and its high end


class Resampling:
    """Draws of subjects, with replacement. Systems that share one can be compared in pairs.

    `numbers` is int (photographs,): each one's subject, from 0. `draws` is int (resamples, subjects): how often each
    is drawn. With too few subjects there is no resample.
    """

    def __init__(self, subjects: Sequence[str], seed: int = 0) -> None:
        distinct, self.numbers = np.unique(subjects, return_inverse=True)
        self._count = self._independent = count = len(distinct)
        resamples = RESAMPLES if count >= MIN_SUBJECTS else 0
        self.draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)

    def resting_on(self, subjects: int) -> "Resampling":
        """The same draws, for a figure that rests on fewer `subjects`. Its interval is wider, or there is none."""
        fewer = copy.copy(self)
        fewer._independent = subjects
        fewer.draws = self.draws if subjects >= MIN_SUBJECTS else self.draws[:0]
        return fewer

    def means(self, values: np.ndarray) -> np.ndarray:
        """The mean of `values`, one for each photograph, in each resample. A NaN is left out."""
        is_known = ~np.isnan(values)
        sums = np.bincount(self.numbers[is_known], values[is_known], self._count)
        counts = np.bincount(self.numbers[is_known], minlength=self._count)
        with np.errstate(invalid="ignore"):
            return (self.draws @ sums) / (self.draws @ counts)

    def interval(self, estimate: float, resampled: np.ndarray) -> Interval | None:
        """Around an `estimate` of any kind, from its value in each resample. None with too few subjects."""
        margin = self._margin(resampled)
        return None if margin is None else (estimate - margin, estimate + margin)

    def share_interval(self, estimate: float, resampled: np.ndarray, trials: float = math.inf) -> Interval | None:
        """As `interval`, for a figure in 0-1, whose interval is lopsided near either end.

        It is Korn and Graubard's (1998): Clopper and Pearson's, for the number of independent trials that would give
        the same margin. Resampling cannot show an error that never happened. So the interval of a rate also allows
        for what its `trials` could have missed, and that of no errors ends below that of any.
        """
        from scipy.special import betaincinv, ndtri

        margin = self._margin(resampled)
        if margin is None:
            return None
        unseen = 1 - _TAIL ** (1 / trials)
        low, high = estimate * (1 - unseen), estimate + (1 - estimate) * unseen
        if margin < 1e-9 or not 0 < estimate < 1:
            return low, high
        effective = estimate * (1 - estimate) * (ndtri(_TAIL) / margin) ** 2
        hits, misses = effective * estimate, effective * (1 - estimate)
        return (
            min(low, float(betaincinv(hits, misses + 1, _TAIL))),
            max(high, float(betaincinv(hits + 1, misses, 1 - _TAIL))),
        )

    def _margin(self, resampled: np.ndarray) -> float | None:
        from scipy.special import stdtrit

        resampled = resampled[~np.isnan(resampled)]
        if len(resampled) < 2:
            return None
        standard_error = resampled.std(ddof=1) * np.sqrt(self._independent / (self._independent - 1))
        return float(stdtrit(self._independent - 1, 1 - _TAIL) * standard_error)


def mean_interval(values: np.ndarray, subjects: Sequence[str], seed: int = 0) -> Interval | None:
    """A 95 % interval of the mean of `values`, given the subject of each. None with fewer than `MIN_SUBJECTS`."""
    values = np.asarray(values, float)
    resampling = Resampling(subjects, seed)
    are_shares = values.min() >= 0 and values.max() <= 1
    interval = resampling.share_interval if are_shares else resampling.interval
    return interval(float(values.mean()), resampling.means(values))
