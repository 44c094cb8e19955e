"""Putting the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from fastapi import FastAPI, HTTPException
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, Response
from fastapi.routing import APIRoute

from sclera_keras import __version__
from sclera_keras.errors import ServerUnavailable
from sclera_keras.recogniser import Recogniser
from sclera_keras.recogniser.gallery.stores import pooled
from sclera_keras.service import callers
from sclera_keras.service.admission import Admission
from sclera_keras.service.attempts import Attempts
from sclera_keras.service.audit import AuditLog
from sclera_keras.service.gate import Gate
from sclera_keras.service.health import Health
from sclera_keras.service.locks import Locks
from sclera_keras.service.metrics import Metrics
from sclera_keras.service.people import People
from sclera_keras.service.problems import EXPECTED, answer_problem, logger
from sclera_keras.service.routes import ROUTERS
from sclera_keras.service.routes.shared import Service
from sclera_keras.service.schemas import reads_vessels
from sclera_keras.service.settings import Settings

_PAGE = Path(__file__).parent / "page"
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(recogniser: Recogniser, settings: Settings) -> FastAPI:
    """Make the service, for any ASGI server. The gallery is made if there is none, and the pipeline is opened.

    Args:
        recogniser: Does all the recognising.
        settings: The tokens, limits and the rest.

    Raises:
        InputError: The gallery, its key or the preset cannot be used, or there is no threshold.
        ServerError: A model server answers, but is not ours. One that is down only makes the service unhealthy.
    """
    audit_log = AuditLog(settings.audit_log)
    with suppress(ServerUnavailable):
        recogniser.prepare()  # first, so that a wrong preset leaves no gallery behind
    gallery = recogniser.gallery
    if not gallery.exists():
        gallery.create_if_missing()
        logger.warning("%s: there was no such gallery, so an empty one has been made", gallery.path)
    service = _assemble(recogniser, settings)
    try:
        service.attempts.check_health()
    except ServerUnavailable as error:
        logger.warning("%s", error)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        """Runs in each worker, after any fork. A removal takes two connections, and health and listing one each."""
        with pooled(gallery.path, size=2 * settings.threads + 2 + callers.THREADS):
            yield

    app = FastAPI(
        title="sclera_keras",
        version=__version__,
        summary="Enrol, verify and identify people by a photograph of the eye.",
        docs_url=None,  # both load scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(EXPECTED, answer_problem),
    )
    app.state.service = service
    for router in ROUTERS:
        app.include_router(router)
    _add_page(app, settings)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=settings.origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["Authorization"],
        expose_headers=["Retry-After"],
    )
    routes = {route.path for router in ROUTERS for route in router.routes if isinstance(route, APIRoute)}
    recorders = [audit_log.record, service.metrics.record]
    app.add_middleware(Gate, origins=settings.origins, routes=routes, recorders=recorders)
    return app


def _assemble(recogniser: Recogniser, settings: Settings) -> Service:
    gallery = recogniser.gallery
    admission = Admission(settings.limits, settings.threads)
    metrics = Metrics(lambda: admission.requests, reads_vessels(gallery.scorer().trait))
    locks = Locks(gallery.path, settings)
    known = callers.Callers(settings.tokens, gallery)
    attempts = Attempts(recogniser, settings.threshold, locks, metrics)
    health = Health(attempts.check_health, admission)
    return Service(settings, gallery, known, attempts, People(gallery, locks, known), admission, health, metrics)


def _add_page(app: FastAPI, settings: Settings) -> None:
    assets = {path.name: path for path in _PAGE.iterdir() if path.suffix in _MEDIA_TYPES}
    samples = {sample.name: sample.jpeg for sample in settings.samples}

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html", media_type="text/html")

    @app.get("/page/{name}", include_in_schema=False)
    async def asset(name: str) -> Response:
        if name not in assets:
            raise HTTPException(404)
        return FileResponse(assets[name], media_type=_MEDIA_TYPES[assets[name].suffix])

    @app.get("/samples/{name}.jpg", include_in_schema=False)
    async def sample(name: str) -> Response:
        if name not in samples:
            raise HTTPException(404)
        return Response(samples[name], media_type="image/jpeg")
