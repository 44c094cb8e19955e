"""Reading score files: bob.measure's, pyeer's and our own."""

import os
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sclera_keras.benchmarking.protocols.recognition import trials_of
from sclera_keras.datasets import Record
from sclera_keras.datasets.layouts import record_of
from sclera_keras.errors import InputError
from sclera_keras.io.tables import MAX_QUOTED, Table, is_number, normalise_cell
from sclera_keras.metrics import Scores, Trials

_GENUINE_LABELS = ("1", "+1", "true", "genuine")
_IMPOSTOR_LABELS = ("-1", "0", "false", "impostor", "imposter")
_LABELS = _GENUINE_LABELS + _IMPOSTOR_LABELS
_ZERO_DECIMALS = re.compile(r"([.,]0+)?(e\+00)?$")  # of a label that was saved as a float
_INTEGER_OR_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?")
_BOB_ID_WIDTHS = (4, 5)  # bob.measure's columns: claimed ID, perhaps a model, true ID, probe, score
_NAMED_COLUMNS = ("reference", "probe", "score")
_BOB_BIO_COLUMNS = [(f"bio_ref_{name}", f"probe_{name}", "score") for name in ("subject_id", "reference_id")]
_MAX_HEADING_ROWS = 20  # how far down a header is looked for

_Row = tuple[int, list[str]]  # a line number, and the cells


class NamedScores(NamedTuple):
    """The scores of a file that names its photographs. `references` and `probes` are indices into `names`."""

    names: list[str]
    references: np.ndarray
    probes: np.ndarray
    values: np.ndarray


def read_scores(
    path: Path, distance: bool = False, scheme: str | None = None, condition: str | None = None
) -> Scores | Trials:
    """Read both genuine and impostor scores, as `Trials` where the file names the photographs. An empty one is NaN.

    The file has the columns reference, probe and score; or a label and a score; or is bob.measure's or bob.bio's.
    A `distance` is negated. `scheme` and `condition` choose rows from a file of `evaluate protection`.
    """
    table = Table(path)
    sign = -1 if distance else 1
    if names_photographs(table):
        named = read_named_scores(table, scheme=scheme, condition=condition)
        trials = trials_of(_records_of(named.names, path), sign * named.values, named.references, named.probes)
        return replace(trials, names=named.names)
    if scheme is not None or condition is not None:
        raise InputError(f"{path}: the file has no {'condition' if scheme is None else 'scheme'} column")

    rows: Iterable[_Row]
    if label := next((name for name in ("label", "genuine") if has_columns(table, name, "score")), None):
        rows = ((line, [row[label], row["score"]]) for line, row in table.columns(label, "score"))
    elif columns := next((each for each in _BOB_BIO_COLUMNS if has_columns(table, *each)), None):
        rows = _bob_bio_rows(table, columns)
    else:
        _check_no_unknown_header(table)
        rows = _rows_below_heading(table)
    # A file may hold millions of scores, which an array keeps in less memory than a list does.
    genuine = array("d")
    impostor = array("d")
    for line, cells in rows:
        is_genuine, score = _labelled_score(table, line, cells)
        if is_genuine:
            genuine.append(score)
        else:
            impostor.append(score)
    return Scores(sign * np.array(genuine), sign * np.array(impostor))


def names_photographs(table: Table) -> bool:
    """Whether a `table` has the columns reference, probe and score."""
    return has_columns(table, *_NAMED_COLUMNS)


def conditions_in(path: Path) -> list[str]:
    """The values of the file's `condition` column, in order, if it has one."""
    table = Table(path)
    if not has_columns(table, "condition", *_NAMED_COLUMNS):
        return []
    return list(dict.fromkeys(row["condition"] for _, row in table.columns("condition", *_NAMED_COLUMNS)))


def read_named_scores(table: Table, **choices: str | None) -> NamedScores:
    """Read a `table` that `names_photographs`. Each choice picks rows by a column; None expects one value."""
    index_of: dict[str, int] = {}
    scores = array("d")
    references = array("q")
    probes = array("q")
    offered: dict[str, set[str]] = {column: set() for column in choices}
    for line, row in table.columns(*_NAMED_COLUMNS):
        for column, values in offered.items():
            values.add(row.get(column, ""))
        if any(wanted not in (None, row.get(column)) for column, wanted in choices.items()):
            continue
        if not row["reference"] or not row["probe"]:
            raise table.fault(line, "expected two paths and a score")
        scores.append(table.number(line, row["score"]))
        references.append(index_of.setdefault(row["reference"], len(index_of)))
        probes.append(index_of.setdefault(row["probe"], len(index_of)))

    for column, values in offered.items():
        if len(values) > 1 if choices[column] is None else choices[column] not in values:
            has = ", ".join(sorted(values)) or "none"
            raise InputError(f"{table.path}: choose one with --{column}: the file has {has}")
    if not scores:
        raise InputError(f"{table.path}: no scores in the file")
    return NamedScores(list(index_of), np.array(references), np.array(probes), np.array(scores))


