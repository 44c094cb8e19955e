"""Writes what each shipped preset, BSIF and the stored keys give for a few rendered eyes, into a new folder.

The photographs are kept too, since the renderer may change. What a release wrote is never written again.
"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from dataclasses import astuple
from pathlib import Path

import numpy as np

from sclera_keras import Gallery, Pipeline
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.pipeline.presets import shipped_presets
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.keys import Key
from sclera_keras.traits.fused import Both

# Subject, gaze and the iris's width. The boxes around their scleras all differ in size.
SHOTS = {
    "ann_0": (0, "straight", 250),
    "ann_1": (0, "left", 200),
    "bob_0": (1, "straight", 290),
    "bob_1": (1, "up", 150),
}


def write_photograph(path, subject, gaze, iris_width):
    capture = Capture.draw(np.random.default_rng([84, subject, iris_width]), gaze, (720, 420))
    path.write_bytes(
        render(Identity.draw(84, subject), capture.with_pose(iris_width=iris_width, centre=(360, 210))).jpeg
    )


def stored_and_scored(samples, key=None):
    """Each sample's two blobs as a gallery's file holds them, and the score of every pair."""
    with tempfile.TemporaryDirectory() as scratch:
        gallery = Gallery(Path(scratch, "eyes.db"), key)
        for name, sample in zip(SHOTS, samples, strict=True):
            gallery.enroll(name, sample, force=True)
        arrays = {"scores": [[gallery.verify(name, sample, threshold=0).score for sample in samples] for name in SHOTS]}
        with closing(sqlite3.connect(gallery.path)) as connection:
            for name, summary, detail in connection.execute("SELECT id, summary, detail FROM templates"):
                arrays[f"{name}.summary"] = np.frombuffer(summary, np.uint8)
                arrays[f"{name}.detail"] = np.frombuffer(detail, np.uint8)
    return arrays


folder = Path(sys.argv[1])
folder.mkdir()
paths = [folder / f"{name}.jpg" for name in SHOTS]
for path, shot in zip(paths, SHOTS.values(), strict=True):
    write_photograph(path, *shot)

textures = [Bsif()(path) for path in paths]
np.savez_compressed(folder / "periocular.npz", **stored_and_scored(textures))
for scheme in ("ksh", "keyed"):
    key = Key.load(Path(__file__).parent / "format1" / f"{scheme}.key")
    np.savez_compressed(folder / f"{scheme}.npz", **stored_and_scored(textures, key))

for preset in shipped_presets():
    pipeline = Pipeline.from_preset(preset)
    eyes = [pipeline(path) for path in paths]
    np.savez_compressed(
        folder / f"{preset}.npz",
        fingerprint=pipeline.fingerprint,
        patterns=[eye.pattern for eye in eyes],
        scleras=[eye.sclera for eye in eyes],
        descriptors=[eye.descriptor for eye in eyes],
        gazes=[eye.gaze for eye in eyes],
        irises=[eye.iris for eye in eyes],
        measures=[astuple(eye.quality)[:-1] for eye in eyes],
        **stored_and_scored(eyes),
    )
    if preset == "fast":
        fused = stored_and_scored([Both(*pair) for pair in zip(eyes, textures, strict=True)])
        np.savez_compressed(folder / "both.npz", scores=fused["scores"], **{"ann_0.detail": fused["ann_0.detail"]})
