"""The figures of a folder of predicted masks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.benchmarking.protocols.masks import photograph_of
from sclera_keras.datasets.layouts import record_of
from sclera_keras.metrics import THRESHOLDS, best_threshold, mask_figures, mean_interval, summarise_masks
from sclera_keras.metrics.masks import F1, MAX_LEVEL


def figures_of(overlaps: Mapping[Path, np.ndarray], threshold: float, truth: Path) -> dict[str, Any]:
    """What `evaluate masks --json` prints. The `overlaps` are by true mask, whose path below `truth` tells whose."""
    subjects = [record_of(photograph_of(mask), truth if truth.is_dir() else None).subject for mask in overlaps]
    by_threshold = np.stack(list(overlaps.values()))
    counts = by_threshold[:, int(threshold * MAX_LEVEL)]
    summary = summarise_masks(counts)
    return {
        **summary["mean"],
        "std": summary["std"],
        "pooled": summary["pooled"],
        "images": len(overlaps),
        "f1_interval": mean_interval(mask_figures(counts)[:, F1], subjects),
        "best_threshold": float(THRESHOLDS[best_threshold(by_threshold)]),
    }
