"""A preset's results on a rendered set, worked out once and kept in the work folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import joblib
import numpy as np

from experiments.rendered_sets import SETS, folder_of
from sclera_keras import Pipeline
from sclera_keras.datasets import Record, read_dataset
from sclera_keras.datasets.synthetic import Identity
from sclera_keras.eye import Quality
from sclera_keras.io import images
from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.features import Features
from sclera_keras.matching.matchers import GEOMETRIC
from sclera_keras.metrics import Overlap

# Between strangers, this weight gives the two scores about the same spread.
SCLERANET_WEIGHT = 10

# The score of a reference and a probe, by their indices. NaN where either is refused.
PairScore = Callable[[int, int], float]


@dataclass(frozen=True)
class Reading:
    """One photograph's masks, scored, and its templates."""

    record: Record
    skin_tone: float
    gaze: str
    quality: Quality
    sclera: Overlap
    vessels: Overlap
    descriptor: np.ndarray
    features: Features


def readings(pipeline: Pipeline, name: str, work: Path, identities: int = 100) -> list[Reading]:
    """Read the first `identities` eyes of one of the `SETS`. Results are kept in `work`, by fingerprint."""
    dataset = read_dataset(folder_of(name, work))
    records = [record for record in dataset if int(record.subject) <= identities // 2]
    folder = work / "readings" / pipeline.fingerprint / name
    folder.mkdir(parents=True, exist_ok=True)

    def cached_reading(record: Record) -> Reading:
        file = folder / record.path.stem
        if not file.exists():
            joblib.dump(_read(pipeline, record, SETS[name].seed), file)
        return joblib.load(file)

    return list(ordered_map(cached_reading, records))


def _read(pipeline: Pipeline, record: Record, seed: int) -> Reading:
    eye = pipeline(images.read_image(record.path))
    return Reading(
        record=record,
        skin_tone=Identity.draw(seed, int(record.subject)).skin_tone,
        gaze=eye.gaze,
        quality=eye.quality,
        sclera=Overlap.of(eye.sclera, record.masks["sclera"].read()),
        vessels=Overlap.of(pipeline.vessel_mask(eye), record.masks["vessels"].read()),
        descriptor=eye.descriptor,
        features=GEOMETRIC.template(eye),
    )


def scorers(read: Sequence[Reading]) -> dict[str, PairScore]:
    """Each way to score two readings, by name."""

    def usable(a: int, b: int) -> bool:
        return read[a].quality.usable and read[b].quality.usable

    def by_descriptor(a: int, b: int) -> float:
        return float(read[a].descriptor @ read[b].descriptor) if usable(a, b) else np.nan

    @cache
    def by_geometry(a: int, b: int) -> float:
        return GEOMETRIC.score(read[a].features, read[b].features) if usable(a, b) else np.nan

    def combined(a: int, b: int) -> float:
        return by_geometry(a, b) + SCLERANET_WEIGHT * by_descriptor(a, b)

    return {"scleranet": by_descriptor, "geometric": by_geometry, "combined": combined}
