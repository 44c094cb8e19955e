"""Figures that need to know whose eye each score is of: ranks, and rates over resampled subjects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from sclera_keras.metrics.intervals import Interval, Resampling
from sclera_keras.metrics.scores import Scores, equal_error_rate

_MAX_WEIGHTS = 5_000_000  # at a time, of pairs of subjects in resamples
# Whose ranks can be told: each probe's; each photograph's, where a pair is scored once; or no one's, in a sparse list.
Ranking = Literal["probes", "both", "none"]


@dataclass(frozen=True, eq=False)
class Trials:
    """The scores of pairs of photographs, with whose eye each photograph shows."""

    values: np.ndarray  # float (pairs,), higher being more alike; NaN is a failure to acquire
    references: np.ndarray  # int (pairs,): indices into `eyes` and `subjects`
    probes: np.ndarray  # likewise
    eyes: Sequence[str]  # of each photograph
    subjects: Sequence[str]  # of each photograph
    names: Sequence[str] = ()  # of each photograph, for messages
    ranking: Ranking = "probes"

    @cached_property
    def eye_numbers(self) -> np.ndarray:
        """int (photographs,): each one's eye, from 0."""
        _, numbers = np.unique(self.eyes, return_inverse=True)
        return numbers

    @cached_property
    def is_genuine(self) -> np.ndarray:
        """bool (pairs,): whether each shows one eye twice."""
        return self.eye_numbers[self.references] == self.eye_numbers[self.probes]

    @property
    def independent(self) -> int:
        """How many chances there were of a false non-match, at most: a photograph counts once, and so does a pair."""
        genuine = self._without_failures()
        genuine = genuine.where(genuine.is_genuine)
        return min(len(genuine.values), len(np.union1d(genuine.references, genuine.probes)))

    def where(self, kept: np.ndarray) -> "Trials":
        """Just the `kept` pairs."""
        return replace(self, values=self.values[kept], references=self.references[kept], probes=self.probes[kept])

    def _without_failures(self) -> "Trials":
        return self.where(~np.isnan(self.values))

    def _searches(self) -> "Trials":
        """The pairs that rank a probe."""
        trials = self._without_failures()
        if self.ranking != "both":
            return trials if self.ranking == "probes" else trials.where(np.zeros(0, int))
        sides = [trials.references, trials.probes]
        return replace(
            trials, values=np.tile(trials.values, 2), references=np.hstack(sides), probes=np.hstack(sides[::-1])
        )

    @cached_property
    def scores(self) -> Scores:
        """The values, parted into genuine and impostor."""
        return Scores(self.values[self.is_genuine], self.values[~self.is_genuine])

    def cmc(self) -> np.ndarray:
        """The share of probes whose own eye is among the best 1, 2, ... eyes. It is empty where no probe counts.

        An eye is ranked by its best score, and a tie counts against the probe. A probe counts if it was scored against
        its own eye and another.
        """
        ranks = self.ranks()
        ranks = ranks[~np.isnan(ranks)].astype(int)
        if not len(ranks):
            return np.zeros(0)
        enrolled_eyes = np.unique(self.eye_numbers[self._searches().references])
        return np.bincount(ranks, minlength=len(enrolled_eyes)).cumsum() / len(ranks)

    def ranks(self) -> np.ndarray:
        """float (photographs,): how many eyes outrank each probe's own, as in `cmc`. NaN where it is not counted."""
        trials = self._searches()
        probes = trials.probes
        is_genuine = trials.is_genuine
        reference_eyes = trials.eye_numbers[trials.references]
        photographs = len(self.eyes)

        best_genuine = np.full(photographs, np.nan)
        np.fmax.at(best_genuine, probes[is_genuine], trials.values[is_genuine])
        has_impostor = np.isin(np.arange(photographs), probes[~is_genuine])
        counted = ~np.isnan(best_genuine) & has_impostor
        outranks = ~is_genuine & (trials.values >= best_genuine[probes])
        # An eye that outranks the probe's own counts once, however many of its photographs do.
        outranked_probes, _ = np.unique(np.stack([probes, reference_eyes])[:, outranks], axis=1)
        return np.where(counted, np.bincount(outranked_probes, minlength=photographs), np.nan)

    def eer_interval(self, seed: int = 0) -> Interval | None:
        """A 95 % interval of the EER. None with fewer than five subjects, or without scores of both kinds."""
        if not self.scores.has_both_kinds:
            return None
        resampling = Resampling(self.subjects, seed)
        eers = [equal_error_rate(*curve) for curve in self.resampled_rocs(resampling)]
        return resampling.share_interval(self.scores.eer, np.array(eers), self.independent)

    def resampled_rocs(self, resampling: Resampling) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each resample's FMRs and verification rates, from strict to lax. NaN where it has no pair of that kind."""
        from scipy import sparse

        trials = self._without_failures()
        subjects = resampling.draws.shape[1]
        pairs = resampling.numbers[trials.references] * subjects + resampling.numbers[trials.probes]
        distinct_pairs, pair_numbers = np.unique(pairs, return_inverse=True)
        first, second = np.divmod(distinct_pairs, subjects)

        # Only a genuine score can move the FNMR. So each has a bin, and so has each gap around them. Row 0 stays empty.
        edges = np.unique(trials.values[trials.is_genuine])
        rows = 2 * len(edges) + 2
        bins = rows - 1 - np.searchsorted(edges, trials.values, "left") - np.searchsorted(edges, trials.values, "right")
        counts = [
            sparse.csr_array((kind.astype(float), (bins, pair_numbers)), (rows, len(distinct_pairs)))
            for kind in (~trials.is_genuine, trials.is_genuine)
        ]
        step = max(1, _MAX_WEIGHTS // max(len(distinct_pairs), rows))
        for start in range(0, len(resampling.draws), step):
            draws = resampling.draws[start : start + step].T
            # A pair within one subject recurs with that subject, and any other with each pairing of its two.
            weights = draws[first] * np.where((first == second)[:, None], 1, draws[second])
            accepted = [(kind @ weights).cumsum(axis=0) for kind in counts]
            with np.errstate(invalid="ignore"):
                fmrs, verification_rates = ((each / each[-1]).T for each in accepted)
            yield from zip(fmrs, verification_rates, strict=True)
