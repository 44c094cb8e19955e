"""What a gallery answers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Decision(NamedTuple):
    """The answer of `Gallery.verify`. It is true only when it is a match."""

    match: bool
    score: float
    threshold: float

    def __bool__(self) -> bool:
        return self.match


class Candidate(NamedTuple):
    """An enrolled ID, with its best score in a search. It is true only when it is a match."""

    id: str
    score: float
    match: bool

    def __bool__(self) -> bool:
        return self.match


class Identification(list[Candidate]):
    """The likeliest IDs, best first: a list, which is empty for a refusal. It is true only when it has a match.

    Attributes:
        threshold: The lowest matching score, for this attempt and a gallery of this size.
        reason: As a `Verification`'s.
        advice: As a `Verification`'s.
        live: As a `Verification`'s.
        retake: As a `Verification`'s.
        iris_width: As a `Verification`'s.
    """

    def __init__(
        self,
        candidates: Iterable[Candidate],
        threshold: float,
        reason: str = "",
        advice: str = "",
        live: bool = False,
        retake: tuple[int, ...] = (),
        iris_width: float = math.nan,
    ) -> None:
        super().__init__(candidates)
        self.threshold = threshold
        self.reason = reason
        self.advice = advice
        self.live = live
        self.retake = retake
        self.iris_width = iris_width

    @property
    def match(self) -> bool:
        """Whether any candidate is a match."""
        return any(self)

    def __bool__(self) -> bool:
        return self.match


class Ranking(NamedTuple):
    """The answer of `Gallery.search`: the likeliest IDs, best first, and the threshold that they were held to."""

    candidates: list[Candidate]
    threshold: float

    @property
    def match(self) -> bool:
        """Whether any candidate is a match."""
        return any(self.candidates)

    def __bool__(self) -> bool:
        return self.match


@dataclass(frozen=True)
class EnrolmentWarning:
    """A sign that an enrolment is a mistake, with a `code` that docs/verify.md lists and a `message` for the user."""

    code: str
    message: str


def listed(names: Iterable[str], most: int = 20) -> str:
    """Names for a message, without repeats, and with a count of any beyond the first few."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")
