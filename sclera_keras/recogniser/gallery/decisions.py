"""What a gallery answers."""

from typing import NamedTuple


class Decision(NamedTuple):
    """The answer of `Gallery.verify`. It is true only when it is a match."""

    match: bool
    score: float
    threshold: float

    def __bool__(self) -> bool:
        return self.match


class Candidate(NamedTuple):
    """An enrolled ID, with its best score in a search and whether that is a match."""

    id: str
    score: float
    match: bool


class Ranking(NamedTuple):
    """The answer of `Gallery.search`: the likeliest IDs, best first, and the threshold that they were held to."""

    candidates: list[Candidate]
    threshold: float

    @property
    def match(self) -> bool:
        """Whether any candidate is a match."""
        return any(candidate.match for candidate in self.candidates)
