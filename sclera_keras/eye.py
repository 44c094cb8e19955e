"""The immutable result of one photograph."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from sclera_keras.errors import UnusablePhotograph
from sclera_keras.io.cutting import Cut

GAZES = ("left", "right", "straight", "up")  # left and right are the subject's own

# The window: the eye at a standard scale, with the iris's centre at its centre.
WINDOW = (512, 768)  # rows, columns
WINDOW_IRIS = 256  # the iris's width in it
MAX_UPRIGHT_TILT = 25.0  # degrees. A close-up that is tilted by no more is read as it is.
GOOD_IRIS_WIDTH = 140  # pixels. No real owner was missed at this width or more.

# Why a photograph is refused, and what to do about it.
ADVICE = {
    "unreadable": "the server could not decode the image: send a JPEG or a PNG of up to 120 megapixels",
    "too_dark": "the photograph is too dark: add light, or turn towards it",
    "no_eye": "no open eye was found: face the camera, come closer and open the eye wide",
    "no_iris": "the white of the eye is visible, but not the iris: open the eye wide, and look towards the camera",
    "too_far": "the eye is a small part of the picture: crop the photograph to one eye",
    "too_small": f"the eye is too small to show vessels: come closer, until the iris is {GOOD_IRIS_WIDTH} px wide",
    "little_sclera": "too little of the white is visible: open the eye wide, and crop to it with both its corners",
    "blurred": "the photograph is blurred: hold still and focus on the eye, and come closer in place of a digital zoom",
    "burnt_out": "the white of the eye is burnt out: lower the exposure, or turn off the flash",
    "overlaid": "a pattern covers the vessels: clean the lens, and send the photograph with nothing added",
    "no_vessels": "too few vessels are visible: come closer, focus on the white of the eye, and send the camera's file",
    "several_people": "the picture shows more than one person: enrol from a picture of one alone",
}


class Iris(NamedTuple):
    """A circle, in pixels from the upright photograph's top left corner."""

    x: float
    y: float
    radius: float


@dataclass(frozen=True)
class Quality:
    """What was measured of a photograph, and the verdict. The preset's `limits` decide it.

    Attributes:
        iris_width: In the photograph's pixels.
        visible_sclera: The sclera's area, divided by the iris's.
        sharpness: The amplitude of fine detail, divided by that of coarse detail.
        brightness: From 0 to 1: of the sclera's brightest channel, or of the whole picture if there is no sclera.
        burnt_out: The share of the sclera that is overexposed.
        vessel_content: The area of the vessels that are surely seen, divided by the iris's. It is the evidence that
            the photograph holds.
        reason: Why it is refused: a key of `ADVICE`. Empty if it is usable.
        certainty: How sure the sclera network is that this is an eye, from 0 to 1.
    """

    iris_width: float
    visible_sclera: float
    sharpness: float
    brightness: float
    burnt_out: float
    vessel_content: float
    reason: str  # a key of ADVICE, or empty
    certainty: float = 1.0  # older exports do not give it

    @property
    def usable(self) -> bool:
        """Whether the sclera can be recognised."""
        return not self.reason

    @property
    def advice(self) -> str:
        """What is wrong and what to do, or an empty string."""
        if self.reason == "too_small" and self.iris_width > 0:
            return f"the eye is too small to show vessels: {self.how_much_closer}"
        return ADVICE.get(self.reason, self.reason)

    @property
    def how_much_closer(self) -> str:
        """Advice that would bring the iris to `GOOD_IRIS_WIDTH`."""
        times = GOOD_IRIS_WIDTH / self.iris_width
        rounded = f"{times:.1f}" if times < 3 else math.ceil(times)
        widths = f"the iris is {self.iris_width:.0f} px wide, and should be {GOOD_IRIS_WIDTH}"
        return f"come {rounded} times closer ({widths})"


MEASURES = tuple(measure.name for measure in fields(Quality) if measure.name != "reason")


class Deferred:
    """Stands for some fields of a `Description`, until one of them is read. `compute` then gives them all by name."""

    def __init__(self, compute: Callable[[], Mapping[str, Any]]) -> None:
        self._values: Callable[[], Mapping[str, Any]] | Mapping[str, Any] = compute

    def __getitem__(self, name: str) -> Any:
        # No lock, which a fork could leave held. Two threads may both compute, and get the same values.
        values = self._values
        if callable(values):
            values = self._values = values()
        return _read_only(values[name])


