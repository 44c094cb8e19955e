"""Detecting matches on a watermark or lens dirt: they stay at the same pixels of the frame while the eye moves.

The matches of an owner on a chin rest stay put too. But then the iris has not moved either, and nearly every match is
an inlier, while strangers agree only on the mark. Lengths are in window pixels, where the iris is 256 wide.
"""

from typing import NamedTuple

import numpy as np

from sclera_keras.eye import WINDOW_IRIS
from sclera_keras.io.cutting import turn
from sclera_keras.matching import sphere
from sclera_keras.matching.features import Features

STILL = 6.0  # two keypoints that are closer than this lie at one place in the frame
IRIS_FIT_ERROR = 8.0  # two fits of an iris that has not moved are seldom further apart
# Inliers among the matches. In real close-ups, strangers under one red mark had up to 0.5, and a still owner over 0.6.
INLIER_SHARES = (0.35, 0.7)
# An owner is seldom as still as a mark, which moves only by the error of its keypoints, so more is then asked.
WHOLLY_STILL = 3.0
INLIER_SHARES_WHOLLY_STILL = (0.55, 0.85)
SAME_GAZE = 0.02  # a copy of the enrolled photograph is as still, and is told by the gaze that its outline gives
_QUARTER_TURNS = np.array([1, 1j, -1, -1j])


class SharedMark(NamedTuple):
    """Matches that probably lie on a mark.

    Attributes:
        matches: bool (n,): those that did not move in the frame.
        doubt: From 0 to 1: the share of their score that they keep, in case they are an owner's who held still.
    """

    matches: np.ndarray
    doubt: float


def shared_mark(
    first: Features, second: Features, first_points: np.ndarray, second_points: np.ndarray, inliers: np.ndarray
) -> SharedMark | None:
    """Check whether the `inliers` among matched points (n,) lie on a mark that both photographs have.

    It gives None unless most inliers did not move in the frame, and if either template has no placement.
    """
    if first.placement is None or second.placement is None:
        return None
    ours = sphere.to_window(first_points, first.gaze) - sphere.IRIS_CENTRE
    theirs = sphere.to_window(second_points, second.gaze) - sphere.IRIS_CENTRE
    # If a picture was saved on its side, its mark turned too.
    gaps = first.placement.in_frame(ours) - _QUARTER_TURNS[:, None] * second.placement.in_frame(theirs)
    by_turn = np.abs(gaps) * WINDOW_IRIS / (first.placement.radius + second.placement.radius)
    quarter_turns = int((inliers & (by_turn < STILL)).sum(1).argmax())
    frame_movement = by_turn[quarter_turns]
    suspects = inliers & (frame_movement < STILL)
    if 2 * suspects.sum() <= inliers.sum():
        return None
    between_windows = _QUARTER_TURNS[quarter_turns] * turn(second.placement.tilt - first.placement.tilt)
    eye_movement = float(np.median(np.abs(ours - between_windows * theirs)[suspects]))
    stillness = IRIS_FIT_ERROR / max(eye_movement, IRIS_FIT_ERROR)
    is_wholly_still = np.median(frame_movement[inliers]) < WHOLLY_STILL
    may_be_a_copy = abs(first.gaze - second.gaze) <= SAME_GAZE
    shares = INLIER_SHARES_WHOLLY_STILL if is_wholly_still and not may_be_a_copy else INLIER_SHARES
    agreement = float(np.interp(inliers.mean(), shares, (0, 1)))
    return SharedMark(frame_movement < 2 * STILL, doubt=(stillness * agreement) ** 2)


def left_in_frame(first: Features, second: Features, points: np.ndarray, rotation: float) -> np.ndarray:
    """Where `points` of the first flat map would lie on the second, if they were fixed in the frame.

    The eye has turned by `rotation` degrees between the two maps, which tells whether a picture was saved on its side.
    """
    assert first.placement
    assert second.placement
    quarter_turns = round((rotation + second.placement.tilt - first.placement.tilt) / 90)
    in_frame = first.placement.in_frame(sphere.to_window(points, first.gaze) - sphere.IRIS_CENTRE)
    on_eye = second.placement.on_eye(in_frame * _QUARTER_TURNS[quarter_turns % 4])
    return sphere.from_window(np.nan_to_num(on_eye) + sphere.IRIS_CENTRE, second.gaze)
