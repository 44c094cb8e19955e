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


@pytest.mark.parametrize("clips_labels", [True, False])
def test_vessels_off_the_sclera_stay_labelled_only_if_labels_are_not_clipped(tiny_preset, tmp_path, clips_labels):
    preset = Preset.load(tiny_preset)
    rows, columns = preset.settings.patch_size
    sclera, vessels = np.zeros((2, rows, 2 * columns), bool)
    sclera[:, :10] = True
    vessels[5] = True  # and on through a second patch, which has no sclera
    for name, picture in [
        ("0", np.full((*sclera.shape, 3), 200, np.uint8)),
        ("0_sclera", sclera),
        ("0_vessels", vessels),
    ]:
        images.write_png(tmp_path / "data" / f"{name}.png", picture)

    maker = ExampleMaker("vessels", preset, tmp_path / "examples", clips_labels=clips_labels)
    (example,) = maker.prepare(read_dataset(tmp_path / "data"), "training", silently, reraise)
    patch = np.load(example.path)
    np.testing.assert_array_equal(patch[..., 0], 200 * sclera[:, :columns])
    np.testing.assert_array_equal(patch[..., 3], (vessels & sclera if clips_labels else vessels)[:, :columns])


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
