"""A whole check in one file."""

from sclera_keras import UnusablePhotograph


def one_frame_only(attempt):
    if len(attempt.frames) > 1:
        raise UnusablePhotograph("once is enough", reason="twice")
