"""Reading a request's body within the limits, and JSON from it. FastAPI's own reading would come before the token."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from typing import Any, TypeVar

from fastapi import Request
from pydantic import BaseModel
from pydantic_core import from_json
from starlette.requests import ClientDisconnect

from sclera_keras.errors import InputError
from sclera_keras.service.admission import gone
from sclera_keras.service.problems import Problem
from sclera_keras.service.settings import Limits

FieldsT = TypeVar("FieldsT", bound=BaseModel)

JSON = "application/json"
_FIELDS_MEGABYTES = 0.064
_MAX_VALUES = 2000  # each takes far more memory than its text, so millions would exhaust it


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def check_length(length: int, megabytes: float) -> None:
    if length > megabytes * 1e6:
        raise Problem(413, "too_large", f"the request is over the limit of {megabytes:g} MB")


async def pieces_of(
    request: Request, megabytes: float, seconds: float, hold: Callable[[int], None] = lambda length: None
) -> AsyncGenerator[bytes, None]:
    """The body as it arrives, up to so many `megabytes` and `seconds`. `hold` hears of each piece's length."""
    deadline = asyncio.get_running_loop().time() + seconds
    stream, length = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                piece = await anext(stream)
        except StopAsyncIteration:
            return
        except TimeoutError:
            raise Problem(408, "upload_timeout", f"the upload took over {seconds:g} seconds") from None
        except ClientDisconnect:
            raise gone() from None
        length += len(piece)
        check_length(length, megabytes)  # a chunked body states no length
        hold(len(piece))
        yield piece


async def read_json(pieces: AsyncGenerator[bytes, None]) -> dict[str, Any]:
    """The object that a body holds."""
    body = b"".join([piece async for piece in pieces])
    if sum(map(body.count, b",[{")) > _MAX_VALUES:
        raise Problem(413, "too_large", f"the JSON is over the limit of {_MAX_VALUES} values")
    try:
        fields = from_json(body.removeprefix(b"\xef\xbb\xbf"), cache_strings=False)  # Windows writes that mark
    except ValueError:
        raise Problem(400, "malformed_upload", "the body is not valid JSON") from None
    if not isinstance(fields, dict):
        raise InputError("the body must be a JSON object")
    return fields


async def read_fields(request: Request, kind: type[FieldsT], limits: Limits) -> FieldsT:
    """A short JSON body of this `kind`."""
    if media_type(request) != JSON:
        raise Problem(415, "not_json", f"send {JSON}")
    return kind.model_validate(await read_json(pieces_of(request, _FIELDS_MEGABYTES, limits.upload_seconds)))


def json_body(kind: type[BaseModel]) -> dict[str, Any]:
    """For OpenAPI: what `read_fields` takes."""
    return {"requestBody": {"required": True, "content": {JSON: {"schema": kind.model_json_schema()}}}}
