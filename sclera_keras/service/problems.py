"""Errors as HTTP answers: a status, a `code` and a sentence."""

import logging
import math
from dataclasses import asdict
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from sclera_keras import errors
from sclera_keras.service.schemas import Refused

logger = logging.getLogger("sclera_keras.service")

_CALLERS_FAULTS = (  # the narrowest first
    (errors.PhotographTooLarge, 413),
    (errors.UnreadablePhotograph, 422),
    (errors.InvalidId, 422),
)
_RETRY_SECONDS = 5


class Problem(Exception):
    """An error answer: a `code` from docs/service.md, one sentence, and any `details` for the body."""

    def __init__(self, status: int, code: str, message: str, retry_after: float = 0, **details: Any) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.body = {"code": code, "message": message, **details}
        self.headers = {"Retry-After": str(math.ceil(retry_after))} if retry_after else {}
        if status == HTTPStatus.UNAUTHORIZED:
            self.headers["WWW-Authenticate"] = "Bearer"

    def response(self) -> JSONResponse:
        """As it is sent."""
        return JSONResponse(self.body, self.status, self.headers)


EXPECTED = (Problem, errors.CodedError, HTTPException, RequestValidationError, ValidationError)


async def answer_problem(request: Request, error: Exception) -> JSONResponse:
    """The handler of each `EXPECTED` kind of `error`, which also gives the `request` its outcome."""
    problem = problem_of(error)
    request.state.outcome = problem.code
    if problem.status == HTTPStatus.METHOD_NOT_ALLOWED and (
        methods := request.app.openapi()["paths"].get(request.url.path)
    ):
        problem.headers["Allow"] = ", ".join(methods).upper()  # Starlette names only the path's first route
    return problem.response()


def problem_of(error: Exception) -> Problem:
    """What to tell the caller of an `error`. A fault on this side goes to the log, with its paths and addresses."""
    match error:
        case Problem():
            return error
        case HTTPException():
            status = HTTPStatus(error.status_code)
            problem = Problem(status, status.name.lower(), f"{status.phrase.lower()}: /openapi.json lists the routes")
            problem.headers.update(error.headers or {})
            return problem
        case RequestValidationError() | ValidationError():
            first = error.errors()[0]
            return Problem(
                422,
                errors.InputError.code,
                f"`{first['loc'][-1]}`: {first['msg'].lower().removeprefix('value error, ')}",
            )
        case errors.InputError(code="id_exists"):
            return Problem(409, error.code, "someone is enrolled under the new ID: choose another, or merge the two")
        case errors.UnknownId(code="unknown_template"):
            return Problem(404, error.code, "this ID has no template with that number")
        case errors.UnknownId():
            return Problem(404, error.code, "nobody is enrolled under this ID")
        case errors.DoubtfulEnrolment():
            warnings = [asdict(warning) for warning in error.warnings]
            refusals = [Refused.of(refusal).model_dump() for refusal in error.refused]
            return Problem(409, error.code, str(error), warnings=warnings, refusals=refusals)
        case errors.CodedError():
            return _of_coded(error)
    logger.error("a request failed", exc_info=error)
    return Problem(500, "internal_error", "the service failed: its log says where")


def _of_coded(error: errors.CodedError) -> Problem:
    for kind, status in _CALLERS_FAULTS:
        if isinstance(error, kind):
            return Problem(status, error.code, str(error))
    if type(error) is errors.InputError:
        return Problem(422, error.code, str(error))
    logger.error("%s", error)
    part = "model server" if isinstance(error, errors.ServerError) else "gallery"
    message = f"the service cannot use its {part} now: its log says why"
    return Problem(502 if type(error) is errors.ServerError else 503, error.code, message, _RETRY_SECONDS)
