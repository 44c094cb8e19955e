"""A division of a dataset into training, validation and test photographs, kept as a CSV file of `path,part`."""

import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from sclera_keras.datasets.records import Record
from sclera_keras.datasets.splits import grouped
from sclera_keras.errors import InputError
from sclera_keras.io.tables import UNDECODED, Table, write_table

# Rot et al. test on 50 of their 110 eyes, and validate on 15 % of the remaining photographs.
TEST_SHARE = 50 / 110
VALIDATION_SHARE = 0.15

_PART_ALIASES = {"train": "training", "val": "validation", "valid": "validation", "testing": "test"}


class Split(NamedTuple):
    """A dataset in three parts. No test subject is in either of the others."""

    training: list[Record]
    validation: list[Record]
    test: list[Record]

    @classmethod
    def draw(
        cls, records: Sequence[Record], seed: int = 0, test: float = TEST_SHARE, validation: float = VALIDATION_SHARE
    ) -> "Split":
        """Divide the subjects at random: a `test` share of them, and a `validation` share of the others.

        Each part gets at least one subject. The few who have vessel masks are shared out in the same proportions.
        """
        subjects = grouped(records, lambda record: record.subject)
        if len(subjects) < len(cls._fields):
            raise InputError(f"a split needs at least 3 subjects, and found {len(subjects)}")
        test_size = int(np.clip(round(test * len(subjects)), 1, len(subjects) - 2))
        others = len(subjects) - test_size
        validation_size = int(np.clip(round(validation * others), 1, others - 1))
        dealing_order = _dealing_order([others - validation_size, validation_size, test_size])

        shuffled = [subjects[index] for index in np.random.default_rng(seed).permutation(len(subjects))]
        shuffled.sort(key=_has_vessel_masks, reverse=True)
        part_of = {}
        for photographs, part_index in zip(shuffled, dealing_order, strict=True):
            part_of.update(dict.fromkeys(photographs, cls._fields[part_index]))
        return cls._of_parts(records, part_of)

    @classmethod
    def read(cls, file: Path, root: Path, records: Sequence[Record]) -> "Split":
        """Read a table of `path` and `part`, for the `records` of `read_dataset(root)`. Those not listed are left out.

        Raises `InputError` for an unknown photograph or part, a photograph in two parts, or a test subject in another.
        """
        table = Table(file)
        record_at = {portable(record.name_below(root)): record for record in records}
        part_of: dict[Record, str] = {}
        for line, row in table.columns("path", "part"):
            record = record_at.get(portable(row["path"]))
            if record is None:
                hint = ": save the file as UTF-8" if UNDECODED in row["path"] else ""
                raise table.fault(line, f"no photograph {row['path']} in {root}{hint}")
            part = _PART_ALIASES.get(row["part"].lower(), row["part"].lower())
            if part not in cls._fields:
                raise table.fault(line, f"the part is {row['part']!r}: expected one of {', '.join(cls._fields)}")
            earlier_part = part_of.setdefault(record, part)
            if earlier_part != part:
                raise table.fault(line, f"{row['path']} is in both {earlier_part} and {part}")

        split = cls._of_parts(records, part_of)
        test_subjects = {record.subject for record in split.test}
        leaked = test_subjects.intersection(record.subject for record in split.training + split.validation)
        if leaked:
            raise InputError(f"{file}: subject {min(leaked)} is a test subject, and is also trained or validated on")
        return split

    def write(self, file: Path, root: Path) -> None:
        """Write the CSV file that `read` takes, with paths relative to `root` and `/` on every system."""
        rows = [
            (PurePosixPath(record.name_below(root)), part)
            for part, records in self._asdict().items()
            for record in records
        ]
        write_table(file, ("path", "part"), rows)

    @classmethod
    def _of_parts(cls, records: Sequence[Record], part_of: Mapping[Record, str]) -> "Split":
        split = cls([], [], [])
        for record in records:
            if record in part_of:
                getattr(split, part_of[record]).append(record)
        return split


def _dealing_order(sizes: Sequence[int]) -> list[int]:
    """The index of the part that takes each subject. Each part gets one first; any run is then shared in proportion."""
    fill_levels = [(dealt / size, part_index) for part_index, size in enumerate(sizes) for dealt in range(size)]
    return [part_index for _, part_index in sorted(fill_levels)]


def _has_vessel_masks(records: Sequence[Record]) -> bool:
    return any("vessels" in record.masks for record in records)


def portable(path: str) -> PurePosixPath:
    """One spelling for a path, whether Windows, macOS or Linux wrote it."""
    return PurePosixPath(unicodedata.normalize("NFC", path.replace("\\", "/")))
