"""What `evaluate scores` prints and draws."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.benchmarking.figures.scores import identification_rates
from sclera_keras.metrics import Scores, Trials


def in_words(figures: Mapping[str, Any]) -> dict[str, object]:
    """The value of each printed line, by its label."""
    lines = {key: value for key, value in figures.items() if key not in ("verification_rate", "eer_interval")}
    lines["threshold"] = f"{figures['threshold']:.7g}"
    if "eer_interval" in figures:
        interval = figures["eer_interval"]
        lines["eer, 95 % interval"] = "{:.4f} to {:.4f}".format(*interval) if interval else "too few subjects"
    for fmr, rate in figures["verification_rate"].items():
        lines[f"verified at {100 * float(fmr):g} % false accepts"] = "not measurable" if rate is None else rate
    return lines


def save_curves(found: Scores | Trials, path: Path, distance: bool = False) -> None:
    """Plot the histograms, the DET and ROC curves and, where the photographs are known, the CMC curve."""
    from sclera_keras.benchmarking.reports import plots  # matplotlib is slow to load, and most runs plot nothing

    if isinstance(found, Trials):
        scores = found.scores
        cmc = identification_rates(found)
    else:
        scores = found
        cmc = np.zeros(0)
    figure, axes = plots.panels(4 if len(cmc) else 3)
    plots.draw_histograms(axes[0], scores, distance)
    plots.draw_det(axes[1], {"scores": scores})
    plots.draw_roc(axes[2], {"scores": scores})
    if len(cmc):
        plots.draw_cmc(axes[3], {"scores": cmc})
    plots.save(figure, path)
