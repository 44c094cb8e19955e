"""What a dataset holds, and what is wrong with it."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from sclera_keras.datasets.records import Record
from sclera_keras.datasets.search import image_files, split_mask_name
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.io.parallel import Progress, ordered_map, silently


class Summary(TypedDict):
    """What a dataset holds, in counts."""

    layout: str  # the names of its layouts, separated by commas
    photographs: int
    subjects: int
    eyes: int
    gazes: dict[str, int]  # photographs at each
    spectra: dict[str, int]  # photographs in each
    masks: dict[str, int]  # of each part


class _Inspection(NamedTuple):
    digest: bytes | None  # of the pixels; None where they cannot be read
    problems: list[str]


def summarise(records: Sequence[Record]) -> Summary:
    """Count what a dataset holds, without opening a file."""
    return Summary(
        layout=", ".join(sorted({record.layout for record in records})),
        photographs=len(records),
        subjects=len({record.subject for record in records}),
        eyes=len({record.identity for record in records} - {None}),
        gazes=dict(Counter(record.gaze for record in records if record.gaze)),
        spectra=dict(Counter(record.spectrum for record in records)),
        masks=dict(Counter(part for record in records for part in record.masks)),
    )


def find_problems(root: Path, records: Sequence[Record], progress: Progress = silently) -> list[str]:
    """Open every file of `read_dataset(root)`, and give one line for each problem, beginning with the file.

    A problem is an unreadable file, a duplicate, a name outside the layout, or a mask that is empty, of the wrong size
    or without a photograph. A missing mask is one too, in a dataset that has masks.
    """
    has_masks = any(record.masks for record in records)
    usual_layout, _ = Counter(record.layout for record in records).most_common(1)[0]
    inspections = progress(ordered_map(_inspect, records), len(records), "Checking")

    problems: list[str] = []
    path_by_digest: dict[bytes, Path] = {}
    for record, inspection in zip(records, inspections, strict=True):
        problems += inspection.problems
        if has_masks and "sclera" not in record.masks and "vessels" not in record.masks:
            problems.append(f"{record.path}: the photograph has no mask")
        if record.layout == "plain" and usual_layout != "plain":
            problems.append(f"{record.path}: the name does not follow {usual_layout}'s layout, as the others do")
        if inspection.digest:
            original = path_by_digest.setdefault(inspection.digest, record.path)
            if original != record.path:
                problems.append(f"{record.path}: the same picture as {original}")
    orphans = _orphan_masks(root, records) if root.is_dir() else []
    return problems + [f"{path}: the mask has no photograph" for path in orphans]


def _inspect(record: Record) -> _Inspection:
    try:
        image = images.read_image(record.path)
    except InputError as error:
        return _Inspection(None, [str(error)])
    problems = []
    for part, file in record.masks.items():
        try:
            if not record.read_mask(part, image.shape).any():
                problems.append(f"{file.path}: the {part} mask is empty")
        except InputError as error:
            problems.append(str(error))
    distinct = list(dict.fromkeys(problems))  # one bad file may hold three masks
    return _Inspection(hashlib.sha256(image.tobytes()).digest(), distinct)


def _orphan_masks(root: Path, records: Sequence[Record]) -> list[Path]:
    used = {record.path for record in records}
    used.update(mask.path for record in records for mask in record.masks.values())
    orphans = []
    for path in image_files(root):
        _, part = split_mask_name(path)
        if path not in used and part != "overlay":
            orphans.append(path)
    return orphans
