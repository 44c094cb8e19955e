"""Where an eye lay in its photograph."""

from typing import NamedTuple

import numpy as np

from sclera_keras.eye import WINDOW_IRIS, Description
from sclera_keras.io.cutting import turn

_LEFTNESS = {"left": 1.0, "right": -1.0, "": 0.0}


class Placement(NamedTuple):
    """Where the window lay in a photograph, and which eye it showed. Templates store it as five float32.

    Attributes:
        x: Of the iris, in pixels from the photograph's centre.
        y: Likewise.
        radius: The iris's.
        tilt: The window's, in degrees clockwise.
        leftness: 1 for a left eye, −1 for a right one, and 0 where that is not known.
    """

    x: float
    y: float
    radius: float
    tilt: float = 0.0
    leftness: float = 0.0

    @classmethod
    def of(cls, eye: Description) -> "Placement":
        rows, columns = eye.size
        x, y, radius = eye.iris
        tilt = eye.cut.tilt if eye.cut else 0.0
        return cls(x - columns / 2, y - rows / 2, radius, tilt, _LEFTNESS[eye.side])

    @property
    def side(self) -> str:
        """`left`, `right` or empty."""
        return next((side for side, leftness in _LEFTNESS.items() if leftness == self.leftness), "")

    def in_frame(self, on_eye: np.ndarray) -> np.ndarray:
        """Take complex points from window pixels around the iris, to the photograph's pixels around its centre."""
        return complex(self.x, self.y) + on_eye * turn(self.tilt) * 2 * self.radius / WINDOW_IRIS

    def on_eye(self, in_frame: np.ndarray) -> np.ndarray:
        """Undo `in_frame`."""
        return (in_frame - complex(self.x, self.y)) * turn(-self.tilt) * WINDOW_IRIS / (2 * self.radius)

    def mirrored(self) -> "Placement":
        """The placement in the photograph's mirror image."""
        return Placement(-self.x, self.y, self.radius, -self.tilt, -self.leftness)
