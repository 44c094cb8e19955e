"""The datasets' layouts, each recognised from a photograph's own path."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from sclera_keras.datasets.manifests import read_manifest
from sclera_keras.datasets.records import SIDES, SPECTRA, UNKNOWN_SPECTRUM, MaskFile, Record
from sclera_keras.datasets.search import (
    MASK_FOLDERS,
    PHOTOGRAPH_FOLDERS,
    image_files,
    photographs_among,
    split_mask_name,
)
from sclera_keras.datasets.spectra import with_spectra
from sclera_keras.errors import InputError
from sclera_keras.eye import GAZES

# Each is searched for at the end of the path, without its suffix.
_LAYOUTS = {
    "SBVPI": r"(?P<subject>\d+)(?P<side>[LR])_(?P<gaze>[lrsu])_\d+",
    "MOBIUS": r"(?P<subject>\d+)_(?P<phone>[123])(?P<light>[inp])_(?P<side>[LR])(?P<gaze>[lrsu])_(\d+|bad)",
    "Cross-Eyed": r"(?P<side>[LR])/(?P<subject>\d+)/(?P<spectrum>NIR|VW|VIS)/[^/]+",
    "UTIRIS": r"((?P<spectrum>Infrared|RGB) Images/.*/)?Img_(?P<subject>\d+)_(?P<side>[LR])_\d+",
}
_PATTERNS = {name: re.compile(f"/{pattern}$", re.IGNORECASE) for name, pattern in _LAYOUTS.items()}
_GAZE_BY_LETTER = {gaze[0]: gaze for gaze in GAZES}
MOBIUS_CHANNELS = {"sclera": 0, "iris": 1, "pupil": 2}  # red, green and blue of its one mask file


def read_dataset(root: str | os.PathLike[str], videos: bool = False) -> list[Record]:
    """Read a dataset's folder or manifest, with a record for each photograph. docs/data.md lists the layouts.

    Raises `InputError` if it is missing, or holds no photograph.
    """
    root = Path(root)
    if root.is_file():
        return with_spectra(read_manifest(root))
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    files = image_files(root, videos)
    photographs = photographs_among(files, root)
    if not photographs:
        raise InputError(f"no photographs in {root}")

    # By a photograph's folders and stem, and then by part.
    masks: dict[tuple[tuple[str, ...], str], dict[str, MaskFile]] = defaultdict(dict)
    for path in sorted(set(files) - set(photographs)):
        stem, part = split_mask_name(path)
        masks[_identifying_folders(path, root), stem][part or "mask"] = MaskFile(path)

    records = []
    for path in photographs:
        own_masks = masks[_identifying_folders(path, root), path.stem]
        records.append(_with_masks(record_of(path, root), own_masks))
    return with_spectra(records)


def root_of(data: str | os.PathLike[str]) -> Path:
    """The folder that the paths of a dataset are below: `data` itself, or that of a manifest."""
    return Path(data).parent if Path(data).is_file() else Path(data)


def read_labelled(root: str | os.PathLike[str], ids: Collection[str] = (), videos: bool = False) -> list[Record]:
    """As `read_dataset`, but it raises `InputError` for a photograph whose eye is not known.

    A folder named for one of a gallery's `ids`, as it is or percent-encoded, gives that ID whatever its files are
    called.
    """
    records = []
    for record in read_dataset(root, videos):
        folder = record.name_below(root_of(root)).rpartition("/")[0]
        if record.layout == "manifest":
            if record.identity is None:
                raise InputError(f"{root}: cannot tell whose eye {record.path} is: give it an `eye`")
        elif folder in ids:
            record = replace(record, identity=folder)
        elif unquote(folder) in ids:
            record = replace(record, identity=unquote(folder))
        elif record.identity is None:
            raise InputError(f"{record.path}: cannot tell whose eye this is: give each eye a sub-folder of {root}")
        records.append(record)
    return records


def record_of(path: Path, root: Path | None = None) -> Record:
    """What a photograph's `path` says of it, without masks. The file need not exist.

    In no known layout, each sub-folder of `root` is one eye, and the topmost is its subject. With no `root`, the
    photograph's own folder is the eye.
    """
    without_suffix = path.absolute().with_suffix("").as_posix()
    for layout, pattern in _PATTERNS.items():
        match = pattern.search(without_suffix)
        if match:
            fields = {name: text.lower() for name, text in match.groupdict("").items()}
            unnamed = UNKNOWN_SPECTRUM if layout == "UTIRIS" else "visible"
            conditions = {name: text for name, text in fields.items() if name in ("phone", "light")}
            return Record(
                path,
                layout,
                subject=fields["subject"],
                identity=fields["subject"] + fields["side"].upper(),
                gaze=_GAZE_BY_LETTER.get(fields.get("gaze", "")),
                spectrum=SPECTRA.get(fields.get("spectrum", ""), unnamed),
                columns={"eye": SIDES[fields["side"].upper()], **conditions},
            )
    folders = _identifying_folders(path, root or path.parent.parent)
    if not folders:
        return Record(path, "plain", subject=path.stem, spectrum=UNKNOWN_SPECTRUM)
    # One eye may have a folder for each spectrum.
    of_eye = [name for name in folders if name.lower() not in SPECTRA] or folders
    spectrum = next((SPECTRA[name.lower()] for name in folders if name not in of_eye), UNKNOWN_SPECTRUM)
    return Record(path, "plain", subject=of_eye[0], identity="/".join(of_eye), spectrum=spectrum)


def _identifying_folders(path: Path, root: Path) -> tuple[str, ...]:
    """The folders from `root` down to a file, less those that only separate photographs from masks."""
    folders = path.relative_to(root).parts[:-1]
    return tuple(name for name in folders if name.lower() not in MASK_FOLDERS + PHOTOGRAPH_FOLDERS)


def _with_masks(record: Record, masks: dict[str, MaskFile]) -> Record:
    if record.layout == "MOBIUS" and "mask" in masks:
        path = masks["mask"].path
        return replace(record, masks={part: MaskFile(path, channel) for part, channel in MOBIUS_CHANNELS.items()})
    by_part = {}
    for part, mask in masks.items():
        if part == "mask":  # one that names no part is the sclera's
            by_part["sclera"] = mask
        elif part != "overlay":
            by_part[part] = mask
    return replace(record, masks=by_part)
