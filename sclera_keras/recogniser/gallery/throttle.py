"""Each token's allowance of challenges, counted where every server that shares a gallery sees it.

A challenge is paid for when it is drawn, so one that is abandoned needs no further notice. Only a match gives anything
back: anyone can meet a challenge with their own eye, and so draw again for nothing.
"""

import hashlib
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from sclera_keras.recogniser.gallery.ids import normal_form
from sclera_keras.recogniser.gallery.stores import Execute, Location, erase_side_rows, side_table

_NAME = "throttle"
# What has been spent is kept as the time at which it will all have come back.
_COLUMNS = "digest text PRIMARY KEY, repaid double precision NOT NULL"
_SPEND = (
    "INSERT INTO throttle VALUES (?, ?) ON CONFLICT (digest)"
    " DO UPDATE SET repaid = throttle.repaid + ? WHERE throttle.repaid <= ?"
)
_DAY = 24 * 60 * 60

# In draws.
_ANSWER = 0.25
_REWARD = 1 + _ANSWER + 0.5  # the half pays for the honest failures of a busy door
_PERSONS_LIMIT = 5  # times a token's


@dataclass(frozen=True)
class Allowance:
    """How many challenges a token may draw that end in no match."""

    at_once: int = 20
    per_day: float = 96  # they come back evenly


class Throttle:
    """Stops a token from drawing until a recording fits, or searching without end. Servers must agree on the `clock`.

    Each call raises `GalleryUnavailable` if it could not be counted.
    """

    def __init__(self, gallery: Location, allowance: Allowance, clock: Callable[[], float] = time.time) -> None:
        self._gallery = gallery
        self._at_once = allowance.at_once
        self._seconds_each = _DAY / allowance.per_day
        self._clock = clock

    def draw(self, token: str) -> float:
        """Pay for a challenge, and return 0; or else the seconds until the `token` of this name can."""
        return self._spend(_digest("token", token), 1, self._at_once)

    def answer(self, token: str) -> float:
        """Likewise for an answer, before it is judged. The last challenge that a token can draw still gets its two."""
        return self._spend(_digest("token", token), _ANSWER, self._at_once + 2 * _ANSWER)

    def reward(self, token: str, eye_id: str) -> None:
        """Give back what a match cost, and a little more.

        Each person's matches can earn only so much, or someone who is enrolled could draw without end.
        """
        digest = _digest("token", token)
        with self._table() as execute:
            earned = min(_REWARD, self._seconds_owed(execute, digest) / self._seconds_each)
        if not self._spend(_digest("id", eye_id), earned, _PERSONS_LIMIT * self._at_once):
            with self._table() as execute:
                execute(
                    "UPDATE throttle SET repaid = repaid - ? WHERE digest = ?", [earned * self._seconds_each, digest]
                )

    def count_waiting(self, tokens: Iterable[str]) -> int:
        """How many of the `tokens` cannot draw now."""
        latest = self._clock() + (self._at_once - 1) * self._seconds_each
        with self._table() as execute:
            waiting = {digest for (digest,) in execute("SELECT digest FROM throttle WHERE repaid > ?", [latest])}
        return sum(_digest("token", token) in waiting for token in tokens)

    def unlock(self, token: str) -> None:
        """Give a `token` its whole allowance."""
        erase_side_rows(self._gallery, _NAME, "digest = ?", [_digest("token", token)])

    def check(self) -> None:
        """Write a row that holds nothing back, to show that counting works."""
        self._spend("", 0, self._at_once)

    def _spend(self, digest: str, draws: float, limit: float) -> float:
        cost, room = draws * self._seconds_each, (limit - draws) * self._seconds_each
        with self._table() as execute:
            now = self._clock()
            execute("DELETE FROM throttle WHERE repaid <= ?", [now])
            if execute(_SPEND, [digest, now + cost, cost, now + room]).rowcount:
                return 0
            return max(self._seconds_owed(execute, digest) - room, 1)

    def _seconds_owed(self, execute: Execute, digest: str) -> float:
        (repaid,) = execute("SELECT repaid FROM throttle WHERE digest = ?", [digest]).fetchone() or (0,)
        return max(repaid - self._clock(), 0)

    def _table(self) -> AbstractContextManager[Execute]:
        return side_table(self._gallery, _NAME, _COLUMNS)


def forget_rewards(gallery: Location, eye_id: str) -> None:
    """Erase what an ID's matches have earned, and its digest."""
    erase_side_rows(gallery, _NAME, "digest = ?", [_digest("id", eye_id)])


def _digest(kind: str, name: str) -> str:
    return hashlib.sha256(f"{kind} {normal_form(name)}".encode()).hexdigest()
