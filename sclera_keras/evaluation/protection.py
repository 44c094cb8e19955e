"""The protocol of Raja et al., with what it leaves out: new people, a change of key, and a holder of the key."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.evaluation.inversion import closest_photographs, find_features
from sclera_keras.evaluation.linkage import across_keys
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.metrics import Scores
from sclera_keras.metrics.thresholds import fit_threshold
from sclera_keras.protection.distances import agreement, chi2
from sclera_keras.protection.hasher import FEWEST_SAMPLES, Hasher
from sclera_keras.protection.keys import HASHERS

SCHEMES = ("unprotected", *HASHERS)
ACROSS, FITTED_ON_BOTH = "across spectra", "across, fitted on both"
MOST_PHOTOGRAPHS = 10_000
_SEARCHED = 20  # templates that the holder of the key tries


@dataclass(frozen=True, eq=False)
class Photographs:
    """Records, and their BSIF features row by row."""

    records: Sequence[Record]
    features: np.ndarray

    @cached_property
    def eyes(self) -> np.ndarray:
        return np.array([record.identity for record in self.records])

    def where(self, wanted: Sequence[bool] | np.ndarray) -> "Photographs":
        rows = np.flatnonzero(wanted)
        return Photographs([self.records[row] for row in rows.tolist()], self.features[rows])

    def of_subjects(self, subjects: Sequence[str]) -> "Photographs":
        return self.where([record.subject in subjects for record in self.records])

    def can_be_fitted(self) -> bool:
        return len(self.records) >= FEWEST_SAMPLES and len(set(self.eyes)) > 1


@dataclass(frozen=True, eq=False)
class Condition:
    """Who is enrolled, who probes, and what the hash is fitted to."""

    enrolled: Photographs
    probes: Photographs
    fitting: Photographs

    def scores(self, hasher: Hasher | None) -> np.ndarray:
        """(enrolled, probes): the share of equal bits, or −χ² with no hasher."""
        if hasher is None:
            return 0 - chi2(self.enrolled.features, self.probes.features)
        return agreement(hasher.transform(self.enrolled.features), hasher.transform(self.probes.features))

    def labelled(self, scores: np.ndarray) -> Scores:
        same = np.equal.outer(self.enrolled.eyes, self.probes.eyes)
        return Scores(scores[same], scores[~same])

    def for_newcomers(self, seed: int) -> "Condition | None":
        """Fitted to half of the subjects, and measured on the others. None where there are too few."""
        subjects = np.random.default_rng(seed).permutation(sorted({record.subject for record in self.enrolled.records}))
        known, new = (half.tolist() for half in np.array_split(subjects, 2))
        split = Condition(self.enrolled.of_subjects(new), self.probes.of_subjects(new), self.fitting.of_subjects(known))
        return split if split.is_measurable() else None

    def is_measurable(self) -> bool:
        enrolled = set(self.enrolled.eyes)
        return self.fitting.can_be_fitted() and len(enrolled) > 1 and not enrolled.isdisjoint(self.probes.eyes)


@dataclass(frozen=True, eq=False)
class Result:
    """One scheme under one condition."""

    condition: Condition
    scores: np.ndarray  # closed set, (enrolled, probes)
    figures: dict[str, Any]

    def pairs(self) -> Iterator[tuple[Path, Path, float]]:
        for reference, row in zip(self.condition.enrolled.records, self.scores.tolist(), strict=True):
            for probe, score in zip(self.condition.probes.records, row, strict=True):
                yield reference.path, probe.path, score


def conditions(photographs: Photographs, enroll: int) -> dict[str, Condition]:
    """In each spectrum the first `enroll` photographs of an eye enrol. Across spectra, the infrared ones do."""
    seen: Counter[tuple[str | None, str]] = Counter()
    first = np.zeros(len(photographs.records), bool)
    for row, record in enumerate(photographs.records):
        seen[record.identity, record.spectrum] += 1
        first[row] = seen[record.identity, record.spectrum] <= enroll
    found = {}
    for spectrum in ("visible", "infrared"):
        within = np.array([record.spectrum == spectrum for record in photographs.records], bool)
        enrolled = photographs.where(within & first)
        found[spectrum] = Condition(enrolled, photographs.where(within & ~first), enrolled)
    infrared, visible = found["infrared"].enrolled, found["visible"].probes
    found[ACROSS], found[FITTED_ON_BOTH] = (
        Condition(infrared, visible, fit) for fit in (infrared, photographs.where(first))
    )
    measurable = {name: condition for name, condition in found.items() if condition.is_measurable()}
    if not measurable:
        raise InputError(
            f"need at least 2 eyes, {FEWEST_SAMPLES} photographs to enrol, and an eye with more than {enroll} to "
            f"probe with: found {len(set(photographs.eyes))} eyes with at most {max(seen.values(), default=0)} each"
        )
    return measurable


def fitted(scheme: str, fitting: Photographs, seed: int, which: str = "old") -> Hasher | None:
    """None for the unprotected scheme. The secret comes from the seed, so it serves measurement alone."""
    if scheme not in HASHERS:
        return None
    secret = hashlib.sha256(f"evaluation {seed} {which}".encode()).digest()
    return HASHERS[scheme]().set_params(secret=secret).fit(fitting.features, fitting.eyes)


def measure(condition: Condition, scheme: str, seed: int = 0) -> Result:
    """docs/protection.md explains each figure. Rates are fractions, and None where they cannot be measured."""
    hasher = fitted(scheme, condition.fitting, seed)
    scores = condition.scores(hasher)
    closed = condition.labelled(scores)
    figures: dict[str, Any] = {
        "genuine": len(closed.genuine),
        "impostor": len(closed.impostor),
        "eer": closed.eer,
        "gmr_at_0.01%": closed.verification_rate(1e-4),
        "new_people_eer": None,
    }
    if newcomers := condition.for_newcomers(seed):
        figures["new_people_eer"] = newcomers.labelled(newcomers.scores(fitted(scheme, newcomers.fitting, seed))).eer
    if hasher and (renewed := fitted(scheme, condition.fitting, seed, "new")):
        rng, enrolled = np.random.default_rng(seed), condition.enrolled
        stored = hasher.transform(enrolled.features)
        figures |= across_keys(stored, renewed.transform(enrolled.features), enrolled.eyes, rng)

        tried = rng.permutation(np.flatnonzero(np.isin(enrolled.eyes, condition.probes.eyes)))[:_SEARCHED]
        found = find_features(hasher, stored[tried])
        reached = np.diag(agreement(hasher.transform(found), stored[tried]))
        named = condition.probes.eyes[closest_photographs(found, condition.probes.features)]
        figures["key_holder_accepted"] = float(np.mean(reached >= fit_threshold(closed.impostor, 0.001).value))
        figures["key_holder_names_the_eye"] = float(np.mean(named == enrolled.eyes[tried]))
    return Result(condition, scores, figures)


def measure_all(
    photographs: Photographs, enroll: int = 4, seed: int = 0, progress: Progress = silently
) -> dict[tuple[str, str], Result]:
    """Every scheme under every condition that the photographs allow."""
    found = conditions(photographs, enroll)
    jobs = [(name, scheme) for name in found for scheme in SCHEMES]
    return {job: measure(found[job[0]], job[1], seed) for job in progress(jobs, len(jobs), "Fitting and scoring")}
