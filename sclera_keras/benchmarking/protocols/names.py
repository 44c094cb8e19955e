"""Finding a dataset's photographs among the files or names that another program wrote."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from sclera_keras.datasets import Record
from sclera_keras.datasets.search import MASK_FOLDERS, PHOTOGRAPH_FOLDERS


def match_names(names: Sequence[str], records: Sequence[Record], everyone: Sequence[Record] = ()) -> dict[Record, int]:
    """Pair photographs with paths that may be from another folder or system.

    Args:
        names: Paths with a photograph's stem, and any suffix.
        records: The photographs that are wanted.
        everyone: Others that a name may belong to.

    Returns:
        For each record that has one, the index of its name. The two share a stem, and each shares more of its last
        folders with the other than with any rival.
    """
    names_by_stem = defaultdict(list)
    for index, name in enumerate(names):
        parts = _parts_from_the_end(name)
        names_by_stem[parts[0]].append((index, parts))
    records_by_stem = defaultdict(list)
    for record in dict.fromkeys([*records, *everyone]):
        parts = _parts_from_the_end(str(record.path.absolute()))
        records_by_stem[parts[0]].append((record, parts))

    matches: dict[Record, int] = {}
    for stem, rivals in records_by_stem.items():
        # From the longest ending down, since a dataset may call a thousand photographs `1.jpg`.
        for depth in range(max(len(parts) for _, parts in rivals), 0, -1):
            named, recorded = defaultdict(list), defaultdict(list)
            for index, parts in names_by_stem[stem]:
                named[parts[:depth]].append(index)
            for record, parts in rivals:
                recorded[parts[:depth]].append(record)
            for ending, (record, *others) in recorded.items():
                if not others and len(named[ending]) == 1:
                    matches.setdefault(record, named[ending][0])
    return {record: matches[record] for record in records if record in matches}


def _parts_from_the_end(name: str) -> tuple[str, ...]:
    path = PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")))
    folders = [part for part in path.parent.parts if part.lower() not in MASK_FOLDERS + PHOTOGRAPH_FOLDERS]
    return (path.stem, *reversed(folders))
