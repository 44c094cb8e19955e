"""The audit log: a line of JSON for each call. It has no photograph, file name, score or token."""

import json
import os
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TextIO

from sclera_keras.service.problems import logger


class Event(NamedTuple):
    """One request that has been answered."""

    method: str
    route: str  # `other` for a path that is no route of the API
    status: int
    outcome: str  # such as `match`, `no_match`, `refused` or an error's code
    seconds: float
    role: str | None = None
    id: str | None = None  # that it named, or that a search found
    refusals: Sequence[str] = ()  # their reasons


class AuditLog:
    """Appends to a private file, or to standard error. Processes may share the file, and it may be rotated."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            _open_private(path).close()

    def record(self, event: Event) -> None:
        """Write an `event`, if it is a call of the API."""
        if not event.route.startswith("/v1/"):
            return
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = json.dumps({"time": time, **event._asdict(), "seconds": round(event.seconds, 3)}) + "\n"
        try:
            if self._path:
                with _open_private(self._path) as file:
                    file.write(line)
            else:
                sys.stderr.write(line)
        except OSError as error:
            logger.error("the audit log cannot be written (%s): %s", error.strerror, line.strip())


def _open_private(path: Path) -> TextIO:
    return open(path, "a", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600))
