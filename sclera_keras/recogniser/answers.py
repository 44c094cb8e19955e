"""What a `Recogniser` answers."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sclera_keras.errors import InputError, UnusablePhotograph
from sclera_keras.io.images import Photograph
from sclera_keras.recogniser.gallery import Candidate


@dataclass(frozen=True)
class Verification:
    """Whether an attempt shows an enrolled ID. It is true only when it is a match.

    Attributes:
        match: False for a stranger, and for a refusal.
        score: The best over the ID's templates. NaN for a refusal, so that it meets no threshold.
        threshold: The lowest matching score, for this attempt.
        reason: Why the first photograph was refused, such as `blurred`. Empty if any was usable.
        advice: What to tell the person about a refusal. Empty if there was none.
    """

    match: bool
    score: float
    threshold: float
    reason: str = ""
    advice: str = ""

    def __bool__(self) -> bool:
        return self.match


class Identification(list[Candidate]):
    """The likeliest IDs, best first: a list, which is empty for a refusal. A stranger has candidates too.

    Attributes:
        threshold: The lowest matching score, for this attempt and a gallery of this size.
        reason: As a `Verification`'s.
        advice: As a `Verification`'s.
    """

    def __init__(self, candidates: Iterable[Candidate], threshold: float, reason: str = "", advice: str = "") -> None:
        super().__init__(candidates)
        self.threshold = threshold
        self.reason = reason
        self.advice = advice

    @property
    def match(self) -> bool:
        """Whether any candidate is a match."""
        return any(candidate.match for candidate in self)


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
class EnrolmentWarning:
    """A sign that an enrolment is a mistake.

    Attributes:
        code: `different_people`, `already_enrolled` or `near_limit`.
        message: What is wrong, and what to do.
    """

    code: str
    message: str


@dataclass(frozen=True)
class Enrolment:
    """What an enrolment did.

    Attributes:
        id: The ID.
        enrolled: How many of the photographs and videos were usable.
        photographs_held: How many templates the ID now has: one for each eye and frame, repeats not counted. None if
            nothing was usable.
        refused: The others.
        warnings: Signs of a mistake. What was usable is stored all the same.
        advice: What to add, for an ID that has few templates. Otherwise it is empty.
    """

    id: str
    enrolled: int
    photographs_held: int | None
    refused: tuple[Refusal, ...]
    warnings: tuple[EnrolmentWarning, ...] = ()
    advice: str = ""
