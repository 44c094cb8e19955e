"""A preset's results on a rendered set, worked out once and kept in the work folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import joblib
import numpy as np

from experiments.rendered_sets import SETS, folder_of
from sclera_keras import Pipeline
from sclera_keras.datasets import Record, read_dataset
from sclera_keras.evaluation.protocol import PairScore
from sclera_keras.eye import Quality
from sclera_keras.io import images
from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching import geometric
from sclera_keras.matching.features import Features, extract
from sclera_keras.metrics import Overlap
from sclera_keras.synthetic import Identity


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
    """Of the first `identities` eyes of a set."""
    records = [record for record in read_dataset(folder_of(name, work)) if int(record.subject) <= identities // 2]
    folder = work / "readings" / pipeline.fingerprint / name
    folder.mkdir(parents=True, exist_ok=True)
    return list(ordered_map(partial(_reading, pipeline, SETS[name].seed, folder), records))


def _reading(pipeline: Pipeline, seed: int, folder: Path, record: Record) -> Reading:
    kept = folder / record.path.stem
    if not kept.exists():
        eye = pipeline(images.read_image(record.path))
        found = {"sclera": eye.sclera, "vessels": pipeline.vessel_mask(eye)}
        sclera, vessels = (Overlap.of(mask, record.masks[part].read()) for part, mask in found.items())
        tone = Identity.draw(seed, int(record.subject)).skin_tone
        joblib.dump(
            Reading(record, tone, eye.gaze, eye.quality, sclera, vessels, eye.descriptor, extract(eye.pattern)), kept
        )
    return joblib.load(kept)


def scorers(read: Sequence[Reading]) -> dict[str, PairScore]:
    """Each way to score two readings by their places. A refused photograph gives NaN."""

    def usable(a: int, b: int) -> bool:
        return read[a].quality.usable and read[b].quality.usable

    def scleranet(a: int, b: int) -> float:
        return float(read[a].descriptor @ read[b].descriptor) if usable(a, b) else np.nan

    @cache
    def vessels(a: int, b: int) -> float:
        return geometric.score(read[a].features, read[b].features) if usable(a, b) else np.nan

    # Between strangers, this weight gives the two scores about the same spread.
    return {"scleranet": scleranet, "geometric": vessels, "combined": lambda a, b: vessels(a, b) + 10 * scleranet(a, b)}
