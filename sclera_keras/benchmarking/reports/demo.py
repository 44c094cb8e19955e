"""The demo: a few rendered eyes, the scores of their pairs, and one figure."""

from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from sclera_keras.benchmarking.reports import plots
from sclera_keras.benchmarking.reports.pictures import overlay, side_by_side
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.eye import Eye
from sclera_keras.io.parallel import Progress, ordered_map, silently
from sclera_keras.matching import dense, geometric
from sclera_keras.matching.matchers import GEOMETRIC
from sclera_keras.pipeline import EyeReader

_EYE_LETTERS = "ABC"
_SHOTS_PER_EYE = 2
_CAPTURE_STREAM = 7  # ends the seed of each capture; another number gives other photographs
_MATCHERS = ("geometric", "scleranet")

_FIGURE_INCHES = (12, 4.9)
_ROW_HEIGHTS = (1.3, 1)  # of the photographs, and of the matches
_DPI = 110
_TRIMMED_ROWS = 70  # from the top and the bottom of a pattern, which hold little sclera


class Shot(NamedTuple):
    """One rendered photograph, and the eye found in it. Its name is its eye's letter and a number, such as "A1"."""

    name: str
    image: np.ndarray
    eye: Eye


def take_shots(reader: EyeReader, seed: int = 0, progress: Progress = silently) -> list[Shot]:
    """Render and read two photographs each of three eyes that look ahead: A1, A2, B1, B2, C1 and C2."""

    def shoot(index: int) -> Shot:
        subject, number = divmod(index, _SHOTS_PER_EYE)
        rng = np.random.default_rng([seed, subject, number, _CAPTURE_STREAM])
        image = render(Identity.draw(seed, subject), Capture.draw(rng, "straight")).image
        return Shot(f"{_EYE_LETTERS[subject]}{number + 1}", image, reader(image))

    count = len(_EYE_LETTERS) * _SHOTS_PER_EYE
    return list(progress(ordered_map(shoot, range(count)), count, "Rendering and reading eyes"))


def score_shots(reader: EyeReader, shots: list[Shot]) -> list[dict[str, object]]:
    """A row for each pair, the genuine ones first: `pair`, `kind`, and a score under each matcher's name."""
    rows: list[dict[str, object]] = []
    for reference, probe in combinations(shots, 2):
        kind = "genuine" if reference.name[0] == probe.name[0] else "impostor"
        scores = {matcher: reader.compare(reference.eye, probe.eye, matcher) for matcher in _MATCHERS}
        rows.append({"pair": f"{reference.name} {probe.name}", "kind": kind, **scores})
    return sorted(rows, key=lambda row: row["kind"] == "impostor")


def save_figure(shots: list[Shot], path: Path) -> None:
    """Draw what was found in A1, A2 and B1, above the vessel matches of a genuine and an impostor pair."""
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
        match = geometric.match(GEOMETRIC.template(reference.eye), GEOMETRIC.template(probe.eye), dense.judge)
        picture = side_by_side(reference.eye.pattern, probe.eye.pattern, match)
        title = f"{reference.name} and {probe.name}: {len(match.first)} places agree, score {match.score:.1f}"
        show(cell, picture[_TRIMMED_ROWS:-_TRIMMED_ROWS], title)

    show_shot(grid[0, 0:2], reference, "A rendered eye")
    show_shot(grid[0, 2:4], genuine, "The same eye again")
    show_shot(grid[0, 4:6], impostor, "Another eye")
    show_match(grid[1, 0:3], genuine)
    show_match(grid[1, 3:6], impostor)
    plots.save(figure, path, _DPI)
