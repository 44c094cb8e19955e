"""Scoring predicted masks on disk against true ones."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.datasets.layouts import record_of
from sclera_keras.datasets.search import MASK_FOLDERS, image_files, split_mask_name
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.metrics import (
    THRESHOLDS,
    best_threshold,
    mask_figures,
    mean_interval,
    overlaps_by_threshold,
    summarise_masks,
)

Pair = tuple[Path, Path]


def pair_masks(predicted: Path, truth: Path, part: str) -> tuple[list[Pair], list[InputError]]:
    """Each true mask of `part` with its prediction, and an error for each that has none.

    Takes two files, or two folders. A prediction is found by its stem and, where several share one, by its folders.
    """
    for path in (predicted, truth):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    if predicted.is_file() and truth.is_file():
        return [(predicted, truth)], []
    candidates: dict[str, list[Path]] = {}
    for path in _masks_in(predicted, part):
        candidates.setdefault(split_mask_name(path)[0], []).append(path)

    pairs, errors = [], []
    for path in _masks_in(truth, part):
        found = candidates.get(split_mask_name(path)[0], [])
        if len(found) > 1:
            found = [other for other in found if _folders(other, predicted) == _folders(path, truth)] or found
        if len(found) == 1:
            pairs.append((found[0], path))
        else:
            errors.append(InputError(f"{path}: {len(found) or 'no'} predictions of that name in {predicted}"))
    return pairs, errors


def curve_of(pair: Pair) -> np.ndarray:
    """The prediction's `overlaps_by_threshold`."""
    predicted, truth = images.read_probability(pair[0]), images.read_mask(pair[1])
    if predicted.shape != truth.shape:
        sizes = [f"{mask.shape[1]}x{mask.shape[0]}" for mask in (predicted, truth)]
        raise InputError(f"{pair[0]}: the prediction is {sizes[0]}, but {pair[1]} is {sizes[1]}")
    return overlaps_by_threshold(predicted, truth)


def figures_of(curves: Mapping[Path, np.ndarray], threshold: float, root: Path) -> dict[str, Any]:
    """At `threshold`, from the curve of each true mask below `root`; and the threshold that would have been best."""
    counts = np.stack(list(curves.values()))
    overlaps = counts[:, int(threshold * 255)]
    photographs = [path.with_stem(split_mask_name(path)[0]) for path in curves]
    subjects = [record_of(path, root if root.is_dir() else None).subject for path in photographs]
    return summarise_masks(overlaps) | {
        "images": len(curves),
        "f1_interval": mean_interval(mask_figures(overlaps)[:, 2], subjects),
        "best_threshold": float(THRESHOLDS[best_threshold(counts)]),
    }


def save_curve(curves: Sequence[np.ndarray], part: str, path: Path) -> None:
    """Precision against recall."""
    from sclera_keras.reports import plots

    figure, (axes,) = plots.panels(1)
    plots.draw_precision_recall(axes, {f"{len(curves)} images": np.stack(curves)}, part.capitalize())
    plots.save(figure, path)


def _folders(path: Path, root: Path) -> list[str]:
    return [name for name in path.relative_to(root).parts[:-1] if name.lower() not in MASK_FOLDERS]


def _masks_in(root: Path, part: str) -> list[Path]:
    """Files named `<stem>_<part>`. Where no name gives a part, those in a masks folder, or else every image."""
    if root.is_file():
        return [root]
    files = image_files(root)
    parts = {path: split_mask_name(path)[1] for path in files}
    if any(parts.values()):
        masks = [path for path in files if parts[path] == part] or [path for path in files if parts[path] == "mask"]
    else:
        masks = [path for path in files if _folders(path, root) != list(path.relative_to(root).parts[:-1])] or files
    # A submission to SSBC holds each prediction twice.
    masks = [path for path in masks if "Binarised" in path.relative_to(root).parts] or masks
    if not masks:
        raise InputError(f"no {part} masks in {root}")
    return masks
