"""Samples that need no network to make."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from experiments.benchmarks.close_ups.unseen_marks import cracks
from sclera_keras.datasets.synthetic.mark_patterns import SIDE
from sclera_keras.eye import Description, Iris, Quality
from sclera_keras.protection.bsif import Periocular
from sclera_keras.recogniser.gallery.stores import locate, transaction

STORED = Path(__file__).parent / "stored"
# The first release's preset, as a user who copied or fine-tuned it has it, with the LiteRT file of the second release.
FAST = STORED / "fast"
# The shipped thresholds of 0.1 and 0.2, for `sclera`, `both` and `keyed`, and those that their galleries get now.
RAISED_THRESHOLDS = {15: 21, 20: 26, 8.5: 9}


def texture(person, number=0):
    own, noise = (np.random.default_rng(seed).random(10_240) for seed in ([person], [person, number + 1]))
    return Periocular(np.float32((own + 0.3 * noise) ** 4 / 1000), "filters")


@cache
def stored(name):
    return dict(np.load(STORED / "readings1" / f"{name}.npz"))


def stored_eyes(preset="fast"):
    """Two of ann's, then two of bob's, as the first release read them."""
    arrays = stored(preset)
    columns = zip(*(arrays[name] for name in ("descriptors", "patterns", "gazes", "irises", "measures")), strict=True)
    return [
        Description(descriptor, pattern, gaze, Iris(*iris), Quality(*measures, ""), str(arrays["fingerprint"]))
        for descriptor, pattern, gaze, iris, measures in columns
    ]


def rows_of(gallery):
    with transaction(locate(gallery)) as store:
        return list(store.all_rows())


def sql(path, statement, *values):
    """Runs a statement on a gallery's file, behind the package's back."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


def crazed(pattern):
    """A pattern with faint vessels, under a web of lines that is the same for every eye."""
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    cracks(canvas, np.random.default_rng(0))
    web = cv2.GaussianBlur(canvas, (0, 0), 1)[: pattern.shape[0], : pattern.shape[1]]
    return np.where(pattern > 0, np.maximum(1 + pattern // 4, web), 0).astype(np.uint8)
