"""The real photographs that the presets are trained and measured on, and which subjects serve which purpose."""

import csv
import os
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

LONDON_SUBJECTS = {"train": range(117), "validation": range(117, 126), "test": range(126, 1000)}
CHASE_SUBJECTS = {"train": range(11), "test": range(11, 15)}


def root() -> Path:
    """The folder that holds `london`, `chase_db1` and `closeups`."""
    if "SCLERA_KERAS_DATA" not in os.environ:
        raise SystemExit("Set SCLERA_KERAS_DATA to the folder of real photographs: see docs/data.md.")
    return Path(os.environ["SCLERA_KERAS_DATA"])


def london(part: str) -> list[tuple[Path, Path]]:
    """Photographs with their model-labelled sclera masks."""
    masks = [
        mask for mask in sorted(root().glob("london/*/*_sclera.png")) if int(mask.parent.name) in LONDON_SUBJECTS[part]
    ]
    return [(mask.with_name(mask.name.replace("_sclera", "")), mask) for mask in masks]


def london_landmarks(photograph: Path) -> dict[str, np.ndarray]:
    """The (x, y) points of the `iris`, `upper_lid` and `lower_lid`; lids run from left to right."""
    return {part: np.array(points) for part, points in _landmarks(photograph.parents[1])[photograph.stem].items()}


@cache
def _landmarks(folder: Path) -> dict[str, dict[str, list[tuple[float, float]]]]:
    points: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    with (folder / "landmarks.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            points[row["stem"]][row["part"]].append((float(row["x"]), float(row["y"])))
    for parts in points.values():
        parts["upper_lid"].sort()
        parts["lower_lid"].sort()
    return points


def chase(part: str) -> list[tuple[Path, Path]]:
    """Retinal photographs with the first observer's vessel tracings."""
    photographs = [
        path for path in sorted(root().glob("chase_db1/*.jpg")) if int(path.stem[6:8]) in CHASE_SUBJECTS[part]
    ]
    return [(path, path.with_name(f"{path.stem}_1stHO.png")) for path in photographs]
