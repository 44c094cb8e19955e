"""The figures of the Sclera Segmentation Benchmarking Competitions (SSBC).

An entry has a binary mask and a grey map for each image. The figures that end in `_opt` are the map's, at the threshold
with the best F1. The others are the mask's. Unlike in `mask_figures`, two empty masks score 0.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sclera_keras.metrics.masks import F1, IOU, PRECISION, RECALL, mask_figures


class Entry(NamedTuple):
    """The pixel counts of one system on some images, each count being an `Overlap`."""

    masks: np.ndarray  # int (images, 3)
    maps: np.ndarray  # int (images, 256, 3), from `overlaps_by_threshold`
    pixels: np.ndarray  # int (images,)

    @classmethod
    def joined(cls, entries: Iterable["Entry"]) -> "Entry":
        """The images of all the `entries`."""
        return cls(*map(np.concatenate, zip(*entries, strict=True)))

    def of(self, images: np.ndarray) -> "Entry":
        """On just these `images`."""
        return Entry(*(counts[images] for counts in self))

    def pooled(self, weights: np.ndarray) -> "Entry":
        """One image for each row of `weights` (pools, images), which holds the pixels of each image so many times."""
        return Entry(*(np.tensordot(weights.astype(float), counts, 1) for counts in self))


def figures_2025(entry: Entry) -> dict[str, np.ndarray]:
    """Each image's figures, whose means the 2025 starter kit prints. Every image has its own best threshold."""
    masks, curves = _figures(entry.masks), _curves(entry)
    best = curves[np.arange(len(curves)), curves[..., F1].argmax(axis=1)]
    has_no_sclera = entry.masks[:, 0] + entry.masks[:, 2] == 0
    return {
        "f1": masks[:, F1],
        "iou": masks[:, IOU],
        "f1_opt": best[:, F1],
        "precision_opt": best[:, PRECISION],
        "recall_opt": np.where(has_no_sclera, 1, best[:, RECALL]),  # as scikit-learn's curve has it
    }


def figures_2020(pools: Entry) -> dict[str, np.ndarray]:
    """The figures of each `Entry.pooled` image. `mean_iou` is the mean of the sclera's and the background's."""
    masks, curves = _figures(pools.masks), _curves(pools)
    hits, extras, misses = pools.masks.T
    background = _figures(np.stack([pools.pixels - hits - extras - misses, misses, extras], axis=1))
    return {
        "f1": masks[:, F1],
        "precision": masks[:, PRECISION],
        "recall": masks[:, RECALL],
        "iou": masks[:, IOU],
        "mean_iou": (masks[:, IOU] + background[:, IOU]) / 2,
        "f1_opt": curves[..., F1].max(axis=1),
        "auc": np.array([_area(curve[:, RECALL], curve[:, PRECISION]) for curve in curves]),
    }


def _figures(counts: np.ndarray) -> np.ndarray:
    return mask_figures(counts) * (counts[..., :1] > 0)


def _curves(entry: Entry) -> np.ndarray:
    """The figures (images, 257, 4) from lax to strict. The first threshold lets in every pixel, even those at 0."""
    sclera = entry.maps[:, 0, 0] + entry.maps[:, 0, 2]
    everything = np.stack([sclera, entry.pixels - sclera, np.zeros_like(sclera)], axis=1)
    return _figures(np.concatenate([everything[:, None], entry.maps], axis=1))


def _area(recall: np.ndarray, precision: np.ndarray) -> float:
    """Under a curve from lax to strict. Each recall counts once, at its best precision, and recall 0 at 1."""
    recalls, from_strict = np.unique(recall[::-1], return_index=True)
    return float(np.trapezoid(np.where(recalls > 0, precision[::-1][from_strict], 1), recalls))
