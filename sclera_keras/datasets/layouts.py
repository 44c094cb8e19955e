"""The datasets' layouts, each recognised from a photograph's own path."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from sclera_keras.datasets.records import MaskFile, Record
from sclera_keras.datasets.search import MASK_FOLDERS, image_files, photographs_among, split_mask_name
from sclera_keras.errors import InputError
from sclera_keras.eye import GAZES

# Each is searched for at the end of the path, without its suffix.
_LAYOUTS = {
    "SBVPI": r"(?P<subject>\d+)(?P<side>[LR])_(?P<gaze>[lrsu])_\d+",
    "MOBIUS": r"(?P<subject>\d+)_[123][inp]_(?P<side>[LR])(?P<gaze>[lrsu])_(\d+|bad)",
    "Cross-Eyed": r"(?P<side>[LR])/(?P<subject>\d+)/(?P<spectrum>NIR|VW)/[^/]+",
    "UTIRIS": r"((?P<spectrum>Infrared) Images/.*/)?Img_(?P<subject>\d+)_(?P<side>[LR])_\d+",
}
_PATTERNS = {name: re.compile(f"/{pattern}$", re.IGNORECASE) for name, pattern in _LAYOUTS.items()}
_GAZE_BY_LETTER = {gaze[0]: gaze for gaze in GAZES}
_IMAGE_FOLDERS = ("images", "photographs", "photos")
_MOBIUS_CHANNELS = {"sclera": 0, "iris": 1, "pupil": 2}


def read_dataset(root: str | os.PathLike[str]) -> list[Record]:
    """Every photograph below `root`, in natural order, with its masks. docs/data.md lists the layouts."""
    root = Path(root)
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    files = image_files(root)
    photographs = photographs_among(files, root)
    if not photographs:
        raise InputError(f"no photographs in {root}")

    masks: dict[tuple[str, ...], dict[str, MaskFile]] = defaultdict(dict)
    for path in sorted(set(files) - set(photographs)):
        stem, part = split_mask_name(path)
        masks[(*_folders(path, root), stem)][part or "mask"] = MaskFile(path)
    records = [record_of(path, root) for path in photographs]
    return [_with_masks(record, masks[(*_folders(record.path, root), record.path.stem)]) for record in records]


def read_labelled(root: str | os.PathLike[str], ids: Collection[str] = ()) -> list[Record]:
    """As `read_dataset`, where every photograph's eye must be known.

    A folder named for one of `ids`, as it is or percent-encoded, gives that ID whatever its files are called.
    """
    records = []
    for record in read_dataset(root):
        folder = "/".join(record.path.relative_to(root).parts[:-1])
        identity = next((name for name in (folder, unquote(folder)) if name in ids), record.identity)
        if identity is None:
            raise InputError(f"{record.path}: cannot tell whose eye this is: give each eye a sub-folder of {root}")
        records.append(replace(record, identity=identity))
    return records


def record_of(path: Path, root: Path | None = None) -> Record:
    """What a photograph's path says of it. In a plain folder, each sub-folder of `root` is one eye."""
    for layout, pattern in _PATTERNS.items():
        if match := pattern.search(path.absolute().with_suffix("").as_posix()):
            named = {name: text.lower() for name, text in match.groupdict("").items()}
            return Record(
                path,
                layout,
                subject=named["subject"],
                identity=named["subject"] + named["side"].upper(),
                gaze=_GAZE_BY_LETTER.get(named.get("gaze", "")),
                spectrum="infrared" if named.get("spectrum") in ("nir", "infrared") else "visible",
            )
    folders = _folders(path, root or path.parent.parent)
    return Record(path, "plain", subject=folders[0] if folders else path.stem, identity="/".join(folders) or None)


def _folders(path: Path, root: Path) -> tuple[str, ...]:
    """The folders from `root` down to a file, less those that only separate photographs from masks."""
    return tuple(
        name for name in path.relative_to(root).parts[:-1] if name.lower() not in MASK_FOLDERS + _IMAGE_FOLDERS
    )


def _with_masks(record: Record, masks: dict[str, MaskFile]) -> Record:
    if record.layout == "MOBIUS" and "mask" in masks:
        masks = {part: MaskFile(masks["mask"].path, channel) for part, channel in _MOBIUS_CHANNELS.items()}
    # A mask that names no part is the sclera's.
    named = {"sclera" if part == "mask" else part: mask for part, mask in masks.items() if part != "overlay"}
    return replace(record, masks=named)
