"""Figures that need to know whose eye each score is of: ranks, and confidence intervals by resampling subjects.

Photographs of one person are not independent, so resampling scores would make an interval far too narrow.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sclera_keras.metrics.scores import Scores

RESAMPLES = 500
Interval = tuple[float, float]  # 95 %


@dataclass(frozen=True, eq=False)
class Trials:
    """Scores of pairs of photographs. `references` and `probes` are places in `eyes` and `subjects`."""

    values: np.ndarray
    references: np.ndarray
    probes: np.ndarray
    eyes: Sequence[str]
    subjects: Sequence[str]

    @cached_property
    def _eye_numbers(self) -> np.ndarray:
        return np.unique(self.eyes, return_inverse=True)[1]

    @cached_property
    def _genuine(self) -> np.ndarray:
        return self._eye_numbers[self.references] == self._eye_numbers[self.probes]

    @cached_property
    def scores(self) -> Scores:
        return Scores(self.values[self._genuine], self.values[~self._genuine])

    def cmc(self) -> np.ndarray:
        """The share of probes whose own eye is among the best 1, 2, ... A tie counts against the probe.

        Only a probe that was scored against its own eye and another is counted.
        """
        scored = ~np.isnan(self.values)
        probes, eyes, values = self.probes[scored], self._eye_numbers[self.references[scored]], self.values[scored]
        own = np.full(len(self.eyes), np.nan)
        np.fmax.at(own, probes[self._genuine[scored]], values[self._genuine[scored]])
        rival = ~self._genuine[scored]
        ahead = np.unique(np.stack([probes, eyes])[:, rival & (values >= own[probes])], axis=1)[0]
        counted = ~np.isnan(own) & np.isin(np.arange(len(own)), probes[rival])
        ranks = np.bincount(ahead, minlength=len(own))[counted]
        return np.bincount(ranks, minlength=len(np.unique(eyes))).cumsum() / len(ranks) if len(ranks) else np.zeros(0)

    def eer_interval(self, seed: int = 0) -> Interval | None:
        """None with fewer than three subjects."""
        names, subject = np.unique(self.subjects, return_inverse=True)
        scored = ~np.isnan(self.values)
        first, second, genuine = subject[self.references[scored]], subject[self.probes[scored]], self._genuine[scored]
        # Only a genuine score can move the miss rate, so the others are binned between those.
        edges, values = np.unique(self.values[scored][genuine]), self.values[scored]
        level = np.searchsorted(edges, values) + np.searchsorted(edges, values, "right")
        eers = []
        for drawn in _resamples(len(names), seed):
            weights = drawn[first] * np.where(first == second, 1, drawn[second])
            verified, false_accepts = (
                np.append(0, np.bincount(level, weights * side, 2 * len(edges) + 1)[::-1].cumsum())
                for side in (genuine, ~genuine)
            )
            if verified[-1] and false_accepts[-1]:
                false_accepts = false_accepts / false_accepts[-1]
                eers.append(np.interp(1, false_accepts + verified / verified[-1], false_accepts))
        return _middle(eers)


def mean_interval(values: np.ndarray, subjects: Sequence[str], seed: int = 0) -> Interval | None:
    """Of the mean of one figure for each photograph. None with fewer than three subjects."""
    names, subject = np.unique(subjects, return_inverse=True)
    return _middle([np.average(values, weights=drawn[subject]) for drawn in _resamples(len(names), seed)])


def _resamples(subjects: int, seed: int) -> Iterator[np.ndarray]:
    """How often each subject is drawn."""
    if subjects >= 3:
        yield from np.random.default_rng(seed).multinomial(subjects, np.full(subjects, 1 / subjects), RESAMPLES)


def _middle(estimates: Sequence[float]) -> Interval | None:
    return tuple(np.percentile(estimates, (2.5, 97.5)).tolist()) if estimates else None
