"""What a store holds of one template."""

from typing import NamedTuple

from sclera_keras.traits import Template

# A template's number, its summary, and its owner: in a sealed gallery 64 bits of its ID's hash, and otherwise 0.
Summary = tuple[int, bytes, int]


class Row(NamedTuple):
    """A template, with its ID, the fingerprint of what read its photograph, and what `Enrolled` tells of it."""

    id: str
    template: Template
    fingerprint: str = ""
    enrolled_at: str | None = None
    side: str = ""


class Enrolled(NamedTuple):
    """One of a person's templates, as `Gallery.show` lists it.

    Attributes:
        number: Its number in the gallery, which `Gallery.remove` takes.
        enrolled_at: In ISO 8601 and UTC. None if it was enrolled in a gallery of format 1 or 2.
        side: `left` or `right`: the person's own. Empty where that is not known.
    """

    number: int
    enrolled_at: str | None
    side: str
