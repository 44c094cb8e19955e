"""The figures of `evaluation.segmentation` as JSON, a table and a curve."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclera_keras.benchmarking.protocols.masks import MaskFigures


def as_json(figures: MaskFigures) -> dict[str, object]:
    """Lay out what `evaluate masks --json` prints.

    Args:
        figures: From `figures_of`.

    Returns:
        The figures by their JSON keys. The four means stand at the top level.
    """
    others = {key: value for key, value in figures.items() if key != "mean"}
    return {**figures["mean"], **others}


def table_rows(figures: MaskFigures) -> list[dict[str, object]]:
    """Lay out what `evaluate masks` prints.

    Args:
        figures: From `figures_of`.

    Returns:
        The rows `mean`, `std` and `pooled`, each with its cells by heading.
    """
    heading = f"{figures['images']} images"
    return [
        {heading: "mean", **figures["mean"]},
        {heading: "std", **figures["std"]},
        {heading: "pooled", **figures["pooled"]},
    ]


def save_curve(curves: Sequence[np.ndarray], part: str, path: Path) -> None:
    """Plot precision against recall.

    Args:
        curves: int (256, 3) each: every image's `curve_of`.
        part: What the masks show, such as "sclera", for the title.
        path: A PNG, PDF or SVG file.

    Raises:
        WriteError: The file cannot be written.
    """
    from sclera_keras.benchmarking.reports import plots  # matplotlib is slow to load, and most runs plot nothing

    figure, (axes,) = plots.panels(1)
    plots.draw_precision_recall(axes, {f"{len(curves)} images": np.stack(curves)}, part.capitalize())
    plots.save(figure, path)
