"""The audit log: a line of JSON for each call. It has a token's name, but no token, photograph, file name or score."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sclera_keras.recogniser import audit
from sclera_keras.service.problems import logger


class Event(NamedTuple):
    """One request that has been answered."""

    method: str
    route: str  # `other` for a path that is no route of the API
    status: int
    outcome: str  # such as `match`, `no_match`, `refused` or an error's code
    seconds: float
    role: str | None = None
    token: str | None = None  # its name
    id: str | None = None  # that it named, or that a search found
    refusals: Sequence[str] = ()  # their reasons
    details: Mapping[str, object] = {}  # what only some routes have, such as `live` or `new_id`


class AuditLog:
    """Appends to a private file, or to standard error."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        if path:
            audit.open_log(path).close()

    def record(self, event: Event) -> None:
        """Write an `event`, if it is a call of the API."""
        if not event.route.startswith("/v1/"):
            return
        record = {**event._asdict(), **event.details, "seconds": round(event.seconds, 3)}
        del record["details"]
        try:
            if self._path:
                audit.append(self._path, record)
            else:
                sys.stderr.write(audit.line_of(record))
        except OSError as error:
            logger.error("the audit log cannot be written (%s): %s", error.strerror, audit.line_of(record).strip())
