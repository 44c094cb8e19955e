"""The paths that a challenge may ask for, and whether gazes fit one.

A gaze is how far the iris has moved against the skin: x + iy in iris widths, to the picture's right and down.
"""

import secrets
from collections.abc import Sequence
from itertools import combinations, pairwise, product
from random import Random

import numpy as np

from sclera_keras.recogniser.gallery.challenges import Target

MAX_RETAKES = 2
_LENGTH = 6
_GRID: list[Target] = [(x, y) for x, y in product((-1, 0, 1), repeat=2)]
_MIN_STEP = 0.04  # iris widths from one target to the next. A turn of 8° gives 0.12.
_TOLERANCE = 0.5  # steps


def draw_targets(random: Random | None = None) -> tuple[Target, ...]:
    """One of about 45,000 paths. The dot always moves, and goes to each edge at least twice."""
    random = random or secrets.SystemRandom()
    while True:
        path = tuple(random.choices(_GRID, k=_LENGTH))
        visits = [axis.count(edge) for axis in zip(*path, strict=True) for edge in (-1, 1)]
        if min(visits) >= 2 and all(first != second for first, second in pairwise(path)):
            return path


def cues_of(targets: Sequence[Target]) -> np.ndarray:
    """The way that each target draws the iris, as a gaze. The person's right is the picture's left."""
    return -np.array([complex(x, y) for x, y in targets])


def strays(targets: Sequence[Target], gazes: np.ndarray) -> tuple[int, ...] | None:
    """The fewest frames to leave out so that the rest fit, with any whose gaze is NaN. None if that takes too many."""
    cues = cues_of(targets)
    frames = range(len(targets))
    lost = set(np.flatnonzero(np.isnan(gazes)))
    for count in range(len(lost), MAX_RETAKES + 1):
        choices = [choice for choice in combinations(frames, count) if lost.issubset(choice)]
        error, best = min((_error(np.delete(cues, each), np.delete(gazes, each)), each) for each in choices)
        if error < _TOLERANCE:
            return best
    return None


def step_of(cues: np.ndarray, moves: np.ndarray) -> float:
    """The move for each unit of cue, along one axis, by least squares. It is 0 if the cues are all alike."""
    centred = cues - cues.mean()
    return float(centred @ moves / max(centred @ centred, 1e-9))


def _error(cues: np.ndarray, gazes: np.ndarray) -> float:
    """The worst miss, in steps. Where the middle lies, and how far a step goes each way, differ between people."""
    worst = 0.0
    for asked, moves in ((cues.real, gazes.real), (cues.imag, gazes.imag)):
        step = step_of(asked, moves)
        if step < _MIN_STEP:
            return np.inf
        misses = moves - step * asked
        worst = max(worst, np.abs(misses - misses.mean()).max() / step)
    return worst
