"""Curves fit for a paper. Each `draw_` function fills one set of axes."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from sclera_keras.io.files import replacing
from sclera_keras.metrics import Scores, precision_recall

_TICKS = np.array([0.01, 0.1, 1, 5, 20, 50])  # per cent
_DASHES = ("-", "--", "-.", ":")  # so that curves differ in grey print too


def panels(count: int, title: str = "") -> tuple[Figure, list[Axes]]:
    """A row of square axes."""
    figure = Figure(figsize=(4.2 * count, 4.3), layout="constrained")
    figure.suptitle(title)
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def save(figure: Figure, path: Path, dpi: int = 200) -> None:
    """As PNG, PDF or SVG, by the suffix."""
    with replacing(path) as draft:
        figure.savefig(draft, dpi=dpi)


def draw_det(axes: Axes, curves: Mapping[str, Scores], title: str = "DET") -> None:
    """On normal-deviate axes, where Gaussian scores make straight lines."""
    for (label, scores), dashes in zip(curves.items(), cycle(_DASHES)):
        false_matches, verified, _ = scores.roc
        rates = np.clip([false_matches, 1 - verified], 1e-7, 1 - 1e-7)
        axes.plot(*ndtri(rates), dashes, label=f"{label} (EER {100 * scores.eer:.1f} %)")
    labels = [f"{tick:g}" for tick in _TICKS]
    axes.set_xticks(ndtri(_TICKS / 100), labels)
    axes.set_yticks(ndtri(np.append(_TICKS[1:], 90) / 100), [*labels[1:], "90"])
    axes.set(xlim=ndtri([5e-5, 0.6]), ylim=ndtri([5e-4, 0.95]))
    _finish(axes, title, "False matches (%)", "Misses (%)")


def draw_roc(axes: Axes, curves: Mapping[str, Scores], title: str = "ROC") -> None:
    """With false accepts on a logarithmic axis, down to the least rate that can be measured."""
    least = max(1e-6, min(1 / len(scores.acquired[1]) for scores in curves.values()))
    for (label, scores), dashes in zip(curves.items(), cycle(_DASHES)):
        axes.plot(np.maximum(scores.roc[0], least / 2), scores.roc[1], dashes, label=f"{label} (AUC {scores.auc:.3f})")
    axes.set(xscale="log", xlim=(min(least, 0.1), 1), ylim=(0, 1.02))
    _finish(axes, title, "False-accept rate", "Verification rate")


def draw_cmc(axes: Axes, curves: Mapping[str, np.ndarray], title: str = "CMC") -> None:
    for (label, rates), dashes in zip(curves.items(), cycle(_DASHES)):
        axes.plot(np.arange(1, len(rates) + 1), rates, dashes, label=f"{label} (rank 1: {rates[0]:.3f})")
    axes.set(xlim=(1, None), ylim=(0, 1.02))
    axes.locator_params("x", integer=True)
    _finish(axes, title, "Rank", "Identification rate")


def draw_histograms(axes: Axes, scores: Scores, distance: bool = False) -> None:
    kinds = [(-1 if distance else 1) * kind[np.isfinite(kind)] for kind in scores.acquired]
    edges = np.histogram_bin_edges(np.concatenate(kinds), 50)
    for label, kind in zip(("genuine", "impostor"), kinds, strict=True):
        axes.hist(
            kind, edges.tolist(), weights=np.ones(len(kind)) / len(kind), alpha=0.6, label=f"{label} ({len(kind)})"
        )
    _finish(axes, "Scores", "Distance" if distance else "Score", "Share")


def draw_precision_recall(axes: Axes, curves: Mapping[str, np.ndarray], title: str) -> None:
    """From each image's `overlaps_by_threshold`. The band is one standard deviation of precision over images."""
    for (label, counts), dashes in zip(curves.items(), cycle(_DASHES)):
        recall, precision, spread = precision_recall(counts)
        (line,) = axes.plot(recall, precision, dashes if np.ptp(recall) else "o", label=label)
        axes.fill_between(recall, precision - spread, precision + spread, color=line.get_color(), alpha=0.1, lw=0)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    _finish(axes, title, "Recall", "Precision")


def _finish(axes: Axes, title: str, across: str, up: str) -> None:
    axes.set(title=title, xlabel=across, ylabel=up)
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)
