"""What the routes take and give, from which /openapi.json is made."""

import base64
import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from sclera_keras import recogniser
from sclera_keras.io.images import encode_jpeg, encode_png, name_of
from sclera_keras.recogniser.gallery.ids import MAX_ID_LENGTH

MAX_TOP = 100
_JPEG_QUALITY = 88
_VESSEL_COLOUR = (0, 150, 255)  # which no eye's vessels have
_VESSEL_OPACITY = 2  # times a vessel's strength


def _flag_of(text: object) -> bool:
    if str(text).lower() not in ("true", "false"):
        raise ValueError("expected true or false")
    return str(text).lower() == "true"


Flag = Annotated[bool, BeforeValidator(_flag_of)]


class NoOptions(BaseModel):
    """The fields beside the photographs. Each may also be given in the query."""


class IdOptions(NoOptions):
    id: str = Field(description="Any line of text.", json_schema_extra={"minLength": 1, "maxLength": MAX_ID_LENGTH})


class VerifyOptions(IdOptions):
    explain: Flag = Field(False, description="Add an `explanation`, for the admin alone.")


class EnrollOptions(IdOptions):
    strict: Flag = Field(True, description="Also answer 409, and store nothing, if the photographs are poor.")
    force: Flag = Field(False, description="Store them even if it is not clear that they show this ID's person.")


class IdentifyOptions(NoOptions):
    top: int = Field(5, ge=1, le=MAX_TOP, description="How many candidates to list.")


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Verdict(Answer):
    reason: str = Field(description="Why the photographs were refused, such as `blurred`. Otherwise empty.")
    advice: str = Field(description="What to tell the person.")


class Eye(Verdict):
    path: str = Field(description="The upload's file name.")
    person: int = Field(description="From 0 for the nearest.")
    side: str = Field(description="`left`, `right` or empty.")
    x: float
    y: float
    radius: float = Field(description="The iris's, in pixels of the upright photograph.")
    tilt: float = Field(description="In degrees clockwise.")
    usable: bool


class Checked(Verdict):
    """A usable picture has `advice` too, if it is only just usable."""

    eyes: list[Eye]
    usable: bool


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


class Verified(Verdict):
    """The verify token gets `match`, `reason` and `advice`, and nothing else."""

    match: bool
    score: float | None = Field(default=None, description="For the admin. Null for a refusal.")
    threshold: float | None = Field(default=None, description="For the admin: the lowest matching score.")
    explanation: Explanation | None = Field(
        default=None, description="Null for a refusal, and for a periocular gallery."
    )


class Candidate(Answer):
    id: str
    score: float
    match: bool


class Identified(Verdict):
    match: bool = Field(description="Whether any candidate is one. A stranger has candidates too.")
    threshold: float | None
    candidates: list[Candidate]


class Refused(Verdict):
    photograph: str = Field(description="The upload's file name.")

    @classmethod
    def of(cls, refusal: recogniser.Refusal) -> Self:
        return cls(photograph=name_of(refusal.photograph), reason=refusal.reason, advice=refusal.advice)


class Doubt(Answer):
    code: str = Field(description="`different_people`, `already_enrolled`, `near_limit` or `unchecked`.")
    message: str


class Enrolled(Verdict):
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


class Removed(Answer):
    id: str
    photographs_erased: int


class Sample(Answer):
    name: str = Field(description="It is at `/samples/{name}.jpg`.")
    label: str
    use: str
    id: str


class Limits(Answer):
    megabytes: float
    files: int
    megapixels: float
    waiting: int


class Described(Answer):
    role: Literal["admin", "verify"]
    version: str
    limits: Limits
    samples: list[Sample] = Field(description="Rendered eyes, under `serve --demo`.")


class Healthy(Answer):
    status: Literal["ok"] = "ok"


class Problem(Answer):
    code: str = Field(description="A stable name for the cause.")
    message: str


class Doubted(Problem):
    warnings: list[Doubt]
    refusals: list[Refused]


def finite(number: float) -> float | None:
    """JSON has no NaN."""
    return number if math.isfinite(number) else None
