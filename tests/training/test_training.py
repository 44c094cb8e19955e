import shutil
from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sclera_keras import InputError, Pipeline
from sclera_keras.datasets import Record, read_dataset
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputWarning
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, mask_figures
from sclera_keras.pipeline.classical import VESSEL_METHODS
from sclera_keras.pipeline.presets import Network, Preset
from sclera_keras.training.augmentation import AUGMENTATIONS, augment
from sclera_keras.training.examples import Example
from sclera_keras.training.fit import _draw_patches, train
from sclera_keras.training.inputs import Photographs
from sclera_keras.training.material import Workspace
from sclera_keras.training.pools import EpochStream, Pool
from sclera_keras.training.recipes import RECIPES
from sclera_keras.training.trainer import Trainer
from tests.samples import FAST

TINY = replace(
    RECIPES["sclera"]["cpu"],
    network=Network("light_unet", {"filters": [4, 4]}),
    start="robust",
    input_size=(32, 48),
    steps=6,
    validate_every=2,
)


def test_the_paper_recipes_hold_the_papers_numbers():
    for stage in ("sclera", "vessels"):
        recipe = RECIPES[stage]["paper"]
        assert (recipe.optimizer, recipe.learning_rate, recipe.weight_decay) == ("sgd", 0.001, 0.0005)
        assert (recipe.batch, recipe.steps, recipe.folds) == (4, 26_000, 40)
    recipe = RECIPES["vessels"]["paper"]
    assert [len(part) for part in _draw_patches(list(range(2000)), recipe, seed=0)] == [630, 158]
    assert not recipe.clips_labels
    recipe = RECIPES["scleranet"]["paper"]
    assert (recipe.optimizer, recipe.learning_rate, recipe.gaze_weight, recipe.validation_share) == (
        "adam",
        0.001,
        1,
        0.3,
    )
    assert recipe.total_steps(examples=160) == 70 * 10


def test_weight_decay_passes_through_the_momentum_as_in_caffe():
    x = keras.Input((1, 1, 1))
    model = keras.Model(x, keras.layers.Dense(2, "softmax", use_bias=False)(x))
    trainer = Trainer(lambda: model, replace(RECIPES["sclera"]["paper"], learning_rate=1.0, weight_decay=0.1), 2)
    weights, velocity = model.get_weights()[0], 0
    for _ in range(2):
        trainer.step((tf.zeros((1, 1, 1, 1)), tf.zeros((1, 1, 1), tf.uint8)))  # no gradient but the decay's
        velocity = 0.9 * velocity - 0.1 * weights
        weights = weights + velocity
    np.testing.assert_allclose(model.get_weights()[0], weights, rtol=1e-5)


@pytest.mark.parametrize(("stage", "parameters"), [("sclera", 29.4e6), ("scleranet", 5.0e6)])
def test_full_size_networks_take_steps_under_the_papers_recipes(sbvpi, tmp_path, stage, parameters):
    records = [record for record in read_dataset(sbvpi) if record.identity in ("1L", "2L") and record.gaze < "t"]
    recipe = replace(RECIPES[stage]["paper"], batch=2)
    if stage == "sclera":
        recipe = replace(recipe, batch=1, input_size=(90, 120))  # as odd to pool as the paper's 360x480, and quicker
    outcome = train(stage, records[1:5], tmp_path / "out", recipe, preset=FAST, steps=1)
    arrays = Preset.load(tmp_path / "out").networks[stage].arrays
    assert outcome.steps == 1
    assert np.isfinite(outcome.validation_loss)
    assert sum(array.size for array in arrays.values()) == pytest.approx(parameters, rel=0.02)
    assert arrays["logits.bias" if stage == "sclera" else "conv1_1.bias"].any()  # it began at 0
    shutil.rmtree(tmp_path / "out")


