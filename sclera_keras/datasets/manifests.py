"""A dataset of any layout, listed in a CSV file."""

import os
from collections.abc import Mapping
from pathlib import Path

from sclera_keras.datasets.records import SIDES, SPECTRA, UNKNOWN_SPECTRUM, MaskFile, Record
from sclera_keras.datasets.search import MASK_PARTS
from sclera_keras.errors import InputError
from sclera_keras.eye import GAZES
from sclera_keras.io.tables import MAX_QUOTED, UNDECODED, Table

_SIDES = {"l": "L", "left": "L", "r": "R", "right": "R"}
_GAZES = {"": None, **{gaze: gaze for gaze in GAZES}, **{gaze[0]: gaze for gaze in GAZES}}
_SPECTRA = {"": "visible", **SPECTRA, UNKNOWN_SPECTRUM: UNKNOWN_SPECTRUM}
_MASK_COLUMNS = {
    **{f"{part}{ending}": part for part in MASK_PARTS for ending in ("", "_mask", " mask") if part != "overlay"},
    "mask": "sclera",
    "vessel_mask": "vessels",
}


def read_manifest(file: Path) -> list[Record]:
    """A record for each row, in order. docs/data.md describes the columns. A bad row raises `InputError`."""
    table = Table(file)
    records: dict[str, Record] = {}
    for line, row in table.columns("path", "subject"):
        try:
            record = _record_of(row, file.parent)
        except InputError as error:
            raise table.fault(line, str(error)) from None
        if records.setdefault(os.path.abspath(record.path), record) is not record:
            raise table.fault(line, f"{row['path']} is listed twice")
    if not records:
        raise InputError(f"no photographs in {file}")
    return list(records.values())


def _record_of(row: Mapping[str, str], folder: Path) -> Record:
    subject = row["subject"]
    if not (row["path"] and subject):
        raise InputError("every row needs a path and a subject")
    eye = row.get("eye", "")
    if UNDECODED in subject + eye:  # two names could become one
        raise InputError("a name is not in UTF-8: save the file as that")
    side = _SIDES.get(eye.lower(), "")
    identity = (subject + side if side else f"{subject}/{eye}") if eye else None
    masks = {
        part: MaskFile(_file(row[name], folder), label=row.get(f"{part}_class") or None)
        for name, part in _MASK_COLUMNS.items()
        if row.get(name)
    }
    gaze = _one_of(_GAZES, "gaze", row)
    spectrum = str(_one_of(_SPECTRA, "spectrum", row)) if "spectrum" in row else UNKNOWN_SPECTRUM
    columns = {**row, "eye": SIDES.get(side, eye)}
    return Record(_file(row["path"], folder), "manifest", subject, identity, gaze, spectrum, masks, columns)


def _one_of(spellings: Mapping[str, str | None], column: str, row: Mapping[str, str]) -> str | None:
    text = row.get(column, "")
    if text.lower() not in spellings:
        expected = ", ".join(dict.fromkeys(filter(None, spellings.values())))
        raise InputError(f"the {column} is {text[:MAX_QUOTED]!r}: expected one of {expected}, or nothing")
    return spellings[text.lower()]


def _file(text: str, folder: Path) -> Path:
    path = folder / text.replace("\\", "/")
    if not os.path.isfile(path):
        raise InputError(f"no such file: {path}{': save the manifest as UTF-8' if UNDECODED in text else ''}")
    return path
