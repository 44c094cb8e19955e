"""Matches that stay with the frame while the eye moves in it: those of a watermark, or of lint on the lens.

Where the eye lies alike in both frames, as on a chin rest, they cannot be told from an owner's, and are left alone.
Lengths are in window pixels, where the iris is 256 wide.
"""

from typing import NamedTuple

import numpy as np

from sclera_keras.eye import WINDOW, WINDOW_IRIS, Iris
from sclera_keras.matching import sphere
from sclera_keras.matching.features import Features

FRAME_TOLERANCE = 8.0  # two points that are closer than this lie at one place in the frame
MIN_EYE_MOVEMENT = 16.0  # two fits of an iris that has not moved are hardly ever this far apart

_IRIS_CENTRE = complex(WINDOW[1] - 1, WINDOW[0] - 1) / 2


class _Positions(NamedTuple):
    """Of some keypoints, as complex numbers."""

    on_eye: np.ndarray  # in window pixels from the iris
    in_frame: np.ndarray  # in the photograph's pixels from its corner

    @classmethod
    def of(cls, points: np.ndarray, gaze: complex, iris: Iris) -> "_Positions":
        on_eye = sphere.to_window(points, gaze) - _IRIS_CENTRE
        return cls(on_eye, complex(iris.x, iris.y) + on_eye * 2 * iris.radius / WINDOW_IRIS)


def shared_mark(
    first: Features, second: Features, first_points: np.ndarray, second_points: np.ndarray, inliers: np.ndarray
) -> np.ndarray:
    """Find the matches that come of a mark on both photographs.

    Args:
        first: One eye's template.
        second: The other's.
        first_points: The matched keypoints of `first`, complex (n,).
        second_points: Their partners.
        inliers: bool (n,): those that follow the best motion.

    Returns:
        bool (n,): all that stay with the frame, if most inliers do and the eye has moved. Otherwise none, and also
        none where either template does not say where its iris was.
    """
    none = np.zeros(len(inliers), bool)
    if first.iris is None or second.iris is None:
        return none
    ours = _Positions.of(first_points, first.gaze, first.iris)
    theirs = _Positions.of(second_points, second.gaze, second.iris)
    tolerance = FRAME_TOLERANCE * (first.iris.radius + second.iris.radius) / WINDOW_IRIS
    with_frame = np.abs(ours.in_frame - theirs.in_frame) < tolerance

    suspects = inliers & with_frame
    if 2 * suspects.sum() <= inliers.sum():
        return none
    eye_movement = np.median(np.abs(ours.on_eye - theirs.on_eye)[suspects])
    return with_frame if eye_movement > MIN_EYE_MOVEMENT else none
