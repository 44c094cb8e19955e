"""Showing a person what was seen: whether a picture will do, and why it matched."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sclera_keras.eye import WINDOW, WINDOW_IRIS, Description
from sclera_keras.io.cutting import Cut
from sclera_keras.io.images import name_of, pixels_of
from sclera_keras.pipeline import EyeReader
from sclera_keras.pipeline.finder import find_people
from sclera_keras.recogniser.attempt import Attempt
from sclera_keras.traits import Template
from sclera_keras.traits.fused import Fused
from sclera_keras.traits.samples import eye_in
from sclera_keras.traits.sampling import Reading, refusal_of
from sclera_keras.traits.sclera.versions import Sclera


@dataclass(frozen=True)
class FoundEye:
    """One eye of a picture.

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
        sharpness: As in `Quality`: it rises as the eye comes closer, until the lens cannot focus. 0 for a trait of the
            skin alone.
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
    sharpness: float = 0.0

    @property
    def usable(self) -> bool:
        """Whether it can be recognised."""
        return not self.reason


@dataclass(frozen=True)
class Check:
    """Whether photographs would do for a gallery. It is true only when they are usable.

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

    def __bool__(self) -> bool:
        return self.usable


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


def eyes_found(reading: Reading[Any], pipeline: EyeReader | None) -> list[FoundEye]:
    """Everyone's eyes in a photograph, or in a video's best frame."""
    if not reading.frames:
        return []
    name, frame = name_of(reading.photograph), reading.frames[0]
    if pipeline is None:  # the skin is judged as a whole, so each eye has the picture's verdict
        refusal = refusal_of(frame.samples[0])
        verdict = (refusal.reason, refusal.advice) if refusal else ("", "")
        return [
            FoundEye(name, number, eye.side, *eye.iris, eye.tilt, *verdict)
            for number, person in enumerate(find_people(np.ascontiguousarray(pixels_of(frame.picture))))
            for eye in person
        ]
    # The frame has the nearest person's eyes alone.
    eyes = pipeline.read_eyes(frame.picture) if frame.people > 1 else filter(None, map(eye_in, frame.samples))
    return [_found(name, eye) for eye in eyes if eye.was_found]


def explain(attempt: Attempt, references: Sequence[Template]) -> Explanation | None:
    """Set an attempt against an ID's `references`. None if it has no usable vessels."""
    trait = attempt.scorer.trait
    candidates = []
    for frame in attempt.frames:
        for sample in frame.samples:
            eye = eye_in(sample)
            if eye is None or refusal_of(sample):
                continue
            places = np.empty((0, 2))
            if isinstance(trait, Sclera | Fused):  # a protected template keeps no places
                places = trait.best_match(trait.probe(sample).template, references).first
            candidates.append((places, eye, frame.picture))
    if not candidates:
        return None
    places, eye, picture = max(candidates, key=lambda candidate: len(candidate[0]))
    return Explanation(_window_of(eye).of(pixels_of(picture)), eye.pattern, places)


def _found(name: str, eye: Description) -> FoundEye:
    quality = eye.quality
    return FoundEye(name, eye.person, eye.side, *eye.iris, eye.tilt, quality.reason, quality.advice, quality.sharpness)


def _window_of(eye: Description) -> Cut:
    along = eye.cut.step / abs(eye.cut.step) if eye.cut else 1
    return Cut(complex(eye.iris.x, eye.iris.y), along * 2 * eye.iris.radius / WINDOW_IRIS, WINDOW)
