"""How well comparison scores tell eyes apart.

The false match rate (FMR; a parameter named `far`) is the share of impostor scores that reach a threshold. The
verification rate is the share of genuine scores that do: 1 less the false non-match rate (FNMR).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sclera_keras.errors import InputError

# Allowances for rounding, so that 1 false match in 10,000 counts as a rate of 1e-4.
_COUNT_TOLERANCE = 1e-9
_RATE_TOLERANCE = 1e-12


class Roc(NamedTuple):
    """The rates at each distinct score, from strict to lax. Both rise from 0 to 1."""

    fmr: np.ndarray
    verification_rate: np.ndarray
    thresholds: np.ndarray  # the lowest score that each point accepts; the first is infinity


@dataclass(frozen=True, eq=False)
class Scores:
    """Comparison scores, higher being more alike. NaN is a failure to acquire, and enters no rate.

    Every rate raises `InputError` unless there is a score of each kind that is not NaN.
    """

    genuine: np.ndarray  # float (pairs,): an eye against itself
    impostor: np.ndarray  # an eye against another

    @property
    def failures(self) -> int:
        """The number of failures to acquire, of both kinds."""
        return int(np.isnan(self.genuine).sum() + np.isnan(self.impostor).sum())

    def failures_rejected(self) -> "Scores":
        """These scores with −∞ for NaN, so that refusing a genuine photograph is an error."""
        genuine = np.where(np.isnan(self.genuine), -np.inf, self.genuine)
        impostor = np.where(np.isnan(self.impostor), -np.inf, self.impostor)
        return Scores(genuine, impostor)

    @property
    def has_both_kinds(self) -> bool:
        """Whether there is a genuine and an impostor score that is not NaN."""
        return not (np.isnan(self.genuine).all() or np.isnan(self.impostor).all())

    @cached_property
    def acquired(self) -> tuple[np.ndarray, np.ndarray]:
        """The genuine and the impostor scores that are not NaN."""
        genuine = np.asarray(self.genuine, float)[~np.isnan(self.genuine)]
        impostor = np.asarray(self.impostor, float)[~np.isnan(self.impostor)]
        if len(genuine) == 0 or len(impostor) == 0:
            raise InputError(f"need scores of both kinds: got {len(genuine)} genuine and {len(impostor)} impostor")
        return genuine, impostor

    @cached_property
    def roc(self) -> Roc:
        """The rates at every threshold. Equal scores are never split."""
        from sklearn.metrics import roc_curve

        genuine, impostor = self.acquired
        # Ranks stand in for the scores, which may be infinite.
        distinct, ranks = np.unique(np.concatenate([genuine, impostor]), return_inverse=True)
        is_genuine = np.arange(len(ranks)) < len(genuine)
        fmr, verification_rate, _ = roc_curve(is_genuine, ranks, drop_intermediate=False)
        return Roc(fmr, verification_rate, np.append(np.inf, distinct[::-1]))

    @property
    def eer(self) -> float:
        """The equal error rate, in 0-1, interpolated between the two thresholds around it."""
        return equal_error_rate(self.roc.fmr, self.roc.verification_rate)

    @property
    def eer_threshold(self) -> float:
        """The threshold at which FMR and FNMR are closest: midway between two scores, as bob.measure puts it."""
        fmr, verification_rate, thresholds = self.roc
        gaps = np.abs(fmr + verification_rate - 1)
        closest = 1 + int(np.argmin(gaps[1:]))  # the first point accepts nothing
        lowest_accepted = float(thresholds[closest])
        if closest + 1 == len(thresholds):
            return lowest_accepted
        highest_rejected = float(thresholds[closest + 1])
        midway = lowest_accepted / 2 + highest_rejected / 2  # halved first, since the sum could overflow
        return midway if highest_rejected < midway < lowest_accepted else lowest_accepted

    @property
    def auc(self) -> float:
        """The area under the ROC curve, in 0-1."""
        return float(np.trapezoid(self.roc.verification_rate, self.roc.fmr))

    def can_measure(self, far: float) -> bool:
        """Whether there are so many impostor scores that one false match is a rate of at most `far`."""
        _, impostor = self.acquired
        return len(impostor) * far >= 1 - _COUNT_TOLERANCE

    def verification_rate(self, far: float) -> float | None:
        """The share of genuine scores accepted at an FMR of at most `far`. None where that cannot be measured."""
        if not self.can_measure(far):
            return None
        return verification_rate_at(far, self.roc.fmr, self.roc.verification_rate)

    def errors_at(self, threshold: float) -> tuple[int, int]:
        """The numbers of false matches and of false non-matches, where scores from `threshold` up match."""
        genuine, impostor = self.acquired
        false_matches = int((impostor >= threshold).sum())
        false_non_matches = int((genuine < threshold).sum())
        return false_matches, false_non_matches


def equal_error_rate(fmr: np.ndarray, verification_rate: np.ndarray) -> float:
    """Interpolate a ROC curve to where FMR equals FNMR, which is where its two rates sum to 1."""
    rates = fmr + verification_rate
    return math.nan if np.isnan(rates[-1]) else float(np.interp(1, rates, fmr))


def verification_rate_at(far: float, fmr: np.ndarray, verification_rate: np.ndarray) -> float:
    """The best `verification_rate` on a ROC curve whose `fmr` is `far` at most."""
    return math.nan if np.isnan(fmr[-1]) else float(verification_rate[fmr <= far + _RATE_TOLERANCE].max())
