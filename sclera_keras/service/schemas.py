"""What the routes take and give, from which /openapi.json is made."""

import base64
import math
from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from sclera_keras import recogniser
from sclera_keras.io.images import encode_jpeg, encode_png, name_of
from sclera_keras.recogniser.gallery.ids import MAX_ID_LENGTH
from sclera_keras.recogniser.gallery.tokens import Role
from sclera_keras.traits import Trait

DEFAULT_TOP = 5
MAX_TOP = 100
_JPEG_QUALITY = 88
_VESSEL_COLOUR = (0, 150, 255)  # which no eye's vessels have
_VESSEL_OPACITY = 2  # times a vessel's strength


def _flag_of(text: object) -> bool:
    if str(text).lower() not in ("true", "false"):
        raise ValueError("expected true or false")
    return str(text).lower() == "true"


Flag = Annotated[bool, BeforeValidator(_flag_of)]
Id = Annotated[
    str, Field(description="Any line of text.", json_schema_extra={"minLength": 1, "maxLength": MAX_ID_LENGTH})
]
Target = Annotated[
    list[Literal[-1, 0, 1]], Field(min_length=2, max_length=2, description="x and y: to the person's right, and up.")
]


class NoOptions(BaseModel):
    """The fields beside the photographs. Each may also be given in the query."""


class AttemptOptions(NoOptions):
    challenge: str | None = Field(
        None, description="The `id` of a challenge, which the photographs answer with one frame for each target."
    )


class IdOptions(AttemptOptions):
    id: Id


class VerifyOptions(IdOptions):
    explain: Flag = Field(False, description="Add an `explanation`, for the admin alone.")


class EnrollOptions(IdOptions):
    strict: Flag = Field(True, description="Also answer 409, and store nothing, if the photographs are poor.")
    force: Flag = Field(False, description="Store them even if it is not clear that they show this ID's person.")
    replace: Flag = Field(False, description="Erase the ID's other templates in the same step.")


class IdentifyOptions(AttemptOptions):
    top: int = Field(DEFAULT_TOP, ge=1, le=MAX_TOP, description="How many candidates to list, for the admin.")


class Renaming(BaseModel, strict=True):
    id: Id
    new_id: Id
    force: bool = Field(False, description="Merge even if it is not clear that the two are one person.")
    merge: bool = Field(True, description="If false, answer 409 where `new_id` is enrolled.")


class Unlocking(BaseModel, strict=True):
    """One of the two."""

    id: Id | None = None
    token: str | None = Field(None, description="A token's name.")


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Verdict(Answer):
    reason: str = Field(description="Why the photographs were refused, such as `blurred`. Otherwise empty.")
    advice: str = Field(description="What to tell the person.")


class Challenge(Answer):
    id: str
    targets: list[Target]
    expires: float = Field(description="In seconds since 1970.")
    seconds: float = Field(description="Until it expires, for a client whose clock may be wrong.")


class Judged(Verdict):
    live: bool = Field(description="Whether a challenge was met.")
    retake: list[int] = Field(description="With the reason `look_again`: which targets to show again, from 0.")


class Decided(Judged):
    match: bool

    @classmethod
    def of(cls, decision: recogniser.Verification | recogniser.Identification, **more: Any) -> Self:
        """What any token may be told."""
        return cls(**{name: getattr(decision, name) for name in Decided.model_fields}, **more)


class Eye(Verdict, extra="allow"):
    path: str = Field(description="The upload's file name.")
    person: int = Field(description="From 0 for the nearest.")
    side: str = Field(description="`left`, `right` or empty.")
    x: float
    y: float
    radius: float = Field(description="The iris's, in pixels of the upright photograph.")
    tilt: float = Field(description="In degrees clockwise.")
    sharpness: float = Field(description="It rises as the eye comes closer, until the lens cannot focus.")
    usable: bool


class Checked(Verdict):
    """A usable picture has `advice` too, if it is only just usable."""

    eyes: list[Eye]
    usable: bool

    @classmethod
    def of(cls, check: recogniser.Check) -> Self:
        eyes = [Eye(**asdict(eye), usable=eye.usable) for eye in check.eyes]
        return cls(eyes=eyes, usable=check.usable, reason=check.reason, advice=check.advice)


