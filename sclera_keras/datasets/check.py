"""What a dataset holds, and what is wrong with it."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sclera_keras.datasets.records import Record
from sclera_keras.datasets.search import image_files, split_mask_name
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.io.parallel import Progress, ordered_map, silently


class _Inspected(NamedTuple):
    digest: bytes | None  # of the pixels
    problems: list[str]


def summarise(records: Sequence[Record]) -> dict[str, Any]:
    """Counts of what was found."""
    return {
        "layout": ", ".join(sorted({record.layout for record in records})),
        "photographs": len(records),
        "subjects": len({record.subject for record in records}),
        "eyes": len({record.identity for record in records} - {None}),
        "gazes": dict(Counter(record.gaze for record in records if record.gaze)),
        "spectra": dict(Counter(record.spectrum for record in records)),
        "masks": dict(Counter(part for record in records for part in record.masks)),
    }


def find_problems(root: Path, records: Sequence[Record], progress: Progress = silently) -> list[str]:
    """One line for each, beginning with the file. Masks are missed only in a dataset that has some."""
    problems: list[str] = []
    first_seen: dict[bytes, Path] = {}
    expected = {"sclera", "vessels"} if any(record.masks for record in records) else set()
    named = Counter(record.layout for record in records).most_common(1)[0][0]
    inspections = progress(ordered_map(_inspect, records), len(records), "Checking")
    for record, (digest, found) in zip(records, inspections, strict=True):
        problems += found
        if expected and expected.isdisjoint(record.masks):
            problems.append(f"{record.path}: the photograph has no mask")
        if record.layout == "plain" != named:
            problems.append(f"{record.path}: the name does not follow {named}'s layout, as the others do")
        if digest and first_seen.setdefault(digest, record.path) != record.path:
            problems.append(f"{record.path}: the same picture as {first_seen[digest]}")
    used = {path for record in records for path in (record.path, *(mask.path for mask in record.masks.values()))}
    orphans = [path for path in image_files(root) if path not in used and split_mask_name(path)[1] != "overlay"]
    return problems + [f"{path}: the mask has no photograph" for path in orphans]


def _inspect(record: Record) -> _Inspected:
    try:
        image = images.read_image(record.path)
    except InputError as error:
        return _Inspected(None, [str(error)])
    problems = []
    for part, file in record.masks.items():
        try:
            if not record.read_mask(part, image.shape).any():
                problems.append(f"{file.path}: the {part} mask is empty")
        except InputError as error:
            problems.append(str(error))
    return _Inspected(hashlib.sha256(image.tobytes()).digest(), list(dict.fromkeys(problems)))