def read_one_kind(path: Path, distance: bool = False) -> np.ndarray:
    """Read a file of genuine or of impostor scores alone, as pyeer has them: one at the end of each row.

    A row that is shorter than the others gives NaN. A `distance` is negated.
    """
    table = Table(path)
    rows = list(_rows_below_heading(table))
    widest_line, widest_cells = max(rows, key=lambda row: len(row[1]))
    width = len(widest_cells)
    if table.delimiter == "," and width > 1 and _may_be_decimal_commas(rows):
        text = ",".join(widest_cells)
        raise table.fault(widest_line, f"{text!r} may be one number or two: save it with a decimal point")
    scores = [table.number(line, cells[-1] if len(cells) == width else "") for line, cells in rows]
    sign = -1 if distance else 1
    return sign * np.array(scores)


def has_columns(table: Table, *names: str) -> bool:
    """Whether a header near the top of a `table` has these lower-case `names`."""
    return any(set(names) <= {cell.lower() for cell in cells} for _, cells in islice(table, _MAX_HEADING_ROWS))


def _bob_bio_rows(table: Table, columns: tuple[str, str, str]) -> Iterator[_Row]:
    """As a label and a score."""
    for line, row in table.columns(*columns):
        reference, probe, score = (row[name] for name in columns)
        if not (reference and probe):
            raise table.fault(line, "expected two subjects and a score")
        yield line, [str(int(reference == probe)), score]


def _may_be_decimal_commas(rows: Sequence[_Row]) -> bool:
    return all(_INTEGER_OR_DECIMAL_COMMA.fullmatch(",".join(cells)) for _, cells in rows)


def _check_no_unknown_header(table: Table) -> None:
    """Five columns under other names would be read by their places, and so as chance."""
    for line, cells in takewhile(_is_heading, islice(table, _MAX_HEADING_ROWS)):
        names = [cell.lower() for cell in cells]
        is_header = "score" in names and len(names) in _BOB_ID_WIDTHS
        if is_header and not (names[0].startswith("claim") and names[-3].startswith(("real", "true"))):
            expected = " or ".join(",".join(each) for each in (_NAMED_COLUMNS, ("label", "score"), _BOB_BIO_COLUMNS[0]))
            raise table.fault(line, f"cannot tell which columns say whose eye it is: name them {expected}")


def _rows_below_heading(table: Table) -> Iterator[_Row]:
    rows = dropwhile(_is_heading, table)
    first = next(rows, None)
    if first is None:
        raise InputError(f"{table.path}: no scores in the file: expected numbers, or columns reference,probe,score")
    return chain([first], rows)


def _is_heading(row: _Row) -> bool:
    _, cells = row
    if is_number(cells[0]):
        return False
    if not is_number(cells[-1]):
        return True
    # A title may end in a whole number, such as a year.
    is_data = "." in cells[-1] or len(cells) in _BOB_ID_WIDTHS or cells[0].lower() in _LABELS
    return not is_data


def _labelled_score(table: Table, line: int, cells: list[str]) -> tuple[bool, float]:
    """Whether a row is genuine, and its score."""
    if len(cells) in _BOB_ID_WIDTHS:
        claimed_id, *_, true_id, _probe, score = cells
        return claimed_id == true_id, table.number(line, score)

    if len(cells) == 1 and _label_in(cells[0]) in _LABELS and table.delimiter != " ":
        cells = [*cells, ""]  # `Table` dropped the empty score
    if len(cells) != 2:
        raise table.fault(line, "expected a label and a score; a file of one kind goes to --genuine or --impostor")
    return is_genuine_label(table, line, cells[0]), table.number(line, cells[1])


def is_genuine_label(table: Table, line: int, cell: str) -> bool:
    """Whether a `cell` says genuine. Raises `InputError` unless it says that, or impostor."""
    label = _label_in(cell)
    if label not in _LABELS:
        raise table.fault(line, f"the label is {cell[:MAX_QUOTED]!r}: expected 1 for genuine, and -1 or 0 for impostor")
    return label in _GENUINE_LABELS


def _label_in(cell: str) -> str:
    return _ZERO_DECIMALS.sub("", normalise_cell(cell))


def _records_of(names: Sequence[str], score_file: Path) -> list[Record]:
    """Whose eye a photograph shows is read from its path, as in a dataset."""
    # All are put under one root, since they may be relative or absolute, and from any system.
    paths = [Path(os.path.normpath("/" + name.replace("\\", "/").lstrip("/"))) for name in names]
    root = Path(os.path.commonpath([path.parent for path in paths]))
    records = [record_of(path, root) for path in paths]
    for name, record in zip(names, records, strict=True):
        if record.identity is None:
            raise InputError(f"{score_file}: cannot tell whose eye {name} is: give each eye a folder of its own")
    return records
