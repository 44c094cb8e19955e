"""Reading a multipart request into memory, within the limits."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from fastapi import Request
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from sclera_keras.errors import InputError
from sclera_keras.io.sources import NamedBytes
from sclera_keras.pipeline.finder.frames import check_source, megapixels_held
from sclera_keras.service.admission import gone
from sclera_keras.service.problems import Problem
from sclera_keras.service.schemas import NoOptions
from sclera_keras.service.settings import Limits

OptionsT = TypeVar("OptionsT", bound=NoOptions)

_MULTIPART = "multipart/form-data"
_FILES = "photographs"
_MAX_FIELDS = 32
_MAX_FIELD_BYTES = 64 * 1024
_MAX_NAME = 200  # characters of a file's name that are repeated


class _InMemory(MultiPartParser):
    spool_max_size = 0  # 0 turns spooling off, so no photograph reaches the disk


@dataclass(frozen=True)
class Upload(Generic[OptionsT]):
    """A request's `options` and `photographs`."""

    options: OptionsT
    photographs: list[NamedBytes] = field(repr=False)

    def megapixels(self, limits: Limits) -> float:
        """Check each file's header, and add up their megapixels. Raises `Problem` past the `limits`."""
        for photograph in self.photographs:
            check_source(photograph)
        total = sum(map(megapixels_held, self.photographs))
        if total > limits.megapixels:
            raise Problem(413, "too_large", f"the files are over the limit of {limits.megapixels:g} megapixels in all")
        return total


def check_headers(request: Request, limits: Limits) -> None:
    """Raises `Problem` for a `request` that says that it is past the `limits`, or is not multipart."""
    if int(request.headers.get("content-length", 0)) > limits.megabytes * 1e6:
        raise _too_many_bytes(limits)
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _MULTIPART:
        raise Problem(415, "not_multipart", f"send {_MULTIPART}, with each file as `{_FILES}`")


async def read_upload(
    request: Request, kind: type[OptionsT], limits: Limits, hold: Callable[[int], None]
) -> Upload[OptionsT]:
    """Read a body that has passed `check_headers`, with this `kind` of options. `hold` hears of each piece's length."""
    form = await _read_form(request, limits, hold)
    try:
        files = [file for file in form.getlist(_FILES) if isinstance(file, UploadFile)]
        if not files or len(files) < len(form.getlist(_FILES)):
            raise InputError(f"send one or more files, each as `{_FILES}` and with a file name")
        options = {}
        for name in kind.model_fields:
            if values := [*request.query_params.getlist(name), *form.getlist(name)]:
                if any(value != values[0] for value in values):
                    raise InputError(f"`{name}` is given twice, and the two differ")
                options[name] = values[0]
        return Upload(kind.model_validate(options), [_content_of(file) for file in files])
    finally:
        await form.close()


def request_body(kind: type[NoOptions]) -> dict[str, Any]:
    """For OpenAPI: an upload with this `kind` of options. FastAPI's own reading would come before the limits."""
    schema = kind.model_json_schema()
    files = {"type": "array", "minItems": 1, "items": {"type": "string", "format": "binary"}}
    schema["properties"][_FILES] = files | {"description": "Photographs or videos of one person."}
    schema["required"] = [*schema.get("required", ()), _FILES]
    return {"requestBody": {"required": True, "content": {_MULTIPART: {"schema": schema}}}}


async def _read_form(request: Request, limits: Limits, hold: Callable[[int], None]) -> FormData:
    async def pieces() -> AsyncGenerator[bytes, None]:
        length = 0
        async for piece in request.stream():
            length += len(piece)
            if length > limits.megabytes * 1e6:  # a chunked body states no length
                raise _too_many_bytes(limits)
            hold(len(piece))
            yield piece

    parser = _InMemory(
        request.headers, pieces(), max_files=limits.files, max_fields=_MAX_FIELDS, max_part_size=_MAX_FIELD_BYTES
    )
    try:
        async with asyncio.timeout(limits.upload_seconds):
            return await parser.parse()
    except TimeoutError:
        raise Problem(408, "upload_timeout", f"the upload took over {limits.upload_seconds:g} seconds") from None
    except ClientDisconnect:
        raise gone() from None
    except MultiPartException as error:
        if error.message.startswith("Too many files"):
            raise Problem(413, "too_many_files", f"the request is over the limit of {limits.files} files") from None
        raise Problem(400, "malformed_upload", f"the form cannot be read: {error.message}") from None
    except ValueError:  # the parser's, which may quote the body
        raise Problem(400, "malformed_upload", "the form cannot be read") from None


def _content_of(upload: UploadFile) -> NamedBytes:
    with upload.file as file:
        file.seek(0)
        return NamedBytes.of(file.read(), (upload.filename or "upload")[:_MAX_NAME])


def _too_many_bytes(limits: Limits) -> Problem:
    return Problem(413, "too_large", f"the request is over the limit of {limits.megabytes:g} MB")
