"""How well a predicted mask agrees with the true one."""

from collections.abc import Iterable
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

MASK_FIGURES = ("precision", "recall", "f1", "iou")
PRECISION, RECALL, F1, IOU = range(len(MASK_FIGURES))  # indices into the last axis of `mask_figures`

MAX_LEVEL = 255  # maps are scored at 8 bits, as a PNG file holds them
THRESHOLDS = np.arange(MAX_LEVEL + 1) / MAX_LEVEL


class Overlap(NamedTuple):
    """The pixel counts of a predicted mask against the true one.

    Attributes:
        hits: True positives.
        extras: False positives.
        misses: False negatives.
    """

    hits: int
    extras: int
    misses: int

    @classmethod
    def of(cls, predicted: np.ndarray, truth: np.ndarray) -> "Overlap":
        """Count the pixels of two masks.

        Args:
            predicted: bool, of any shape.
            truth: bool, of the same shape.

        Returns:
            Their counts.
        """
        hits = int(np.count_nonzero(predicted & truth))
        extras = int(np.count_nonzero(predicted)) - hits
        misses = int(np.count_nonzero(truth)) - hits
        return cls(hits, extras, misses)


class MaskAgreement(TypedDict):
    """The four `MASK_FIGURES` by name, each in 0-1."""

    precision: float
    recall: float
    f1: float
    iou: float


class MaskSummary(TypedDict):
    """How well the masks of many images agree with the truth.

    Attributes:
        mean: Over images, as Rot et al. report it. So `summary["mean"]["f1"]` is the paper's F1.
        std: The standard deviation over images.
        pooled: With the pixels of all images counted together.
    """

    mean: MaskAgreement
    std: MaskAgreement
    pooled: MaskAgreement


class PrecisionRecall(NamedTuple):
    """A precision-recall curve. Each array is float64 (points,) in 0-1, from the lowest threshold up.

    Attributes:
        recall: The mean over images.
        precision: The mean over images.
        precision_std: The standard deviation over images.
    """

    recall: np.ndarray
    precision: np.ndarray
    precision_std: np.ndarray


def mask_figures(counts: ArrayLike) -> np.ndarray:
    """Precision, recall and F1 (Rot et al., eqs. 13.6-13.8), and IoU.

    Args:
        counts: An `Overlap`, or an array (..., 3) of them.

    Returns:
        float64 (..., 4) in 0-1, in the order of `MASK_FIGURES`. Two empty masks score 1 in all four, and one empty
        mask scores 0.
    """
    hits, extras, misses = np.moveaxis(np.asarray(counts, float), -1, 0)
    union = hits + extras + misses
    denominators = np.stack([hits + extras, hits + misses, hits + (extras + misses) / 2, union], axis=-1)
    # The least denominator above 0 is F1's 0.5, so this floor only turns 0 / 0 into 0.
    figures = hits[..., None] / np.maximum(denominators, 0.5)
    return np.where(union[..., None] == 0, 1.0, figures)


def summarise_masks(overlaps: Iterable[Overlap] | np.ndarray) -> MaskSummary:
    """Sum up the masks of many images.

    Args:
        overlaps: One `Overlap` for each image, or an array (images, 3).

    Returns:
        Their figures over images, and with all pixels pooled.
    """
    counts = np.array(list(overlaps))
    per_image = mask_figures(counts)
    return MaskSummary(
        mean=_by_name(per_image.mean(axis=0)),
        std=_by_name(per_image.std(axis=0)),
        pooled=_by_name(mask_figures(counts.sum(axis=0))),
    )


def _by_name(figures: np.ndarray) -> MaskAgreement:
    precision, recall, f1, iou = figures.tolist()
    return MaskAgreement(precision=precision, recall=recall, f1=f1, iou=iou)


def overlaps_by_threshold(probability: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Count a map's pixels against the true mask at every threshold.

    Args:
        probability: float in 0-1, of any shape. It is clipped to that range and rounded to 8 bits.
        truth: bool, of the same shape.

    Returns:
        int64 (256, 3). Row `i` is the `Overlap` of the pixels above `THRESHOLDS[i]`.
    """
    levels = np.round(np.clip(probability, 0, 1) * MAX_LEVEL).astype(np.uint8)
    foreground = np.bincount(levels[truth], minlength=len(THRESHOLDS))
    background = np.bincount(levels[~truth], minlength=len(THRESHOLDS))
    misses = foreground.cumsum()
    hits = foreground.sum() - misses
    extras = background.sum() - background.cumsum()
    return np.stack([hits, extras, misses], axis=1)


def best_threshold(curves: np.ndarray) -> int:
    """Find the threshold with the best mean F1.

    Args:
        curves: int (images, 256, 3): each image's `overlaps_by_threshold`.

    Returns:
        An index into `THRESHOLDS`; the lowest, in a tie.
    """
    mean_f1 = mask_figures(curves)[..., F1].mean(axis=0)
    return int(mean_f1.argmax())


def precision_recall(curves: np.ndarray) -> PrecisionRecall:
    """Average the precision-recall curves of many images.

    An empty prediction has no precision. So an image whose map is blank is left out, and so is a threshold that
    empties any other's. Where every map is blank, nothing is left out.

    Args:
        curves: int (images, 256, 3): each image's `overlaps_by_threshold`.

    Returns:
        The mean curve, with a point for each threshold that is kept.
    """
    hits_and_extras = curves[..., :2]
    has_pixels = hits_and_extras.sum(axis=-1) > 0  # (images, thresholds)
    if has_pixels.any():
        kept_images = has_pixels[:, 0]
        kept_thresholds = has_pixels[kept_images].all(axis=0)
        curves = curves[kept_images][:, kept_thresholds]
    figures = mask_figures(curves)
    precision = figures[..., PRECISION]
    return PrecisionRecall(figures[..., RECALL].mean(axis=0), precision.mean(axis=0), precision.std(axis=0))
