"""What Prometheus reads. No label holds an ID."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from sclera_keras.service.audit import Event

_SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_PIXELS = (40, 60, 80, 100, 120, 140, 170, 200, 250, 300, 400, 600)
_VESSEL_SCORES = (10, 15, 20, 25, 30, 40, 50, 70, 100, 150, 200, 300)
_SKIN_SCORES = tuple(fifths / 5 for fifths in range(-10, 6))
_CENSUS = {
    "ids": "IDs that are enrolled.",
    "templates": "Templates that are stored.",
    "locked_ids": "IDs that must wait after failed attempts, enrolled or not.",
    "locked_tokens": "Tokens that must wait for their next challenge.",
}


class Metrics:
    """The metrics of one process, for a gallery whose trait `reads_vessels` or does not."""

    def __init__(self, in_progress: Callable[[], int], reads_vessels: bool) -> None:
        self._registry = registry = CollectorRegistry()
        own: dict[str, Any] = {"namespace": "sclera_keras", "registry": registry}
        self._requests = Counter("requests", "Requests answered.", ["route", "status", "outcome"], **own)
        self._refusals = Counter("refusals", "Photographs refused.", ["route", "reason"], **own)
        self._seconds = Histogram("request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, **own)
        scores = _VESSEL_SCORES if reads_vessels else _SKIN_SCORES
        self._scores = Histogram("owner_score", "Scores of matches.", ["token"], buckets=scores, **own)
        self._widths = Histogram("iris_width_pixels", "Iris widths of attempts.", ["token"], buckets=_PIXELS, **own)
        self._census = {name: Gauge(name, meaning, **own) for name, meaning in _CENSUS.items()}
        Gauge("requests_in_progress", "Uploading, queued or being worked on.", **own).set_function(in_progress)
        ProcessCollector(registry=registry)

    def record(self, event: Event) -> None:
        """Count one `event`."""
        self._requests.labels(event.route, event.status, event.outcome).inc()
        self._seconds.labels(event.route).observe(event.seconds)
        for reason in event.refusals:
            self._refusals.labels(event.route, reason).inc()

    def observe(self, token: str, score: float, iris_width: float) -> None:
        """Count an attempt at the device whose `token` has this name. Either number may be NaN, for none."""
        for histogram, value in ((self._scores, score), (self._widths, iris_width)):
            if math.isfinite(value):
                histogram.labels(token).observe(value)

    def response(self, census: Mapping[str, int]) -> PlainTextResponse:
        """All of them, as text. What the `census` lacks is NaN."""
        for name, gauge in self._census.items():
            gauge.set(census.get(name, math.nan))
        return PlainTextResponse(generate_latest(self._registry), media_type="text/plain; version=0.0.4")
