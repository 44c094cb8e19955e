"""What `evaluate masks` prints and draws."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.metrics import MASK_FIGURES


def table_rows(figures: Mapping[str, Any]) -> list[dict[str, object]]:
    """The rows `mean`, `std` and `pooled`, each with its cells by heading."""
    rows = {"mean": {name: figures[name] for name in MASK_FIGURES}, "std": figures["std"], "pooled": figures["pooled"]}
    return [{f"{figures['images']} images": name, **cells} for name, cells in rows.items()]


def save_curve(overlaps: Sequence[np.ndarray], part: str, path: Path) -> None:
    """Plot precision against recall, from each image's overlaps at every threshold."""
    from sclera_keras.benchmarking.reports import plots  # matplotlib is slow to load, and most runs plot nothing

    figure, (axes,) = plots.panels(1)
    plots.draw_precision_recall(axes, {f"{len(overlaps)} images": np.stack(overlaps)}, part.capitalize())
    plots.save(figure, path)
