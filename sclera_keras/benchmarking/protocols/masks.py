"""Scoring predicted masks on disk against true ones."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from sclera_keras.datasets.layouts import MOBIUS_CHANNELS, record_of
from sclera_keras.datasets.records import MaskFile
from sclera_keras.datasets.search import MASK_FOLDERS, image_files, in_mask_folder, split_mask_name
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
from sclera_keras.metrics.intervals import Interval
from sclera_keras.metrics.masks import F1, MAX_LEVEL, MaskSummary
from sclera_keras.pipeline.agt import above_local_mean

Pair = tuple[Path, Path]  # a prediction, and its true mask


class MaskFigures(MaskSummary):
    """The `MaskSummary` of a set of predictions at one threshold, and what is needed to judge it.

    Attributes:
        images: Their number.
        f1_interval: The 95 % interval of the mean F1. None with fewer than five subjects.
        best_threshold: The threshold, in 0-1, that would have given the best mean F1.
    """

    images: int
    f1_interval: Interval | None
    best_threshold: float


def pair_masks(predicted: Path, truth: Path, part: str) -> tuple[list[Pair], list[InputError]]:
    """Find the prediction for each true mask: by its stem and, where several share one, by its folders.

    Args:
        predicted: A file or a folder of predictions.
        truth: A file or a folder of true masks. Two files are paired whatever their names.
        part: Which masks to take from a folder, such as "sclera".

    Returns:
        The pairs, and an error for each true mask that has no prediction or several.

    Raises:
        InputError: A path is missing, or a folder has no masks of that part.
    """
    for path in (predicted, truth):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    if predicted.is_file() and truth.is_file():
        return [(predicted, truth)], []

    predictions_by_stem = defaultdict(list)
    for path in masks_in(predicted, part):
        predictions_by_stem[photograph_stem(path)].append(path)

    pairs = []
    errors = []
    for true_mask in masks_in(truth, part):
        candidates = predictions_by_stem[photograph_stem(true_mask)]
        if len(candidates) > 1:
            folders = _folders(true_mask, truth)
            in_same_folders = [path for path in candidates if _folders(path, predicted) == folders]
            candidates = in_same_folders or candidates
        if len(candidates) == 1:
            pairs.append((candidates[0], true_mask))
        else:
            errors.append(InputError(f"{true_mask}: {len(candidates) or 'no'} predictions of that name in {predicted}"))
    return pairs, errors


def curve_of(pair: Pair, label: str | None = None, agt_window: int = 0) -> np.ndarray:
    """Read a prediction and its true mask, and count their pixels at every threshold.

    Args:
        pair: From `pair_masks`. The prediction is a mask or a grey map.
        label: The class to take from a mask of several. Under MOBIUS's names, it is by default the sclera's red.
        agt_window: The side of the neighbourhood by which a grey map goes through AGT first. 0 is none.

    Returns:
        int64 (256, 3), as `overlaps_by_threshold` gives.

    Raises:
        InputError: A file cannot be read, or the two differ in size.
    """
    predicted_path, truth_path = pair
    is_mobius = record_of(truth_path).layout == "MOBIUS"
    predicted = above_local_mean(images.read_probability(predicted_path, label), agt_window)
    truth = MaskFile(truth_path, MOBIUS_CHANNELS["sclera"] if is_mobius else None, label).read()
    if predicted.shape != truth.shape:
        raise InputError(f"{predicted_path}: the prediction is {_size(predicted)}, but {truth_path} is {_size(truth)}")
    return overlaps_by_threshold(predicted, truth)


def figures_of(curves: Mapping[Path, np.ndarray], threshold: float, root: Path) -> MaskFigures:
    """Sum up a set of predictions.

    Args:
        curves: Each `curve_of`, by the path of its true mask, which tells the subject.
        threshold: In 0-1. A pixel above it is predicted.
        root: The `truth` that was given to `pair_masks`.

    Returns:
        The figures at that threshold.
    """
    folder = root if root.is_dir() else None
    photographs = [path.with_stem(photograph_stem(path)) for path in curves]
    subjects = [record_of(path, folder).subject for path in photographs]
    counts = np.stack(list(curves.values()))
    overlaps = counts[:, int(threshold * MAX_LEVEL)]
    return MaskFigures(
        **summarise_masks(overlaps),
        images=len(curves),
        f1_interval=mean_interval(mask_figures(overlaps)[:, F1], subjects),
        best_threshold=float(THRESHOLDS[best_threshold(counts)]),
    )


def masks_in(root: Path, part: str, prefer: str = "Binarised") -> list[Path]:
    """Find the masks of one `part` at `root`: those named `<stem>_<part>`, else those in a masks folder, else all.

    A submission to SSBC holds each prediction twice, and `prefer` says which folder to take.

    Raises:
        InputError: There is none.
    """
    if root.is_file():
        return [root]
    files = image_files(root)
    files_by_part = defaultdict(list)
    for path in files:
        _, named_part = split_mask_name(path)
        if named_part:
            files_by_part[named_part].append(path)

    if files_by_part:
        masks = files_by_part[part] or files_by_part["mask"]
    else:
        masks = [path for path in files if in_mask_folder(path, root)] or files
    if not masks:
        raise InputError(f"no {part} masks in {root}")
    return [path for path in masks if prefer in path.relative_to(root).parts] or masks


def photograph_stem(mask: Path) -> str:
    """The stem of the photograph that a `mask` is named after."""
    stem, _ = split_mask_name(mask)
    return stem


def _folders(path: Path, root: Path) -> list[str]:
    """The folders from `root` down to a file, less those that only say that it is a mask."""
    return [name for name in path.relative_to(root).parts[:-1] if name.lower() not in MASK_FOLDERS]


def _size(mask: np.ndarray) -> str:
    return f"{mask.shape[1]}x{mask.shape[0]}"
