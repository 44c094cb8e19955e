"""Each eye of each frame, with the pixels around it."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from sclera_keras.eye import WINDOW, WINDOW_IRIS, Description
from sclera_keras.io.cutting import Cut, turn
from sclera_keras.io.images import ScalablePicture, pixels_of
from sclera_keras.pipeline.finder import Sighting, find_people
from sclera_keras.traits import Sample
from sclera_keras.traits.samples import eye_in
from sclera_keras.traits.sampling import Frame, refusal_of

_ENOUGH_IRIS = 100  # pixels. A larger picture is decoded at a reduced size.


@dataclass(frozen=True, eq=False)
class Glance:
    """One usable eye in one frame.

    Attributes:
        sample: What the trait read of it. A sample of the skin may cover both eyes.
        side: `left`, `right` or empty.
        green: That channel of the whole frame, which shows vessels best: uint8, smaller by the `reduction`.
    """

    sample: Sample = field(repr=False)
    sighting: Sighting
    side: str
    green: np.ndarray = field(repr=False)
    reduction: int

    def cut(self, step: complex, size: tuple[int, int]) -> Cut:
        """A cut of `green` around the iris, whose `step` is in the frame's own pixels."""
        return Cut(self.sighting.centre / self.reduction, step / self.reduction, size)

    @property
    def eye(self) -> Description | None:
        """Its vessels, unless the trait reads the skin alone."""
        return eye_in(self.sample)

    def in_window(self, step: complex, size: tuple[int, int]) -> Cut:
        """As `cut`, of its `eye`'s pattern."""
        tilt = self.eye.cut.tilt if self.eye and self.eye.cut else 0
        return Cut(complex(*WINDOW[::-1]) / 2, step * WINDOW_IRIS / self.sighting.width / turn(tilt), size)

    def levels(self, cut: Cut) -> np.ndarray:
        """The `cut` of `green`, as float32."""
        return cut.of(self.green, cv2.BORDER_REPLICATE).astype(np.float32)


def glances_in(frame: Frame[Any]) -> list[Glance]:
    """The nearest person's usable eyes."""
    picture = frame.picture
    found: list[tuple[Sample, Sighting, str]] = []
    for sample in frame.samples:
        if refusal_of(sample):
            continue
        if eye := eye_in(sample):
            found.append((sample, Sighting(complex(eye.iris.x, eye.iris.y), 2 * eye.iris.radius, eye.tilt), eye.side))
        else:
            picture = np.ascontiguousarray(pixels_of(picture))
            found += [(sample, each, each.side) for person in find_people(picture)[:1] for each in person]
    if not found:
        return []
    narrowest = min(sighting.width for _, sighting, _ in found)
    reduction = next((each for each in (8, 4, 2) if narrowest / each >= _ENOUGH_IRIS), 1)
    green = cv2.extractChannel(ScalablePicture(picture).reduced(reduction), 1)
    return [Glance(*each, green, reduction) for each in found]


def tracks_through(frames: list[list[Glance]]) -> list[list[Glance | None]]:
    """For each eye, its glance in every frame, or None. A frame's only eye is taken for either."""

    def track(side: str) -> list[Glance | None]:
        return [next((each for each in frame if each.side == side or len(frame) == 1), None) for frame in frames]

    left, right = track("left"), track("right")
    return [left] if left == right else [left, right]
