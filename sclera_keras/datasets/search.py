"""Telling photographs from the masks and clutter around them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sclera_keras.errors import InputError
from sclera_keras.io.images import SUFFIXES, looks_like_mask

# What may follow a photograph's stem in the name of its mask, and the folders that hold masks and no photographs.
MASK_PARTS = ("sclera", "vessels", "iris", "pupil", "canthus", "eyelashes", "periocular", "overlay", "mask")
MASK_FOLDERS = ("masks", "labels", "annotations", "predictions", "binarised")


class Found(NamedTuple):
    """A photograph, and its path below the folder in which it was looked for."""

    path: Path
    relative: Path


def natural_order(path: Path) -> list[list[int | str]]:
    """A sort key under which 2 comes before 10."""
    return [
        [int(run) if place % 2 else run for place, run in enumerate(re.split(r"([0-9]+)", part))] for part in path.parts
    ]


def image_files(folder: Path) -> list[Path]:
    """Every image to any depth, in natural order. Hidden files and folders are passed over."""
    return sorted(_walk(folder, frozenset()), key=natural_order)


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "__MACOSX":
            continue
        if path.is_dir():
            yield from _walk(path, above | {real})
        elif path.suffix.lower() in SUFFIXES:
            yield path


def split_mask_name(path: Path) -> tuple[str, str | None]:
    """The stem of the photograph that a file is named after, and the part of the eye that it names, if any."""
    stem, _, part = path.stem.rpartition("_")
    return (stem, part.lower()) if stem and part.lower() in MASK_PARTS else (path.stem, None)


def photographs_among(files: list[Path], root: Path) -> list[Path]:
    """The files that are not masks. A name alone is not enough: `eye_with_vessels.png` may well be a photograph."""
    stems = {path.with_suffix("") for path in files}

    def is_mask(path: Path) -> bool:
        stem, part = split_mask_name(path)
        if any(folder.lower() in MASK_FOLDERS for folder in path.relative_to(root).parts[:-1]):
            return True
        # Beside its photograph, beside the overlay that `segment` writes, or plainly a mask.
        owners = (path.parent / stem, path.parent / f"{stem}_overlay")
        return part is not None and (not stems.isdisjoint(owners) or looks_like_mask(path))

    return [path for path in files if not is_mask(path)]


def find_photographs(paths: Iterable[str | os.PathLike[str]]) -> list[Found]:
    """Each file as it is, and each folder's photographs, once each. A missing file is left for its reader to name."""
    found: dict[str, Found] = {}
    roots = [Path(path) for path in paths]
    for root in roots:
        for path in photographs_among(image_files(root), root) if root.is_dir() else [root]:
            relative = Path(path.name) if path == root else path.relative_to(root)
            found.setdefault(os.path.abspath(path), Found(path, relative))
    if not found:
        raise InputError(f"no photographs in {', '.join(map(str, roots))}")
    return list(found.values())
