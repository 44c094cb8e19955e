"""Showing a person what was seen: whether a picture will do, and why it matched."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sclera_keras.errors import UnusablePhotograph
from sclera_keras.eye import WINDOW, WINDOW_IRIS, Description
from sclera_keras.io.cutting import Cut
from sclera_keras.io.images import Photograph, Rereadable, name_of, pixels_of
from sclera_keras.pipeline.finder import find_people
from sclera_keras.pipeline.finder.frames import stills_of
from sclera_keras.pipeline.limits import near_limit
from sclera_keras.traits import Sampler, Template, Trait


@dataclass(frozen=True)
class FoundEye:
    """One eye of a picture, as `find` lists it.

    Attributes:
        path: The photograph's path or name.
        person: From 0 for the nearest.
        side: `left`, `right` or empty.
        x: Of the iris's centre, in pixels of the upright photograph.
        y: Likewise.
        radius: The iris's.
        tilt: In degrees clockwise.
        reason: Why the gallery's trait refuses it. Empty if it is usable.
        advice: What to do about that.
    """

    path: str
    person: int
    side: str
    x: float
    y: float
    radius: float
    tilt: float
    reason: str
    advice: str

    @property
    def usable(self) -> bool:
        """Whether it can be recognised."""
        return not self.reason


@dataclass(frozen=True)
class Check:
    """Whether photographs would do for a gallery.

    Attributes:
        eyes: All that were found, usable or not.
        reason: Why they would be refused. Empty if any is usable.
        advice: What to tell the person. Usable photographs have some too, if they are only just usable.
    """

    eyes: tuple[FoundEye, ...]
    reason: str = ""
    advice: str = ""

    @property
    def usable(self) -> bool:
        """Whether an attempt with them would be decided."""
        return not self.reason


@dataclass(frozen=True, eq=False)
class Explanation:
    """The eye of an attempt that is most like an ID. It shows nothing of what is enrolled.

    Attributes:
        sclera: The eye, upright and at a standard scale: RGB uint8 `WINDOW`.
        vessels: Its `pattern`, which lies over that picture.
        places: The x and y, in that picture, of each place that matched: float (n, 2). A stranger has a few too. A
            protected gallery gives none, since it keeps no places.
    """

    sclera: np.ndarray = field(repr=False)
    vessels: np.ndarray = field(repr=False)
    places: np.ndarray = field(repr=False)


def check(sampler: Sampler[Any], photographs: Sequence[Photograph]) -> Check:
    """Read one or more `photographs` with a gallery's `sampler`."""
    checks = [_check_one(sampler, photograph) for photograph in photographs]
    best = min(checks, key=lambda each: (bool(each.reason), bool(each.advice)))
    return Check(tuple(eye for each in checks for eye in each.eyes), best.reason, best.advice)


def explain(
    trait: Trait[Any], sampler: Sampler[Any], photographs: Sequence[Photograph], references: Sequence[Template]
) -> Explanation | None:
    """Set `photographs` against an ID's `references`. None if none is usable, or the `trait` reads no vessels."""
    if sampler.pipeline is None:
        return None
    candidates = [
        (trait.matched_places(eye, references), eye, still)
        for photograph in photographs
        for still in stills_of(photograph)
        for eye in sampler.pipeline.read_eyes(still, nearest_only=True)
        if eye.quality.usable
    ]
    if not candidates:
        return None
    places, eye, still = max(candidates, key=lambda candidate: len(candidate[0]))
    return Explanation(_window_of(eye).of(pixels_of(still)), eye.pattern, places)


def _check_one(sampler: Sampler[Any], photograph: Photograph) -> Check:
    (still,) = stills_of(photograph, most=1)
    name = name_of(photograph)
    if sampler.pipeline is None:
        return _check_skin(sampler, still, name)
    eyes = sampler.pipeline.read_eyes(still)
    found = tuple(
        FoundEye(name, eye.person, eye.side, *eye.iris, eye.tilt, eye.quality.reason, eye.quality.advice)
        for eye in eyes
        if eye.was_found
    )
    best = eyes[0].quality
    return Check(found, best.reason, best.advice or near_limit(best))


def _check_skin(sampler: Sampler[Any], still: Rereadable, name: str) -> Check:
    """The skin is judged as a whole, so each eye has the picture's verdict."""
    pixels = np.ascontiguousarray(pixels_of(still))
    verdict = ("", "")
    try:
        sampler.read(pixels).samples[0].require_usable()
    except UnusablePhotograph as refusal:
        verdict = (refusal.reason, refusal.advice)
    found = tuple(
        FoundEye(name, number, eye.side, *eye.iris, eye.tilt, *verdict)
        for number, person in enumerate(find_people(pixels))
        for eye in person
    )
    return Check(found, *verdict)


def _window_of(eye: Description) -> Cut:
    along = eye.cut.step / abs(eye.cut.step) if eye.cut else 1
    return Cut(complex(eye.iris.x, eye.iris.y), along * 2 * eye.iris.radius / WINDOW_IRIS, WINDOW)