@dataclass(frozen=True, eq=False)
class Description:
    """What recognition needs of one eye in a photograph: an `Eye` without the full-size pictures.

    Its arrays are read-only. ScleraNET runs when `descriptor` or `gaze` is first read, or the eye is copied or pickled.

    Attributes:
        descriptor: ScleraNET's: float32 (512,), of length 1.
        pattern: uint8 (512, 768): 0 off the sclera; on it, from 1 up with the vessels' strength.
        gaze: `left`, `right`, `straight` or `up`. Empty if the descriptor model has no gaze head.
        iris: Where the iris is in the photograph.
        quality: Whether the photograph is usable, and if not, why.
        fingerprint: Of the preset that read it.
        matches: The fingerprints of other presets whose templates that one can match. Empty from a served model.
        side: `left` or `right`: the subject's own, if the picture is not mirrored. Empty if it is unknown.
        person: Whose eye it is, from 0 for the person nearest to the camera.
        people: How many were found in the photograph. With 0 there is no eye, and `quality` says why.
        pair: A random number that one person's two eyes in one picture share. It is 0 for a lone eye.
        size: The photograph's rows and columns.
        tilt: The eye's, in degrees clockwise from upright.
        cut: The part of the photograph that was read, turned upright. None if all of it was read as it is.
    """

    descriptor: np.ndarray = field(repr=False)
    pattern: np.ndarray = field(repr=False)
    gaze: str
    iris: Iris
    quality: Quality
    fingerprint: str
    matches: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    side: str = field(default="", kw_only=True)
    person: int = field(default=0, kw_only=True)
    people: int = field(default=1, kw_only=True, repr=False)
    pair: int = field(default=0, kw_only=True, repr=False)
    size: tuple[int, int] = field(default=(0, 0), kw_only=True, repr=False)
    tilt: float = field(default=0.0, kw_only=True)
    cut: Cut | None = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        for value in vars(self).values():
            _read_only(value)

    if not TYPE_CHECKING:  # a type checker would take any name for an attribute

        def __getattribute__(self, name: str) -> Any:
            value = object.__getattribute__(self, name)
            return value[name] if isinstance(value, Deferred) else value

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy holds values, and no network."""
        return {name: getattr(self, name) for name in vars(self)}

    def _replace(self, **changes: Any) -> Self:
        """As `dataclasses.replace`, which would compute the deferred fields."""
        return type(self)(**vars(self) | changes)

    @classmethod
    def from_outputs(cls, outputs: Mapping[str, Any], **pictures: Any) -> Self:
        """Build one from the graph's outputs for a photograph. An `Eye` also needs its two `pictures`."""
        return cls(
            descriptor=outputs["descriptor"],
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

    @property
    def was_found(self) -> bool:
        """Whether this is an eye, and not only the reason why a picture has none."""
        return self.people > 0 and self.quality.reason != "no_eye"

    @property
    def evidence(self) -> float:
        """How much it has to be recognised by: its `vessel_content`, or 0 if it is refused."""
        return self.quality.vessel_content if self.quality.usable else 0.0

    @property
    def is_turned(self) -> bool:
        """Whether the photograph was too far from upright to be read as it is."""
        return self.cut is not None and abs(self.cut.tilt) > MAX_UPRIGHT_TILT

    def require_usable(self) -> Self:
        """Return this eye if it is usable.

        Raises:
            UnusablePhotograph: It is refused. The error has the quality's `reason` and `advice`.
        """
        if not self.quality.usable:
            raise UnusablePhotograph(self.quality.advice, reason=self.quality.reason)
        return self


@dataclass(frozen=True, eq=False)
class Eye(Description):
    """All that was found of one eye: a `Description`, and two pictures of the upright photograph's size.

    Attributes:
        sclera: bool (rows, columns).
        vessels: float32 (rows, columns): a probability, in steps of 1/255.
    """

    sclera: np.ndarray = field(repr=False)
    vessels: np.ndarray = field(repr=False)


def probabilities_of(levels: np.ndarray) -> np.ndarray:
    """Divide uint8 `levels` (rows, columns) by 255. Empty rows are not written, so they take no memory."""
    probabilities = np.zeros(levels.shape, np.float32)
    (rows,) = np.nonzero(levels.any(1))
    if len(rows):
        used = slice(rows[0], rows[-1] + 1)
        np.divide(levels[used], np.float32(255), out=probabilities[used])
    return probabilities


def _read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return value
