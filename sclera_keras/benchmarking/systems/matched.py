"""A preset with a matcher, as a system of Table 13.6."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from sclera_keras.benchmarking.bench import Arrays, Bench
from sclera_keras.benchmarking.systems.segmenters import key_of, opened_once
from sclera_keras.benchmarking.systems.system import Card
from sclera_keras.datasets import Record
from sclera_keras.errors import require
from sclera_keras.matching.features import Features
from sclera_keras.matching.matchers import MATCHERS, Coded
from sclera_keras.pipeline.presets import Preset

# To an array for the cache, and back. Any other matcher's template is an array already.
_CODECS: dict[str, tuple[Callable[[Any], np.ndarray], Callable[[np.ndarray], Any]]] = {
    "geometric": (
        lambda own: np.frombuffer(own.to_bytes(), np.uint8),
        lambda kept: Features.from_bytes(kept.tobytes(), is_dense=True),
    ),
    "code": (lambda own: own.pattern, Coded.of_pattern),
}
_AS_IT_IS = (np.asarray, np.asarray)
_ONE_WAY = ("code",)  # whose score depends on which photograph is the probe
_BLOCK = 16  # probes, between two saves


class Reader:
    """Reads each test photograph once, for all the systems that share a preset. `key` is for the cache."""

    def __init__(self, bench: Bench, preset: Preset) -> None:
        self._bench = bench
        self._pipeline = opened_once(preset)
        self._matchers: set[str] = set()
        self._name = preset.name
        self.key = (key_of(preset), bench.options.refusals)

    def add(self, matcher: str) -> None:
        """Ask for the templates of one more `matcher`, before any is read."""
        if matcher == "surf":
            require("mahotas", "baselines")
        self._matchers.add(matcher)

    def templates(self, matcher: str) -> list[Any]:
        """One for each test photograph under a `matcher`, or None where it is refused."""
        _, decode = _CODECS.get(matcher, _AS_IT_IS)
        return [decode(arrays[matcher]) if arrays["usable"] else None for arrays in self._arrays]

    @cached_property
    def _arrays(self) -> list[Arrays]:
        return self._bench.each(self._cached, self._bench.split.test, f"Reading with {self._name}", threaded=True)

    def _cached(self, record: Record) -> Arrays:
        return self._bench.cached((self.key, sorted(self._matchers)), partial(self._read, record), record)

    def _read(self, record: Record) -> Arrays:
        pictures = any(MATCHERS[name].needs_pictures for name in self._matchers)
        eye = self._pipeline().read_eyes(record.path, pictures, nearest_only=True)[0]
        if self._bench.options.refusals and not eye.quality.usable:
            return {"usable": np.array(False)}
        templates = {name: _CODECS.get(name, _AS_IT_IS)[0](MATCHERS[name].template(eye)) for name in self._matchers}
        return {"usable": np.array(True), **templates}


@dataclass(frozen=True)
class Matched:
    """A `reader`'s templates under one `matcher`, with the `card` that the report shows."""

    card: Card
    reader: Reader
    matcher: str

    def score(self, bench: Bench, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores of the `wanted` pairs, both (probes, references), and whether each photograph is refused."""
        templates = self.reader.templates(self.matcher)
        is_refused = np.array([template is None for template in templates])
        wanted = wanted & ~is_refused & ~is_refused[:, None]
        is_symmetric = self.matcher not in _ONE_WAY
        wanted = np.tril(wanted | wanted.T) if is_symmetric else wanted
        key = bench.place((self.reader.key, self.matcher, np.packbits(wanted).tobytes()), *bench.split.test).name

        def block(start: int) -> np.ndarray:
            rows = slice(start, start + _BLOCK)
            return bench.cached((key, start), lambda: self._scores(templates[rows], templates, wanted[rows]))["scores"]

        starts = range(0, len(templates), _BLOCK)
        matrix = np.concatenate(bench.each(block, starts, f"Scoring {self.card.name}", threaded=True))
        return np.fmax(matrix, matrix.T) if is_symmetric else matrix, is_refused

    def _scores(self, probes: Sequence[Any], references: Sequence[Any], wanted: np.ndarray) -> Arrays:
        scores = np.full(wanted.shape, np.nan)
        for probe, row, columns in zip(probes, scores, map(np.flatnonzero, wanted), strict=True):
            if len(columns):
                row[columns] = MATCHERS[self.matcher].scores(probe, [references[column] for column in columns.tolist()])
        return {"scores": scores}
