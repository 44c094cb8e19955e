"""The routes: a token, then the limits, and only then the work."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sclera_keras import __version__
from sclera_keras.errors import InputError
from sclera_keras.recogniser.gallery import check_id
from sclera_keras.service import schemas
from sclera_keras.service.access import Role
from sclera_keras.service.admission import Admission
from sclera_keras.service.health import Health
from sclera_keras.service.metrics import Metrics
from sclera_keras.service.operations import Operations
from sclera_keras.service.problems import Problem
from sclera_keras.service.settings import Settings
from sclera_keras.service.uploads import OptionsT, Upload, check_headers, read_upload, request_body

Result = TypeVar("Result")

_MAX_OFFSET = 2**31 - 1
_MEANINGS = {
    400: "The form is malformed.",
    401: "The token is missing or wrong.",
    403: "The token has the wrong role, or the origin is not listed.",
    404: "Nobody is enrolled under the ID. Only the admin is told.",
    408: "The upload took too long.",
    413: "Past a limit on bytes, pixels or files.",
    415: "The body is not multipart.",
    422: "A field is missing or wrong, or a file cannot be read.",
    429: "Too many failures against this ID. See `Retry-After`.",
    502: "The model server gave no usable answer.",
    503: "Too many requests are waiting, or the gallery or the model server cannot be reached.",
}
_OF_ANY = (401, 403, 422, 503)
_OF_UPLOADS = (400, 408, 413, 415, 502)

router = APIRouter()


@dataclass(frozen=True)
class Service:
    """What the routes share, as `app.state.service`."""

    settings: Settings
    operations: Operations
    admission: Admission
    health: Health
    metrics: Metrics


async def _service(request: Request) -> Service:
    return request.app.state.service


Shared = Annotated[Service, Depends(_service)]
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _role(request: Request, service: Shared, credentials: Credentials) -> Role:
    role = service.settings.tokens.role_of(credentials.credentials if credentials else "")
    if role is None:
        raise Problem(401, "unauthorized", "the token is missing or wrong: send it as `Authorization: Bearer TOKEN`")
    request.state.role = role
    return role


AnyRole = Annotated[Role, Depends(_role)]


async def _admin(role: AnyRole) -> None:
    if role != "admin":
        raise Problem(403, "forbidden", "this needs the admin token")


_EITHER = [Depends(_role)]
_ADMIN = [Depends(_admin)]


def _problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": schemas.Problem, "description": _MEANINGS[status]} for status in sorted(statuses)}


def _uploading(kind: type[schemas.NoOptions], *statuses: int) -> dict[str, Any]:
    return {"openapi_extra": request_body(kind), "responses": _problems(*_OF_ANY, *_OF_UPLOADS, *statuses)}


@router.post("/v1/check", dependencies=_EITHER, **_uploading(schemas.NoOptions))
async def check(request: Request, service: Shared) -> schemas.Checked:
    """Find the eyes, and say whether the picture will do. Nothing is compared or stored."""
    async with _admitted(request, service, schemas.NoOptions) as upload:
        answer = await _in_turn(request, service, upload, lambda: service.operations.check(upload.photographs))
    _note(request, "usable", answer.reason)
    return answer


@router.post("/v1/verify", response_model_exclude_unset=True, **_uploading(schemas.VerifyOptions, 404, 429))
async def verify(request: Request, service: Shared, role: AnyRole) -> schemas.Verified:
    """Say whether the photographs show the person who is enrolled as `id`. They are one attempt."""
    operations = service.operations
    async with _admitted(request, service, schemas.VerifyOptions) as upload:
        answer = await _in_turn(
            request, service, upload, lambda: operations.verify(upload.options, upload.photographs, role)
        )
    _note(request, "match" if answer.match else "no_match", answer.reason)
    return answer


_ENROLLING = _uploading(schemas.EnrollOptions)
_ENROLLING["responses"][409] = {"model": schemas.Doubted, "description": "There are warnings, and nothing was stored."}


@router.post("/v1/enroll", dependencies=_ADMIN, **_ENROLLING)
async def enroll(request: Request, service: Shared) -> schemas.Enrolled:
    """Add what is usable of one person under `id`. For the admin."""
    async with _admitted(request, service, schemas.EnrollOptions) as upload:
        answer = await _in_turn(
            request, service, upload, lambda: service.operations.enroll(upload.options, upload.photographs), writes=True
        )
    _note(request, "enrolled", answer.reason)
    request.state.refusals = [refusal.reason for refusal in answer.refusals]
    return answer


@router.post("/v1/identify", dependencies=_ADMIN, **_uploading(schemas.IdentifyOptions))
async def identify(request: Request, service: Shared) -> schemas.Identified:
    """Search every enrolled ID. For the admin."""
    async with _admitted(request, service, schemas.IdentifyOptions) as upload:
        answer = await _in_turn(
            request, service, upload, lambda: service.operations.identify(upload.options, upload.photographs)
        )
    _note(request, "match" if answer.match else "no_match", answer.reason)
    if answer.match:
        request.state.id = answer.candidates[0].id
    return answer


@router.get("/v1/ids", dependencies=_ADMIN, responses=_problems(*_OF_ANY))
def list_ids(
    service: Shared,
    search: Annotated[str, Query(description="Only IDs that contain this, in either case.")] = "",
    offset: Annotated[int, Query(ge=0, le=_MAX_OFFSET)] = 0,
    limit: Annotated[int, Query(ge=0, le=_MAX_OFFSET, description="0 gives all.")] = 0,
) -> schemas.Listed:
    """List the enrolled IDs, in order. For the admin."""
    return service.operations.list_ids(search, offset, limit or None)


@router.delete("/v1/ids", dependencies=_ADMIN, responses=_problems(*_OF_ANY, 404))
async def remove(request: Request, service: Shared, eye_id: Annotated[str, Query(alias="id")]) -> schemas.Removed:
    """Erase an ID and its templates. For the admin."""
    if len(set(request.query_params.getlist("id"))) > 1:
        raise InputError("remove one `id` at a time")
    _note_id(request, eye_id)
    answer = await service.admission.run(
        lambda: service.operations.remove(eye_id), 0, request.is_disconnected, writes=True
    )
    _note(request, "removed")
    return answer


@router.get("/v1/service", responses=_problems(401, 403))
async def describe(service: Shared, role: AnyRole) -> schemas.Described:
    """The token's role, and the limits."""
    settings = service.settings
    facts = {"role": role, "version": __version__, "limits": settings.limits, "samples": settings.samples}
    return schemas.Described.model_validate(facts, from_attributes=True)


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", responses=_problems(403, 503))
async def health(service: Shared) -> schemas.Healthy:
    """200 only if a verification would be answered and counted now. It takes no token."""
    await service.health.require()
    return schemas.Healthy()


