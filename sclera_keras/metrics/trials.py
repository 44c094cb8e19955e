"""Figures that need to know whose eye each score is of: ranks, and confidence intervals by resampling subjects.

Photographs of one person are not independent, so resampling scores would make an interval far too narrow.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sclera_keras.metrics.scores import Scores, equal_error_rate

RESAMPLES = 500  # of the bootstrap
MIN_SUBJECTS = 3  # for an interval
_PERCENTILES = (2.5, 97.5)  # the ends of a 95 % interval

Interval = tuple[float, float]  # 95 %: its low and its high end


@dataclass(frozen=True, eq=False)
class Trials:
    """The scores of pairs of photographs, with whose eye each photograph shows.

    Attributes:
        values: float (pairs,), higher being more alike. NaN is a failure to acquire.
        references: int (pairs,): each pair's enrolled photograph, as an index into `eyes` and `subjects`.
        probes: int (pairs,): each pair's probe, likewise.
        eyes: The eye that each photograph shows.
        subjects: The person whom each photograph shows.
    """

    values: np.ndarray
    references: np.ndarray
    probes: np.ndarray
    eyes: Sequence[str]
    subjects: Sequence[str]

    @cached_property
    def _eye_numbers(self) -> np.ndarray:
        _, numbers = np.unique(self.eyes, return_inverse=True)
        return numbers

    @cached_property
    def _is_genuine(self) -> np.ndarray:
        return self._eye_numbers[self.references] == self._eye_numbers[self.probes]

    def _without_failures(self) -> "Trials":
        kept = ~np.isnan(self.values)
        return replace(self, values=self.values[kept], references=self.references[kept], probes=self.probes[kept])

    @cached_property
    def scores(self) -> Scores:
        """The values, parted into genuine and impostor."""
        return Scores(self.values[self._is_genuine], self.values[~self._is_genuine])

    def cmc(self) -> np.ndarray:
        """Work out the cumulative match characteristic.

        An eye is ranked by its best score, and a tie counts against the probe. Only a probe that was scored against
        its own eye and another is counted.

        Returns:
            float64 (enrolled eyes,) in 0-1: the share of probes whose own eye is among the best 1, 2, ... It is
            empty where no probe counts.
        """
        trials = self._without_failures()
        probes = trials.probes
        is_genuine = trials._is_genuine
        reference_eyes = trials._eye_numbers[trials.references]
        photographs = len(self.eyes)

        best_genuine = np.full(photographs, np.nan)
        np.fmax.at(best_genuine, probes[is_genuine], trials.values[is_genuine])
        has_impostor = np.isin(np.arange(photographs), probes[~is_genuine])
        counted = ~np.isnan(best_genuine) & has_impostor
        if not counted.any():
            return np.zeros(0)

        outranks = ~is_genuine & (trials.values >= best_genuine[probes])
        # An eye that outranks the probe's own counts once, however many of its photographs do.
        outranked_probes, _ = np.unique(np.stack([probes, reference_eyes])[:, outranks], axis=1)
        ranks = np.bincount(outranked_probes, minlength=photographs)[counted]  # from 0
        probes_at_rank = np.bincount(ranks, minlength=len(np.unique(reference_eyes)))
        return probes_at_rank.cumsum() / len(ranks)

    def eer_interval(self, seed: int = 0) -> Interval | None:
        """Find a 95 % confidence interval of the equal error rate.

        Args:
            seed: For the resampling.

        Returns:
            Its ends, in 0-1. None with fewer than three subjects, or without scores of both kinds.
        """
        trials = self._without_failures()
        is_genuine = trials._is_genuine
        subjects, subject_numbers = np.unique(self.subjects, return_inverse=True)
        reference_subjects = subject_numbers[trials.references]
        probe_subjects = subject_numbers[trials.probes]

        # Only a genuine score can move the FNMR. So each has a bin, and so has each gap around them.
        edges = np.unique(trials.values[is_genuine])
        bins = np.searchsorted(edges, trials.values, "left") + np.searchsorted(edges, trials.values, "right")

        def accepted(weights: np.ndarray) -> np.ndarray:
            """The weight that is accepted at each threshold, from strict to lax."""
            per_bin = np.bincount(bins, weights, minlength=2 * len(edges) + 1)
            return np.append(0, per_bin[::-1].cumsum())

        eers = []
        for draws in _resamples(len(subjects), seed):
            # A pair within one subject recurs with that subject, and any other with each pairing of its two.
            weights = draws[reference_subjects] * np.where(
                reference_subjects == probe_subjects, 1, draws[probe_subjects]
            )
            genuine = accepted(weights * is_genuine)
            impostor = accepted(weights * ~is_genuine)
            if genuine[-1] and impostor[-1]:
                eers.append(equal_error_rate(impostor / impostor[-1], genuine / genuine[-1]))
        return _interval_of(eers)


def mean_interval(values: np.ndarray, subjects: Sequence[str], seed: int = 0) -> Interval | None:
    """Find a 95 % confidence interval of a mean over photographs.

    Args:
        values: float (photographs,): one figure for each.
        subjects: The person whom each photograph shows.
        seed: For the resampling.

    Returns:
        Its ends, or None with fewer than three subjects.
    """
    distinct, subject_numbers = np.unique(subjects, return_inverse=True)
    means = [np.average(values, weights=draws[subject_numbers]) for draws in _resamples(len(distinct), seed)]
    return _interval_of(means)


def _resamples(subjects: int, seed: int) -> Iterator[np.ndarray]:
    """How often each subject is drawn, as int (subjects,) for each resample. Too few subjects give none."""
    if subjects >= MIN_SUBJECTS:
        chances = np.full(subjects, 1 / subjects)
        yield from np.random.default_rng(seed).multinomial(subjects, chances, RESAMPLES)


def _interval_of(estimates: Sequence[float]) -> Interval | None:
    if not estimates:
        return None
    low, high = np.percentile(estimates, _PERCENTILES).tolist()
    return low, high
