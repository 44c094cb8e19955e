"""Which run a checkpoint belongs to.

Release 0.1 wrote `stored/checkpoint1.npz` at step 2 of `RECIPE`, and `stored/weights2.npz` at its end.
"""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import keras
import numpy as np
import pytest

from sclera_keras.datasets import read_dataset
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputWarning
from sclera_keras.io import images
from sclera_keras.io.files import read_arrays
from sclera_keras.pipeline.presets import Network, Preset
from sclera_keras.training.checkpoint import run_folder
from sclera_keras.training.fit import train
from sclera_keras.training.recipes import Recipe

STORED = Path(__file__).parent / "stored"
RECIPE = Recipe(
    Network("light_unet", {"filters": [2]}),
    "robust",
    "adam",
    0.03,
    batch=2,
    augmentation="sclera",
    steps=6,
    input_size=(32, 48),
    cosine_decay=True,
    validate_every=2,
)


@pytest.fixture
def split(tmp_path):
    folder = tmp_path / "data"
    for number in range(4):
        mask = np.zeros((32, 48), bool)
        mask[8:24, 6 * number : 6 * number + 20] = True
        images.write_png(folder / f"{number}.png", np.where(mask[..., None], np.uint8([220] * 3), np.uint8([90] * 3)))
        images.write_png(folder / f"{number}_sclera.png", mask)
    records = read_dataset(folder)
    return Split(records[:3], records[3:], [])


def test_another_releases_checkpoint_is_named_and_kept_and_resumes_once_it_is_moved(
    split, tiny_preset, tmp_path, monkeypatch
):
    """The expected weights are those that 0.2.0 reached from it, with its own random augmentation switched off too."""
    monkeypatch.setattr("sclera_keras.training.inputs.augment", lambda name, image, labels, seed: (image, labels))
    old = tmp_path / "out" / ".training" / "sclera-0123456789ab" / "checkpoint.npz"
    old.parent.mkdir(parents=True)
    shutil.copy(STORED / "checkpoint1.npz", old)
    with pytest.warns(InputWarning, match="starts from step 0.*sclera-0123456789ab is left as it is"):
        afresh = train("sclera", split, tmp_path / "out", RECIPE, preset=tiny_preset, steps=1)
    assert afresh.resumed_from == 0
    assert old.read_bytes() == (STORED / "checkpoint1.npz").read_bytes()

    (new,) = set((tmp_path / "out").rglob("checkpoint.npz")) - {old}
    old.replace(new)
    outcome = train("sclera", split, tmp_path / "out", RECIPE, preset=tiny_preset)
    assert (outcome.resumed_from, outcome.best_step) == (2, 6)
    arrays = Preset.load(tmp_path / "out").networks["sclera"].arrays
    for name, expected in read_arrays(STORED / "weights2.npz").items():
        np.testing.assert_allclose(arrays[name], expected, atol=2e-3)


def test_dropout_resumes_exactly_and_another_class_of_mask_does_not_resume(split, tiny_preset, tmp_path):
    layers = [keras.layers.Rescaling(1 / 255), keras.layers.Dropout(0.5), keras.layers.Dense(1, "sigmoid")]
    model = keras.Sequential([keras.Input((32, 48, 3)), *layers])

    def trained(split, out, steps):
        recipe = replace(RECIPE, cosine_decay=False)
        return train("sclera", split, tmp_path / out, recipe, method=model, preset=tiny_preset, steps=steps)

    whole = trained(split, "whole", steps=4)
    trained(split, "cut", steps=2)
    assert whole.best_step == 4
    assert trained(split, "cut", steps=4) == replace(whole, resumed_from=2)

    relabelled = Split(*([record.with_class("sclera", "0") for record in part] for part in split))
    with pytest.warns(InputWarning):
        assert trained(relabelled, "cut", steps=1).resumed_from == 0


def test_a_run_is_known_by_every_field_class_and_weight_of_its_recipe(tmp_path):
    @dataclass
    class Eyes:
        part: str = "train"

    @dataclass
    class Faces:
        part: str = "train"

    weights = np.zeros(5000)
    changed = weights.copy()
    changed[2500] = 1  # which `repr` would leave out
    recipes = [
        RECIPE,
        replace(RECIPE, as_published=True),
        replace(RECIPE, network=Network("light_unet", {"filters": [3]})),
        replace(RECIPE, network=replace(RECIPE.network, arrays={"kernel": weights})),
        replace(RECIPE, network=replace(RECIPE.network, arrays={"kernel": changed})),
        Eyes(),
        Faces(),
    ]
    folders = [run_folder(tmp_path, "sclera", recipe) for recipe in recipes]
    assert len(set(folders)) == len(recipes)
    assert folders == [run_folder(tmp_path, "sclera", replace(recipe)) for recipe in recipes]
