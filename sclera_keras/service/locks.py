"""The two counts that can make a caller wait: failures against an ID, and a token's challenges."""

from contextlib import suppress
from typing import Literal

from sclera_keras.errors import GalleryUnavailable
from sclera_keras.recogniser.gallery.failures import Failures
from sclera_keras.recogniser.gallery.stores import Location
from sclera_keras.recogniser.gallery.throttle import Throttle
from sclera_keras.service.callers import Caller
from sclera_keras.service.problems import Problem
from sclera_keras.service.settings import Settings

_MESSAGES = {
    "id": "there have been too many failed attempts against this ID: wait, and try again",
    "token": "too many of this device's challenges have ended in no match: wait, or ask an admin to unlock it",
}


class Locks:
    """Counts, or raises a `Problem` with status 429."""

    def __init__(self, gallery: Location, settings: Settings) -> None:
        self.ids = Failures(gallery, settings.backoff)
        self.tokens = Throttle(gallery, settings.allowance)

    def check(self) -> None:
        """Raises `GalleryUnavailable` if an attempt could not be counted."""
        self.ids.admit("")
        self.tokens.check()

    def admit(self, eye_id: str) -> None:
        _refuse_for(self.ids.admit(eye_id), "id")

    def settle(self, eye_id: str, is_match: bool) -> None:
        _refuse_for(self.ids.settle(eye_id, is_match), "id")

    def pay_for_draw(self, caller: Caller) -> None:
        _refuse_for(self.tokens.draw(caller.name), "token")

    def pay_for_answer(self, caller: Caller, challenge: str | None) -> None:
        """Files with no challenge cost nothing. Only the admin can search with them, who can export anyone anyway."""
        if challenge is not None:
            _refuse_for(self.tokens.answer(caller.name), "token")

    def reward(self, caller: Caller, eye_id: str) -> None:
        with suppress(GalleryUnavailable):  # the attempt has been paid for, and so may be told
            self.tokens.reward(caller.name, eye_id)


def _refuse_for(seconds: float, locked: Literal["id", "token"]) -> None:
    if seconds:
        raise Problem(429, "too_many_failures", _MESSAGES[locked], seconds, locked=locked)
