"""What Prometheus reads. No label holds an ID."""

from collections.abc import Callable
from typing import Any

from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from sclera_keras.service.audit import Event

_BUCKETS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)  # seconds


class Metrics:
    """The metrics of one process."""

    def __init__(self, in_progress: Callable[[], int]) -> None:
        self._registry = registry = CollectorRegistry()
        own: dict[str, Any] = {"namespace": "sclera_keras", "registry": registry}
        self._requests = Counter("requests", "Requests answered.", ["route", "status", "outcome"], **own)
        self._refusals = Counter("refusals", "Photographs refused.", ["route", "reason"], **own)
        self._seconds = Histogram("request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, **own)
        Gauge("requests_in_progress", "Uploading, queued or being worked on.", **own).set_function(in_progress)
        ProcessCollector(registry=registry)

    def record(self, event: Event) -> None:
        """Count one `event`."""
        self._requests.labels(event.route, event.status, event.outcome).inc()
        self._seconds.labels(event.route).observe(event.seconds)
        for reason in event.refusals:
            self._refusals.labels(event.route, reason).inc()

    def response(self) -> PlainTextResponse:
        """All of them, as text."""
        return PlainTextResponse(generate_latest(self._registry), media_type="text/plain; version=0.0.4")
