"""Matches that stay with the frame while the eye moves in it: those of a watermark, or of lint on the lens.

An owner on a chin rest stays with the frame too. But then the iris has not moved either, and nearly every match agrees,
where strangers agree only on the mark. Lengths are in window pixels, where the iris is 256 wide.
"""

from typing import NamedTuple

import numpy as np

from sclera_keras.eye import WINDOW_IRIS, Iris
from sclera_keras.matching import sphere
from sclera_keras.matching.features import Features

STILL = 6.0  # two keypoints that are closer than this lie at one place in the frame
IRIS_FIT_ERROR = 8.0  # two fits of an iris that has not moved are seldom further apart
# Inliers among the matches. In real close-ups, strangers under one red mark had up to 0.5, and a still owner over 0.6.
INLIER_SHARES = (0.35, 0.7)


class SharedMark(NamedTuple):
    """Matches that are likely to be a mark's.

    Attributes:
        matches: bool (n,): all that stay with the frame.
        doubt: From 0 to 1: the share of their score that they keep, in case they are a still owner's.
    """

    matches: np.ndarray
    doubt: float


class _Positions(NamedTuple):
    """Of some keypoints, as complex numbers."""

    on_eye: np.ndarray  # in window pixels from the iris
    in_frame: np.ndarray  # in the photograph's pixels from its corner

    @classmethod
    def of(cls, points: np.ndarray, gaze: complex, iris: Iris) -> "_Positions":
        on_eye = sphere.to_window(points, gaze) - sphere.IRIS_CENTRE
        return cls(on_eye, complex(iris.x, iris.y) + on_eye * 2 * iris.radius / WINDOW_IRIS)


def shared_mark(
    first: Features, second: Features, first_points: np.ndarray, second_points: np.ndarray, inliers: np.ndarray
) -> SharedMark | None:
    """Tell whether the best motion between two photographs is that of a mark on both.

    Args:
        first: One eye's template.
        second: The other's.
        first_points: The matched keypoints of `first`, complex (n,).
        second_points: Their partners.
        inliers: bool (n,): those that follow the best motion.

    Returns:
        None unless most inliers stay with the frame, and where either template does not say where its iris was.
    """
    if first.iris is None or second.iris is None:
        return None
    ours = _Positions.of(first_points, first.gaze, first.iris)
    theirs = _Positions.of(second_points, second.gaze, second.iris)
    frame_movement = np.abs(ours.in_frame - theirs.in_frame) * WINDOW_IRIS / (first.iris.radius + second.iris.radius)
    suspects = inliers & (frame_movement < STILL)
    if 2 * suspects.sum() <= inliers.sum():
        return None
    eye_movement = float(np.median(np.abs(ours.on_eye - theirs.on_eye)[suspects]))
    stillness = IRIS_FIT_ERROR / max(eye_movement, IRIS_FIT_ERROR)
    agreement = float(np.interp(inliers.mean(), INLIER_SHARES, (0, 1)))
    return SharedMark(frame_movement < 2 * STILL, doubt=(stillness * agreement) ** 2)
