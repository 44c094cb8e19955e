"""Reading score files: bob.measure's, pyeer's and our own."""

import os
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice
from pathlib import Path

import numpy as np

from sclera_keras.datasets.layouts import record_of
from sclera_keras.errors import InputError
from sclera_keras.io.tables import Table, is_number
from sclera_keras.metrics import Scores, Trials

_GENUINE = {
    **dict.fromkeys(("1", "+1", "true", "genuine"), True),
    **dict.fromkeys(("-1", "0", "false", "impostor", "imposter"), False),
}
_Row = tuple[int, list[str]]


def read_scores(path: Path, distance: bool = False, scheme: str | None = None) -> Scores | Trials:
    """A file of both kinds of score, as `Trials` where it names the photographs. Distances are negated."""
    table, sign = Table(path), -1 if distance else 1
    headings = [{cell.lower() for cell in cells} for _, cells in islice(table, 20)]
    if any({"reference", "probe", "score"} <= cells for cells in headings):
        return _of_photographs(table, sign, scheme)
    if scheme is not None:
        raise InputError(f"{path}: the file has no scheme column")
    if any({"label", "score"} <= cells for cells in headings):
        rows: Iterable[_Row] = ((line, [row["label"], row["score"]]) for line, row in table.columns("label", "score"))
    else:
        rows = _below_any_heading(table)
    kinds = (array("d"), array("d"))
    for line, cells in rows:
        kinds[not _is_genuine(table, line, cells)].append(table.number(line, cells[-1]))
    return Scores(*(sign * np.array(kind) for kind in kinds))


def read_one_kind(path: Path, distance: bool = False) -> np.ndarray:
    """As pyeer has them: a score at the end of each line."""
    table = Table(path)
    rows = list(_below_any_heading(table))
    if table.delimiter == "," and all(re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", ",".join(c)) for _, c in rows):
        line, cells = max(rows, key=lambda row: len(row[1]))
        if len(cells) > 1:
            raise table.fault(line, f"{','.join(cells)!r} may be one number or two: save it with a decimal point")
    widest = max(len(cells) for _, cells in rows)
    scores = [table.number(line, cells[-1] if len(cells) == widest else "") for line, cells in rows]
    return (-1 if distance else 1) * np.array(scores)


def _below_any_heading(table: Table) -> Iterator[_Row]:
    def is_heading(row: _Row) -> bool:
        return not (is_number(row[1][0]) or (is_number(row[1][-1]) and "." in row[1][-1]) or _is_bob_row(row[1]))

    rows = dropwhile(is_heading, table)
    if (first := next(rows, None)) is None:
        raise InputError(f"{table.path}: no scores in the file: expected numbers, or columns reference,probe,score")
    yield first
    yield from rows


def _is_bob_row(cells: list[str]) -> bool:
    return is_number(cells[-1]) and (len(cells) in (4, 5) or cells[0].lower() in _GENUINE)


def _is_genuine(table: Table, line: int, cells: list[str]) -> bool:
    if len(cells) in (4, 5):  # claimed ID, perhaps a model, true ID, probe, score
        return cells[0] == cells[-3]
    label = re.sub(r"[.,]0+(e\+00)?$", "", cells[0].lower().replace("−", "-"))
    if len(cells) == 1 and label in _GENUINE and table.delimiter != " ":
        cells.append("")  # an empty score
    if len(cells) != 2:
        raise table.fault(line, "expected a label and a score; a file of one kind goes to --genuine or --impostor")
    if label not in _GENUINE:
        raise table.fault(line, f"the label is {cells[0][:40]!r}: expected 1 for genuine, and -1 or 0 for impostor")
    return _GENUINE[label]


def _of_photographs(table: Table, sign: int, scheme: str | None) -> Trials:
    """Whose eye a photograph shows is read from its path, as in a dataset."""
    numbers: dict[str, int] = {}
    values, ends, schemes = array("d"), array("q"), set()
    for line, row in table.columns("reference", "probe", "score"):
        schemes.add(row.get("scheme", ""))
        if scheme in (None, row.get("scheme")):
            if not (row["reference"] and row["probe"]):
                raise table.fault(line, "expected two paths and a score")
            values.append(table.number(line, row["score"]))
            ends.extend(numbers.setdefault(row[end], len(numbers)) for end in ("reference", "probe"))
    if len(schemes) > 1 if scheme is None else not values:
        raise InputError(f"{table.path}: choose one with --scheme: the file has {', '.join(sorted(schemes)) or 'none'}")
    if not values:
        raise InputError(f"{table.path}: no scores in the file")

    paths = [Path(os.path.normpath("/" + name.replace("\\", "/").lstrip("/"))) for name in numbers]
    root = Path(os.path.commonpath([path.parent for path in paths]))
    records = [record_of(path, root) for path in paths]
    for name, record in zip(numbers, records, strict=True):
        if record.identity is None:
            raise InputError(f"{table.path}: cannot tell whose eye {name} is: give each eye a folder of its own")
    references, probes = np.array(ends).reshape(-1, 2).T
    eyes, subjects = [str(record.identity) for record in records], [record.subject for record in records]
    return Trials(sign * np.array(values), references, probes, eyes, subjects)
