"""Tables 13.4 and 13.5 of Rot et al.: how well each system finds the sclera, or its vessels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import PurePosixPath

import numpy as np

from sclera_keras import metrics
from sclera_keras.benchmarking.bench import Arrays, Bench
from sclera_keras.benchmarking.figures.masks import figures_under
from sclera_keras.benchmarking.figures.results import (
    Example,
    Figure,
    Findings,
    MaskCase,
    Row,
    ScoreTable,
    Subset,
    differences_of,
)
from sclera_keras.benchmarking.protocols.groups import Group
from sclera_keras.benchmarking.protocols.masks import count_overlaps, map_to_threshold
from sclera_keras.benchmarking.systems.segmenters import Segmenter, open_segmenter
from sclera_keras.benchmarking.systems.system import System
from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.io.tables import spreadsheet_text
from sclera_keras.metrics.intervals import Resampling
from sclera_keras.metrics.masks import F1, MASK_FIGURES, MAX_LEVEL, THRESHOLDS, Overlap, levels_of
from sclera_keras.metrics.ssbc import Entry

_WORST_OF_EACH = 6
_MAX_WORST = 24
_TYPICAL_QUANTILES = (0.9, 0.5, 0.1)


def run(bench: Bench, systems: Sequence[System]) -> Findings:
    """Score the `systems` on the test part of a `bench`, as the paper or a competition does."""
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
        protocol={"photographs": len(bench.split.test), "scoring": bench.options.scoring},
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
        self._is_competing = bench.options.scoring != "paper"
        self._entry, self._is_refused = self._count(bench.split.test)
        self._level = metrics.best_threshold(self._entry.maps)
        if not self._is_competing:
            self._entry = self._entry._replace(masks=self._entry.maps[:, self._level])
        self.figures = metrics.mask_figures(self._entry.masks)

    def row(self, resampling: Resampling) -> Row:
        bench, segmenter, entry = self._bench, self._segmenter, self._entry
        figures = figures_under(bench.options.scoring, entry, resampling)
        if self._is_competing:
            thresholds = {"threshold": None if segmenter.mask_of else segmenter.threshold}
        else:
            level = self._validated_level()
            thresholds = {"threshold": float(THRESHOLDS[self._level]), "validation_threshold": None}
            figures["f1_at_validation_threshold"] = Figure(None)
            if level is not None:
                thresholds["validation_threshold"] = float(THRESHOLDS[level])
                f1s = metrics.mask_figures(entry.maps[:, level])[:, F1]
                figures["f1_at_validation_threshold"] = Figure.of(f1s, resampling.means(f1s), resampling)
        details = {
            **thresholds,
            "agt_window": self._agt_window,
            "pooled": metrics.summarise_masks(entry.masks)["pooled"],
            "seconds": segmenter.work and bench.seconds(segmenter.key, segmenter.work),
        }
        columns = ("path", "subject", *MASK_FIGURES, "true_positives", "false_positives", "false_negatives", "refused")
        scores, subsets = ScoreTable(columns, self._score_rows), list(map(self._subset, bench.groups))
        refused = int(self._is_refused.sum())
        return Row(self.name, figures, refused, details, scores, overlaps=entry.maps, subsets=subsets)

    def case(self, index: int, shape: tuple[int, ...]) -> MaskCase:
        record = self._bench.split.test[index]

        def read() -> Arrays:
            probability, mask, _ = self._predict(record, shape)
            return {"levels": levels_of(probability), "mask": mask}

        stored = self._bench.cached(self._key("case"), read, record)
        probability = stored["levels"] / np.float32(MAX_LEVEL)
        at_best = levels_of(map_to_threshold(probability, self._agt_window)) > self._level
        return MaskCase(float(self.figures[index, F1]), probability, stored["mask"] if self._is_competing else at_best)

    def _subset(self, group: Group) -> Subset:
        options = self._bench.options
        subjects = [self._bench.split.test[index].subject for index in np.flatnonzero(group.members)]
        figures = figures_under(options.scoring, self._entry.of(group.members), Resampling(subjects, options.seed))
        counts = {"subjects": len(set(subjects)), "photographs": len(subjects)}
        return Subset(group.column, group.value, counts, figures)

    def _validated_level(self) -> int | None:
        if not self._bench.split.validation:
            return None
        entry, is_refused = self._count(self._bench.split.validation)
        return None if is_refused.all() else metrics.best_threshold(entry.maps[~is_refused])

    def _count(self, records: Sequence[Record]) -> tuple[Entry, np.ndarray]:
        """The pixel counts, and whether each photograph was refused."""
        bench = self._bench

        def count(record: Record) -> Arrays:
            truth = record.masks[bench.task].read()
            probability, mask, is_refused = self._predict(record, truth.shape)
            return {
                "masks": np.array(Overlap.of(mask, truth)),
                "maps": count_overlaps(probability, truth, self._agt_window),
                "pixels": np.array(truth.size),
                "refused": np.array(is_refused),
            }

        def cached(record: Record) -> Arrays:
            key = self._key("counts", self._agt_window, record.masks[bench.task])
            return bench.cached(key, partial(count, record), record)

        is_ours = self._segmenter.key is not None or self._segmenter.work is None
        counted = bench.each(cached, records, f"Scoring {self.name}", threaded=is_ours)
        *counts, is_refused = (np.stack([each[name] for each in counted]) for name in (*Entry._fields, "refused"))
        return Entry(*counts), is_refused

    def _predict(self, record: Record, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, bool]:
        """The system's map, its own binary mask, and whether it failed to give either, which is then empty."""
        segmenter = self._segmenter
        probability, is_refused = uncut, lacks_mask = self._map(segmenter.map_of, record, shape)
        if self._is_competing and segmenter.mask_of:
            uncut, lacks_mask = self._map(segmenter.mask_of, record, shape)
        return probability, uncut > segmenter.threshold, is_refused or lacks_mask

    def _map(
        self, map_of: Callable[[Record], np.ndarray | None], record: Record, shape: tuple[int, ...]
    ) -> tuple[np.ndarray, bool]:
        found = map_of(record)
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
            counts = self._entry.masks[index].tolist()
            yield (*names, *self.figures[index].tolist(), *counts, int(self._is_refused[index]))


def _example(bench: Bench, measured: Sequence[_Measured], index: int) -> Example:
    record = bench.split.test[index]

    def read() -> tuple[np.ndarray, Mapping[str, MaskCase]]:
        truth = record.masks[bench.task].read()
        return truth, {each.name: each.case(index, truth.shape) for each in measured}

    return Example(record.name_below(bench.root), record.path, read)