def test_a_narrow_segnet_learns_to_find_the_sclera_of_new_eyes(sbvpi, tmp_path, shoot):
    recipe = replace(
        TINY, network=Network("segnet", {"width": [0.25, 0.125, 0.0625, 0.03, 0.03]}), input_size=(48, 64), steps=400,
        validate_every=50, learning_rate=0.01, augmentation="sclera",
    )  # fmt: skip
    train("sclera", sbvpi, tmp_path, recipe, split="all")
    pipeline, shots = Pipeline.from_preset(tmp_path), [shoot(subject, size=(320, 180)) for subject in range(4)]
    maps = [(pipeline.probability(shot.image, "sclera"), shot.sclera) for shot in shots]
    # At the best Δ, as the paper scores: after so few steps, the network's confidence varies with the processor.
    learned = [np.sum([Overlap.of(found > delta, true) for found, true in maps], 0) for delta in (0.2, 0.35, 0.5)]
    everywhere = np.sum([Overlap.of(np.ones_like(shot.sclera), shot.sclera) for shot in shots], 0)
    assert max(mask_figures(each)[2] for each in learned) > 0.5 > 2 * mask_figures(everywhere)[2]


def test_an_interrupted_run_resumes_to_the_same_weights(sbvpi, tmp_path):
    def interrupt(items, total, doing):
        for count, item in enumerate(items):
            if doing.startswith("Training") and count == 4:
                raise KeyboardInterrupt
            yield item

    whole = train("sclera", sbvpi, tmp_path / "whole", TINY)
    with pytest.raises(KeyboardInterrupt):
        train("sclera", sbvpi, tmp_path / "cut", TINY, progress=interrupt)
    with pytest.raises(InputError, match="not a preset"):
        Preset.load(tmp_path / "cut")
    assert list((tmp_path / "cut").rglob("*.npy"))
    resumed = train("sclera", sbvpi, tmp_path / "cut", TINY)
    with pytest.warns(InputWarning, match="starts from step 0"):
        reseeded = train("sclera", sbvpi, tmp_path / "cut", TINY, seed=1)
    assert not list((tmp_path / "cut").rglob("*.npy"))  # the pieces of the photographs
    assert (resumed.resumed_from, resumed.steps, reseeded.resumed_from) == (4, 6, 0)
    assert resumed.validation_loss == pytest.approx(whole.validation_loss, rel=1e-4) != reseeded.validation_loss

    log = EventAccumulator(str(tmp_path / "whole" / "logs" / "sclera")).Reload()
    assert [event.step for event in log.Tensors("loss/validation")] == [2, 4, 6]


def test_training_stops_early_and_keeps_the_best_weights(sbvpi, tmp_path):
    harmful = replace(RECIPES["sclera"]["finetune"], learning_rate=0.5, validate_every=1, patience=2, batch=1)
    outcome = train("sclera", read_dataset(sbvpi)[::5], tmp_path, harmful)
    assert (outcome.steps, outcome.best_step) == (2, 0)
    before, after = (Preset.load(name).networks["sclera"].arrays for name in ("robust", tmp_path))
    assert all(np.array_equal(before[name], after[name]) for name in before)


@pytest.mark.parametrize("preset", ["robust", FAST, "segnet"], ids=["robust", "fast", "segnet"])
def test_the_command_fine_tunes_one_stage_from_a_plain_folder_and_keeps_the_others(
    run, converting, sbvpi, tmp_path, preset
):
    for number, record in enumerate(read_dataset(sbvpi)[::8]):
        for folder, name, source in [
            ("images", f"{number}.jpg", record.path),
            ("masks", f"{number}_vessels.png", record.masks["vessels"].path),
        ]:
            (tmp_path / "data" / folder).mkdir(parents=True, exist_ok=True)
            shutil.copy(source, tmp_path / "data" / folder / name)
    shutil.copy(tmp_path / "data/images/0.jpg", tmp_path / "data/images/3.jpg")
    images.write_png(tmp_path / "data/masks/3_vessels.png", np.zeros((9, 9), bool))

    result = run(
        "train",
        "vessels",
        "--data",
        tmp_path / "data",
        "--out",
        tmp_path / "out",
        "--steps",
        2,
        "--preset",
        preset,
        "--split",
        "all",
        "--json",
        status=2,
    )
    assert "3_vessels.png: the mask is 9x9" in result.stderr
    assert result.json["steps"] == 2
    before, after = (Preset.load(name) for name in (preset, tmp_path / "out"))
    assert after.settings == before.settings
    tuned = Pipeline(after)
    assert tuned.runtime == "litert"
    assert tuned(tmp_path / "data/images/0.jpg").vessels.any()
    for stage in ("sclera", "scleranet"):
        assert all(
            np.array_equal(array, after.networks[stage].arrays[name])
            for name, array in before.networks[stage].arrays.items()
        )


