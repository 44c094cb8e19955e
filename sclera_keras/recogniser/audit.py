"""The audit log that the service and the command line share: a line of JSON for each event."""

import json
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO


def line_of(record: Mapping[str, object]) -> str:
    """A `record` as a line of the log, which begins with the `time`."""
    return json.dumps({"time": datetime.now(UTC).isoformat(timespec="milliseconds"), **record}) + "\n"


def append(path: Path, record: Mapping[str, object]) -> None:
    """Add a line, or raise `OSError`. Processes may share the file, and it may be rotated."""
    with open_log(path) as log:
        log.write(line_of(record).encode())  # one write, so that no other process's line falls inside it


def open_log(path: Path) -> BinaryIO:
    """Open it for appending. A new one can be read by its owner alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600))
