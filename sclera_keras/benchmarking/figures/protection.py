"""The figures of `evaluate protection`: those of Raja et al., and new people, a new key and a holder of the key.

docs/protection.md explains each.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from sclera_keras.benchmarking.figures.inversion import closest_photographs, find_features
from sclera_keras.benchmarking.figures.linkage import across_keys
from sclera_keras.benchmarking.protocols import periocular
from sclera_keras.benchmarking.protocols.periocular import GMR_FMR, Condition, Spectra, negated_chi2
from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.metrics import Scores
from sclera_keras.metrics.thresholds import fit_threshold
from sclera_keras.protection.distances import agreement
from sclera_keras.protection.hasher import Hasher
from sclera_keras.protection.keys import HASHERS

SCHEMES = ("unprotected", *HASHERS)  # each hash has the settings that a gallery gives it
FITTED_ON_BOTH = "across, fitted on both"
CONDITIONS = {
    "visible": periocular.VISIBLE,
    "infrared": periocular.INFRARED,
    "across spectra": periocular.ACROSS,
    FITTED_ON_BOTH: Spectra("infrared", "visible", fitted_on_both=True),
    "unknown spectrum": periocular.UNKNOWN,
}
MAX_EVALUATED_PHOTOGRAPHS = 10_000  # every pair's score is held in memory
INVERSION_FMR = 0.001  # of the threshold that recovered features must pass
_INVERTED_TEMPLATES = 20  # how many the holder of the key tries

Figures = dict[str, float | None]  # by JSON key. Rates are in 0-1, and None is not measurable.


class Result(NamedTuple):
    """One scheme under one condition."""

    condition: Condition
    scheme: str
    scores: np.ndarray  # (probes, enrolled)
    figures: Figures


class Trial(ABC):
    """Labelled photographs, under each scheme and condition. A refusal counts as a rejection, as in `benchmark`.

    Args:
        records: The photographs, each with an `identity`.
        features: The features of each, or None where it is refused.
        enroll: How many photographs of an eye enrol, in each spectrum.
        seed: For the secrets and every random choice.
    """

    def __init__(
        self, records: Sequence[Record], features: Sequence[np.ndarray | None], enroll: int, seed: int
    ) -> None:
        is_refused = np.array([each is None for each in features], bool)
        conditions = [each.refusing(is_refused) for each in periocular.conditions(records, enroll, CONDITIONS)]
        self.conditions = [each for each in conditions if each.is_measurable()]
        if not self.conditions:
            eyes = len({record.identity for record in records})
            raise InputError(f"need {periocular.what_it_needs(enroll)}: found {len(records)} of {eyes} eyes")
        blank = np.zeros_like(next(each for each in features if each is not None))
        self.features = np.array([blank if each is None else each for each in features])
        self.seed = seed

    def measure_all(self, progress: Progress = silently) -> list[Result]:
        """Measure every scheme under every condition that the photographs allow."""
        jobs = [(condition, scheme) for condition in self.conditions for scheme in SCHEMES]
        return [self._measure(*job) for job in progress(jobs, len(jobs), "Fitting and scoring")]

    def _measure(self, condition: Condition, scheme: str) -> Result:
        matrix = self._scores(condition, scheme)
        scores = condition.labelled(matrix)
        rejecting = scores.failures_rejected()
        newcomers = condition.for_newcomers(self.seed)
        new_people_eer = None
        if newcomers.is_measurable():
            new_people_eer = newcomers.labelled(self._scores(newcomers, scheme)).failures_rejected().eer
        figures: Figures = {
            "genuine": len(scores.genuine),
            "impostor": len(scores.impostor),
            "eer": rejecting.eer,
            "gmr_at_0.01%": rejecting.verification_rate(GMR_FMR),
            "new_people_eer": new_people_eer,
            "refused": len(condition.refused),
        }
        if len(condition.refused):
            figures["eer_where_none_refused"] = scores.eer
        if scheme in HASHERS:
            figures |= self._privacy(condition, scheme, scores)
        return Result(condition, scheme, matrix, figures)

    @abstractmethod
    def _scores(self, condition: Condition, scheme: str) -> np.ndarray:
        """(probes, enrolled)."""

    @abstractmethod
    def _privacy(self, condition: Condition, scheme: str, scores: Scores) -> dict[str, float]:
        """What a change of key hides, and what a holder of the key finds."""


class PeriocularTrial(Trial):
    """The features are BSIF histograms."""

    def _scores(self, condition: Condition, scheme: str) -> np.ndarray:
        if scheme not in HASHERS:
            return condition.scores(negated_chi2, self.features)
        return condition.scores(agreement, self._hasher(condition, scheme).transform(self.features))

    @cached_property
    def _hasher(self) -> Callable[[Condition, str], Hasher]:
        """Fitting is slow, so the last two are kept: a condition's, and that of its new people."""
        return lru_cache(2)(lambda condition, scheme: condition.fit(scheme, self.features, self.seed))

    def _privacy(self, condition: Condition, scheme: str, scores: Scores) -> dict[str, float]:
        hasher = self._hasher(condition, scheme)
        condition = condition.usable
        rng = np.random.default_rng(self.seed)
        enrolled = self.features[condition.enrolled]
        enrolled_eyes, probe_eyes = condition.eyes[condition.enrolled], condition.eyes[condition.probes]
        templates = hasher.transform(enrolled)
        renewed = condition.fit(scheme, self.features, self.seed, key_number=1).transform(enrolled)
        linkage = across_keys(templates, renewed, enrolled_eyes, rng)

        # Only an eye that has probes can be named, so only those are tried.
        tried = rng.permutation(np.flatnonzero(np.isin(enrolled_eyes, probe_eyes)))[:_INVERTED_TEMPLATES]
        recovered = find_features(hasher, templates[tried])
        recovered_scores = np.diag(agreement(hasher.transform(recovered), templates[tried]))
        _, impostor = scores.acquired
        named = probe_eyes[closest_photographs(recovered, self.features[condition.probes])]
        return linkage | {
            "key_holder_accepted": float(np.mean(recovered_scores >= fit_threshold(impostor, INVERSION_FMR).value)),
            "key_holder_names_the_eye": float(np.mean(named == enrolled_eyes[tried])),
        }
