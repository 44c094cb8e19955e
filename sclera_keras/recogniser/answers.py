"""What a `Recogniser` answers."""

import math
from dataclasses import dataclass, field

from sclera_keras.errors import InputError, UnusablePhotograph
from sclera_keras.io.images import Photograph
from sclera_keras.recogniser.gallery.decisions import EnrolmentWarning


@dataclass(frozen=True)
class Verification:
    """Whether an attempt shows an enrolled ID. It is true only when it is a match.

    Attributes:
        match: False for a stranger, and for a refusal.
        score: The best over the ID's templates. NaN for a refusal, so that it meets no threshold.
        threshold: The lowest matching score, for this attempt.
        reason: Why the attempt was refused, such as `blurred`. Empty if it was decided.
        advice: What to tell the person about a refusal. For a failed attempt, it also says if an array seems to be BGR.
        live: Whether a challenge was met.
        retake: With the reason `look_again`, the indices of the targets whose frames are wanted again.
        iris_width: In the photographs' pixels: the median, if there are several. NaN if no eye's vessels were read.
    """

    match: bool
    score: float
    threshold: float
    reason: str = ""
    advice: str = ""
    live: bool = False
    retake: tuple[int, ...] = ()
    iris_width: float = math.nan

    def __bool__(self) -> bool:
        return self.match


@dataclass(frozen=True)
class Refusal:
    """A photograph that an enrolment left out.

    Attributes:
        photograph: What was given; or the path of a file found in a folder.
        reason: A refusal's reason, or the code of the error that kept it from being read.
        advice: What to tell the person.
    """

    photograph: Photograph = field(repr=False, compare=False)
    reason: str
    advice: str

    @classmethod
    def of(cls, photograph: Photograph, error: InputError | UnusablePhotograph) -> "Refusal":
        """For the `photograph` that gave this `error`."""
        return cls(photograph, error.code, error.advice if isinstance(error, UnusablePhotograph) else str(error))


@dataclass(frozen=True)
class Enrolment:
    """What an enrolment did. It is true only when something was usable and stored.

    Attributes:
        id: The ID, as the gallery spells it.
        enrolled: How many of the photographs and videos were usable; under a challenge, how many frames were kept.
        photographs_held: How many templates the ID now has: one for each eye and frame, repeats not counted. None if
            nothing was usable.
        refused: The others.
        warnings: What deserves a look although it was stored. Each has a `code` and a `message`.
        advice: What to add, for an ID that has few templates. Otherwise it is empty.
        new_gallery: Whether this enrolment made the gallery.
        live: As a `Verification`'s.
        retake: As a `Verification`'s.
    """

    id: str
    enrolled: int
    photographs_held: int | None
    refused: tuple[Refusal, ...]
    warnings: tuple[EnrolmentWarning, ...] = ()
    advice: str = ""
    new_gallery: bool = False
    live: bool = False
    retake: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return self.enrolled > 0
