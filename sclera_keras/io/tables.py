"""The one place that reads and writes tables of text, as other tools, spreadsheets and Windows save them."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path, PurePath

from sclera_keras.errors import InputError
from sclera_keras.io.files import replacing

MAX_MEGABYTES = 100  # a file is read whole
MAX_QUOTED = 40  # characters of a bad cell that a message repeats
UNDECODED = "\ufffd"  # what is read for a byte that is not UTF-8

_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "none", "null")
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.ASCII)
_PLAIN_HEADER = re.compile(r"[a-z]+(?P<delimiter>[\t;,])[a-z]+((?P=delimiter)[a-z]+)*\r?\n")  # as we write them
_DECIMAL_COMMA_AFTER_BLANKS = re.compile(r"([^\s,]+\s+)+[-+]?\d+,\d+([eE][-+]?\d+)?\s*")
_QUOTED = re.compile(r'"[^"]*"')
_BYTE_ORDER_MARK = "\ufeff"
_DOS_END_OF_FILE = "\x1a"
_SPECIAL_FIRST_CHARACTERS = "=+-@#\t\r "  # they begin a formula or a comment, or are stripped

# The delimiter is guessed from the file's end. csv.Sniffer and CleverCSV both split some files at decimal commas.
_TAIL_CHARACTERS = 4000
_TAIL_LINES = 20
_TAIL_ROWS = 10


class Table:
    """A text file of cells, separated by tabs, semicolons, commas or spaces. Empty rows and `#` comments are skipped.

    It may be in UTF-8, -16 or -32. A byte that fits none is read as U+FFFD. Every fault raises an `InputError` that
    names the file, and the line where there is one.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = _read_text(path)
        self.delimiter = _guess_delimiter(self._text)

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number, from 1, and its cells, less the empty ones at its end."""
        lines = (line.lstrip(_BYTE_ORDER_MARK) for line in io.StringIO(self._text, newline=None))
        rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        try:
            for row in rows:
                cells = [cell.strip() for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not cells[0].startswith(("#", "sep=")):  # `sep=;` is Excel's note of the delimiter
                    yield rows.line_num, cells
        except csv.Error as error:
            raise self.fault(rows.line_num, str(error)) from None

    def columns(self, *names: str) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row below the header that has these lower-case `names`: its line number, and its cells by column.

        The file's own case does not matter. A missing cell is empty.
        """
        rows = iter(self)
        header = self._skip_to_header(rows, names)
        for line, cells in rows:
            if len(cells) > len(header):
                raise self.fault(line, f"{len(cells)} cells under {len(header)} columns: is a comma not in quotes?")
            if [cell.lower() for cell in cells] == header:  # as where two files were joined
                continue
            padding = [""] * (len(header) - len(cells))
            yield line, dict(zip(header, cells + padding, strict=True))

    def number(self, line: int, cell: str) -> float:
        """Read a `cell` with a decimal point or a decimal comma. An empty cell, or one such as `n/a`, is NaN."""
        text = normalise_cell(cell)
        if text in _NO_VALUE:
            return math.nan
        if not _NUMBER.fullmatch(text):
            raise self.fault(line, f"{cell[:MAX_QUOTED]!r} is not a plain number")
        return float(text.replace(",", "."))

    def fault(self, line: int, cause: str) -> InputError:
        """An error that names the file and the `line`, for the caller to raise."""
        return InputError(f"{self.path}, line {line}: {cause}")

    def _skip_to_header(self, rows: Iterator[tuple[int, list[str]]], names: Sequence[str]) -> list[str]:
        for _, cells in rows:
            header = [cell.lower() for cell in cells]
            if set(names) <= set(header):
                break
        else:
            raise InputError(f"{self.path}: expected a header row with the columns {', '.join(names)}")
        for name in names:
            if header.count(name) > 1:
                raise InputError(f"{self.path}: two columns are named {name}")
        return header


def normalise_cell(cell: str) -> str:
    """A number or a label in lower case, with a hyphen for a typeset minus sign."""
    return cell.lower().replace("−", "-")


def is_number(cell: str) -> bool:
    """Whether `Table.number` takes the `cell`."""
    text = normalise_cell(cell)
    return text in _NO_VALUE or bool(_NUMBER.fullmatch(text))


def _read_text(path: Path) -> str:
    if not path.exists() or path.is_dir():
        raise InputError(f"{path}: no such file")
    max_bytes = MAX_MEGABYTES * 10**6
    with path.open("rb") as file:
        raw = file.read(max_bytes + 1)
    if len(raw) > max_bytes:
        raise InputError(f"{path}: it is over the limit of {MAX_MEGABYTES} MB")
    text = raw.decode(json.detect_encoding(raw), "replace").rstrip(_DOS_END_OF_FILE)
    if "\0" in text:
        raise InputError(f"{path}: not a text file; from a spreadsheet, save it as CSV")
    return text


def _guess_delimiter(text: str) -> str:
    header = _PLAIN_HEADER.match(text)
    if header:
        return header["delimiter"]

    # A title may stand above the rows, so the last of them say how cells are separated.
    tail = text[-_TAIL_CHARACTERS:].splitlines()[-_TAIL_LINES:]
    rows = [line.strip(" ") for line in tail if line.strip() and not line.startswith("#")]
    rows = [_QUOTED.sub("_", row) for row in rows[-_TAIL_ROWS:]]
    if _has_blanks_and_decimal_commas(rows):
        return " "
    for delimiter in "\t;,":
        if sum(delimiter in row for row in rows) > len(rows) / 2:
            return delimiter
    return " "


def _has_blanks_and_decimal_commas(rows: Sequence[str]) -> bool:
    """Whether the rows are like `-1 0,25`, where the comma is a decimal one."""
    if any(";" in row or row.count(",") > 1 for row in rows):
        return False
    return any(_DECIMAL_COMMA_AFTER_BLANKS.fullmatch(row) for row in rows if "\t" not in row)


@lru_cache(maxsize=4096)  # a score file repeats each path in many rows
def spreadsheet_path(path: PurePath) -> str:
    """The `path`, with `./` before it where it could be read as a formula, a number or a comment."""
    text = str(path)
    has_file_suffix = path.suffix[1:2].isalpha()
    could_be_number = not has_file_suffix and not path.is_absolute()
    if text[0] in _SPECIAL_FIRST_CHARACTERS or could_be_number:
        return f"./{text}"
    return text


def spreadsheet_text(text: str) -> str:
    """Spell a user's `text` so that a spreadsheet takes it for no formula."""
    return f"'{text}" if text[:1] and text[0] in _SPECIAL_FIRST_CHARACTERS else text


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a UTF-8 CSV file, as `replacing` does. None is left empty, and paths go through `spreadsheet_path`."""
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for row in rows:
            writer.writerow([spreadsheet_path(cell) if isinstance(cell, PurePath) else cell for cell in row])
