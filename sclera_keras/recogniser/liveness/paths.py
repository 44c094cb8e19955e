"""The paths that a challenge may ask for."""

import secrets

from sclera_keras.recogniser.gallery.challenges import Target

_LENGTH = 6
_GRID = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]


def draw_targets() -> tuple[Target, ...]:
    """A path that nobody can foresee, and that visits no target twice."""
    return tuple(secrets.SystemRandom().sample(_GRID, _LENGTH))
