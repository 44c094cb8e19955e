"""Arrays to figures: how good a mask is, and how well scores tell eyes apart."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sclera_keras.errors import InputError

MASK_FIGURES = ("precision", "recall", "f1", "iou")


class Overlap(NamedTuple):
    """Counts of pixels: true positives, false positives, false negatives."""

    hits: int
    extras: int
    misses: int

    @classmethod
    def of(cls, predicted: np.ndarray, truth: np.ndarray) -> "Overlap":
        """From two bool masks of one shape."""
        hits = int(np.count_nonzero(predicted & truth))
        return cls(hits, int(np.count_nonzero(predicted)) - hits, int(np.count_nonzero(truth)) - hits)


def mask_figures(counts: ArrayLike) -> np.ndarray:
    """`Overlap`s (..., 3) to `MASK_FIGURES` (..., 4): Rot et al., eqs. 13.6-13.8. Two empty masks agree fully."""
    hits, extras, misses = np.moveaxis(np.asarray(counts, float), -1, 0)
    wholes = np.stack([hits + extras, hits + misses, hits + (extras + misses) / 2, hits + extras + misses], -1)
    return np.where(wholes[..., 3:] == 0, 1.0, hits[..., None] / np.maximum(wholes, 0.5))


def summarise_masks(overlaps: Iterable[Overlap]) -> dict[str, dict[str, float]]:
    """The `mean` and `std` over images, as the paper reports them, and the figures with all pixels `pooled`."""
    counts = np.array(list(overlaps))
    each = mask_figures(counts)
    rows = {"mean": each.mean(0), "std": each.std(0), "pooled": mask_figures(counts.sum(0))}
    return {name: dict(zip(MASK_FIGURES, row.tolist(), strict=True)) for name, row in rows.items()}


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
        """The threshold (accept at or above it) whose two error rates are closest."""
        false_accepts, verified, thresholds = self.roc
        return float(thresholds[1 + np.argmin(np.abs(false_accepts + verified - 1)[1:])])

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
