"""Curves of error rates."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from sclera_keras.metrics import Scores

_TICKS = np.array([0.01, 0.1, 1, 5, 20, 50])  # per cent


def save_det_curves(panels: Mapping[str, Mapping[str, Scores]], path: Path, title: str = "") -> None:
    """One panel of named DET curves for each title. On normal-deviate axes, Gaussian scores make straight lines."""
    figure = Figure(figsize=(4.2 * len(panels), 4.4), layout="constrained")
    for axes, (name, curves) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for label, scores in curves.items():
            false_matches, verified, _ = scores.roc
            rates = np.clip([false_matches, 1 - verified], 1e-7, 1 - 1e-7)
            axes.plot(*ndtri(rates), label=f"{label} (EER {100 * scores.eer:.1f} %)")
        limits, labels = ndtri([5e-5, 0.6]), [f"{tick:g}" for tick in _TICKS]
        axes.set(title=name, xlabel="False matches (%)", ylabel="Misses (%)", xlim=limits, ylim=ndtri([5e-4, 0.95]))
        axes.set_xticks(ndtri(_TICKS / 100), labels)
        axes.set_yticks(ndtri(np.append(_TICKS[1:], 90) / 100), [*labels[1:], "90"])
        axes.grid(alpha=0.3)
        axes.legend(loc="upper right", fontsize=9)
    figure.suptitle(title)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
