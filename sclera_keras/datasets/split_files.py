"""A division of a dataset into training, validation and test photographs, kept as a CSV file of `path,part`."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from sclera_keras.datasets.records import Record
from sclera_keras.datasets.splits import grouped
from sclera_keras.errors import InputError
from sclera_keras.io.tables import Table, write_table

# The paper tests on 50 of its 110 eyes, and validates on 15 % of the remaining photographs.
TEST_SHARE, VALIDATION_SHARE = 50 / 110, 0.15
_SPELLINGS = {"train": "training", "val": "validation", "valid": "validation", "testing": "test"}


class Split(NamedTuple):
    """No test subject is in either other part."""

    training: list[Record]
    validation: list[Record]
    test: list[Record]

    @classmethod
    def draw(
        cls, records: Sequence[Record], seed: int = 0, test: float = TEST_SHARE, validation: float = VALIDATION_SHARE
    ) -> "Split":
        """By subject. Those with vessel masks, which are few, are shared out in the same proportions as the rest."""
        subjects = grouped(records, lambda record: record.subject)
        if len(subjects) < 3:
            raise InputError(f"a split needs at least 3 subjects, and found {len(subjects)}")
        tested = int(np.clip(round(test * len(subjects)), 1, len(subjects) - 2))
        validated = int(np.clip(round(validation * (len(subjects) - tested)), 1, len(subjects) - tested - 1))
        sizes = (len(subjects) - tested - validated, validated, tested)
        # Dealt so that each part gets one subject first, and any run of subjects is then shared in proportion.
        turns = [part for _, part in sorted((n / size, part) for part, size in enumerate(sizes) for n in range(size))]
        shuffled = [subjects[index] for index in np.random.default_rng(seed).permutation(len(subjects))]
        shuffled.sort(key=lambda own: not any("vessels" in record.masks for record in own))
        part_of = {own[0].subject: part for own, part in zip(shuffled, turns, strict=True)}
        return cls(*([record for record in records if part_of[record.subject] == part] for part in range(3)))

    @classmethod
    def read(cls, file: Path, root: Path, records: Sequence[Record]) -> "Split":
        """Paths are below `root`. A photograph that the file does not list is left out."""
        table, by_name = Table(file), {_name(str(record.path.relative_to(root))): record for record in records}
        part_of: dict[Record, str] = {}
        for line, row in table.columns("path", "part"):
            part, record = _SPELLINGS.get(row["part"].lower(), row["part"].lower()), by_name.get(_name(row["path"]))
            if record is None:
                hint = ": save the file as UTF-8" if "\ufffd" in row["path"] else ""
                raise table.fault(line, f"no photograph {row['path']} in {root}{hint}")
            if part not in cls._fields:
                raise table.fault(line, f"the part is {row['part']!r}: expected one of {', '.join(cls._fields)}")
            if part_of.setdefault(record, part) != part:
                raise table.fault(line, f"{row['path']} is in both {part_of[record]} and {part}")
        split = cls(*([record for record in records if part_of.get(record) == part] for part in cls._fields))
        if both := {r.subject for r in split.test} & {r.subject for r in split.training + split.validation}:
            raise InputError(f"{file}: subject {min(both)} is a test subject, and is also trained or validated on")
        return split

    def write(self, file: Path, root: Path) -> None:
        rows = [
            (PurePosixPath(record.path.relative_to(root).as_posix()), part)
            for part, records in self._asdict().items()
            for record in records
        ]
        write_table(file, ("path", "part"), rows)


def _name(path: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", path.replace("\\", "/")))
