"""The routes that tell of the service itself."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from sclera_keras import __version__
from sclera_keras.errors import InputError
from sclera_keras.service import schemas
from sclera_keras.service.problems import logger
from sclera_keras.service.routes.shared import OF_TOKENS, Anyone, Shared, allow, problems

_OF_TEXT: dict[int | str, dict[str, Any]] = {200: {"content": {"text/plain": {"schema": {"type": "string"}}}}}

router = APIRouter()


@router.get("/v1/service", responses=problems(*OF_TOKENS))
def describe(service: Shared, caller: Anyone) -> schemas.Described:
    """The token's name and role, the gallery's trait, and the limits."""
    settings, scorer = service.settings, service.gallery.scorer()
    facts = {
        **caller._asdict(),
        "version": __version__,
        "trait": scorer.settings.trait,
        "reads_vessels": schemas.reads_vessels(scorer.trait),
        "limits": settings.limits,
        "samples": settings.samples,
    }
    return schemas.Described.model_validate(facts, from_attributes=True)


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", responses=problems(403, 503))
async def health(service: Shared) -> schemas.Healthy:
    """200 only if a verification would be answered and counted now. It takes no token."""
    await service.health.require()
    return schemas.Healthy()


@router.get(
    "/metrics", dependencies=[allow("admin", "monitor")], response_model=None, responses=_OF_TEXT | problems(*OF_TOKENS)
)
def metrics(service: Shared) -> PlainTextResponse:
    """Counts, latency, scores and the gallery's size, for Prometheus. For the admin and a monitor."""
    try:
        census = service.people.census()
    except InputError as error:  # the other metrics matter most in an outage
        logger.error("%s", error)
        census = {}
    return service.metrics.response(census)
