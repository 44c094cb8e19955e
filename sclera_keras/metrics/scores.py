"""How well scores tell eyes apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sclera_keras.errors import InputError


@dataclass(frozen=True, eq=False)
class Scores:
    """Genuine and impostor scores, higher being more alike. NaN is a failure to acquire, and enters no rate."""

    genuine: np.ndarray
    impostor: np.ndarray

    @property
    def failures(self) -> int:
        return int(np.isnan(self.genuine).sum() + np.isnan(self.impostor).sum())

    def failures_rejected(self) -> "Scores":
        """With each failure as a rejection, so that refusing a genuine photograph counts as a miss."""
        return Scores(*(np.where(np.isnan(scores), -np.inf, scores) for scores in (self.genuine, self.impostor)))

    @cached_property
    def acquired(self) -> tuple[np.ndarray, np.ndarray]:
        """The genuine and impostor scores that are numbers."""
        genuine, impostor = (np.asarray(s, float)[~np.isnan(s)] for s in (self.genuine, self.impostor))
        if not (len(genuine) and len(impostor)):
            raise InputError(f"need scores of both kinds: got {len(genuine)} genuine and {len(impostor)} impostor")
        return genuine, impostor

    @cached_property
    def roc(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """False-accept rates, verification rates and thresholds, from strict to lax. Ties are never split."""
        from sklearn.metrics import roc_curve

        genuine, impostor = self.acquired
        # Ranks stand in for the scores, which may be infinite.
        values, ranks = np.unique(np.concatenate([genuine, impostor]), return_inverse=True)
        false_accepts, verified, _ = roc_curve(np.arange(len(ranks)) < len(genuine), ranks, drop_intermediate=False)
        return false_accepts, verified, np.append(np.inf, values[::-1])

    @property
    def eer(self) -> float:
        """The equal error rate, interpolated between the two thresholds around it."""
        false_accepts, verified, _ = self.roc
        return float(np.interp(1, false_accepts + verified, false_accepts))

    @property
    def eer_threshold(self) -> float:
        """Where the two error rates are closest: midway between two scores, as bob.measure puts it."""
        false_accepts, verified, thresholds = self.roc
        place = 1 + np.argmin(np.abs(false_accepts + verified - 1)[1:])
        accepted, rejected = float(thresholds[place]), float(thresholds[place : place + 2][-1])
        midway = accepted / 2 + rejected / 2
        return midway if rejected < midway < accepted else accepted

    @property
    def auc(self) -> float:
        false_accepts, verified, _ = self.roc
        return float(np.trapezoid(verified, false_accepts))

    def can_measure(self, far: float) -> bool:
        """Whether there are enough impostor scores for one false accept to be at most `far`."""
        return len(self.acquired[1]) * far >= 1 - 1e-9

    def verification_rate(self, far: float) -> float | None:
        """The share of genuine attempts accepted at a false-accept rate of at most `far`; None if not measurable."""
        false_accepts, verified, _ = self.roc
        return float(verified[false_accepts <= far + 1e-12].max()) if self.can_measure(far) else None

    def errors_at(self, threshold: float) -> tuple[int, int]:
        """The numbers of false matches and of misses."""
        genuine, impostor = self.acquired
        return int((impostor >= threshold).sum()), int((genuine < threshold).sum())
