"""The conditions of Raja et al.: which periocular photographs enrol, which probe, and which the hash is fitted to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.metrics import Scores
from sclera_keras.protection.distances import agreement, chi2
from sclera_keras.protection.hasher import FEWEST_SAMPLES, Hasher

# The names of the two cross-spectral conditions. The other two are named for their spectrum.
ACROSS = "across spectra"
FITTED_ON_BOTH = "across, fitted on both"


@dataclass(frozen=True, eq=False)
class Photographs:
    """Labelled photographs, with their features.

    Attributes:
        records: Each with an `identity`.
        features: float32 (photographs, feature length): BSIF histograms or vessel codes, a row for each record.
    """

    records: Sequence[Record]
    features: np.ndarray

    @cached_property
    def eyes(self) -> np.ndarray:
        """str (photographs,): the eye that each shows."""
        return np.array([record.identity for record in self.records])

    def where(self, wanted: Sequence[bool] | np.ndarray) -> "Photographs":
        """Select photographs.

        Args:
            wanted: bool (photographs,).

        Returns:
            Those for which it is true, in the same order.
        """
        rows = np.flatnonzero(wanted)
        return Photographs([self.records[row] for row in rows.tolist()], self.features[rows])

    def of_subjects(self, subjects: Sequence[str]) -> "Photographs":
        """Select people.

        Args:
            subjects: As `Record.subject` names them.

        Returns:
            Their photographs, in the same order.
        """
        return self.where([record.subject in subjects for record in self.records])

    def can_be_fitted(self) -> bool:
        """Whether there are enough photographs, of enough eyes, to fit a hash to."""
        return len(self.records) >= FEWEST_SAMPLES and len(set(self.eyes)) > 1


@dataclass(frozen=True, eq=False)
class Condition:
    """One experiment.

    Attributes:
        enrolled: The references.
        probes: Each is scored against every reference.
        fitting: What the hash is fitted to.
    """

    enrolled: Photographs
    probes: Photographs
    fitting: Photographs

    def scores(self, hasher: Hasher | None) -> np.ndarray:
        """Score every reference against every probe.

        Args:
            hasher: A fitted hash, or None for unprotected features.

        Returns:
            float64 (enrolled, probes): the share of equal bits, in 0-1, or with no hasher −χ², at most 0.
        """
        if hasher is None:
            return 0 - chi2(self.enrolled.features, self.probes.features)  # negation would write 0 as -0.0
        return agreement(hasher.transform(self.enrolled.features), hasher.transform(self.probes.features))

    def labelled(self, scores: np.ndarray) -> Scores:
        """Part a matrix of scores by whether its pairs show one eye.

        Args:
            scores: float (enrolled, probes).

        Returns:
            The genuine and the impostor scores.
        """
        is_genuine = np.equal.outer(self.enrolled.eyes, self.probes.eyes)
        return Scores(scores[is_genuine], scores[~is_genuine])

    def for_newcomers(self, seed: int) -> "Condition | None":
        """Fit to half of the subjects, and measure on the others.

        Args:
            seed: For the choice of halves.

        Returns:
            That condition, or None where there are too few subjects to measure it.
        """
        subjects = sorted({record.subject for record in self.enrolled.records})
        known, new = np.array_split(np.random.default_rng(seed).permutation(subjects), 2)
        condition = Condition(
            enrolled=self.enrolled.of_subjects(new.tolist()),
            probes=self.probes.of_subjects(new.tolist()),
            fitting=self.fitting.of_subjects(known.tolist()),
        )
        return condition if condition.is_measurable() else None

    def is_measurable(self) -> bool:
        """Whether a hash can be fitted, and there are both genuine and impostor pairs."""
        enrolled_eyes = set(self.enrolled.eyes)
        has_genuine_pairs = not enrolled_eyes.isdisjoint(self.probes.eyes)
        return self.fitting.can_be_fitted() and len(enrolled_eyes) > 1 and has_genuine_pairs


def conditions(photographs: Photographs, enroll: int) -> dict[str, Condition]:
    """Lay out the conditions that some photographs allow.

    In each spectrum, the first photographs of an eye enrol and the rest probe. Across spectra, infrared enrols and
    visible light probes.

    Args:
        photographs: In one spectrum or both.
        enroll: How many photographs of an eye enrol, in each spectrum.

    Returns:
        Those of "visible", "infrared", `ACROSS` and `FITTED_ON_BOTH` that can be measured.

    Raises:
        InputError: None can.
    """
    counts: Counter[tuple[str | None, str]] = Counter()  # by eye and spectrum
    enrols = np.zeros(len(photographs.records), bool)
    for row, record in enumerate(photographs.records):
        counts[record.identity, record.spectrum] += 1
        enrols[row] = counts[record.identity, record.spectrum] <= enroll

    def within(spectrum: str) -> Condition:
        in_spectrum = np.array([record.spectrum == spectrum for record in photographs.records], bool)
        enrolled = photographs.where(in_spectrum & enrols)
        return Condition(enrolled, probes=photographs.where(in_spectrum & ~enrols), fitting=enrolled)

    visible = within("visible")
    infrared = within("infrared")
    candidates = {
        "visible": visible,
        "infrared": infrared,
        ACROSS: Condition(infrared.enrolled, visible.probes, fitting=infrared.enrolled),
        FITTED_ON_BOTH: Condition(infrared.enrolled, visible.probes, fitting=photographs.where(enrols)),
    }
    measurable = {name: condition for name, condition in candidates.items() if condition.is_measurable()}
    if not measurable:
        raise InputError(
            f"need at least 2 eyes, {FEWEST_SAMPLES} photographs to enrol, and an eye with more than {enroll} to "
            f"probe with: found {len(set(photographs.eyes))} eyes with at most {max(counts.values(), default=0)} each"
        )
    return measurable
