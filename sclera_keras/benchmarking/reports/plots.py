"""Plots fit for a paper. Each `draw_` function fills one set of axes, with its `curves` by their labels."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from sclera_keras.io.files import replacing
from sclera_keras.metrics import Scores, best_threshold, mask_figures, precision_recall
from sclera_keras.metrics.masks import F1, PRECISION, RECALL
from sclera_keras.metrics.repeats import Repeats

_PANEL_WIDTH = 4.2  # inches
_PANEL_HEIGHT = 4.3
_LINE_STYLES = ("-", "--", "-.", ":")  # so that curves differ in grey print too
_RATE_LIMITS = (0, 1.02)  # so that a curve at 1 is not lost in the frame
_HISTOGRAM_BINS = 50
_MAX_LABELS_INSIDE = 4  # a longer legend would cover its curves
_LEGEND_ROW_HEIGHT = 0.18  # inches

_DET_TICKS = (0.01, 0.1, 1, 2, 5, 20, 50, 90)  # per cent
_DET_STARTS = (5e-5, 0.2)  # an axis starts at the rate of one error, within these bounds
_DET_MAX_FMR = 0.6
_DET_MAX_FNMR = 0.95

# The ROC's axis starts at the least measurable FMR, within these bounds.
_ROC_MIN_START = 1e-6
_ROC_MAX_START = 0.1

# The zoomed panel holds the best F1 of each system that is this near the leader's, with a margin around them.
_ZOOM_F1_RANGE = 0.15
_ZOOM_MARGIN = 0.06

_GRID_COLUMN_WIDTH = 1.6  # inches
_GRID_ROW_HEIGHT = 1.1
_THUMBNAIL_WIDTH = 320  # pixels


def panels(count: int) -> tuple[Figure, list[Axes]]:
    """A figure with a row of `count` square axes."""
    figure = Figure(figsize=(_PANEL_WIDTH * count, _PANEL_HEIGHT), layout="constrained")
    (row,) = figure.subplots(1, count, squeeze=False)
    return figure, list(row)


def save(figure: Figure, path: Path, dpi: int = 200) -> None:
    """Write a figure, whole or not at all. The suffix chooses PNG, PDF or SVG."""
    with replacing(path) as draft:
        figure.savefig(draft, dpi=dpi)


def draw_det(axes: Axes, curves: Mapping[str, Scores | Repeats], title: str = "DET") -> None:
    """Draw FNMR against FMR on normal-deviate axes, where Gaussian scores make straight lines."""
    for (label, scores), style in zip(curves.items(), cycle(_LINE_STYLES)):
        fmr, fnmr = scores.roc.fmr, 1 - scores.roc.verification_rate
        is_measured = (np.minimum(fmr, fnmr) > 0) & (np.maximum(fmr, fnmr) < 1)  # so it ends at one error of each kind
        label = f"{_plain(label)} (EER {100 * scores.eer:.1f} %)"
        axes.plot(ndtri(fmr[is_measured]), ndtri(fnmr[is_measured]), style, label=label)
    most_genuine, most_impostors = np.max([[*map(len, scores.acquired)] for scores in curves.values()], axis=0)
    for axis, count, highest in ((axes.xaxis, most_impostors, _DET_MAX_FMR), (axes.yaxis, most_genuine, _DET_MAX_FNMR)):
        lowest = np.clip(1 / count, *_DET_STARTS)
        ticks = [tick for tick in _DET_TICKS if lowest <= tick / 100 <= highest and (tick != 2 or lowest > 0.01)]
        axis.set_ticks(ndtri(np.array(ticks) / 100), [f"{tick:g}" for tick in ticks])
        axes.set(**{f"{axis.axis_name}lim": ndtri([lowest, highest])})
    _label(axes, title, "False match rate (%)", "False non-match rate (%)")


def draw_roc(axes: Axes, curves: Mapping[str, Scores | Repeats], title: str = "ROC") -> None:
    """Draw the verification rate against FMR, on a logarithmic axis down to the least FMR that can be measured."""
    most_impostors = max(len(impostor) for _, impostor in (scores.acquired for scores in curves.values()))
    least_fmr = max(_ROC_MIN_START, 1 / most_impostors)
    for (label, scores), style in zip(curves.items(), cycle(_LINE_STYLES)):
        fmr = np.maximum(scores.roc.fmr, least_fmr / 2)  # 0 has no logarithm
        axes.plot(fmr, scores.roc.verification_rate, style, label=f"{_plain(label)} (AUC {scores.auc:.3f})")
    axes.set(xscale="log", xlim=(min(least_fmr, _ROC_MAX_START), 1), ylim=_RATE_LIMITS)
    _label(axes, title, "False match rate", "Verification rate")


def draw_cmc(axes: Axes, curves: Mapping[str, np.ndarray], title: str = "CMC") -> None:
    """Draw the identification rate against rank, from each `Trials.cmc`."""
    for (label, rates), style in zip(curves.items(), cycle(_LINE_STYLES)):
        ranks = np.arange(1, len(rates) + 1)
        axes.plot(ranks, rates, style, label=f"{_plain(label)} (rank 1: {rates[0]:.3f})")
    axes.set(xlim=(1, None), ylim=_RATE_LIMITS)
    axes.locator_params("x", integer=True)
    _label(axes, title, "Rank", "Identification rate")


def draw_histograms(axes: Axes, scores: Scores, distance: bool = False) -> None:
    """Draw the distributions of the finite genuine and impostor scores. If `distance`, they are negated first."""
    sign = -1 if distance else 1
    genuine, impostor = (sign * values[np.isfinite(values)] for values in scores.acquired)
    edges = np.histogram_bin_edges(np.concatenate([genuine, impostor]), _HISTOGRAM_BINS)
    for label, values in [("genuine", genuine), ("impostor", impostor)]:
        weights = np.ones(len(values)) / len(values)
        axes.hist(values, edges.tolist(), weights=weights, alpha=0.6, label=f"{label} ({len(values)})")
    _label(axes, "Scores", "Distance" if distance else "Score", "Share")


def draw_precision_recall(axes: Axes, curves: Mapping[str, np.ndarray], title: str) -> None:
    """Draw mean precision, ± one standard deviation, against mean recall. A dot marks the best F1.

    Each curve is int (images, 256, 3): every image's `overlaps_by_threshold`.
    """
    for (label, counts), style in zip(curves.items(), cycle(_LINE_STYLES)):
        recall, precision, spread = precision_recall(counts)
        is_one_point = np.ptp(recall) == 0  # as for predictions that are already binary
        (line,) = axes.plot(recall, precision, "o" if is_one_point else style, label=_plain(label))
        best = _at_best_f1(counts)
        axes.plot(best[RECALL], best[PRECISION], "o", color=line.get_color(), markeredgecolor="black", zorder=3)
        axes.fill_between(recall, precision - spread, precision + spread, color=line.get_color(), alpha=0.1, lw=0)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    _label(axes, title, "Recall", "Precision")


def draw_precision_recall_zoomed(axes: Axes, curves: Mapping[str, np.ndarray], title: str) -> None:
    """As `draw_precision_recall`, but close around the leaders' best F1, as in the second panel of Fig. 13.7."""
    draw_precision_recall(axes, curves, title)
    best = np.array([_at_best_f1(counts) for counts in curves.values()])
    leaders = best[best[:, F1] >= best[:, F1].max() - _ZOOM_F1_RANGE][:, [RECALL, PRECISION]]
    limits = max(leaders.min() - _ZOOM_MARGIN, 0), min(leaders.max() + _ZOOM_MARGIN, 1)
    axes.set(xlim=limits, ylim=limits)


