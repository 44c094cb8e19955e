"""The figures of predicted masks, under each way of scoring them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.benchmarking.figures.results import Figure
from sclera_keras.benchmarking.protocols.masks import photograph_of
from sclera_keras.datasets.layouts import record_of
from sclera_keras.metrics import THRESHOLDS, best_threshold, mask_figures, mean_interval, summarise_masks
from sclera_keras.metrics.intervals import Resampling
from sclera_keras.metrics.masks import F1, MASK_FIGURES, MAX_LEVEL
from sclera_keras.metrics.ssbc import Entry, figures_2020, figures_2025


def figures_under(scoring: str, entry: Entry, resampling: Resampling) -> dict[str, Figure]:
    """The figures that one of `SCORINGS` has. Under `paper`, the `entry`'s masks are its maps at the threshold Δ."""
    if scoring == "ssbc2020":
        weights = np.vstack([np.ones(len(entry.pixels)), resampling.draws[:, resampling.numbers]])
        return {
            key: Figure(float(values[0]), None, resampling.share_interval(float(values[0]), values[1:]), values[1:])
            for key, values in figures_2020(entry.pooled(weights)).items()
        }
    by_image = dict(zip(MASK_FIGURES, mask_figures(entry.masks).T, strict=True))
    return {
        key: Figure.of(values, resampling.means(values), resampling)
        for key, values in (figures_2025(entry) if scoring == "ssbc2025" else by_image).items()
    }


def competition_figures(scoring: str, entry: Entry, masks: Sequence[Path], truth: Path) -> dict[str, Any]:
    """What `evaluate masks --scoring --json` prints, for an `entry` on these true `masks` below `truth`."""
    figures = figures_under(scoring, entry, Resampling(_subjects_of(masks, truth)))
    return {
        **{key: figure.value for key, figure in figures.items()},
        "scoring": scoring,
        "images": len(masks),
        "f1_interval": figures["f1"].interval,
    }


def figures_of(overlaps: Mapping[Path, np.ndarray], threshold: float, truth: Path) -> dict[str, Any]:
    """What `evaluate masks --json` prints. The `overlaps` are by true mask, whose path below `truth` tells whose."""
    by_threshold = np.stack(list(overlaps.values()))
    counts = by_threshold[:, int(threshold * MAX_LEVEL)]
    summary = summarise_masks(counts)
    return {
        **summary["mean"],
        "std": summary["std"],
        "pooled": summary["pooled"],
        "images": len(overlaps),
        "f1_interval": mean_interval(mask_figures(counts)[:, F1], _subjects_of(list(overlaps), truth)),
        "best_threshold": float(THRESHOLDS[best_threshold(by_threshold)]),
    }


def _subjects_of(masks: Sequence[Path], truth: Path) -> list[str]:
    return [record_of(photograph_of(mask), truth if truth.is_dir() else None).subject for mask in masks]
