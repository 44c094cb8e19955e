"""Examples on disk."""

import numpy as np
import pytest

from sclera_keras import InputError
from sclera_keras.datasets import read_dataset
from sclera_keras.io import images
from sclera_keras.io.parallel import silently
from sclera_keras.pipeline.presets import Preset
from sclera_keras.training.examples import ExampleMaker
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
    assert (tmp_path / "examples").stat().st_mode & 0o777 == 0o700
    assert example_of("light")[0] == [200, 200, 200, 1]
    assert example_of("dark") == dark
    images.write_png(tmp_path / "dark" / "0_sclera.png", np.zeros((32, 48), bool))
    assert example_of("dark")[0] == [50, 50, 50, 0]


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
