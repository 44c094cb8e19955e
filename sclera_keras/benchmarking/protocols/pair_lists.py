"""A user's own protocol: a list of pairs, a list of gallery and probes, or every pair."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sclera_keras.benchmarking.protocols.recognition import is_other_eye, trials_of
from sclera_keras.benchmarking.protocols.score_files import has_columns, is_genuine_label
from sclera_keras.datasets import Record
from sclera_keras.datasets.split_files import portable
from sclera_keras.errors import InputError
from sclera_keras.io.tables import MAX_QUOTED, UNDECODED, Table
from sclera_keras.metrics import Trials
from sclera_keras.metrics.trials import Ranking

_ROLES = {**dict.fromkeys(("gallery", "reference", "enrol", "enroll"), "gallery"), "probe": "probe"}


@dataclass(frozen=True, eq=False)
class PairList:
    """Pairs of photographs. The arrays are int (pairs,): indices into `records`."""

    records: Sequence[Record]
    references: np.ndarray
    probes: np.ndarray
    ranking: Ranking = "probes"

    @classmethod
    def of_all(cls, records: Sequence[Record]) -> "PairList":
        """Every pair once, with the earlier photograph as the reference."""
        references, probes = np.triu_indices(len(records), 1)
        return cls(records, references, probes, "both")

    @classmethod
    def crossing(cls, records: Sequence[Record], gallery: np.ndarray, probes: np.ndarray) -> "PairList":
        """Each of the `probes` against each photograph of the `gallery` but itself."""
        pairs = cls(records, np.tile(gallery, len(probes)), np.repeat(probes, len(gallery)))
        return pairs._where(pairs.references != pairs.probes)

    @classmethod
    def read(cls, file: Path, root: Path, records: Sequence[Record]) -> "PairList":
        """Read a table of `reference,probe`, or of `path,role`, that names some of the `records` below `root`."""
        table = Table(file)
        index_of = _Names(table, root, records).index_of
        if has_columns(table, "reference", "probe"):
            pairs = []
            for line, row in table.columns("reference", "probe"):
                reference, probe = index_of(line, row["reference"]), index_of(line, row["probe"])
                if reference == probe:
                    raise table.fault(line, f"{row['probe']} is paired with itself")
                _check_label(table, line, row.get("label") or row.get("genuine"), records[reference], records[probe])
                pairs.append((reference, probe))
            references, probes = np.array(pairs, int).reshape(-1, 2).T
            return cls(records, references, probes, "none")
        if not has_columns(table, "path", "role"):
            raise InputError(f"{file}: expected a header row with the columns reference and probe, or path and role")
        by_role: dict[str, set[int]] = {"gallery": set(), "probe": set()}
        for line, row in table.columns("path", "role"):
            if row["role"].lower() not in _ROLES:
                raise table.fault(line, f"the role is {row['role'][:MAX_QUOTED]!r}: expected gallery or probe")
            by_role[_ROLES[row["role"].lower()]].add(index_of(line, row["path"]))
        return cls.crossing(records, *(np.array(sorted(each), int) for each in by_role.values()))

    @property
    def photographs(self) -> list[Record]:
        """Those that are in a pair."""
        return [self.records[index] for index in np.union1d(self.references, self.probes)]

    def among(self, records: Sequence[Record]) -> "PairList":
        """The pairs that lie within other `records`, as indices into those."""
        index_of = {record: index for index, record in enumerate(records)}
        moved = np.array([index_of.get(record, -1) for record in self.records])
        pairs = PairList(records, moved[self.references], moved[self.probes], self.ranking)
        return pairs._where((pairs.references >= 0) & (pairs.probes >= 0))

    def between_people(self) -> "PairList":
        """Without the pairs of one person's two eyes."""
        return self._where(~is_other_eye(self.records, self.references, self.probes))

    def pairs(self) -> np.ndarray:
        """Which pairs must be scored: bool (records, records), with a row for each probe."""
        wanted = np.zeros((len(self.records), len(self.records)), bool)
        wanted[self.probes, self.references] = True
        return wanted

    def trials(self, matrix: np.ndarray) -> Trials:
        """Each pair with its score. The `matrix` is laid out as `pairs`."""
        return self.scored(matrix[self.probes, self.references])

    def scored(self, scores: np.ndarray) -> Trials:
        """Each pair with one of the `scores`."""
        return replace(trials_of(self.records, scores, self.references, self.probes), ranking=self.ranking)

    def _where(self, kept: np.ndarray) -> "PairList":
        return replace(self, references=self.references[kept], probes=self.probes[kept])


class _Names:
    """Finds a photograph by its path below the dataset, or by an end of its path that is its alone."""

    def __init__(self, table: Table, root: Path, records: Sequence[Record]) -> None:
        self._table, self._root, self._records = table, root, records
        self._below_root = {portable(record.name_below(root)).parts: index for index, record in enumerate(records)}
        self._by_ending: dict[tuple[str, ...], set[int]] = defaultdict(set)
        for index, record in enumerate(records):
            path = portable(str(record.path.absolute()))
            for parts in (path.parts, path.with_suffix("").parts):
                for start in range(len(parts)):
                    self._by_ending[parts[start:]].add(index)

    def index_of(self, line: int, name: str) -> int:
        parts = portable(name).parts
        found = {self._below_root[parts]} if parts in self._below_root else self._by_ending.get(parts, set())
        if not found:
            hint = ": save the file as UTF-8" if UNDECODED in name else ""
            raise self._table.fault(line, f"no photograph {name!r} of a known eye in {self._root}{hint}")
        if len(found) > 1:
            raise self._table.fault(line, f"{len(found)} photographs are named {name}: give its path in {self._root}")
        return min(found)


def _check_label(table: Table, line: int, label: str | None, reference: Record, probe: Record) -> None:
    if label and is_genuine_label(table, line, label) != (reference.identity == probe.identity):
        eyes = f"{reference.identity} and {probe.identity}"
        raise table.fault(line, f"the label is {label}, but the dataset says that the eyes are {eyes}")
