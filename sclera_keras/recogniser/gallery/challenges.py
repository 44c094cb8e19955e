"""Open gaze challenges, kept where every server that shares a gallery sees them."""

import hashlib
import json
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from sclera_keras.errors import InputError, NotLive
from sclera_keras.recogniser.gallery.stores import Execute, Location, side_table

Target = tuple[int, int]

LIFETIME = 50.0  # seconds

_COLUMNS = (
    "holder text PRIMARY KEY, digest text NOT NULL, targets text NOT NULL,"
    " expires double precision NOT NULL, stage integer NOT NULL"
)
_ISSUE = (
    "INSERT INTO challenges VALUES (?, ?, ?, ?, ?) ON CONFLICT (holder) DO UPDATE"
    " SET digest = excluded.digest, targets = excluded.targets, expires = excluded.expires, stage = excluded.stage"
)
_FIND = "SELECT targets, expires, stage FROM challenges WHERE holder = ? AND digest = ? AND expires > ?"
# Changes no row if another server has moved the challenge on since it was read.
_ADVANCE = "UPDATE challenges SET stage = stage + 1 WHERE digest = ? AND stage = ?"
_OPEN, _ANSWERED, _REOPENED = range(3)


@dataclass(frozen=True)
class Challenge:
    """A path for the eye to follow. Take one frame at each target, and pass them with its `id`.

    Attributes:
        id: It can be used once.
        targets: Each is (x, y), of -1, 0 or 1: towards the person's own right, and up.
        expires: In seconds since 1970, as `time.time` gives them.
    """

    id: str
    targets: tuple[Target, ...]
    expires: float


class Challenges:
    """Gives out challenges, and lets each be answered once. Servers must agree on the `clock`."""

    def __init__(self, gallery: Location, clock: Callable[[], float] = time.time) -> None:
        self._gallery = gallery
        self._clock = clock

    def issue(self, targets: Sequence[Target], holder: str = "") -> Challenge:
        """Open a challenge. It ends any other that a named `holder` has."""
        now = self._clock()
        challenge = Challenge(secrets.token_hex(16), tuple(targets), now + LIFETIME)
        with self._table() as execute:
            execute("DELETE FROM challenges WHERE expires <= ?", [now])
            execute(_ISSUE, [*_keys(challenge.id, holder), json.dumps(challenge.targets), challenge.expires, _OPEN])
        return challenge

    def take(self, challenge_id: str, holder: str, frames: int) -> Challenge:
        """Use a challenge up, before its answer of so many `frames` is read.

        Raises:
            NotLive: It is unknown, used, expired or another holder's.
            InputError: There is not one frame for each target. The challenge stays open.
        """
        if not isinstance(challenge_id, str):
            raise InputError(f"`challenge` takes a challenge's `id`, got a {type(challenge_id).__name__}")
        owner, digest = _keys(challenge_id, holder)
        with self._table() as execute:
            path, expires, stage = execute(_FIND, [owner, digest, self._clock()]).fetchone() or ("", 0, _ANSWERED)
            if stage in (_OPEN, _REOPENED):
                targets = tuple((x, y) for x, y in json.loads(path))
                if frames != len(targets):
                    raise InputError(f"the challenge takes one frame for each of {len(targets)} targets, got {frames}")
                if execute(_ADVANCE, [digest, stage]).rowcount:
                    return Challenge(challenge_id, targets, expires)
        raise NotLive("the challenge has expired, or was used already: start again")

    def reopen(self, challenge_id: str) -> bool:
        """Allow a second answer, and say whether that was possible. There is never a third."""
        with self._table() as execute:
            return bool(execute(_ADVANCE, [_digest(challenge_id), _ANSWERED]).rowcount)

    def _table(self) -> AbstractContextManager[Execute]:
        return side_table(self._gallery, "challenges", _COLUMNS)


def _keys(challenge_id: str, holder: str) -> tuple[str, str]:
    """A row's `holder` and `digest`. With no holder, each challenge is its own, so that any number can be open."""
    digest = _digest(challenge_id)
    return _digest(f"holder {holder}") if holder else digest, digest


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
