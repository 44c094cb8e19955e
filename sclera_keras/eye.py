"""The immutable result of one photograph."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

import numpy as np

from sclera_keras.errors import UnusablePhotograph

GAZES = ("left", "right", "straight", "up")  # left and right are the subject's own

# The window: the eye at a standard scale, with the iris's centre at its centre.
WINDOW = (512, 768)  # rows, columns
WINDOW_IRIS = 256  # the iris's width in it

# Why a photograph is refused, and what to do about it.
ADVICE = {
    "unreadable": "the server could not decode the image: send a JPEG or a PNG of up to 120 megapixels",
    "too_dark": "the photograph is too dark: add light, or turn towards it",
    "no_eye": "no open eye was found: open the eye wide, and crop the photograph to that one eye",
    "too_far": "the eye is a small part of the picture: crop the photograph to one eye",
    "too_small": "the eye is too small to show vessels: move closer, until the iris is 100 px wide, and crop to it",
    "little_sclera": "too little of the white is visible: open the eye wide, and crop to it with both its corners",
    "blurred": "the photograph is blurred: hold still and focus on the eye",
    "burnt_out": "the white of the eye is burnt out: lower the exposure, or turn off the flash",
    "no_vessels": "no vessels are visible: move closer and focus on the white of the eye",
}


class Iris(NamedTuple):
    """A circle, in pixels from the upright photograph's top left corner."""

    x: float
    y: float
    radius: float


@dataclass(frozen=True)
class Quality:
    """What was measured of a photograph, and the verdict. `pipeline.quality` defines both."""

    iris_width: float
    visible_sclera: float
    sharpness: float
    brightness: float
    burnt_out: float
    vessel_content: float
    reason: str  # a key of ADVICE, or empty
    certainty: float = 1.0  # a model that the first release exported does not give it

    @property
    def usable(self) -> bool:
        """Whether the sclera can be recognised."""
        return not self.reason

    @property
    def advice(self) -> str:
        """What is wrong and what to do, or an empty string."""
        return ADVICE.get(self.reason, self.reason)


MEASURES = tuple(measure.name for measure in fields(Quality) if measure.name != "reason")


@dataclass(frozen=True, eq=False)
class Description:
    """What recognition needs of a photograph: an `Eye` without the full-size pictures. Arrays are read-only.

    Attributes:
        descriptor: ScleraNET's: float32 (512,), of length 1.
        pattern: uint8 `WINDOW`: 0 off the sclera; on it, from 1 up with the vessels' strength.
        gaze: One of `GAZES`. Empty under a descriptor model that has no gaze head.
        iris: Where the iris is in the photograph.
        quality: Whether the photograph is usable, and if not, why.
        fingerprint: Of the preset that read it.
        matches: That preset's `matches`, where a pipeline in this process read it.
    """

    descriptor: np.ndarray = field(repr=False)
    pattern: np.ndarray = field(repr=False)
    gaze: str
    iris: Iris
    quality: Quality
    fingerprint: str
    matches: tuple[str, ...] = field(default=(), kw_only=True, repr=False)

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @classmethod
    def from_outputs(cls, outputs: Mapping[str, Any], **pictures: np.ndarray) -> Self:
        """From the graph's `outputs` for one photograph, with strings decoded, and an `Eye`'s two `pictures`."""
        return cls(
            descriptor=np.asarray(outputs["descriptor"], np.float32),
            pattern=outputs["pattern"],
            gaze=outputs["gaze"],
            iris=Iris(*map(float, outputs["iris"])),
            quality=Quality(
                **{name: float(outputs[name]) for name in MEASURES if name in outputs}, reason=outputs["reason"]
            ),
            fingerprint=outputs["fingerprint"],
            matches=outputs.get("matches", ()),
            **pictures,
        )

    def require_usable(self) -> Self:
        """This eye.

        Raises:
            UnusablePhotograph: It is refused. The error has the quality's `reason` and `advice`.
        """
        if not self.quality.usable:
            raise UnusablePhotograph(self.quality.advice, reason=self.quality.reason)
        return self


@dataclass(frozen=True, eq=False)
class Eye(Description):
    """All that was found in one photograph: a `Description`, and two pictures of the photograph's upright size.

    Attributes:
        sclera: bool (rows, columns).
        vessels: float32 (rows, columns): a probability, in steps of 1/255.
    """

    sclera: np.ndarray = field(repr=False)
    vessels: np.ndarray = field(repr=False)