class Explanation(Answer):
    """The probe's eye. It shows nothing of what is enrolled."""

    sclera: str = Field(description="The eye, upright and 768×512: a JPEG in base64.")
    vessels: str = Field(description="The traced vessels, to lay over it: a PNG with transparency, in base64.")
    places: list[tuple[float, float]] = Field(description="The x and y that matched. A protected gallery has none.")

    @classmethod
    def of(cls, explanation: recogniser.Explanation) -> Self:
        overlay = np.empty((*explanation.vessels.shape, 4), np.uint8)
        overlay[..., :3] = _VESSEL_COLOUR
        overlay[..., 3] = np.clip(_VESSEL_OPACITY * (explanation.vessels.astype(int) - 1), 0, 255)
        return cls(
            sclera=base64.b64encode(encode_jpeg(explanation.sclera, _JPEG_QUALITY)).decode(),
            vessels=base64.b64encode(encode_png(overlay)).decode(),
            places=explanation.places.astype(float).round(1).tolist(),
        )


class Verified(Decided):
    """Only the admin gets `score`, `threshold` and `explanation`."""

    score: float | None = Field(default=None, description="For the admin. Null for a refusal.")
    threshold: float | None = Field(default=None, description="For the admin: the lowest matching score.")
    explanation: Explanation | None = Field(
        default=None, description="Null for a refusal, and for a periocular gallery."
    )


class Candidate(Answer):
    id: str
    score: float
    match: bool


class Identified(Decided):
    """Only the admin gets `threshold` and `candidates`."""

    id: str | None = Field(description="The ID that matched best. Null if none did.")
    threshold: float | None = None
    candidates: list[Candidate] = Field(default=[], description="The likeliest first. A stranger has some too.")


class Refused(Verdict):
    photograph: str = Field(description="The upload's file name.")

    @classmethod
    def of(cls, refusal: recogniser.Refusal) -> Self:
        return cls(photograph=name_of(refusal.photograph), reason=refusal.reason, advice=refusal.advice)


class Doubt(Answer):
    code: str = Field(description="`different_people`, `already_enrolled`, `near_limit` or `unchecked`.")
    message: str


class Enrolled(Judged):
    """If every photograph is refused, `enrolled` is 0, and `reason` and `advice` are the first one's."""

    id: str
    enrolled: int = Field(description="How many of the uploads were usable.")
    photographs_held: int | None = Field(description="How many templates the ID now has. Null if none was usable.")
    refused: list[str] = Field(description="The other uploads' file names.")
    refusals: list[Refused] = Field(description="The same, with their reasons.")
    warnings: list[Doubt]


class Entry(Answer):
    id: str
    photographs: int


class Listed(Answer):
    eyes: list[Entry]
    total: int = Field(description="How many IDs the search finds, on all pages.")


class Template(Answer):
    number: int
    enrolled_at: str | None = Field(description="In ISO 8601 and UTC. Null if the gallery kept no dates then.")
    side: str = Field(description="`left`, `right` or empty.")


class Shown(Answer):
    id: str
    templates: list[Template]
    locked_for: int = Field(description="The seconds that it must wait after failed attempts, or 0.")


class Renamed(Answer):
    id: str = Field(description="The new one.")
    photographs_held: int
    merged: bool


class Removed(Answer):
    id: str
    photographs_erased: int


class Sample(Answer):
    name: str = Field(description="It is at `/samples/{name}.jpg`.")
    label: str
    use: str
    id: str
    target: Target | None = Field(description="Where it looks, if its `use` is `living`.")


class Limits(Answer):
    megabytes: float
    files: int
    megapixels: float
    waiting: int


class Described(Answer):
    name: str = Field(description="The token's.")
    role: Role
    version: str
    trait: str
    reads_vessels: bool = Field(description="False for a trait of the skin alone.")
    limits: Limits
    samples: list[Sample] = Field(description="Rendered eyes, under `serve --demo`.")


class Healthy(Answer):
    status: Literal["ok"] = "ok"


class Problem(Answer):
    code: str = Field(description="A stable name for the cause.")
    message: str


class Doubted(Problem):
    warnings: list[Doubt] = []
    refusals: list[Refused] = []


class Locked(Problem):
    locked: Literal["id", "token"] = Field(description="Which must wait.")


def reads_vessels(trait: Trait[Any]) -> bool:
    """False for a trait of the skin alone."""
    return not trait.name.startswith("periocular")


def finite(number: float) -> float | None:
    """JSON has no NaN."""
    return number if math.isfinite(number) else None
