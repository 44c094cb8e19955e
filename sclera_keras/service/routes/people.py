"""The admin's routes for those who are enrolled."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Query, Request

from sclera_keras.errors import InputError
from sclera_keras.recogniser.gallery import check_id
from sclera_keras.service import schemas
from sclera_keras.service.bodies import json_body, read_fields
from sclera_keras.service.routes.shared import OF_BODIES, OF_TOKENS, Service, Shared, allow, note, note_id, problems

Result = TypeVar("Result")

_MAX_OFFSET = 2**31 - 1
_MAX_NUMBER = 2**63 - 1

router = APIRouter(dependencies=[allow("admin")], responses=problems(*OF_TOKENS, 422))


async def _one_id(request: Request, eye_id: Annotated[str, Query(alias="id")]) -> str:
    if len(set(request.query_params.getlist("id"))) > 1:
        raise InputError("give one `id` at a time")
    note_id(request, eye_id)
    return eye_id


OneId = Annotated[str, Depends(_one_id)]


@router.get("/v1/ids")
def list_ids(
    service: Shared,
    search: Annotated[str, Query(description="Only IDs that contain this, whatever their case and accents.")] = "",
    offset: Annotated[int, Query(ge=0, le=_MAX_OFFSET)] = 0,
    limit: Annotated[int, Query(ge=0, le=_MAX_OFFSET, description="0 gives all.")] = 0,
) -> schemas.Listed:
    """List the enrolled IDs, in alphabetical order. For the admin."""
    return service.people.list_ids(search, offset, limit or None)


@router.get("/v1/templates", responses=problems(404))
def show(service: Shared, eye_id: OneId) -> schemas.Shown:
    """List an ID's templates, oldest first. For the admin."""
    return service.people.show(eye_id)


@router.get("/v1/export", responses=problems(404))
def export(request: Request, service: Shared, eye_id: OneId) -> dict[str, Any]:
    """All that is held of one person, templates included, as `gallery show --out` writes it. For the admin."""
    answer = service.people.export(eye_id)
    note(request, "exported")
    return answer


@router.delete("/v1/ids", responses=problems(404))
async def remove(
    request: Request,
    service: Shared,
    eye_id: OneId,
    template: Annotated[
        int | None, Query(ge=0, le=_MAX_NUMBER, description="The `number` of the only one to go.")
    ] = None,
) -> schemas.Removed:
    """Erase an ID and its templates, or one of them. For the admin."""
    # A misspelt `template` would erase the whole person.
    if set(request.query_params) - {"id", "template"} or len(set(request.query_params.getlist("template"))) > 1:
        raise InputError("a removal takes an `id`, one `template` at most, and nothing else")
    answer = await _write(request, service, lambda: service.people.remove(eye_id, template))
    note(request, "removed", template=template)
    return answer


@router.post("/v1/rename", openapi_extra=json_body(schemas.Renaming), responses=problems(*OF_BODIES, 404, 409))
async def rename(request: Request, service: Shared) -> schemas.Renamed:
    """Give an ID another name. If that one is enrolled the two merge, under the rules of enrolment. For the admin."""
    asked = await read_fields(request, schemas.Renaming, service.settings.limits)
    note_id(request, asked.id)
    check_id(asked.new_id)
    answer = await _write(request, service, lambda: service.people.rename(asked))
    note(request, "merged" if answer.merged else "renamed", new_id=answer.id, force=asked.force)
    return answer


@router.post(
    "/v1/unlock",
    response_model_exclude_none=True,
    openapi_extra=json_body(schemas.Unlocking),
    responses=problems(*OF_BODIES, 404),
)
async def unlock(request: Request, service: Shared) -> schemas.Unlocking:
    """End the wait of an `id`, or of the `token` that has this name. For the admin."""
    asked = await read_fields(request, schemas.Unlocking, service.settings.limits)
    if (asked.id is None) == (asked.token is None):
        raise InputError("give an `id` or the name of a `token`, but not both")
    if asked.id is not None:
        note_id(request, asked.id)
    await _write(request, service, lambda: service.people.unlock(asked))
    note(request, "unlocked", token_name=asked.token)
    return asked


async def _write(request: Request, service: Service, work: Callable[[], Result]) -> Result:
    return await service.admission.run(work, 0, request.is_disconnected, writes=True)
