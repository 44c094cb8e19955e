"""The routes that take photographs, and the challenges that those may answer."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Request

from sclera_keras.service import schemas
from sclera_keras.service.callers import Caller
from sclera_keras.service.problems import Problem
from sclera_keras.service.routes.shared import (
    OF_BODIES,
    OF_TOKENS,
    Service,
    Shared,
    allow,
    note,
    note_details,
    note_id,
    problems,
)
from sclera_keras.service.uploads import OptionsT, check_headers, read_upload, request_body

Result = TypeVar("Result")
AtADoor = Annotated[Caller, allow("admin", "verify", "kiosk")]

router = APIRouter()


def _uploading(kind: type[schemas.NoOptions], *statuses: int) -> dict[str, Any]:
    return {"openapi_extra": request_body(kind), "responses": problems(*OF_TOKENS, *OF_BODIES, 502, *statuses)}


@router.post("/v1/challenges", responses=problems(*OF_TOKENS, 429))
async def challenge(request: Request, service: Shared, caller: AtADoor) -> schemas.Challenge:
    """Draw a path for the eye to follow. Only this token can answer it, and its earlier challenge ends."""
    with service.admission.place():
        return await service.admission.run(
            lambda: service.attempts.challenge(caller), 0, request.is_disconnected, False
        )


@router.post("/v1/check", **_uploading(schemas.NoOptions))
async def check(request: Request, service: Shared, caller: AtADoor) -> schemas.Checked:
    """Find the eyes, and say whether the picture will do. Nothing is compared or stored."""
    answer = await _answer(request, service, caller, schemas.NoOptions, service.attempts.check)
    note(request, "usable", answer.reason)
    return answer


@router.post("/v1/verify", response_model_exclude_unset=True, **_uploading(schemas.VerifyOptions, 404, 429))
async def verify(request: Request, service: Shared, caller: AtADoor) -> schemas.Verified:
    """Say whether the photographs show the person who is enrolled as `id`. They are one attempt."""
    answer = await _answer(request, service, caller, schemas.VerifyOptions, service.attempts.verify)
    note(request, "match" if answer.match else "no_match", answer.reason, live=answer.live)
    return answer


@router.post("/v1/identify", response_model_exclude_unset=True, **_uploading(schemas.IdentifyOptions, 429))
async def identify(
    request: Request, service: Shared, caller: Annotated[Caller, allow("admin", "kiosk")]
) -> schemas.Identified:
    """Search every enrolled ID. For the admin, and for a kiosk that answers a challenge."""
    answer = await _answer(request, service, caller, schemas.IdentifyOptions, service.attempts.identify)
    note(request, "match" if answer.match else "no_match", answer.reason, live=answer.live)
    request.state.id = answer.id
    return answer


@router.post("/v1/enroll", **_uploading(schemas.EnrollOptions, 409, 429))
async def enroll(request: Request, service: Shared, caller: Annotated[Caller, allow("admin")]) -> schemas.Enrolled:
    """Add what is usable of one person under `id`. For the admin."""
    answer = await _answer(request, service, caller, schemas.EnrollOptions, service.attempts.enroll, writes=True)
    note(request, "enrolled", answer.reason, live=answer.live)
    request.state.refusals = [refusal.reason for refusal in answer.refusals]
    return answer


async def _answer(
    request: Request,
    service: Service,
    caller: Caller,
    kind: type[OptionsT],
    work: Callable[[OptionsT, Sequence[bytes], Caller], Result],
    writes: bool = False,
) -> Result:
    """Read an upload with this `kind` of options, and do the `work` on it in its turn."""
    limits = service.settings.limits
    check_headers(request, limits)
    with service.admission.place() as hold:
        upload = await read_upload(request, kind, limits, hold)
        options = upload.options
        try:
            if isinstance(options, schemas.IdOptions):
                note_id(request, options.id)
            if isinstance(options, schemas.EnrollOptions):
                note_details(request, force=options.force, replace=options.replace)
            if caller.role == "kiosk" and isinstance(options, schemas.AttemptOptions) and not options.challenge:
                raise Problem(403, "challenge_required", "a kiosk must answer a `challenge`, from POST /v1/challenges")
            megapixels = await asyncio.to_thread(upload.megapixels, limits)
            return await service.admission.run(
                lambda: work(options, upload.photographs, caller), megapixels, request.is_disconnected, writes
            )
        finally:
            upload.photographs.clear()  # an error's traceback would hold them until the next collection
