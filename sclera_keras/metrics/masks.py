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
    """The pixel counts of a predicted mask against the true one."""

    hits: int  # true positives
    extras: int  # false positives
    misses: int  # false negatives

    @classmethod
    def of(cls, predicted: np.ndarray, truth: np.ndarray) -> "Overlap":
        """Count the pixels of two bool masks of the same shape."""
        hits = int(np.count_nonzero(predicted & truth))
        extras = int(np.count_nonzero(predicted)) - hits
        misses = int(np.count_nonzero(truth)) - hits
        return cls(hits, extras, misses)


class MaskSummary(TypedDict):
    """The `MASK_FIGURES` of many images, by name."""

    mean: dict[str, float]  # over images, as Rot et al. report them
    std: dict[str, float]  # over images
    pooled: dict[str, float]  # with the pixels of all images counted together


def mask_figures(counts: ArrayLike) -> np.ndarray:
    """The `MASK_FIGURES` (..., 4) of overlaps (..., 3). The first three are eqs. 13.6-13.8 of Rot et al.

    Two empty masks score 1 in all four, and one empty mask scores 0.
    """
    hits, extras, misses = np.moveaxis(np.asarray(counts, float), -1, 0)
    union = hits + extras + misses
    denominators = np.stack([hits + extras, hits + misses, hits + (extras + misses) / 2, union], axis=-1)
    # The least denominator above 0 is F1's 0.5, so this floor only turns 0 / 0 into 0.
    figures = hits[..., None] / np.maximum(denominators, 0.5)
    return np.where(union[..., None] == 0, 1.0, figures)


def summarise_masks(overlaps: Iterable[Overlap] | np.ndarray) -> MaskSummary:
    """Sum up one `Overlap` for each image."""
    counts = np.array(list(overlaps))
    per_image = mask_figures(counts)
    return MaskSummary(
        mean=_by_name(per_image.mean(axis=0)),
        std=_by_name(per_image.std(axis=0)),
        pooled=_by_name(mask_figures(counts.sum(axis=0))),
    )


def _by_name(figures: np.ndarray) -> dict[str, float]:
    return dict(zip(MASK_FIGURES, figures.tolist(), strict=True))


def levels_of(probability: np.ndarray) -> np.ndarray:
    """A map as a PNG file holds it: clipped to 0-1, and rounded to uint8."""
    return np.round(np.clip(probability, 0, 1) * MAX_LEVEL).astype(np.uint8)


def overlaps_by_threshold(probability: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """int (256, 3): row `i` is the `Overlap` of the pixels of a map that are above `THRESHOLDS[i]`."""
    levels = levels_of(probability)
    foreground = np.bincount(levels[truth], minlength=len(THRESHOLDS))
    background = np.bincount(levels[~truth], minlength=len(THRESHOLDS))
    misses = foreground.cumsum()
    hits = foreground.sum() - misses
    extras = background.sum() - background.cumsum()
    return np.stack([hits, extras, misses], axis=1)


def best_threshold(curves: np.ndarray) -> int:
    """The first index into `THRESHOLDS` with the best mean F1, from each image's overlaps: (images, 256, 3)."""
    mean_f1 = mask_figures(curves)[..., F1].mean(axis=0)
    return int(mean_f1.argmax())


def precision_recall(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean recall, mean precision and its standard deviation by threshold, from overlaps (images, 256, 3).

    The means are those of `summarise_masks`, so the curve passes through the best F1. An image that a threshold empties
    has a precision of 0 there. Only a threshold that empties every image is left out, unless they all do.
    """
    has_pixels = curves[..., :2].any(axis=(0, 2))
    if has_pixels.any():
        curves = curves[:, has_pixels]
    figures = mask_figures(curves)
    precision = figures[..., PRECISION]
    return figures[..., RECALL].mean(axis=0), precision.mean(axis=0), precision.std(axis=0)
