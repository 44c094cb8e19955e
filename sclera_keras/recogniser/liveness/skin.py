"""Following the skin round an eye from one frame to another. A flat picture takes its iris along, and a face does not.

Places are complex numbers x + iy, in iris widths from the iris of their own frame, with y down.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from sclera_keras.recogniser.liveness.glances import Glance

_IRIS = 32  # pixels of a patch
_SIZE = (112, 160)  # 3.5 iris widths by 5
_MIDDLE = complex(_SIZE[1] - 1, _SIZE[0] - 1) / 2
_WINDOW = 11  # pixels, that are followed as one point
_SPACING = 8
_OPENING = 1.3 + 0.65j  # half the width and height of an ellipse that the eyeball may fill
_MIN_POINTS = 12
_CONTRAST = 40  # grey levels of a patch, on average. Unrelated windows differ by more.
_NOISE = 0.3  # grey levels of the frame, below which contrast is not raised
_MAX_DIFFERENCE = 0.6 * _CONTRAST  # between a point's windows in two frames
_TOLERANCE = 0.7  # pixels from the homography
_MAX_SHIFT = _IRIS // 2  # at half the size, so one iris width
_ROUGH_POINTS = 80
_MAX_ZOOM = 0.4  # a change of scale, or a turn in radians
_MAX_GAZE = 1.5

_PIXELS = np.arange(_SIZE[1]) + 1j * np.arange(_SIZE[0])[:, None]
_PLACES = (_PIXELS - _MIDDLE) / _IRIS
_IS_SKIN = np.hypot(_PLACES.real / _OPENING.real, _PLACES.imag / _OPENING.imag) > 1
_IS_POINT = np.zeros(_SIZE, bool)
_IS_POINT[_SPACING : -_WINDOW // 2 : _SPACING, _SPACING : -_WINDOW // 2 : _SPACING] = True
_IS_POINT &= _IS_SKIN


@dataclass(frozen=True, eq=False)
class Patch:
    """An eye's surroundings at one scale.

    Attributes:
        detail: uint8, with even contrast, so that dark skin and shadows count as much as the rest.
        in_frame: bool: where a point's whole window lies within the frame.
    """

    detail: np.ndarray = field(repr=False)
    in_frame: np.ndarray = field(repr=False)

    @classmethod
    def of(cls, glance: Glance, span: complex) -> "Patch":
        """The `span` is one iris width of the patch from left to right, in the frame's pixels."""
        cut = glance.cut(span / _IRIS, _SIZE)
        levels = glance.levels(cut)
        detail = cv2.GaussianBlur(levels, (0, 0), 1) - cv2.blur(levels, (15, 15))
        detail /= cv2.blur(np.abs(detail), (_WINDOW, _WINDOW)) + _NOISE

        places = cut.to_picture(_PIXELS)
        margin = abs(cut.step) * _WINDOW / 2
        rows, columns = glance.green.shape
        in_frame = np.abs(places.real - columns / 2) < columns / 2 - margin
        in_frame &= np.abs(places.imag - rows / 2) < rows / 2 - margin
        return cls(np.clip(128 + _CONTRAST * detail, 0, 255).astype(np.uint8), in_frame)

    @property
    def points(self) -> np.ndarray:
        """float32 (n, 2): the x and y of the places on the skin that are followed."""
        return np.argwhere(_IS_POINT & self.in_frame)[:, ::-1].astype(np.float32, "C")

    @property
    def has_skin(self) -> bool:
        """Whether the frame shows enough of it."""
        return len(self.points) >= _MIN_POINTS


class Alignment(NamedTuple):
    """How the skin of one frame lies on that of a reference frame.

    Attributes:
        homography: From the reference's patch to this frame's, in pixels.
    """

    homography: np.ndarray

    def _on_reference(self, places: np.ndarray) -> np.ndarray:
        """Where the skin puts these `places` (n,) of this frame."""
        pixels = places * _IRIS + _MIDDLE
        x, y, w = np.linalg.solve(self.homography, np.stack([pixels.real, pixels.imag, np.ones(len(pixels))]))
        return ((x + 1j * y) / w - _MIDDLE) / _IRIS

    @property
    def gaze(self) -> complex:
        """How far the iris has moved against the skin."""
        return complex(self._on_reference(np.zeros(1))[0])

    @property
    def zoom(self) -> complex:
        """The scale and turn that take this frame's eye to the reference's."""
        left, right, top, bottom = self._on_reference(np.array([-0.5, 0.5, -0.5j, 0.5j]))
        return complex(right - left + (bottom - top) / 1j) / 2


def align(reference: Patch, patch: Patch) -> Alignment | None:
    """None if the two do not show one skin, or too little of it. The `reference` must have skin."""
    points = reference.points
    some = points[:: 1 + len(points) // _ROUGH_POINTS].copy()
    moved, _ = _followed(reference.detail, patch.detail, some, _shift(reference, patch))
    rough, _ = cv2.estimateAffine2D(some, moved, ransacReprojThreshold=2 * _TOLERANCE, maxIters=300)
    if rough is None:
        return None

    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    detail = cv2.warpAffine(patch.detail, rough, _SIZE[::-1], flags=flags, borderValue=128)
    moved, is_sure = _followed(reference.detail, detail, points, np.zeros(2))
    columns, rows = cv2.transform(moved[None], rough)[0].T.round().astype(int)
    is_sure &= patch.in_frame[rows.clip(0, _SIZE[0] - 1), columns.clip(0, _SIZE[1] - 1)]
    if is_sure.sum() < _MIN_POINTS:
        return None
    fine, inliers = cv2.findHomography(points[is_sure], moved[is_sure], cv2.RANSAC, _TOLERANCE, maxIters=200)
    if fine is None or inliers.sum() < _MIN_POINTS:
        return None
    alignment = Alignment(np.vstack([rough, [0, 0, 1]]) @ fine)
    is_plausible = (
        np.linalg.det(alignment.homography) > 0
        and abs(alignment.zoom - 1) < _MAX_ZOOM
        and abs(alignment.gaze) < _MAX_GAZE
    )
    return alignment if is_plausible else None


def _shift(reference: Patch, patch: Patch) -> np.ndarray:
    """The x and y at which the two skins agree best."""
    ours, theirs = (
        cv2.pyrDown((each.detail - np.float32(128)) * (each.in_frame & _IS_SKIN)) for each in (reference, patch)
    )
    agreement = cv2.matchTemplate(np.pad(theirs, _MAX_SHIFT), ours, cv2.TM_CCORR)
    return 2 * np.subtract(cv2.minMaxLoc(agreement)[3], _MAX_SHIFT)


def _followed(
    first: np.ndarray, second: np.ndarray, points: np.ndarray, shift: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where `points` (n, 2) are in the `second` picture, within a few pixels of a `shift`; and which are sure."""
    guess = (points + shift).astype(np.float32)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)
    window, flags = (_WINDOW, _WINDOW), cv2.OPTFLOW_USE_INITIAL_FLOW
    moved, found, differences = cv2.calcOpticalFlowPyrLK(
        first, second, points, guess, None, None, window, 0, until, flags
    )
    return moved, ((found > 0) & (differences < _MAX_DIFFERENCE)).ravel()
