"""`--audit-log`: a line for each change that a command makes or is refused, with the keys of the service's lines."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from sclera_keras.cli import console, options
from sclera_keras.errors import CodedError


def _open(context: click.Context, parameter: click.Parameter, path: Path | None) -> None:
    """A log that cannot be written stops the command before it changes anything."""
    if path:
        from sclera_keras.recogniser import audit

        audit.open_log(path).close()
        context.meta["audit_log"] = path


log = click.option(
    "--audit-log",
    type=options.FILE,
    envvar="SCLERA_KERAS_AUDIT_LOG",
    show_envvar=True,
    expose_value=False,
    callback=_open,
    help="Also record the change in this file, which the service may share.",
)


@contextmanager
def recorded(outcome: str, **fields: object) -> Iterator[dict[str, object]]:
    """Log the block with its `outcome`, or with the code of its error. It may change the record that it is given."""
    context = click.get_current_context()
    command = context.command_path.removeprefix(context.find_root().command_path).strip()
    record = {"method": "command", "route": command, "outcome": outcome, "id": None, **fields}
    began = time.monotonic()
    try:
        yield record
    except BaseException as error:
        record["outcome"] = error.code if isinstance(error, CodedError) else "unfinished"
        raise
    finally:
        if path := context.meta.get("audit_log"):
            _append(path, record | {"seconds": round(time.monotonic() - began, 3)})


def _append(path: Path, record: dict[str, object]) -> None:
    from sclera_keras.recogniser import audit

    try:
        audit.append(path, record)
    except OSError as error:  # the change stands, so the command must not seem to have failed
        console.note(f"warning: the audit log cannot be written ({error.strerror}): {audit.line_of(record).strip()}")
