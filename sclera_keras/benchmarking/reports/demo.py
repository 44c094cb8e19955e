"""The demo's table, and the one figure that it has to show."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from sclera_keras.benchmarking.protocols.shots import Shot, compare_shots, take_shots
from sclera_keras.benchmarking.reports import plots
from sclera_keras.benchmarking.reports.pictures import overlay, side_by_side
from sclera_keras.matching import features, geometric
from sclera_keras.pipeline import EyeReader

__all__ = ["Shot", "save_figure", "score_shots", "take_shots"]

_FIGURE_INCHES = (12, 4.9)
_ROW_HEIGHTS = (1.3, 1)  # of the photographs, and of the matches
_DPI = 110
_TRIMMED_ROWS = 70  # from the top and the bottom of a pattern, which hold little sclera


def score_shots(reader: EyeReader, shots: list[Shot]) -> list[dict[str, object]]:
    """Compare the shots, and lay out the demo's table.

    Args:
        reader: The one that read them.
        shots: From `take_shots`.

    Returns:
        A row for each pair, the genuine ones first: `pair`, `kind`, and a score under each matcher's name.
    """
    pairs = sorted(compare_shots(reader, shots), key=lambda pair: not pair.genuine)
    return [
        {"pair": f"{pair.reference} {pair.probe}", "kind": "genuine" if pair.genuine else "impostor", **pair.scores}
        for pair in pairs
    ]


def save_figure(shots: list[Shot], path: Path) -> None:
    """Draw what was found in three photographs, over the vessel matches of a genuine and an impostor pair.

    Args:
        shots: From `take_shots`. The first two show one eye, and the third another.
        path: The image file. Its folder is made.

    Raises:
        WriteError: The file cannot be written.
    """
    reference, genuine, impostor = shots[:3]
    figure = Figure(figsize=_FIGURE_INCHES, layout="constrained")
    grid = figure.add_gridspec(2, 6, height_ratios=_ROW_HEIGHTS)

    def show(cell: SubplotSpec, picture: np.ndarray, title: str) -> None:
        axes = figure.add_subplot(cell)
        axes.imshow(picture)
        axes.set_title(title, fontsize=11)
        axes.set_axis_off()

    def show_shot(cell: SubplotSpec, shot: Shot, caption: str) -> None:
        show(cell, overlay(shot.image, shot.eye), f"{caption} ({shot.name})")

    def show_match(cell: SubplotSpec, probe: Shot) -> None:
        match = geometric.match(features.extract(reference.eye.pattern), features.extract(probe.eye.pattern))
        picture = side_by_side(reference.eye.pattern, probe.eye.pattern, match)
        title = f"{reference.name} and {probe.name}: {len(match.first)} places agree, score {match.score:.1f}"
        show(cell, picture[_TRIMMED_ROWS:-_TRIMMED_ROWS], title)

    show_shot(grid[0, 0:2], reference, "A rendered eye")
    show_shot(grid[0, 2:4], genuine, "The same eye again")
    show_shot(grid[0, 4:6], impostor, "Another eye")
    show_match(grid[1, 0:3], genuine)
    show_match(grid[1, 3:6], impostor)
    plots.save(figure, path, _DPI)
