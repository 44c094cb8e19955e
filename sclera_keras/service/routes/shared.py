"""What the routes share: the service's parts, who may call, and what each status means."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sclera_keras.recogniser.gallery import Gallery, check_id
from sclera_keras.recogniser.gallery.tokens import ROLES, Role
from sclera_keras.service import schemas
from sclera_keras.service.admission import Admission
from sclera_keras.service.attempts import Attempts
from sclera_keras.service.callers import Caller, Callers
from sclera_keras.service.health import Health
from sclera_keras.service.metrics import Metrics
from sclera_keras.service.people import People
from sclera_keras.service.problems import Problem
from sclera_keras.service.settings import Settings

_MEANINGS = {
    400: "The body is malformed.",
    401: "The token is missing, wrong or revoked.",
    403: "The token has the wrong role, a kiosk answered no challenge, or the origin is not listed.",
    404: "There is no such ID, template or token. Only the admin is told.",
    408: "The upload took too long.",
    409: "There is a doubt, and nothing was changed.",
    413: "Past a limit on bytes, pixels or files.",
    415: "The body is of another type.",
    422: "A field is missing or wrong, or a file cannot be read.",
    429: "Too many failures against this ID, or of this token's challenges. See `Retry-After`.",
    502: "The model server gave no usable answer.",
    503: "Too many requests are waiting, or the gallery or the model server cannot be used.",
}
_MODELS = {409: schemas.Doubted, 429: schemas.Locked}
OF_TOKENS = (401, 403, 503)
OF_BODIES = (400, 408, 413, 415, 422)


@dataclass(frozen=True)
class Service:
    """The parts, as `app.state.service`."""

    settings: Settings
    gallery: Gallery
    callers: Callers
    attempts: Attempts
    people: People
    admission: Admission
    health: Health
    metrics: Metrics


async def _service(request: Request) -> Service:
    return request.app.state.service


Shared = Annotated[Service, Depends(_service)]
_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def allow(*roles: Role) -> Any:
    """A dependency that gives the `Caller`, if its token has one of these `roles`."""

    async def find_caller(request: Request, service: Shared, credentials: _Credentials) -> Caller:
        caller = await service.callers.find(credentials.credentials if credentials else "")
        if caller is None:
            raise Problem(
                401, "unauthorized", "the token is missing or wrong: send it as `Authorization: Bearer TOKEN`"
            )
        request.state.token, request.state.role = caller
        if caller.role not in roles:
            raise Problem(403, "forbidden", f"this needs a token whose role is {' or '.join(roles)}")
        return caller

    return Depends(find_caller)


Anyone = Annotated[Caller, allow(*ROLES)]


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For OpenAPI."""
    return {each: {"model": _MODELS.get(each, schemas.Problem), "description": _MEANINGS[each]} for each in statuses}


def note_id(request: Request, eye_id: str) -> None:
    """For the audit log. Raises `InvalidId`."""
    check_id(eye_id)
    request.state.id = eye_id


def note(request: Request, outcome: str, reason: str = "", **details: object) -> None:
    """For the audit log and the metrics. A refusal's `reason` overrides the `outcome`."""
    request.state.outcome = "refused" if reason else outcome
    request.state.refusals = [reason] if reason else []
    note_details(request, **details)


def note_details(request: Request, **details: object) -> None:
    """For the audit log, whatever the outcome."""
    request.state.details = getattr(request.state, "details", {}) | details
