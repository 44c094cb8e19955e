"""What the finder reports of one eye."""

from dataclasses import dataclass, replace

from sclera_keras.eye import Iris
from sclera_keras.io.cutting import Cut, turn

SURE_SIDE = 1.5  # log odds


@dataclass(frozen=True)
class Sighting:
    """Where the finder sees an eye. The sclera and its vessels have not been read yet.

    Attributes:
        centre: Of the iris, as x + iy in the picture's pixels.
        width: Of the iris, in pixels.
        tilt: In degrees clockwise from upright, from −180 to 180.
        odds: The log odds that it is an open eye.
        left_odds: The log odds that it is the subject's left eye, if the picture is not mirrored.
    """

    centre: complex
    width: float
    tilt: float = 0.0
    odds: float = 0.0
    left_odds: float = 0.0

    @property
    def iris(self) -> Iris:
        return Iris(self.centre.real, self.centre.imag, self.width / 2)

    @property
    def side(self) -> str:
        """`left` or `right`, or empty where it cannot be told."""
        if abs(self.left_odds) < SURE_SIDE:
            return ""
        return "left" if self.left_odds > 0 else "right"

    def enlarged(self, factor: float) -> "Sighting":
        """The same eye in a copy of the picture that is `factor` times as large."""
        return replace(self, centre=self.centre * factor, width=self.width * factor)

    def level_cut(self, iris_width: float, size: tuple[int, int]) -> Cut:
        """A cut of this `size`, in which the eye is central and level, and its iris `iris_width` pixels wide."""
        return Cut(self.centre, self.width / iris_width * turn(self.tilt), size)


Person = tuple[Sighting, ...]  # one eye, or the right and then the left