@pytest.mark.parametrize(
    ("stage", "options", "message"),
    [
        ("sclera", [], "has a sclera mask"),
        ("sclera", ["--recipe", "best"], "no recipe 'best'"),
        ("scleranet", [], "at least 2 eyes"),
    ],
)
def test_the_command_says_what_is_missing(run, photographs, tmp_path, stage, options, message):
    assert message in run("train", stage, "--data", photographs / "ann", "--out", tmp_path, *options, status=2).stderr


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_augmentation_is_seeded_and_moves_labels_with_the_image(name):
    labels = np.zeros((120, 160), np.uint8)
    labels[40:70, 50:120] = 1
    image = np.repeat(200 * labels[..., None], 3, 2)
    (first, moved), (again, _), (other, _) = (augment(name, image, labels, seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert (moved != labels).any()
    assert mask_figures(Overlap.of(first[..., 1] > first[..., 1].max() / 2, moved > 0))[2] > 0.95


def test_a_map_is_turned_and_shifted_as_far_as_the_paper_says():
    bar = np.zeros((400, 400), np.uint8)
    bar[198:202, 120:280] = 1
    shifts, angles = [], []
    for seed in range(200):
        image, moved = augment("maps", 255 * bar[..., None], bar, seed)
        assert image.shape == (400, 400, 1)
        rows, columns = np.nonzero(moved)
        shifts += [rows.mean() - 199.5, columns.mean() - 199.5]
        angles.append(np.degrees(np.arctan(np.polyfit(columns, rows, 1)[0])))
    assert [min(shifts), max(shifts), min(angles), max(angles)] == pytest.approx([-20, 20, -20, 20], abs=1)


def test_the_gaze_head_is_weighted_by_lambda_and_an_unknown_gaze_is_left_out():
    heads = {"identity": tf.constant([[0.2, 0.8]] * 2), "gaze": tf.constant([[0.1, 0.2, 0.3, 0.4]] * 2)}
    targets = {"identity": tf.constant([1, 0]), "gaze": tf.constant([2, -1])}
    losses = replace(RECIPES["scleranet"]["paper"], gaze_weight=0.25).objective.losses(heads, targets)
    np.testing.assert_allclose(losses, [-np.log(0.8) - 0.25 * np.log(0.3), -np.log(0.2)], rtol=1e-5)


def test_the_command_tunes_a_classical_method_on_the_validation_part_of_a_split(run, sbvpi, tmp_path):
    run("dataset", "split", sbvpi, "--out", tmp_path / "split.csv")
    options = ["--data", sbvpi, "--split", tmp_path / "split.csv", "--preset", FAST, "--out", tmp_path / "agt"]
    tuned = run("train", "vessels", "--method", "agt", *options, "--json").json

    records = Split.read(tmp_path / "split.csv", sbvpi, read_dataset(sbvpi)).validation
    method, settings = VESSEL_METHODS["agt"], Preset.load(tmp_path / "agt").networks["vessels"].arguments

    def mean_f1(threshold, **settings):
        maps = [method(images.read_image(r.path), r.masks["sclera"].read(), **settings) for r in records]
        truths = [record.masks["vessels"].read() for record in records]
        return mask_figures([Overlap.of(m > threshold, t) for m, t in zip(maps, truths, strict=True)])[:, 2].mean()

    assert tuned["photographs"] == len(records) == 8
    assert mean_f1(tuned["threshold"], **settings) == pytest.approx(tuned["f1"], abs=0.005)
    assert tuned["f1"] > mean_f1(method.threshold)


def test_input_is_the_same_from_one_thread_as_from_four(tmp_path, monkeypatch):
    rng, examples = np.random.default_rng(0), []
    for number in range(5):
        np.save(path := tmp_path / f"{number}.npy", rng.integers(2, size=(32, 48, 4), dtype=np.uint8) * np.uint8(200))
        examples.append(Example(path, Record(path, "plain", str(number))))

    def batches(threads):
        monkeypatch.setattr("sclera_keras.training.pools.cores", lambda: threads)
        pool = Pool(Photographs(examples, "cameras"))
        stream = EpochStream([pool], Workspace(tmp_path), batch=4, seed=0)
        return [batch.examples for batch in stream.batches(range(3), 1, 0, 4).as_numpy_iterator()]

    one = batches(threads=1)
    np.testing.assert_equal(one, batches(threads=4))
    assert len(one) == 3
    assert not np.array_equal(one[0][0], one[1][0])
