"""Stages and phases, on a task small enough to be learned: whether a pixel is bright."""

from dataclasses import dataclass, replace

import keras
import numpy as np
import pytest
import tensorflow as tf

from sclera_keras import InputError
from sclera_keras.errors import InputWarning
from sclera_keras.pipeline.presets import Network, Preset
from sclera_keras.training.fit_preset import PresetRun, train_preset, train_stage, train_stages
from sclera_keras.training.losses import pixel_cross_entropy
from sclera_keras.training.objectives import Objective, RegionExample
from sclera_keras.training.optimizers import AdamW
from sclera_keras.training.phases import Phase, PresetRecipe, StageRecipe
from sclera_keras.training.pools import Pool
from sclera_keras.training.randomness import RandomGenerator


@dataclass(frozen=True)
class Squares:
    first: int

    def prepare(self, count, workspace):
        return self

    def __len__(self):
        return 50

    def read(self, index, rng):
        cells = np.random.default_rng(self.first + index).integers(2, size=(2, 2, 1), dtype=np.uint8)
        return RegionExample(np.kron(cells, np.full((4, 4, 3), 200, np.uint8)), np.float32(1))


@dataclass(frozen=True)
class Brightness(Objective):
    def augment(self, examples, seed):
        noise = RandomGenerator(examples.picture.shape[0], seed).normal(20, (8, 8, 3))
        return tf.cast(examples.picture, tf.float32) + noise, examples.picture[..., 0] > 0

    def losses(self, outputs, targets):
        return pixel_cross_entropy(outputs, targets)


NETWORK = Network("light_unet", {"filters": [4], "stride": 1})
PHASE = Phase(
    Brightness(),
    (Pool(Squares(0)),),
    (Pool(Squares(100)),),
    steps=60,
    batch=4,
    optimizer=AdamW(0.03, warm_up_steps=5),
    validate_every=20,
    validation_batches=2,
)
STAGE = StageRecipe(NETWORK, (PHASE, replace(PHASE, optimizer=AdamW(0.01, warm_up_steps=5))))


@pytest.fixture(scope="module")
def recipe(tiny_preset):
    start = Preset.load(tiny_preset)
    kept = {stage: StageRecipe(network, ()) for stage, network in start.networks.items()}
    return PresetRecipe(start.settings, kept | {"sclera": STAGE})


@pytest.fixture(scope="module")
def whole(recipe, tmp_path_factory):
    """The folder, phases and preset of a run that nothing interrupted."""
    folder = tmp_path_factory.mktemp("whole")
    phases = []
    preset = train_preset(recipe, folder / "out", PresetRun(folder / "work", on_phase=phases.append))
    return folder, phases, preset


def test_each_phase_learns_on_from_the_last_and_the_preset_holds_the_result(whole, tiny_preset):
    folder, (first, second), _ = whole
    assert second.validation_loss < first.validation_loss < np.log(2) / 2
    preset = Preset.load(folder / "out")
    picture = Squares(1000).read(1, None).picture
    found = preset.networks["sclera"].build()(picture[None].astype(np.float32))[0, ..., 1] > 0.5
    assert 0 < np.mean(found) < 1
    assert np.array_equal(found, picture[..., 0] > 0)
    assert preset.networks["vessels"].digest == Preset.load(tiny_preset).networks["vessels"].digest


def test_an_interrupted_run_resumes_to_the_same_preset(recipe, whole, tmp_path):
    def interrupt(items, total, doing):
        for count, item in enumerate(items):
            if doing.endswith("phase 2") and count == 30:
                raise KeyboardInterrupt
            yield item

    with pytest.raises(KeyboardInterrupt):
        train_preset(recipe, tmp_path / "out", PresetRun(tmp_path / "work", progress=interrupt))
    phases = []
    resumed = train_preset(recipe, tmp_path / "out", PresetRun(tmp_path / "work", on_phase=phases.append))
    assert [phase.resumed_from for phase in phases] == [60, 20]
    assert resumed.fingerprint == whole[2].fingerprint


def test_a_change_trains_afresh_only_its_own_phase_and_those_after_it(whole):
    def resumed_from(*phases, seed=0):
        outcomes = []
        train_stage(
            "sclera", StageRecipe(NETWORK, phases), PresetRun(whole[0] / "work", seed, on_phase=outcomes.append)
        )
        return [outcome.resumed_from for outcome in outcomes]

    short = replace(PHASE, steps=1)
    with pytest.warns(InputWarning, match="starts from step 0"):
        assert resumed_from(PHASE, short) == [60, 0]
        assert resumed_from(short, short) == [0, 0]
        assert resumed_from(short, seed=1) == [0]


def test_a_stage_is_trained_after_those_that_it_needs_and_no_others(recipe, whole):
    stages = {**recipe.stages, "scleranet": replace(recipe.stages["scleranet"], needs=("sclera",))}
    networks = train_stages(replace(recipe, stages=stages), ["scleranet"], PresetRun(whole[0] / "work"))
    assert list(networks) == ["sclera", "scleranet"]
    assert networks["sclera"].digest == whole[2].networks["sclera"].digest


def test_a_checkpoint_of_another_precision_is_refused_in_one_line(tmp_path):
    stage = StageRecipe(NETWORK, (replace(PHASE, steps=1),))
    train_stage("sclera", stage, PresetRun(tmp_path))
    (outcome,) = tmp_path.glob("phases/*/outcome.json")
    outcome.unlink()
    keras.config.set_dtype_policy("mixed_float16")
    try:
        with pytest.raises(InputError, match="another network or precision"):
            train_stage("sclera", stage, PresetRun(tmp_path))
    finally:
        keras.config.set_dtype_policy("float32")


def test_a_recipe_that_cannot_run_is_refused_before_any_training(recipe, tmp_path):
    for message, make in {
        "`steps` must be at least 1": lambda: replace(PHASE, steps=0),
        "needs a pool with a weight": lambda: replace(PHASE, pools=(Pool(Squares(0), final_weight=0),)),
        "no stage vessels": lambda: replace(recipe, stages={"sclera": STAGE}),
        "neither phases nor": lambda: replace(recipe, stages={**recipe.stages, "sclera": StageRecipe(NETWORK, ())}),
        "not come before": lambda: replace(
            recipe, stages={**recipe.stages, "sclera": replace(STAGE, needs=("vessels",))}
        ),
        "unknown stage 'iris'": lambda: train_stages(recipe, ["iris"], PresetRun(tmp_path)),
        "trained network of vessels": lambda: train_stage("x", replace(STAGE, needs=("vessels",)), PresetRun(tmp_path)),
    }.items():
        with pytest.raises(InputError, match=message):
            make()
