"""Reading score files: bob.measure's, pyeer's and our own."""

import os
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path

import numpy as np

from sclera_keras.datasets import Record
from sclera_keras.datasets.layouts import record_of
from sclera_keras.errors import InputError
from sclera_keras.io.tables import MAX_QUOTED, Table, is_number, normalise_cell
from sclera_keras.metrics import Scores, Trials

_GENUINE_LABELS = ("1", "+1", "true", "genuine")
_IMPOSTOR_LABELS = ("-1", "0", "false", "impostor", "imposter")
_LABELS = _GENUINE_LABELS + _IMPOSTOR_LABELS
_ZERO_DECIMALS = re.compile(r"[.,]0+(e\+00)?$")  # of a label that was saved as a float
_INTEGER_OR_DECIMAL_COMMA = re.compile(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?")
_BOB_ID_WIDTHS = (4, 5)  # bob.measure's columns: claimed ID, perhaps a model, true ID, probe, score
_MAX_HEADING_ROWS = 20  # how far down a header is looked for

_Row = tuple[int, list[str]]  # a line number, and the cells


def read_scores(path: Path, distance: bool = False, scheme: str | None = None) -> Scores | Trials:
    """Read a file that holds both genuine and impostor scores.

    Args:
        path: A table with the columns reference, probe and score; or a label and a score on each row; or the four
            or five columns of bob.measure.
        distance: Whether lower is more alike. Distances are negated.
        scheme: The protection scheme whose rows to take, from a file that has several.

    Returns:
        `Trials` where the file names the photographs, and otherwise `Scores`. An empty score is NaN.

    Raises:
        InputError: The file cannot be read, a row is faulty, a path does not tell its eye, or `scheme` does not pick
            out one of the file's.
    """
    table = Table(path)
    sign = -1 if distance else 1
    headings = [{cell.lower() for cell in cells} for _, cells in islice(table, _MAX_HEADING_ROWS)]
    if any({"reference", "probe", "score"} <= cells for cells in headings):
        return _read_trials(table, sign, scheme)
    if scheme is not None:
        raise InputError(f"{path}: the file has no scheme column")

    rows: Iterable[_Row]
    if any({"label", "score"} <= cells for cells in headings):
        rows = ((line, [row["label"], row["score"]]) for line, row in table.columns("label", "score"))
    else:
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


def read_one_kind(path: Path, distance: bool = False) -> np.ndarray:
    """Read a file of genuine scores alone, or of impostor scores alone, as pyeer has them.

    Args:
        path: A table with a score at the end of each row.
        distance: Whether lower is more alike. Distances are negated.

    Returns:
        float64 (rows,). A row that is shorter than the others has no score, and gives NaN.

    Raises:
        InputError: The file cannot be read or has no scores, or a score is not plainly one number.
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


def _may_be_decimal_commas(rows: Sequence[_Row]) -> bool:
    return all(_INTEGER_OR_DECIMAL_COMMA.fullmatch(",".join(cells)) for _, cells in rows)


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

    label = _ZERO_DECIMALS.sub("", normalise_cell(cells[0]))
    if len(cells) == 1 and label in _LABELS and table.delimiter != " ":
        cells = [*cells, ""]  # `Table` dropped the empty score
    if len(cells) != 2:
        raise table.fault(line, "expected a label and a score; a file of one kind goes to --genuine or --impostor")
    if label not in _LABELS:
        quoted = cells[0][:MAX_QUOTED]
        raise table.fault(line, f"the label is {quoted!r}: expected 1 for genuine, and -1 or 0 for impostor")
    return label in _GENUINE_LABELS, table.number(line, cells[1])


def _read_trials(table: Table, sign: int, scheme: str | None) -> Trials:
    index_of: dict[str, int] = {}  # each photograph, by its path as the file spells it
    scores = array("d")
    references = array("q")
    probes = array("q")
    schemes = set()
    for line, row in table.columns("reference", "probe", "score"):
        schemes.add(row.get("scheme", ""))
        if scheme is not None and row.get("scheme") != scheme:
            continue
        if not row["reference"] or not row["probe"]:
            raise table.fault(line, "expected two paths and a score")
        scores.append(table.number(line, row["score"]))
        references.append(index_of.setdefault(row["reference"], len(index_of)))
        probes.append(index_of.setdefault(row["probe"], len(index_of)))

    scheme_is_needed = scheme is None and len(schemes) > 1
    scheme_is_absent = scheme is not None and not scores
    if scheme_is_needed or scheme_is_absent:
        raise InputError(f"{table.path}: choose one with --scheme: the file has {', '.join(sorted(schemes)) or 'none'}")
    if not scores:
        raise InputError(f"{table.path}: no scores in the file")

    records = _records_of(list(index_of), table.path)
    eyes = [str(record.identity) for record in records]
    subjects = [record.subject for record in records]
    return Trials(sign * np.array(scores), np.array(references), np.array(probes), eyes, subjects)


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
