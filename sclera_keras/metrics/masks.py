"""How good a mask is."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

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


def summarise_masks(overlaps: Iterable[Overlap] | np.ndarray) -> dict[str, dict[str, float]]:
    """The `mean` and `std` over images, as the paper reports them, and the figures with all pixels `pooled`."""
    counts = np.array(list(overlaps))
    each = mask_figures(counts)
    rows = {"mean": each.mean(0), "std": each.std(0), "pooled": mask_figures(counts.sum(0))}
    return {name: dict(zip(MASK_FIGURES, row.tolist(), strict=True)) for name, row in rows.items()}


THRESHOLDS = np.arange(256) / 255


def overlaps_by_threshold(probability: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(256, 3): the `Overlap` of a map in 0-1, rounded to 8 bits, where it is above each of `THRESHOLDS`."""
    levels = np.round(np.clip(probability, 0, 1) * 255).astype(np.uint8)
    true, false = (np.bincount(levels[side], minlength=256) for side in (truth, ~truth))
    return np.stack([true.sum() - true.cumsum(), false.sum() - false.cumsum(), true.cumsum()], 1)


def best_threshold(curves: np.ndarray) -> int:
    """The place in `THRESHOLDS` of the best mean F1, from each image's `overlaps_by_threshold`."""
    return int(mask_figures(curves)[..., 2].mean(0).argmax())


def precision_recall(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean recall, mean precision and its spread over images, at each threshold at which every image has pixels."""
    marking = curves[..., :2].sum(-1) > 0
    figures = mask_figures(curves[marking[:, 0]][:, marking[marking[:, 0]].all(0)] if marking.any() else curves)
    return figures[..., 1].mean(0), figures[..., 0].mean(0), figures[..., 0].std(0)
