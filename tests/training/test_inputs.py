"""Examples on disk, and the processes that augment them."""

import numpy as np
import pytest
from joblib import Parallel, delayed

from sclera_keras import InputError
from sclera_keras.datasets import read_dataset
from sclera_keras.io import images
from sclera_keras.io.parallel import silently
from sclera_keras.pipeline.presets import Preset
from sclera_keras.training.examples import ExampleMaker
from sclera_keras.training.loading import load_example
from sclera_keras.training.runs import read_each, reraise


def test_a_folder_of_examples_serves_again_only_for_the_same_photographs(tiny_preset, tmp_path):
    for name, level in [("dark", 50), ("light", 200)]:
        images.write_png(tmp_path / name / "0.png", np.full((32, 48, 3), level, np.uint8))
        images.write_png(tmp_path / name / "0_sclera.png", np.ones((32, 48), bool))

    def example_of(name):
        maker = ExampleMaker("sclera", Preset.load(tiny_preset), tmp_path / "examples")
        (example,) = maker.prepare(read_dataset(tmp_path / name), "training", silently, reraise)
        return np.load(example.path)[0, 0].tolist(), example.path.stat().st_ino

    dark = example_of("dark")
    assert dark[0] == [50, 50, 50, 1]
    assert example_of("light")[0] == [200, 200, 200, 1]
    assert example_of("dark") == dark
    images.write_png(tmp_path / "dark" / "0_sclera.png", np.zeros((32, 48), bool))
    assert example_of("dark")[0] == [50, 50, 50, 0]


def test_the_callers_own_joblib_works_between_batches(tmp_path):
    np.save(tmp_path / "0.npy", np.random.default_rng(0).integers(256, size=(16, 16, 4), dtype=np.uint8))
    before = load_example(tmp_path / "0.npy", "maps", seed=1, processes=2)
    assert Parallel(2)(delayed(abs)(number) for number in (-1, -2)) == [1, 2]
    np.testing.assert_equal(load_example(tmp_path / "0.npy", "maps", seed=1, processes=2), before)


def test_stopping_at_a_bad_photograph_ends_the_progress_bar_without_the_garbage_collector():
    ended = []

    def read(number):
        raise InputError(f"photograph {number}")

    def bar(items, total, doing):
        try:
            yield from items
        finally:
            ended.append(doing)

    with pytest.raises(InputError, match="photograph 0") as raised:
        read_each(read, range(20), "Reading", bar, reraise)
    assert raised.traceback  # which keeps every frame alive
    assert ended == ["Reading"]
