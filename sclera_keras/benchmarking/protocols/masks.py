"""The segmentation protocol of Rot et al.: finding each photograph's prediction, and counting its pixels."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclera_keras.benchmarking.protocols.names import match_names
from sclera_keras.datasets.layouts import MOBIUS_CHANNELS, record_of
from sclera_keras.datasets.records import MaskFile
from sclera_keras.datasets.search import image_files, in_mask_folder, split_mask_name
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.metrics.masks import MAX_LEVEL, Overlap, levels_of, overlaps_by_threshold
from sclera_keras.metrics.ssbc import Entry
from sclera_keras.pipeline.agt import above_local_mean

# A submission to SSBC holds each prediction twice, in these two folders.
SSBC_MASKS = "Binarised"
SSBC_MAPS = "Predictions"


def map_to_threshold(probability: np.ndarray, agt_window: int) -> np.ndarray:
    """The map that the threshold Δ cuts: rounded to 8 bits, less its local mean unless `agt_window` is 0."""
    return above_local_mean(levels_of(probability) / np.float32(MAX_LEVEL), agt_window)


def count_overlaps(probability: np.ndarray, truth: np.ndarray, agt_window: int) -> np.ndarray:
    """A map's true positives, false positives and false negatives at every threshold: int (256, 3)."""
    return overlaps_by_threshold(map_to_threshold(probability, agt_window), truth)


def find_predictions(folder: Path, part: str, photographs: Sequence[Path], root: Path, prefer: str) -> dict[Path, Path]:
    """The file in `folder` that predicts a `part` of each photograph, where exactly one does.

    They are paired by stem, and then by their folders below `folder` and `root`. No file serves two photographs.
    """
    files = masks_in(folder, part, prefer)
    names = [
        str(photograph_of(file if file == folder else root.absolute() / file.relative_to(folder))) for file in files
    ]
    return {photograph: files[index] for photograph, index in match_names(names, photographs).items()}


def pair_masks(
    predicted: Path, truth: Path, part: str, prefer: str = SSBC_MASKS
) -> tuple[list[tuple[Path, Path]], list[InputError]]:
    """Each prediction with its true mask, and an error for each true mask that has none. Two files always pair."""
    for path in (predicted, truth):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    if predicted.is_file() and truth.is_file():
        return [(predicted, truth)], []

    true_masks = masks_in(truth, part, SSBC_MASKS)
    found = find_predictions(predicted, part, [photograph_of(mask) for mask in true_masks], truth, prefer)
    pairs, errors = [], []
    for mask in true_masks:
        if prediction := found.get(photograph_of(mask)):
            pairs.append((prediction, mask))
        else:
            advice = "where names repeat, give the predictions the same folders as the true masks"
            errors.append(InputError(f"{mask}: no predictions in {predicted} are for it alone; {advice}"))
    return pairs, errors


def overlaps_of_files(pair: tuple[Path, Path], label: str | None, agt_window: int) -> np.ndarray:
    """`count_overlaps` for one of `pair_masks`. The `label` picks a class from a mask of several."""
    return count_overlaps(*_read_pair(pair, label), agt_window)


def entry_of_files(files: tuple[Path, Path, Path], label: str | None, threshold: float) -> Entry:
    """A competition's counts for one image, from its binary mask, its grey map and its true mask."""
    mask_path, map_path, truth_path = files
    (mask, truth), (probability, _) = (_read_pair((path, truth_path), label) for path in (mask_path, map_path))
    counts = Overlap.of(mask > threshold, truth), overlaps_by_threshold(probability, truth), truth.size
    return Entry(*(np.array([each]) for each in counts))


def _read_pair(pair: tuple[Path, Path], label: str | None) -> tuple[np.ndarray, np.ndarray]:
    predicted_path, truth_path = pair
    is_mobius = record_of(truth_path).layout == "MOBIUS"
    predicted = images.read_probability(predicted_path, label)
    truth = MaskFile(truth_path, MOBIUS_CHANNELS["sclera"] if is_mobius else None, label).read()
    if predicted.shape != truth.shape:
        raise InputError(f"{predicted_path}: the prediction is {_size(predicted)}, but {truth_path} is {_size(truth)}")
    return predicted, truth


def masks_in(root: Path, part: str, prefer: str) -> list[Path]:
    """The files named `<stem>_<part>`, else those in a masks folder, else all. A `prefer` folder hides the others."""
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


def photograph_of(mask: Path) -> Path:
    """A mask's path, without any `_<part>` at the end of its stem."""
    stem, _ = split_mask_name(mask)
    return mask.with_stem(stem)


def _size(mask: np.ndarray) -> str:
    return f"{mask.shape[1]}x{mask.shape[0]}"
