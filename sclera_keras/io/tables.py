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

MAX_MEGABYTES = 100
_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "none", "null")
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.ASCII)
_PLAIN_HEADER = re.compile(r"[a-z]+([\t;,])[a-z]+(\1[a-z]+)*\r?\n")  # as we write them
_DECIMAL_COMMA_AFTER_BLANKS = re.compile(r"([^\s,]+\s+)+[-+]?\d+,\d+([eE][-+]?\d+)?\s*")


class Table:
    """A file of cells, parted by tabs, semicolons, commas or blanks. Empty rows and `#` comments are passed over."""

    def __init__(self, path: Path) -> None:
        if not path.exists() or path.is_dir():
            raise InputError(f"{path}: no such file")
        with path.open("rb") as file:
            raw = file.read(MAX_MEGABYTES * 10**6 + 1)
        if len(raw) > MAX_MEGABYTES * 10**6:
            raise InputError(f"{path}: it is over the limit of {MAX_MEGABYTES} MB")
        self.path, self._text = path, raw.decode(json.detect_encoding(raw), "replace").rstrip("\x1a")
        if "\0" in self._text:
            raise InputError(f"{path}: not a text file; from a spreadsheet, save it as CSV")
        # A title may stand above the rows, so the last of them say how cells are parted.
        sample = [line.strip(" ") for line in self._text[-4000:].splitlines()[-20:] if line.strip() and line[0] != "#"]
        header = _PLAIN_HEADER.match(self._text)
        self.delimiter = (
            header[1] if header else _delimiter_of([re.sub(r'"[^"]*"', "_", line) for line in sample[-10:]])
        )

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and cells, less the empty cells at its end."""
        lines = (line.lstrip("\ufeff") for line in io.StringIO(self._text, newline=None))
        rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        try:
            for row in rows:
                cells = [cell.strip() for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not cells[0].startswith(("#", "sep=")):
                    yield rows.line_num, cells
        except csv.Error as error:
            raise self.fault(rows.line_num, str(error)) from None

    def columns(self, *names: str) -> Iterator[tuple[int, dict[str, str]]]:
        """The rows below the header that has these `names`, each by its columns' names in lower case."""
        rows = iter(self)
        header = next((found for _, cells in rows if set(names) <= set(found := [c.lower() for c in cells])), None)
        if header is None:
            raise InputError(f"{self.path}: expected a header row with the columns {', '.join(names)}")
        if twice := [name for name in names if header.count(name) > 1]:
            raise InputError(f"{self.path}: two columns are named {twice[0]}")
        for line, cells in rows:
            if len(cells) > len(header):
                raise self.fault(line, f"{len(cells)} cells under {len(header)} columns: is a comma not in quotes?")
            if [cell.lower() for cell in cells] != header:  # as where two files were joined
                yield line, dict(zip(header, cells + [""] * (len(header) - len(cells)), strict=True))

    def number(self, line: int, cell: str) -> float:
        """With a decimal point or comma; NaN where the cell says that there is none."""
        text = cell.lower().replace("−", "-")
        if text in _NO_VALUE:
            return math.nan
        if not _NUMBER.fullmatch(text):
            raise self.fault(line, f"{cell[:40]!r} is not a plain number")
        return float(text.replace(",", "."))

    def fault(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")


def is_number(cell: str) -> bool:
    """Whether `Table.number` takes it."""
    return cell.lower() in _NO_VALUE or bool(_NUMBER.fullmatch(cell.lower().replace("−", "-")))


def _delimiter_of(lines: Sequence[str]) -> str:
    if any(_DECIMAL_COMMA_AFTER_BLANKS.fullmatch(line) and "\t" not in line for line in lines) and not any(
        ";" in line or line.count(",") > 1 for line in lines
    ):
        return " "
    return next((mark for mark in "\t;," if 2 * sum(mark in line for line in lines) > len(lines)), " ")


@lru_cache(maxsize=4096)
def spreadsheet_path(path: PurePath) -> str:
    """The same path, spelt so that a spreadsheet reads no formula or number into it, nor `Table` a comment."""
    text = str(path)
    misread = text[0] in "=+-@#\t\r " or not (path.suffix[1:2].isalpha() or path.is_absolute())
    return f"./{text}" if misread else text


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A UTF-8 CSV file, whole or not at all."""
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([spreadsheet_path(c) if isinstance(c, PurePath) else c for c in row] for row in rows)
