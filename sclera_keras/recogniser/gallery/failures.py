"""Failed attempts against each ID, counted where every server that shares a gallery sees them."""

import hashlib
import time
import unicodedata
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from sclera_keras.recogniser.gallery.stores import Execute, Location, erase_side_rows, side_table

_NAME = "failures"
_COLUMNS = "digest text PRIMARY KEY, count integer NOT NULL, latest double precision NOT NULL"


@dataclass(frozen=True)
class Backoff:
    """How long an ID rests after failures in a row. Times are in seconds.

    Attributes:
        failures: The number that brings the first rest.
        first: The first rest. Each further failure doubles it.
        longest: No rest is longer.
        memory: After so long without a failure, the count starts again.
    """

    failures: int = 5
    first: float = 30
    longest: float = 15 * 60
    memory: float = 24 * 60 * 60

    def after(self, count: int) -> float:
        """The rest that follows the failure of this number."""
        doublings = count - self.failures
        return min(self.first * 2.0 ** min(doublings, 64), self.longest) if doublings >= 0 else 0


class Failures:
    """Slows whoever tries eye after eye against one ID. An ID that is not enrolled is counted alike.

    Args:
        gallery: From `locate`. The counts are kept in a file beside it, or in a table of its database.
        backoff: The rule.
        clock: Gives the time in seconds. Servers that share a gallery must agree on it.
    """

    def __init__(self, gallery: Location, backoff: Backoff, clock: Callable[[], float] = time.time) -> None:
        self._gallery = gallery
        self._backoff = backoff
        self._clock = clock

    def wait(self, eye_id: str) -> float:
        """The seconds until `eye_id` may be tried again: 0 if it may be now."""
        with self._table() as execute:
            return self._standing(execute, eye_id)[1]

    def settle(self, eye_id: str, is_match: bool) -> float:
        """Count an attempt that has been decided, unless others have brought on a rest since it began.

        Args:
            eye_id: What it was against.
            is_match: A match clears the count.

        Returns:
            0 if it counted. Otherwise the seconds to wait, and its decision must not be told: or else a burst of
            attempts would all be answered.
        """
        with self._table() as execute:
            count, wait = self._standing(execute, eye_id)
            if wait or (is_match and not count):
                return wait
            now = self._clock()
            execute(
                "DELETE FROM failures WHERE digest = ? OR latest < ?", [_digest(eye_id), now - self._backoff.memory]
            )
            if not is_match:
                execute("INSERT INTO failures VALUES (?, ?, ?)", [_digest(eye_id), count + 1, now])
        return 0

    def _table(self) -> AbstractContextManager[Execute]:
        return side_table(self._gallery, _NAME, _COLUMNS)

    def _standing(self, execute: Execute, eye_id: str) -> tuple[int, float]:
        """The count of failures, and the seconds left to wait."""
        row: Any = execute("SELECT count, latest FROM failures WHERE digest = ?", [_digest(eye_id)]).fetchone()
        count, latest = row or (0, 0)
        since = max(self._clock() - latest, 0)
        return (0, 0) if since > self._backoff.memory else (count, max(self._backoff.after(count) - since, 0))


def forget(gallery: Location, eye_id: str) -> None:
    """Erase an ID's count and its digest. Raises `GalleryUnavailable` if there are counts that cannot be written."""
    as_typed = hashlib.sha256(eye_id.encode()).hexdigest()  # as a stored table may have it
    erase_side_rows(gallery, _NAME, "digest IN (?, ?)", [_digest(eye_id), as_typed])


def _digest(eye_id: str) -> str:
    """What someone typed as an ID is not kept as text. All spellings of one ID share a count."""
    return hashlib.sha256(unicodedata.normalize("NFC", eye_id.strip()).encode()).hexdigest()
