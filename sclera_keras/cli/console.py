"""Results go to standard output; progress and errors go to standard error."""

import json
import math
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from sclera_keras.errors import InputError, ServerError, UnusablePhotograph

Item = TypeVar("Item")
_REFRESH_SECONDS = 0.1

# Exit statuses.
NO_MATCH = 1
BAD_INPUT = 2
UNUSABLE = 3
INTERNAL_ERROR = 4
INTERRUPTED = 130  # as a shell has these two
READER_GONE = 141


def complain(error: InputError | ServerError | UnusablePhotograph) -> None:
    """Print one line, and remember it for the exit status."""
    status = UNUSABLE if isinstance(error, UnusablePhotograph) else BAD_INPUT
    click.get_current_context().meta.setdefault("statuses", set()).add(status)
    print(f"{'error' if status == BAD_INPUT else 'unusable'}: {_printable(str(error))}", file=sys.stderr)


def note(text: str) -> None:
    """Print one line that changes no exit status."""
    print(_printable(text), file=sys.stderr)


def finish(status: int = 0, forgiving_unusable: bool = False) -> None:
    """Exit with `status`, unless there was a complaint. Bad input wins over an unusable photograph."""
    context = click.get_current_context()
    complaints = context.meta.get("statuses", set())
    if forgiving_unusable:
        complaints = complaints - {UNUSABLE}
    context.exit(min(complaints, default=status))


@contextmanager
def without_native_noise() -> Iterator[None]:
    """Shuts standard error itself, since some of TensorFlow's lines obey no log level."""
    sys.stderr.flush()
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        sys.stderr.flush()
        os.dup2(standard_error, 2)
        os.close(standard_error)


def progress(items: Iterable[Item], total: int, doing: str) -> Iterator[Item]:
    """A progress bar, where standard error is a terminal."""
    if not sys.stderr.isatty():  # rich takes a while to import
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # With no thread of its own to join, it is safe for the garbage collector to close.
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, auto_refresh=False
    ) as bar:
        task = bar.add_task(doing, total=total)
        shown = time.monotonic()
        for item in items:
            yield item
            bar.advance(task)
            if time.monotonic() - shown > _REFRESH_SECONDS:
                bar.refresh()
                shown = time.monotonic()


def show(result: Any, as_json: bool, rows: Sequence[Mapping[str, Any]] | None = None) -> None:
    """`result` as JSON; or else `rows` as a table or, with no rows given, each key of `result` on a line."""
    if as_json:
        click.echo(json.dumps(_without_nan(result), indent=2, default=str))
    elif rows is None:
        _table([[key.replace("_", " "), value] for key, value in result.items()])
    elif rows:
        _table([list(rows[0]), *(list(row.values()) for row in rows)])


def _table(rows: list[list[Any]]) -> None:
    """Never wrapped or cut, so that a path can be copied from it."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        decimals = 4 if abs(value) < 10 else 1
        return "" if math.isnan(value) else f"{value:.{decimals}f}"
    if isinstance(value, Mapping):
        return ", ".join(f"{_cell(key)}: {_cell(item)}" for key, item in value.items())
    return "" if value is None else _printable(str(value))


def _printable(text: str) -> str:
    """A name may hold line breaks or a terminal's control codes."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _without_nan(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, Mapping):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
