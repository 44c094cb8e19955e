"""Refuses an attempt that tries several people's eyes at once."""

from sclera_keras.recogniser.attempt import Attempt
from sclera_keras.recogniser.gallery.identity import refuse_a_crowd


def one_person(attempt: Attempt) -> None:
    """An enrolment is left to the gallery, whose rule is stricter and can be overruled.

    A challenge leaves one person's eyes only.
    """
    if attempt.purpose != "enroll" and attempt.challenge is None and len(attempt.samples) > 1:
        refuse_a_crowd(attempt.scorer, attempt.probes)
