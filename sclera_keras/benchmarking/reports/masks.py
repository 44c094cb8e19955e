"""What `evaluate masks` prints and draws."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.metrics import MASK_FIGURES


def table_rows(figures: Mapping[str, Any], threshold: float) -> list[dict[str, object]]:
    """The rows `mean`, `std` and `pooled`, each with its cells by heading, at this `threshold`."""
    rows = {"mean": {name: figures[name] for name in MASK_FIGURES}, "std": figures["std"], "pooled": figures["pooled"]}
    return [{f"{figures['images']} images, Δ = {threshold:.3g}": name, **cells} for name, cells in rows.items()]


def in_words(figures: Mapping[str, Any]) -> dict[str, object]:
    """A competition's figures, by the label of each printed line."""
    return {key: value for key, value in figures.items() if key != "f1_interval"}


def save_curve(overlaps: Sequence[np.ndarray], part: str, path: Path) -> None:
    """Plot precision against recall, from each image's overlaps at every threshold."""
    from sclera_keras.benchmarking.reports import plots  # matplotlib is slow to load, and most runs plot nothing

    figure, (whole, zoomed) = plots.panels(2)
    curves = {f"{len(overlaps)} images": np.stack(overlaps)}
    plots.draw_precision_recall(whole, curves, part.capitalize())
    plots.draw_precision_recall_zoomed(zoomed, curves, f"{part.capitalize()}: zoomed")
    plots.save(figure, path)