_OF_TEXT: dict[int | str, dict[str, Any]] = {200: {"content": {"text/plain": {"schema": {"type": "string"}}}}}


@router.get("/metrics", dependencies=_ADMIN, response_model=None, responses=_OF_TEXT | _problems(401, 403))
async def metrics(service: Shared) -> PlainTextResponse:
    """Counts, refusals by reason and latency, for Prometheus. For the admin."""
    return service.metrics.response()


@asynccontextmanager
async def _admitted(request: Request, service: Service, kind: type[OptionsT]) -> AsyncIterator[Upload[OptionsT]]:
    limits = service.settings.limits
    check_headers(request, limits)
    with service.admission.place() as hold:
        upload = await read_upload(request, kind, limits, hold)
        if isinstance(upload.options, schemas.IdOptions):
            _note_id(request, upload.options.id)
        try:
            yield upload
        finally:
            upload.photographs.clear()  # an error's traceback would hold them until the next collection


async def _in_turn(
    request: Request, service: Service, upload: Upload[Any], work: Callable[[], Result], writes: bool = False
) -> Result:
    megapixels = await asyncio.to_thread(upload.megapixels, service.settings.limits)
    return await service.admission.run(work, megapixels, request.is_disconnected, writes)


def _note_id(request: Request, eye_id: str) -> None:
    check_id(eye_id)
    request.state.id = eye_id


def _note(request: Request, outcome: str, reason: str = "") -> None:
    """For the audit log and the metrics. A refusal's `reason` overrides the `outcome`."""
    request.state.outcome = "refused" if reason else outcome
    request.state.refusals = [reason] if reason else []
