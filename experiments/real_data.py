"""The real photographs that the presets are trained and measured on, and which subjects serve which purpose."""

import csv
import os
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from sclera_keras.eye import Iris

LONDON_SUBJECTS = {"train": range(117), "validation": range(117, 126), "test": range(126, 1000)}
MACRO_NUMBERS = {"train": range(1, 34), "test": range(34, 44)}
CHASE_SUBJECTS = {"train": range(11), "test": range(11, 15)}

# The parts that a recipe may name.
TrainingPart = Literal["train", "validation"]
_Points = list[tuple[float, float]]


class Macro(NamedTuple):
    """A real close-up, with the labels of `experiments/macros`."""

    photograph: Path
    sclera_mask: Path
    iris_mask: Path
    side: str
    tilt: float  # degrees clockwise
    ellipse: tuple[tuple[float, float], tuple[float, float], float] | None  # of the whole iris, as OpenCV takes one


def root() -> Path:
    """The folder that holds `london`, `macros`, `chase_db1` and `closeups`."""
    if "SCLERA_KERAS_DATA" not in os.environ:
        raise SystemExit("Set SCLERA_KERAS_DATA to the folder of real photographs: see docs/data.md.")
    return Path(os.environ["SCLERA_KERAS_DATA"])


def london(part: str) -> list[tuple[Path, Path]]:
    """Each London eye crop of a part of `LONDON_SUBJECTS` that has a model-labelled sclera mask, with that mask."""
    masks = sorted(root().glob("london/*/*_sclera.png"))
    masks = [mask for mask in masks if int(mask.parent.name) in LONDON_SUBJECTS[part]]
    if not masks:
        raise SystemExit(f"{root() / 'london'} has no masks of the {part} subjects: see docs/data.md.")
    return [(mask.with_name(mask.name.replace("_sclera", "")), mask) for mask in masks]


def london_landmarks(photograph: Path) -> dict[str, np.ndarray]:
    """The set's own (x, y) points of a neutral crop's `pupil`, `iris`, `upper_lid` and `lower_lid`.

    Lids run from left to right.
    """
    parts = _landmarks(photograph.parents[1])[photograph.stem]
    return {part: np.array(points) for part, points in parts.items()}


def london_faces(part: str) -> list[Path]:
    """The whole faces of a part of `LONDON_SUBJECTS`, neutral (`_03`) and smiling (`_08`)."""
    faces = [path for path in sorted(root().glob("faces/london/*.jpg")) if int(path.stem[:3]) in LONDON_SUBJECTS[part]]
    if not faces:
        raise SystemExit(f"{root() / 'faces' / 'london'} has no faces of the {part} subjects: see docs/data.md.")
    return faces


def london_crops(face: Path) -> dict[Path, tuple[slice, slice]]:
    """The two eye crops that were cut from a face, each with its rows and columns there."""
    crops = {}
    folder = face.parents[2] / "london"
    for row in _rows(folder / "crops.csv"):
        if row["source"] == face.name:
            x, y, width, height = (int(row[name]) for name in ("x", "y", "width", "height"))
            crops[folder / face.stem[:3] / f"{row['stem']}.png"] = np.s_[y : y + height, x : x + width]
    return crops


def london_irises(face: Path) -> dict[str, Iris]:
    """The subject's own `left` and `right` iris. A smiling face has no points, so its aligned crops place them."""
    neutral = face.with_stem(f"{face.stem[:3]}_03")
    corners = {
        (photograph, crop.stem[3]): np.array([columns.start, rows.start])
        for photograph in (face, neutral)
        for crop, (rows, columns) in london_crops(photograph).items()
    }
    irises = {}
    for row in _rows(face.parent / "eyes.csv"):
        if row["file"] == neutral.name:
            letter = row["side"][0].upper()
            x, y = corners[face, letter] - corners[neutral, letter] + (float(row["x"]), float(row["y"]))
            irises[row["side"]] = Iris(float(x), float(y), float(row["radius"]))
    return irises


def macros(part: str) -> list[Macro]:
    """The macros of a part of `MACRO_NUMBERS`."""
    labels = Path(__file__).with_name("macros")
    found = []
    for row in _rows(labels / "eyes.csv"):
        stem = row["stem"]
        if int(stem[1:]) in MACRO_NUMBERS[part]:
            x, y, width, height, angle = (float(row[name] or 0) for name in ("x", "y", "width", "height", "angle"))
            masks = labels / f"{stem}_sclera.png", labels / f"{stem}_iris.png"
            ellipse = ((x, y), (width, height), angle) if width else None
            found.append(Macro(root() / "macros" / f"{stem}.jpg", *masks, row["side"], float(row["tilt"]), ellipse))
    return found


def chase(part: str) -> list[tuple[Path, Path]]:
    """Each CHASE_DB1 retina of a part of `CHASE_SUBJECTS`, with the first observer's tracing of its vessels."""
    photographs = sorted(root().glob("chase_db1/*.jpg"))
    photographs = [path for path in photographs if int(path.stem.removeprefix("Image_")[:2]) in CHASE_SUBJECTS[part]]
    if not photographs:
        raise SystemExit(f"{root() / 'chase_db1'} has no photographs of the {part} subjects: see docs/data.md.")
    return [(path, path.with_name(f"{path.stem}_1stHO.png")) for path in photographs]


@cache
def _rows(table: Path) -> list[dict[str, str]]:
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


@cache
def _landmarks(folder: Path) -> dict[str, dict[str, _Points]]:
    """By photograph, then by part."""
    points: dict[str, dict[str, _Points]] = defaultdict(lambda: defaultdict(list))
    with (folder / "landmarks.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            points[row["stem"]][row["part"]].append((float(row["x"]), float(row["y"])))
    for parts in points.values():
        parts["upper_lid"].sort()
        parts["lower_lid"].sort()
    return points
