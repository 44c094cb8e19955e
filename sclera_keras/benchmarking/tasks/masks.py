"""Tables 13.4 and 13.5 of Rot et al.: how well each system finds the sclera, or its vessels."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import PurePosixPath

import numpy as np

from sclera_keras import metrics
from sclera_keras.benchmarking.bench import Arrays, Bench
from sclera_keras.benchmarking.figures.results import (
    Example,
    Figure,
    Findings,
    MaskCase,
    Row,
    ScoreTable,
    differences_of,
)
from sclera_keras.benchmarking.protocols.masks import count_overlaps, map_to_threshold
from sclera_keras.benchmarking.systems.segmenters import Segmenter, open_segmenter
from sclera_keras.benchmarking.systems.system import System
from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.io.tables import spreadsheet_text
from sclera_keras.metrics.intervals import Resampling
from sclera_keras.metrics.masks import F1, MASK_FIGURES, MAX_LEVEL, THRESHOLDS, levels_of

_WORST_OF_EACH = 6
_MAX_WORST = 24
_TYPICAL_QUANTILES = (0.9, 0.5, 0.1)


def run(bench: Bench, systems: Sequence[System]) -> Findings:
    """Score the `systems` on the test part of a `bench`, each at the threshold with its best mean F1 there."""
    segmenters = [open_segmenter(bench, system) for system in systems]  # all first, so that a bad one costs no wait
    resampling = Resampling([record.subject for record in bench.split.test], bench.options.seed)
    measured = [_Measured(bench, segmenter) for segmenter in segmenters]
    rows = [each.row(resampling) for each in measured]

    f1s = np.array([each.figures[:, F1] for each in measured])  # (systems, photographs)
    order = np.argsort(f1s.mean(axis=0), kind="stable")
    among_the_worst = np.isin(order, np.argsort(f1s, axis=1, kind="stable")[:, :_WORST_OF_EACH])
    typical = dict.fromkeys(order[[round(share * (len(order) - 1)) for share in _TYPICAL_QUANTILES]].tolist())
    return Findings(
        cards=[segmenter.card for segmenter in segmenters],
        rows=rows,
        differences=differences_of(rows, "f1", resampling),
        protocol={"photographs": len(bench.split.test)},
        worst=[_example(bench, measured, index) for index in order[among_the_worst][:_MAX_WORST]],
        typical=[_example(bench, measured, index) for index in typical],
    )


class _Measured:
    """One system on the test and validation parts."""

    def __init__(self, bench: Bench, segmenter: Segmenter) -> None:
        self._bench = bench
        self._segmenter = segmenter
        self.name = segmenter.card.name
        # A classical method's map is thresholded as it is, whatever the option says.
        window = bench.options.agt_window if segmenter.agt_window else 0
        self._agt_window = 0 if bench.task == "sclera" else segmenter.agt_window if window is None else window
        self._overlaps, self._is_refused = self._count(bench.split.test)
        self._level = metrics.best_threshold(self._overlaps)
        self.figures = metrics.mask_figures(self._overlaps[:, self._level])

    def row(self, resampling: Resampling) -> Row:
        def figure(values: np.ndarray) -> Figure:
            return Figure.of(values, resampling.means(values), resampling)

        segmenter = self._segmenter
        figures = {name: figure(values) for name, values in zip(MASK_FIGURES, self.figures.T, strict=True)}
        level = self._validated_level()
        figures["f1_at_validation_threshold"] = (
            Figure(None) if level is None else figure(metrics.mask_figures(self._overlaps[:, level])[:, F1])
        )
        details = {
            "threshold": float(THRESHOLDS[self._level]),
            "validation_threshold": None if level is None else float(THRESHOLDS[level]),
            "agt_window": self._agt_window,
            "pooled": metrics.summarise_masks(self._overlaps[:, self._level])["pooled"],
            "seconds": segmenter.work and self._bench.seconds(segmenter.key, segmenter.work),
        }
        columns = ("path", "subject", *MASK_FIGURES, "true_positives", "false_positives", "false_negatives", "refused")
        scores = ScoreTable(columns, self._score_rows)
        return Row(self.name, figures, int(self._is_refused.sum()), details, scores, overlaps=self._overlaps)

    def case(self, index: int, shape: tuple[int, ...]) -> MaskCase:
        record = self._bench.split.test[index]
        stored = self._bench.cached(
            self._key("map"), lambda: {"levels": levels_of(self._map(record, shape)[0])}, record
        )
        probability = stored["levels"] / np.float32(MAX_LEVEL)
        predicted = levels_of(map_to_threshold(probability, self._agt_window)) > self._level
        return MaskCase(float(self.figures[index, F1]), probability, predicted)

    def _validated_level(self) -> int | None:
        if not self._bench.split.validation:
            return None
        overlaps, is_refused = self._count(self._bench.split.validation)
        return None if is_refused.all() else metrics.best_threshold(overlaps[~is_refused])

    def _count(self, records: Sequence[Record]) -> tuple[np.ndarray, np.ndarray]:
        """The overlaps (photographs, 256, 3), and whether each photograph was refused."""
        bench = self._bench

        def count(record: Record) -> Arrays:
            truth = record.masks[bench.task].read()
            probability, is_refused = self._map(record, truth.shape)
            return {"overlaps": count_overlaps(probability, truth, self._agt_window), "refused": np.array(is_refused)}

        def cached(record: Record) -> Arrays:
            return bench.cached(self._key(self._agt_window, record.masks[bench.task]), partial(count, record), record)

        is_ours = self._segmenter.key is not None or self._segmenter.work is None
        counted = bench.each(cached, records, f"Scoring {self.name}", threaded=is_ours)
        return np.stack([each["overlaps"] for each in counted]), np.array([each["refused"] for each in counted])

    def _map(self, record: Record, shape: tuple[int, ...]) -> tuple[np.ndarray, bool]:
        """The system's map, and whether it refused the photograph, in which case the map is empty."""
        found = self._segmenter.map_of(record)
        if found is None:
            return np.zeros(shape, np.float32), True
        found = np.squeeze(np.asarray(found, np.float32))
        if found.shape != shape:
            raise InputError(f"{self.name}: its map of {record.path} has the shape {found.shape}, and not {shape}")
        if not ((found >= -0.001) & (found <= 1.001)).all():
            raise InputError(f"{self.name}: its map of {record.path} is not all within 0 to 1")
        return found, False

    def _key(self, *more: object) -> object:
        return self._segmenter.key and (self._segmenter.key, *more)

    def _score_rows(self) -> Iterator[Sequence[object]]:
        for index, record in enumerate(self._bench.split.test):
            names = PurePosixPath(record.name_below(self._bench.root)), spreadsheet_text(record.subject)
            counts = self._overlaps[index, self._level].tolist()
            yield (*names, *self.figures[index].tolist(), *counts, int(self._is_refused[index]))


def _example(bench: Bench, measured: Sequence[_Measured], index: int) -> Example:
    record = bench.split.test[index]

    def read() -> tuple[np.ndarray, Mapping[str, MaskCase]]:
        truth = record.masks[bench.task].read()
        return truth, {each.name: each.case(index, truth.shape) for each in measured}

    return Example(record.name_below(bench.root), record.path, read)
