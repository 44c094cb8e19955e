"""The figures of one set of scores."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.metrics import Scores, Trials

FALSE_ACCEPT_RATES = (0.01, 0.001, 0.0001)


def figures_of(
    found: Scores | Trials,
    rates: Sequence[float] = FALSE_ACCEPT_RATES,
    threshold: float | None = None,
    distance: bool = False,
    seed: int = 0,
) -> dict[str, Any]:
    """Rates are fractions, and None where they cannot be measured. With `distance`, thresholds are distances."""
    scores, sign = found.scores if isinstance(found, Trials) else found, -1 if distance else 1
    genuine, impostor = map(len, scores.acquired)
    threshold = scores.eer_threshold if threshold is None else sign * threshold
    false_matches, misses = scores.errors_at(threshold)
    figures = {
        "eer": scores.eer,
        "auc": scores.auc,
        "genuine": genuine,
        "impostor": impostor,
        "failures_to_acquire": scores.failures,
        "threshold": sign * threshold,
        "false_matches": false_matches,
        "misses": misses,
        "verification_rate": {f"{rate:g}": scores.verification_rate(rate) for rate in rates},
    }
    if isinstance(found, Trials):
        ranks = identification_rates(found)
        figures |= {"eer_interval": found.eer_interval(seed), "rank1": float(ranks[0]) if len(ranks) else None}
    return figures


def identification_rates(trials: Trials) -> np.ndarray:
    """The CMC curve. Where each pair of a batch stands once, as `compare` writes them, either end is a probe."""
    if not np.intersect1d(trials.references, trials.probes).size:
        return trials.cmc()
    references, probes = np.append(trials.references, trials.probes), np.append(trials.probes, trials.references)
    return replace(trials, values=np.tile(trials.values, 2), references=references, probes=probes).cmc()


def in_words(figures: dict[str, Any]) -> dict[str, Any]:
    """`figures_of`, one line each."""
    lines = {name: value for name, value in figures.items() if name not in ("verification_rate", "eer_interval")}
    lines["threshold"] = f"{figures['threshold']:.7g}"
    if interval := figures.get("eer_interval"):
        lines["eer, 95 % interval"] = f"{interval[0]:.4f} to {interval[1]:.4f}"
    for rate, verified in figures["verification_rate"].items():
        lines[f"verified at {100 * float(rate):g} % false accepts"] = "not measurable" if verified is None else verified
    return lines


def save_curves(found: Scores | Trials, path: Path, distance: bool = False) -> None:
    """Histograms, DET, ROC and, where the photographs are known, CMC."""
    from sclera_keras.reports import plots

    scores, ranks = (found.scores, identification_rates(found)) if isinstance(found, Trials) else (found, np.zeros(0))
    figure, row = plots.panels(4 if len(ranks) else 3)
    plots.draw_histograms(row[0], scores, distance)
    plots.draw_det(row[1], {"scores": scores})
    plots.draw_roc(row[2], {"scores": scores})
    if len(ranks):
        plots.draw_cmc(row[3], {"scores": ranks})
    plots.save(figure, path)