def _at_best_f1(counts: np.ndarray) -> np.ndarray:
    return mask_figures(counts[:, best_threshold(counts)]).mean(axis=0)


def picture_grid(columns: Mapping[str, Sequence[np.ndarray]]) -> Figure:
    """Lay out masks or RGB pictures in titled `columns` of equal length."""
    rows = max(len(pictures) for pictures in columns.values())
    figure = Figure(figsize=(_GRID_COLUMN_WIDTH * len(columns), _GRID_ROW_HEIGHT * rows), layout="constrained")
    grid = figure.subplots(rows, len(columns), squeeze=False)
    for column, (title, pictures) in zip(grid.T, columns.items(), strict=True):
        column[0].set_title(_plain(title), fontsize=8)
        for axes, picture in zip(column, pictures, strict=True):
            axes.imshow(thumbnail(picture), cmap="gray", vmin=0, vmax=255)
            axes.set_axis_off()
    return figure


def thumbnail(picture: np.ndarray, width: int = _THUMBNAIL_WIDTH) -> np.ndarray:
    """A mask or an RGB uint8 `picture`, as uint8 of this `width`."""
    levels = picture * np.uint8(255) if picture.dtype == bool else picture
    height = max(1, round(width * levels.shape[0] / levels.shape[1]))
    return cv2.resize(levels, (width, height), interpolation=cv2.INTER_AREA)


def _plain(text: str) -> str:
    """Matplotlib takes dollars for mathematics, and hides a label that begins with an underscore."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


def _label(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    axes.set(title=title, xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    _, labels = axes.get_legend_handles_labels()
    if len(labels) <= _MAX_LABELS_INSIDE:
        axes.legend(fontsize=8)
        return
    axes.legend(fontsize=8, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=5)
    figure = cast(Figure, axes.figure)
    figure.set_figheight(max(figure.get_figheight(), _PANEL_HEIGHT + _LEGEND_ROW_HEIGHT * len(labels)))
