"""Failed attempts against each ID, counted where every server that shares a gallery sees them."""

import hashlib
import secrets
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from sclera_keras.recogniser.gallery.ids import normal_form
from sclera_keras.recogniser.gallery.stores import Execute, Location, erase_side_rows, has_side_table, side_table
from sclera_keras.recogniser.gallery.throttle import forget_rewards

_NAME = "failures"
_COLUMNS = "digest text PRIMARY KEY, count integer NOT NULL, latest double precision NOT NULL"
# Changes no row if another server has changed the count since it was read.
_SET_COUNT = (
    "INSERT INTO failures VALUES (?, ?, ?) ON CONFLICT (digest)"
    " DO UPDATE SET count = excluded.count, latest = excluded.latest WHERE failures.count = ?"
)


@dataclass(frozen=True)
class Backoff:
    """How long an ID rests after failures in a row. Times are in seconds."""

    failures: int = 5  # the number that brings the first rest
    first: float = 30  # each further failure doubles it
    longest: float = 15 * 60
    memory: float = 24 * 60 * 60  # after so long without a failure, the count starts again

    def after(self, count: int) -> float:
        """The rest that follows the failure of this number."""
        doublings = count - self.failures
        return min(self.first * 2.0 ** min(doublings, 64), self.longest) if doublings >= 0 else 0


class Failures:
    """Slows whoever tries eye after eye against one ID, enrolled or not. Servers must agree on the `clock`."""

    def __init__(self, gallery: Location, backoff: Backoff, clock: Callable[[], float] = time.time) -> None:
        self._gallery = gallery
        self._backoff = backoff
        self._clock = clock

    def admit(self, eye_id: str) -> float:
        """Before an attempt is judged: the seconds until `eye_id` may be tried, or 0 if it may be now.

        It writes a trial row, and so raises `GalleryUnavailable` if the attempt could not be counted.
        """
        with self._table() as execute:
            wait = self._wait(*_row_of(execute, _digest(eye_id)))
            if not wait:
                trial = secrets.token_hex(32)
                execute("INSERT INTO failures VALUES (?, 0, 0)", [trial])
                execute("DELETE FROM failures WHERE digest = ?", [trial])
        return wait

    def settle(self, eye_id: str, is_match: bool) -> float:
        """Before a decision is told: count it, and return 0. A match clears the count.

        If other attempts have brought on a rest meanwhile, it returns the seconds to wait. The decision must then
        not be told, or every guess of a burst would be answered.
        """
        digest = _digest(eye_id)
        with self._table() as execute:
            while True:
                count, latest = _row_of(execute, digest)
                if wait := self._wait(count, latest):
                    return wait
                now = self._clock()
                in_a_row = 1 if now - latest > self._backoff.memory else count + 1
                # A match is written too, so that it is never told where a failure could not have been counted.
                if execute(_SET_COUNT, [digest, 0 if is_match else in_a_row, now, count]).rowcount:
                    break
            if is_match:
                execute("DELETE FROM failures WHERE digest = ? AND count = 0", [digest])
            else:
                execute("DELETE FROM failures WHERE latest < ?", [now - self._backoff.memory])
        return 0

    def wait(self, eye_id: str) -> float:
        """The seconds until `eye_id` may be tried, or 0."""
        with self._table() as execute:
            return self._wait(*_row_of(execute, _digest(eye_id)))

    def count_waiting(self) -> int:
        """How many IDs may not be tried now."""
        with self._table() as execute:
            rows = execute("SELECT count, latest FROM failures WHERE count >= ?", [self._backoff.failures])
            return sum(self._wait(*row) > 0 for row in rows)

    def _table(self) -> AbstractContextManager[Execute]:
        return side_table(self._gallery, _NAME, _COLUMNS)

    def _wait(self, count: int, latest: float) -> float:
        since = max(self._clock() - latest, 0)
        return 0 if since > self._backoff.memory else max(self._backoff.after(count) - since, 0)


def count_of(gallery: Location, eye_id: str) -> tuple[int, float]:
    """An ID's failures in a row, and the time of the latest. It makes no table where there is none."""
    if not has_side_table(gallery, _NAME):
        return 0, 0
    with side_table(gallery, _NAME, _COLUMNS) as execute:
        return _row_of(execute, _digest(eye_id))


def forget(gallery: Location, eye_id: str) -> None:
    """Erase an ID's counts and digests. Raises `GalleryUnavailable` if there are counts that cannot be written."""
    as_typed = hashlib.sha256(eye_id.encode()).hexdigest()  # as a stored table may have it
    erase_side_rows(gallery, _NAME, "digest IN (?, ?)", [_digest(eye_id), as_typed])
    forget_rewards(gallery, eye_id)


def _row_of(execute: Execute, digest: str) -> tuple[int, float]:
    """The count of failures, and the time of the latest."""
    return execute("SELECT count, latest FROM failures WHERE digest = ?", [digest]).fetchone() or (0, 0)


def _digest(eye_id: str) -> str:
    """What someone typed as an ID is not kept as text. All spellings of one ID share a count."""
    return hashlib.sha256(normal_form(eye_id).encode()).hexdigest()
