"""Telling photographs from the masks and clutter around them."""

import mimetypes
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sclera_keras.errors import InputError, InputWarning
from sclera_keras.io import video
from sclera_keras.io.decoding import SUFFIXES
from sclera_keras.io.images import looks_like_mask
from sclera_keras.io.sources import could_be_path

# What may follow a photograph's stem in the name of its mask.
MASK_PARTS = ("sclera", "vessels", "iris", "pupil", "canthus", "eyelashes", "periocular", "overlay", "mask")
# Folders that hold masks and no photographs.
_TRUTH_FOLDERS = ("masks", "mask", "labels", "annotations", "gt", "ground_truth", "groundtruth")
MASK_FOLDERS = (*_TRUTH_FOLDERS, "predictions", "binarised")
PHOTOGRAPH_FOLDERS = ("images", "photographs", "photos")
# Where a NAS, an operating system or an album keeps thumbnails, old versions and deleted files.
CLUTTER_FOLDERS = (
    {"@eadir", "@tmp", "@sharebin", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@__thumb", "~snapshot"}
    | {"__macosx", "$recycle.bin", "system volume information", "lost+found", "network trash folder"}
    | {"thumbnails", "_thumbnails", "thumbs", "_thumbs"}
)
# Of pictures and videos that Python's own table may lack, cameras' raw files among them.
_RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"}
_OTHER_SUFFIXES = video.SUFFIXES | _RAW_SUFFIXES | {".3gp", ".eps", ".jxl", ".mts", ".psd", ".tga", ".wmv"}


class Found(NamedTuple):
    """A photograph that a search found."""

    path: Path
    relative: Path  # to the folder that was searched; the bare name of a file that was given by itself


def natural_order(path: Path) -> list[list[int | str]]:
    """A sort key under which 2 comes before 10."""
    return [_text_and_numbers(part) for part in path.parts]


def _text_and_numbers(name: str) -> list[int | str]:
    runs = re.split(r"([0-9]+)", name)  # digits fall at the odd indices
    return [int(run) if index % 2 else run for index, run in enumerate(runs)]


def image_files(folder: Path, videos: bool = False) -> list[Path]:
    """The images below a `folder`, in natural order. Links are followed, and hidden files and clutter skipped.

    An `InputWarning` names each picture or video that is left out for its format.
    """
    suffixes = SUFFIXES | video.SUFFIXES if videos else SUFFIXES
    files = sorted(_walk(folder, ancestors=frozenset()), key=natural_order)
    for file in files:
        if file.suffix.lower() not in suffixes and _is_picture_or_video(file):
            cause = "videos are not read here" if file.suffix.lower() in video.SUFFIXES else "its format is not read"
            warnings.warn(f"{file}: left out, since {cause}", InputWarning, stacklevel=1)
    return [file for file in files if file.suffix.lower() in suffixes]


def _is_picture_or_video(file: Path) -> bool:
    kind = mimetypes.types_map.get(file.suffix.lower(), "")
    return kind.startswith(("image/", "video/")) or file.suffix.lower() in _OTHER_SUFFIXES


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    resolved = folder.resolve()
    if resolved in ancestors:  # a link back up the tree
        return
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name.lower() in CLUTTER_FOLDERS:
            continue
        if path.is_dir():
            yield from _walk(path, ancestors | {resolved})
        else:
            yield path


def split_mask_name(path: Path) -> tuple[str, str | None]:
    """Split `1L_s_1_sclera.png` into its photograph's stem and one of `MASK_PARTS`. Any other name has None."""
    stem, _, ending = path.stem.rpartition("_")
    if stem and ending.lower() in MASK_PARTS:
        return stem, ending.lower()
    return path.stem, None


def in_mask_folder(path: Path, root: Path) -> bool:
    """Whether a folder between `root` and the file is one of `MASK_FOLDERS`."""
    return any(folder.lower() in MASK_FOLDERS for folder in path.relative_to(root).parts[:-1])


def photographs_among(files: list[Path], root: Path) -> list[Path]:
    """Leave out the masks. A name alone is not enough: `eye_with_vessels.png` may well be a photograph."""
    stems = {path.with_suffix("") for path in files}

    def is_mask(path: Path) -> bool:
        if in_mask_folder(path, root):
            return True
        stem, part = split_mask_name(path)
        if part is None:
            return False
        beside_photograph = path.parent / stem in stems
        beside_overlay = path.parent / f"{stem}_overlay" in stems  # as `segment` writes them
        return beside_photograph or beside_overlay or looks_like_mask(path)

    return [path for path in files if not is_mask(path)]


def find_photographs(paths: Iterable[str | os.PathLike[str]], videos: bool = False) -> list[Found]:
    """Expand files and folders into photographs, each once, in order. Raises `InputError` if there is none.

    What is not a folder is taken as it is, so a missing file is left for its reader to name.
    """
    roots = [Path(path) for path in paths]
    if not all(map(could_be_path, roots)):
        raise InputError("expected the path of a file or folder, and got a data URL, base64 or other long text")
    by_absolute_path: dict[str, Found] = {}
    for root in roots:
        for found in _photographs_at(root, videos):
            by_absolute_path.setdefault(os.path.abspath(found.path), found)
    if not by_absolute_path:
        raise InputError(f"no photographs in {', '.join(map(str, roots))}")
    return list(by_absolute_path.values())


def _photographs_at(root: Path, videos: bool) -> list[Found]:
    if not os.path.isdir(root):  # `Path.is_dir` raises for a name that is too long
        return [Found(root, Path(root.name))]
    return [Found(path, path.relative_to(root)) for path in photographs_among(image_files(root, videos), root)]
