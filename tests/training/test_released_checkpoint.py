"""A run that the first release began is finished by this one.

That release wrote `stored/checkpoint1.npz` at step 2 of the run below, and `stored/weights1.npz` at its end.
"""

import hashlib
import shutil
from pathlib import Path

import numpy as np

from sclera_keras.datasets import read_dataset
from sclera_keras.datasets.split_files import Split
from sclera_keras.io import images
from sclera_keras.io.files import read_arrays
from sclera_keras.pipeline.presets import Network, Preset
from sclera_keras.training.fit import train
from sclera_keras.training.recipes import Recipe

STORED = Path(__file__).parent / "stored"
RECIPE = Recipe(
    Network("light_unet", {"filters": [2]}),
    "fast",
    "adam",
    0.03,
    batch=2,
    augmentation="sclera",
    steps=6,
    input_size=(32, 48),
    cosine_decay=True,
    validate_every=2,
)
RELEASED_REPR = (
    "Recipe(network=Network(architecture='light_unet', arguments={'filters': [2]}), start='fast', optimizer='adam', "
    "learning_rate=0.03, batch=2, augmentation='sclera', steps=6, epochs=None, input_size=(32, 48), folds=None, "
    "weight_decay=0.0, cosine_decay=True, gaze_weight=1.0, validation_share=0.15, validate_every=2, patience=10)"
)
RELEASED_FINGERPRINT = "7f3838708f616519"  # of the preset with the recipe's untrained network


def write_split(folder):
    for number in range(4):
        mask = np.zeros((32, 48), bool)
        mask[8:24, 6 * number : 6 * number + 20] = True
        images.write_png(folder / f"{number}.png", np.where(mask[..., None], np.uint8([220] * 3), np.uint8([90] * 3)))
        images.write_png(folder / f"{number}_sclera.png", mask)
    records = read_dataset(folder)
    return Split(records[:3], records[3:], [])


def released_folder(split):
    """Where the first release kept the checkpoint."""
    files = [
        [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
        for paths in [(record.path, record.masks["sclera"].path) for record in split.training + split.validation]
    ]
    description = f"({files}, 3, {RELEASED_REPR}, '{RELEASED_FINGERPRINT}', 'sclera', 0)"
    return Path(".training") / f"sclera-{hashlib.sha256(description.encode()).hexdigest()[:12]}"


def test_it_is_found_and_ends_with_the_weights_that_the_release_gave(tiny_preset, tmp_path):
    split = write_split(tmp_path / "data")
    folder = tmp_path / "out" / released_folder(split)
    folder.mkdir(parents=True)
    shutil.copy(STORED / "checkpoint1.npz", folder / "checkpoint.npz")

    outcome = train("sclera", split, tmp_path / "out", RECIPE, preset=tiny_preset)
    assert (outcome.resumed_from, outcome.best_step) == (2, 6)
    arrays = Preset.load(tmp_path / "out").networks["sclera"].arrays
    for name, expected in read_arrays(STORED / "weights1.npz").items():
        np.testing.assert_allclose(arrays[name], expected, atol=2e-3)
