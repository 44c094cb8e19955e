"""The protocol of Raja et al.: which photographs enrol, which probe, and which a hash is fitted to."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from sclera_keras.benchmarking.protocols.pair_lists import PairList
from sclera_keras.datasets import Record
from sclera_keras.datasets.records import UNKNOWN_SPECTRUM
from sclera_keras.metrics import Scores, Trials
from sclera_keras.protection.distances import chi2
from sclera_keras.protection.hasher import FEWEST_SAMPLES, Hasher
from sclera_keras.protection.keys import HASHERS

GMR_FMR = 1e-4  # the paper gives the genuine match rate at 0.01 % false matches

# Takes the templates of some probes and of some references to their scores, float (probes, references).
Compare = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Spectra:
    """The spectrum that enrols and the one that probes. A hash is fitted to the first, or else to both."""

    enrols: str
    probes: str
    fitted_on_both: bool = False


# Tables 3, 4 and 5 of the paper.
VISIBLE = Spectra("visible", "visible")
INFRARED = Spectra("infrared", "infrared")
ACROSS = Spectra("infrared", "visible")
UNKNOWN = Spectra(UNKNOWN_SPECTRUM, UNKNOWN_SPECTRUM)


@dataclass(frozen=True, eq=False)
class Condition:
    """One experiment. The arrays are sorted indices into `records`.

    Every probe meets every enrolled photograph, unless only some pairs are `listed`.
    A refused photograph keeps its place, so that no other enrols in its stead. Its scores are NaN.
    """

    name: str
    records: Sequence[Record]
    enrolled: np.ndarray
    probes: np.ndarray
    fitting: np.ndarray
    refused: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    listed: PairList | None = None

    @classmethod
    def of_pairs(cls, listed: PairList) -> "Condition":
        """A user's own protocol. A hash is fitted to its references, unless any of them also probes."""
        enrolled, probes = np.unique(listed.references), np.unique(listed.probes)
        fitting = enrolled[:0] if np.isin(enrolled, probes).any() else enrolled
        return cls("", listed.records, enrolled, probes, fitting, listed=listed)

    @cached_property
    def pairs(self) -> PairList:
        """Those that are measured."""
        return self.listed or PairList.crossing(self.records, self.enrolled, self.probes)

    @cached_property
    def eyes(self) -> np.ndarray:
        """The eye that each of the `records` shows."""
        return np.array([record.identity for record in self.records])

    @cached_property
    def usable(self) -> "Condition":
        """This condition without its refused photographs."""
        enrolled, probes, fitting = (
            np.setdiff1d(indices, self.refused) for indices in (self.enrolled, self.probes, self.fitting)
        )
        return Condition(self.name, self.records, enrolled, probes, fitting)

    def refusing(self, is_refused: np.ndarray) -> "Condition":
        """This condition for a system that refuses some photographs: bool (records,)."""
        taking_part = np.unique(np.concatenate([self.enrolled, self.probes, self.fitting]))
        return replace(self, refused=taking_part[is_refused[taking_part]])

    def can_be_fitted(self) -> bool:
        """Whether the usable photographs are enough to fit a hash."""
        fitting = self.usable.fitting
        return len(fitting) >= FEWEST_SAMPLES and len(set(self.eyes[fitting])) > 1

    def is_measurable(self) -> bool:
        """Whether the usable photographs are enough to fit a hash, and make both genuine and impostor pairs."""
        enrolled, probes = (set(self.eyes[each]) for each in (self.usable.enrolled, self.usable.probes))
        return self.can_be_fitted() and len(enrolled) > 1 and not enrolled.isdisjoint(probes)

    def for_newcomers(self, seed: int) -> "Condition":
        """Fit to a random half of the subjects, and enrol and probe with the others. The paper does not do this."""
        subjects = np.array([record.subject for record in self.records])
        known, new = np.array_split(np.random.default_rng(seed).permutation(np.unique(subjects[self.enrolled])), 2)
        return replace(
            self,
            enrolled=self.enrolled[np.isin(subjects[self.enrolled], new)],
            probes=self.probes[np.isin(subjects[self.probes], new)],
            fitting=self.fitting[np.isin(subjects[self.fitting], known)],
        )

    def fit(self, scheme: str, features: np.ndarray, seed: int, key_number: int = 0, **settings: Any) -> Hasher:
        """Fit one of `HASHERS`. The `features` have a row for each of the `records`."""
        hasher = HASHERS[scheme]().set_params(secret=known_secret(seed, f"key {key_number}"), **settings)
        return hasher.fit(features[self.usable.fitting], self.eyes[self.usable.fitting])

    def scores(self, compare: Compare, templates: np.ndarray) -> np.ndarray:
        """Score every pair, as float (probes, enrolled). The `templates` have a row for each of the `records`."""
        usable = self.usable
        scores = np.full((len(self.probes), len(self.enrolled)), np.nan)
        if len(usable.probes) and len(usable.enrolled):
            places = np.ix_(np.isin(self.probes, usable.probes), np.isin(self.enrolled, usable.enrolled))
            scores[places] = compare(templates[usable.probes], templates[usable.enrolled])
        return scores

    def labelled(self, scores: np.ndarray) -> Scores:
        """Divide a matrix of `scores` into genuine and impostor."""
        is_genuine = np.equal.outer(self.eyes[self.probes], self.eyes[self.enrolled])
        return Scores(scores[is_genuine], scores[~is_genuine])

    def trials(self, scores: np.ndarray) -> Trials:
        """The `pairs`, each with its score from a matrix of `scores`."""
        rows, columns = self.probes.searchsorted(self.pairs.probes), self.enrolled.searchsorted(self.pairs.references)
        return self.pairs.scored(scores[rows, columns])


def conditions(records: Sequence[Record], enroll: int, wanted: dict[str, Spectra]) -> list[Condition]:
    """Those of the `wanted` conditions, by name, that the `records` are enough for.

    In each spectrum, the first `enroll` photographs of an eye enrol, and the rest probe.
    """
    counts: Counter[tuple[str | None, str]] = Counter()
    enrols = np.zeros(len(records), bool)
    for index, record in enumerate(records):
        counts[record.identity, record.spectrum] += 1
        enrols[index] = counts[record.identity, record.spectrum] <= enroll
    spectrum = np.array([record.spectrum for record in records], str)

    found = []
    for name, spectra in wanted.items():
        enrolled = np.flatnonzero(enrols & (spectrum == spectra.enrols))
        probes = np.flatnonzero(~enrols & (spectrum == spectra.probes))
        fitting = np.flatnonzero(enrols) if spectra.fitted_on_both else enrolled
        found.append(Condition(name, records, enrolled, probes, fitting))
    return [condition for condition in found if condition.is_measurable()]


def what_it_needs(enroll: int) -> str:
    """For the error where there is no condition."""
    return (
        f"at least 2 eyes, {FEWEST_SAMPLES} usable photographs to enrol, and an eye with more than {enroll} to probe "
        "with in one spectrum"
    )


def negated_chi2(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    """The paper's score of unprotected histograms."""
    return 0 - chi2(probes, references)  # a unary minus would write 0 as -0.0


def known_secret(seed: int, which: str) -> bytes:
    """A secret that anyone can work out, for measurements alone. `which` tells apart those of one seed."""
    return hashlib.sha256(f"evaluation {seed} {which}".encode()).digest()
