"""The whole pipeline on a few rendered eyes, with one figure to show for it."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from sclera_keras.eye import Eye
from sclera_keras.io.parallel import Progress, ordered_map, silently
from sclera_keras.matching import features, geometric
from sclera_keras.pipeline import EyeReader
from sclera_keras.reports.pictures import overlay, side_by_side
from sclera_keras.synthetic import Capture, Identity, render

_EYES, _PHOTOGRAPHS = "ABC", 2


@dataclass(frozen=True)
class Shot:
    """One rendered photograph, named by its eye's letter and a number."""

    name: str
    image: np.ndarray
    eye: Eye


def take_shots(reader: EyeReader, seed: int = 0, progress: Progress = silently) -> list[Shot]:
    """Two photographs each of three eyes that look ahead."""

    def shoot(index: int) -> Shot:
        subject, number = divmod(index, _PHOTOGRAPHS)
        capture = Capture.draw(np.random.default_rng([seed, subject, number, 7]), "straight")
        image = render(Identity.draw(seed, subject), capture).image
        return Shot(f"{_EYES[subject]}{number + 1}", image, reader(image))

    count = len(_EYES) * _PHOTOGRAPHS
    return list(progress(ordered_map(shoot, range(count)), count, "Rendering and reading eyes"))


def score_shots(reader: EyeReader, shots: list[Shot]) -> list[dict[str, object]]:
    """Every pair under the two main matchers, the genuine pairs first."""
    rows = [
        {"pair": f"{a.name} {b.name}", "kind": "genuine" if a.name[0] == b.name[0] else "impostor"}
        | {name: reader.compare(a.eye, b.eye, name) for name in ("geometric", "scleranet")}
        for a, b in combinations(shots, 2)
    ]
    return sorted(rows, key=lambda row: str(row["kind"]))  # type: ignore[arg-type]


def save_figure(shots: list[Shot], path: Path) -> None:
    """Three photographs with what was found in them, over the vessel matches of a genuine and an impostor pair."""
    figure = Figure(figsize=(12, 4.9), layout="constrained")
    grid = figure.add_gridspec(2, 6, height_ratios=(1.3, 1))
    first, again, other = shots[:3]

    def show(place: SubplotSpec, picture: np.ndarray, title: str) -> None:
        axes = figure.add_subplot(place)
        axes.imshow(picture)
        axes.set_title(title, fontsize=11)
        axes.set_axis_off()

    for column, (shot, title) in enumerate(
        [(first, "A rendered eye"), (again, "The same eye again"), (other, "Another eye")]
    ):
        show(grid[0, 2 * column : 2 * column + 2], overlay(shot.image, shot.eye), f"{title} ({shot.name})")
    for column, shot in enumerate((again, other)):
        match = geometric.match(*(features.extract(eye.pattern) for eye in (first.eye, shot.eye)))
        title = f"{first.name} and {shot.name}: {len(match.first)} places agree, score {match.score:.1f}"
        show(
            grid[1, 3 * column : 3 * column + 3],
            side_by_side(first.eye.pattern, shot.eye.pattern, match)[70:-70],
            title,
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
