"""Reading a request's photographs into memory, within the limits: from a multipart form, or from JSON."""

from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from sclera_keras.errors import InputError, UnreadablePhotograph
from sclera_keras.io.sources import NamedBytes, from_base64
from sclera_keras.pipeline.finder.frames import check_source, megapixels_held
from sclera_keras.service.bodies import JSON, check_length, media_type, pieces_of, read_json
from sclera_keras.service.problems import Problem
from sclera_keras.service.schemas import NoOptions
from sclera_keras.service.settings import Limits

OptionsT = TypeVar("OptionsT", bound=NoOptions)

_MULTIPART = "multipart/form-data"
_FILES = "photographs"
_MAX_FIELDS = 32
_MAX_FIELD_BYTES = 64 * 1024
_MAX_NAME = 200  # characters of a file's name that are repeated
_NO_SPACES = {code: None for code in range(128) if chr(code).isspace()}

_Fields = list[tuple[str, Any]]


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
    """Raises `Problem` for a `request` that says that it is past the `limits`, or is neither multipart nor JSON."""
    check_length(int(request.headers.get("content-length", 0)), limits.megabytes)
    if media_type(request) not in (_MULTIPART, JSON):
        raise Problem(415, "not_multipart", f"send {_MULTIPART} with each file as `{_FILES}`, or {JSON}")


async def read_upload(
    request: Request, kind: type[OptionsT], limits: Limits, hold: Callable[[int], None]
) -> Upload[OptionsT]:
    """Read a body that has passed `check_headers`, with this `kind` of options. `hold` hears of each piece's length."""
    pieces = pieces_of(request, limits.megabytes, limits.upload_seconds, hold)
    if media_type(request) == JSON:
        fields, photographs = _from_json(await read_json(pieces), limits)
    else:
        fields, photographs = await _from_form(request, pieces, limits)
    options: dict[str, Any] = {}
    for name, value in (*request.query_params.multi_items(), *fields):
        if name in kind.model_fields and _as_text(options.setdefault(name, value)) != _as_text(value):
            raise InputError(f"`{name}` is given twice, and the two differ")
    return Upload(kind.model_validate(options), photographs)


def request_body(kind: type[NoOptions]) -> dict[str, Any]:
    """For OpenAPI: an upload with this `kind` of options."""

    def with_files(**each: str) -> dict[str, Any]:
        schema = kind.model_json_schema()
        files = {"type": "array", "minItems": 1, "items": {"type": "string", **each}}
        schema["properties"][_FILES] = files | {"description": "Photographs or videos of one person."}
        schema["required"] = [*schema.get("required", ()), _FILES]
        return {"schema": schema}

    content = {_MULTIPART: with_files(format="binary"), JSON: with_files(description="Base64, or a data URL.")}
    return {"requestBody": {"required": True, "content": content}}


async def _from_form(
    request: Request, pieces: AsyncGenerator[bytes, None], limits: Limits
) -> tuple[_Fields, list[NamedBytes]]:
    parser = _InMemory(
        request.headers, pieces, max_files=limits.files, max_fields=_MAX_FIELDS, max_part_size=_MAX_FIELD_BYTES
    )
    try:
        form = await parser.parse()
    except MultiPartException as error:
        if error.message.startswith("Too many files"):
            raise _too_many_files(limits) from None
        raise Problem(400, "malformed_upload", f"the form cannot be read: {error.message}") from None
    except ValueError:  # the parser's, which may quote the body
        raise Problem(400, "malformed_upload", "the form cannot be read") from None
    try:
        files = [file for file in form.getlist(_FILES) if isinstance(file, UploadFile)]
        if not files or len(files) < len(form.getlist(_FILES)):
            raise InputError(f"send one or more files, each as `{_FILES}` and with a file name")
        return form.multi_items(), [_content_of(file) for file in files]
    finally:
        await form.close()


def _content_of(upload: UploadFile) -> NamedBytes:
    with upload.file as file:
        file.seek(0)
        return NamedBytes.of(file.read(), (upload.filename or "upload")[:_MAX_NAME])


def _from_json(fields: dict[str, Any], limits: Limits) -> tuple[_Fields, list[NamedBytes]]:
    texts = fields.pop(_FILES, None)
    if not (isinstance(texts, list) and texts and all(isinstance(text, str) for text in texts)):
        raise InputError(f"`{_FILES}` is a list of one or more files, each as base64 or a data URL")
    if len(texts) > limits.files:
        raise _too_many_files(limits)
    return [*fields.items()], [_decoded(text, f"{_FILES}[{index}]") for index, text in enumerate(texts)]


def _decoded(text: str, name: str) -> NamedBytes:
    """Only bytes go further, so the text can never be taken for a path."""
    if text.isascii():
        with suppress(UnreadablePhotograph):
            # Spaces go first, since `from_base64` would make a string of each word.
            return NamedBytes.of(from_base64(text.translate(_NO_SPACES)), name)
    raise UnreadablePhotograph(f"{name}: it is neither base64 nor a data URL")


def _as_text(value: object) -> object:
    """As a query would give it."""
    return str(value).lower() if isinstance(value, int) else value


def _too_many_files(limits: Limits) -> Problem:
    return Problem(413, "too_many_files", f"the request is over the limit of {limits.files} files")
