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
    """One request that has been answered.

    Attributes:
        method: HTTP's.
        route: Its path, or `other` for one that is no route of the API.
        status: HTTP's.
        outcome: Such as `match`, `no_match`, `refused` or an error's code.
        seconds: From its headers to its answer.
        role: Of its token.
        id: The ID that it named, or that a search found.
        refusals: The reason for each refusal.
    """

    method: str
    route: str
    status: int
    outcome: str
    seconds: float
    role: str | None = None
    id: str | None = None
    refusals: Sequence[str] = ()


class AuditLog:
    """Processes may share a file, and it may be rotated at any time.

    Args:
        path: The file, which is made for its owner alone. None means standard error.

    Raises:
        OSError: It cannot be written.
    """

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
