"""Refuses an attempt that does not follow its challenge."""

from sclera_keras.errors import NotLive
from sclera_keras.recogniser.attempt import Attempt


def living_eye(attempt: Attempt) -> None:
    """An attempt with no challenge passes."""
    if attempt.challenge:
        raise NotLive("follow the dot with your eyes")
