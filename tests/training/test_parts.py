"""One split for `dataset`, `train` and `benchmark`."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from sclera_keras import InputError, benchmark, dataset
from sclera_keras.datasets import read_dataset
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputWarning
from sclera_keras.io import images
from sclera_keras.pipeline.presets import Network
from sclera_keras.training.fit import train
from sclera_keras.training.parts import chosen_split
from sclera_keras.training.recipes import RECIPES

TINY = replace(RECIPES["sclera"]["cpu"], network=Network("light_unet", {"filters": [2]}), input_size=(16, 16), steps=1)


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    """Eight subjects with two photographs each. A photograph's red level is its number."""
    folder = tmp_path_factory.mktemp("numbered")
    for number in range(16):
        stem = f"{number // 2}/{number}"
        images.write_png(folder / f"{stem}.png", np.full((32, 32, 3), (number, 200, 200), np.uint8))
        for part in ("sclera", "vessels"):
            images.write_png(folder / f"{stem}_{part}.png", np.tri(32, dtype=bool))
    return folder


def numbers_in(records):
    return sorted(int(record.path.stem) for record in records)


def served(data, stage, part, **options):
    batches = dataset(data, stage, part, size=(16, 16), augment=False, **options)
    return sorted(int(image[0, 0, 0]) for image, _ in batches.unbatch().as_numpy_iterator())


def test_whatever_their_seeds_dataset_and_train_take_the_benchmarks_split(numbered, tiny_preset, tmp_path):
    train("sclera", numbered, tmp_path / "mine", TINY, preset=tiny_preset, seed=2)
    benchmark("sclera", numbered, {"white": lambda image: image[..., 1] / 255}, tmp_path / "report")
    records = read_dataset(numbered)
    tested = Split.read(tmp_path / "report/split.csv", numbered, records)
    assert all(tested)
    assert Split.read(tmp_path / "mine/sclera_split.csv", numbered, records) == tested
    for seed, part in enumerate(Split._fields, start=1):
        assert served(numbered, "sclera", part, seed=seed) == numbers_in(getattr(tested, part))


@pytest.mark.parametrize("stage", ["sclera", "recognition"])
def test_with_all_every_photograph_trains_or_validates_but_none_does_both(numbered, stage):
    parts = [served(numbered, stage, part, split="all", seed=len(part)) for part in ("training", "validation")]
    assert sorted(parts[0] + parts[1]) == list(range(16))
    with pytest.raises(InputError, match="no test photograph"):
        dataset(numbered, stage, "test", split="all")


def test_a_split_file_with_no_validation_part_trains_on_all_that_it_lists(numbered, tmp_path):
    records = read_dataset(numbered)
    Split(records[:10], [], records[10:]).write(tmp_path / "split.csv", numbered)
    assert served(numbered, "sclera", "training", split=tmp_path / "split.csv") == list(range(10))
    with pytest.raises(InputError, match="not records"):
        train("sclera", records, tmp_path, TINY, split="all")


@pytest.mark.parametrize(("stage", "subjects"), [("sclera", 2), ("scleranet", 3)])
def test_too_few_subjects_are_all_learned_from_with_a_warning(numbered, tmp_path, stage, subjects):
    for subject in map(str, range(subjects)):
        shutil.copytree(numbered / subject, tmp_path / subject)
    with pytest.warns(InputWarning, match="too few subjects"):
        assert chosen_split(stage, tmp_path) == Split(read_dataset(tmp_path), [], [])


def test_tuning_spares_the_test_subjects_and_a_later_stage_keeps_the_record(run, numbered, tiny_preset, tmp_path):
    tuned, later = tmp_path / "tuned", tmp_path / "later"
    options = ["--data", numbered, "--json"]
    result = run("train", "vessels", "--method", "agt", "--preset", tiny_preset, "--out", tuned, *options)
    split = Split.read(tuned / "vessels_split.csv", numbered, read_dataset(numbered))
    assert result.json["photographs"] == len(split.validation) == 2
    assert "Training on 12 photographs. 4 are kept for testing" in result.stderr

    run("train", "sclera", "--method", "uss", "--preset", tuned, "--out", later, *options)
    assert [file.name for file in later.glob("*.csv")] == ["vessels_split.csv"]
    assert (later / "vessels_split.csv").read_bytes() == (tuned / "vessels_split.csv").read_bytes()
