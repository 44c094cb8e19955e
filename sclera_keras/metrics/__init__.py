"""The figures of masks and of comparison scores, from arrays."""

from sclera_keras.metrics.intervals import mean_interval
from sclera_keras.metrics.masks import (
    MASK_FIGURES,
    THRESHOLDS,
    Overlap,
    best_threshold,
    mask_figures,
    overlaps_by_threshold,
    precision_recall,
    summarise_masks,
)
from sclera_keras.metrics.scores import Scores
from sclera_keras.metrics.trials import Trials

__all__ = [
    "MASK_FIGURES",
    "THRESHOLDS",
    "Overlap",
    "Scores",
    "Trials",
    "best_threshold",
    "mask_figures",
    "mean_interval",
    "overlaps_by_threshold",
    "precision_recall",
    "summarise_masks",
]
