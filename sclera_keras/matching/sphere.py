"""Flattens the eyeball, so that a vessel keeps its shape and place when the gaze changes.

The flat map is azimuthal equidistant around the iris. Its points are complex numbers, in window pixels from there.
"""

import numpy as np

from sclera_keras.eye import WINDOW, WINDOW_IRIS

# A real eyeball's radius is about one iris width. A larger sphere undoes less of the foreshortening, but near the
# rim it magnifies an error in its centre far less.
RADIUS = 1.15 * WINDOW_IRIS
_CENTRE = complex(WINDOW[1] - 1, WINDOW[0] - 1) / 2
_MOST_TURN = 0.55  # sine of the angle


def estimate_turn(sclera: np.ndarray) -> complex:
    """The gaze's x and y as one number, from how far the iris lies off the middle of the eye's opening."""
    rows, columns = np.nonzero(sclera[::4, ::4])
    if not len(rows):
        return 0j
    reach = WINDOW_IRIS / 2
    left, right = np.percentile(4 * columns - _CENTRE.real, (0.5, 99.5))
    # The upper lid follows the iris, so only sclera showing below the iris tells of an upward gaze.
    below = max(0.0, np.percentile(4 * rows - _CENTRE.imag, 99) - reach)
    turn = -complex((min(left, -reach) + max(right, reach)) / 2, below) / RADIUS
    return turn * min(1, _MOST_TURN / max(abs(turn), 1e-6))


def to_window(points: np.ndarray, turn: complex) -> np.ndarray:
    """Where points of the flat map lie in the window; NaN on the eyeball's far side."""
    polar = np.abs(points) / RADIUS
    across, along = points / RADIUS * np.sinc(polar / np.pi), np.cos(polar)
    # The shortest rotation that takes the pole to the gaze.
    depth, lean = np.sqrt(1 - abs(turn) ** 2), (across * np.conj(turn)).real
    seen = across + turn * (along - lean / (1 + depth))
    return np.where(depth * along - lean > 0.1, _CENTRE + RADIUS * (seen - turn), np.nan)
