"""Finding a dataset's photographs among the files or names that another program wrote."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from sclera_keras.datasets.search import MASK_FOLDERS, PHOTOGRAPH_FOLDERS


def match_names(names: Sequence[str], photographs: Iterable[Path]) -> dict[Path, int]:
    """The index in `names` of each photograph that has one. The names may be paths from another folder or system.

    The two share a stem, whatever their suffixes, and share more of their last folders than either does with any other.
    """
    names_by_stem = defaultdict(list)
    for index, name in enumerate(names):
        parts = _parts_from_the_end(name)
        names_by_stem[parts[0]].append((index, parts))
    photographs_by_stem = defaultdict(list)
    for photograph in dict.fromkeys(photographs):
        parts = _parts_from_the_end(str(photograph.absolute()))
        photographs_by_stem[parts[0]].append((photograph, parts))

    matches: dict[Path, int] = {}
    for stem, rivals in photographs_by_stem.items():
        # From the longest ending down, since a dataset may call a thousand photographs `1.jpg`.
        for depth in range(max(len(parts) for _, parts in rivals), 0, -1):
            names_by_ending, photographs_by_ending = defaultdict(list), defaultdict(list)
            for index, parts in names_by_stem[stem]:
                names_by_ending[parts[:depth]].append(index)
            for photograph, parts in rivals:
                photographs_by_ending[parts[:depth]].append(photograph)
            for ending, (photograph, *others) in photographs_by_ending.items():
                if not others and len(names_by_ending[ending]) == 1:
                    matches.setdefault(photograph, names_by_ending[ending][0])
    return matches


def _parts_from_the_end(name: str) -> tuple[str, ...]:
    path = PurePosixPath(unicodedata.normalize("NFC", name.replace("\\", "/")))
    folders = [part for part in path.parent.parts if part.lower() not in MASK_FOLDERS + PHOTOGRAPH_FOLDERS]
    return (path.stem, *reversed(folders))
