"""The systems' curves, overlaid: a PDF of each kind with its data, and one picture of them all."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from sclera_keras.benchmarking.figures.results import Row
from sclera_keras.benchmarking.reports import plots
from sclera_keras.io.tables import spreadsheet_text, write_table
from sclera_keras.metrics import THRESHOLDS, mask_figures
from sclera_keras.metrics.repeats import Repeats

OVERVIEW = "curves.png"
_MAX_DRAWN = 10  # systems, which is as many as have colours of their own. The data has them all.
_DPI = 130


class _Kind(NamedTuple):
    title: str
    curve_of: Callable[[Row], Any]  # None where a row has none
    draw: Callable[[Axes, Mapping[str, Any], str], None]
    columns: Sequence[str]
    points: Callable[[Any], Iterable[Sequence[float]]]
    zoomed: Callable[[Axes, Mapping[str, Any], str], None] | None = None  # draws a second panel


def _precision_recall_points(overlaps: np.ndarray) -> Iterable[Sequence[float]]:
    figures = mask_figures(overlaps)[..., :3]
    return np.column_stack([THRESHOLDS, figures.mean(axis=0), figures.std(axis=0)]).tolist()


def _roc_points(scores: Repeats) -> np.ndarray:
    """The corners alone, since a run of impostor scores is a straight line."""
    fmr, rate, thresholds = scores.roc
    rises = np.diff(rate) > 0
    is_corner = np.append(True, rises) | np.append(rises, True)
    return np.column_stack([thresholds, fmr, rate])[is_corner]


_KINDS = {
    "precision_recall": _Kind(
        "Precision and recall",
        lambda row: row.overlaps,
        plots.draw_precision_recall,
        ("threshold", "precision", "recall", "f1", "precision_std", "recall_std", "f1_std"),
        _precision_recall_points,
        plots.draw_precision_recall_zoomed,
    ),
    "roc": _Kind(
        "ROC",
        lambda row: row.repeats,
        plots.draw_roc,
        ("threshold", "fmr", "verification_rate"),
        lambda scores: _roc_points(scores).tolist(),
    ),
    "det": _Kind(
        "DET",
        lambda row: row.repeats,
        plots.draw_det,
        ("threshold", "fmr", "fnmr"),
        lambda scores: (_roc_points(scores) * [1, 1, -1] + [0, 0, 1]).tolist(),
    ),
    "cmc": _Kind(
        "CMC",
        lambda row: row.cmc if len(row.cmc) else None,
        plots.draw_cmc,
        ("rank", "identification_rate"),
        lambda rates: enumerate(rates.tolist(), start=1),
    ),
}


def write_curves(rows: Sequence[Row], out: Path) -> None:
    """Write, into the folder `out`, each kind of curve that the `rows` have. Each is the mean over repeats."""
    panels = []
    for name, kind in _KINDS.items():
        by_condition: dict[str, dict[str, Any]] = {}
        for row in rows:
            if (curve := kind.curve_of(row)) is not None:
                by_condition.setdefault(row.condition, {})[row.system] = curve
        if not by_condition:
            continue
        own = [(kind, condition, curves) for condition, curves in by_condition.items()]
        is_overviewed = name == "det" or len(own) == 1
        if kind.zoomed:
            own += [(kind._replace(draw=kind.zoomed), "zoomed", curves) for curves in by_condition.values()]
        _save(own, out / f"{name}.pdf")
        write_table(out / f"{name}.csv", ("system", "condition", *kind.columns), _points(kind, by_condition))
        panels += own if is_overviewed else []
    _save(panels, out / OVERVIEW)


def _save(panels: Sequence[tuple[_Kind, str, Mapping[str, Any]]], path: Path) -> None:
    figure, all_axes = plots.panels(len(panels))
    for axes, (kind, condition, curves) in zip(all_axes, panels, strict=True):
        kind.draw(axes, dict([*curves.items()][:_MAX_DRAWN]), ": ".join(filter(None, (kind.title, condition))))
    plots.save(figure, path, _DPI)


def _points(kind: _Kind, by_condition: Mapping[str, Mapping[str, Any]]) -> Iterator[Sequence[object]]:
    for condition, curves in by_condition.items():
        for system, curve in curves.items():
            yield from ((spreadsheet_text(system), condition, *point) for point in kind.points(curve))
