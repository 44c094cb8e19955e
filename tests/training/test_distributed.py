"""Fine-tuning freezes batch statistics, so any number of replicas must take the very same steps."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest

from sclera_keras.datasets import read_dataset
from sclera_keras.pipeline.presets import Network, Preset, Settings
from sclera_keras.training.fit import train
from sclera_keras.training.recipes import RECIPES

CHANGES = {"optimizer": "sgd", "learning_rate": 0.1, "steps": 6, "validate_every": 3}

TRAIN = """
import dataclasses, json, sys
import tensorflow as tf
from sclera_keras.datasets import read_dataset
from sclera_keras.training import fit, inputs, recipes, trainer

data, start, out, devices, changes = sys.argv[1:]
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * int(devices))
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]) if devices == "2" else trainer.default_strategy()

augmented, augment = [], inputs.augment

def noting(name, image, labels, seed):
    augmented.append(seed)
    return augment(name, image, labels, seed)

inputs.augment = noting
recipe = dataclasses.replace(recipes.RECIPES["sclera"]["finetune"], **json.loads(changes))
outcome = fit.train("sclera", read_dataset(data)[::3], out, recipe, preset=start, strategy=strategy)
print(json.dumps({"loss": outcome.validation_loss, "read": augmented, "replicas": strategy.num_replicas_in_sync}))
"""


@pytest.fixture(scope="module")
def start(sbvpi, tmp_path_factory):
    """A preset whose sclera network is small and untrained."""
    design, folder = Network("light_unet", {"filters": [4, 4]}), tmp_path_factory.mktemp("start")
    keras.utils.set_random_seed(0)
    Preset.load().with_stage("sclera", design.with_weights_of(design.build()), Settings((32, 48))).save(folder)
    return folder


@pytest.fixture(scope="module")
def alone(sbvpi, start, tmp_path_factory):
    out, recipe = tmp_path_factory.mktemp("alone"), replace(RECIPES["sclera"]["finetune"], **CHANGES)
    outcome = train("sclera", read_dataset(sbvpi)[::3], out, recipe, preset=start)
    assert outcome.best_step == 6
    return outcome.validation_loss, Preset.load(out).networks["sclera"].arrays


def finished(processes):
    try:
        return [json.loads(process.communicate(timeout=240)[0]) for process in processes]
    finally:
        for process in processes:
            process.kill()


def launch(*arguments, **variables):
    command = [sys.executable, "-c", TRAIN, *map(str, arguments), json.dumps(CHANGES)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables)


def assert_learned_as(alone, results, out):
    assert [(result["replicas"], result["loss"]) for result in results] == [
        (2, pytest.approx(alone[0], rel=1e-3))
    ] * len(results)
    for name, array in Preset.load(out).networks["sclera"].arrays.items():
        np.testing.assert_allclose(array, alone[1][name], atol=1e-4)


def test_two_devices_learn_as_one_does(sbvpi, start, alone, tmp_path):
    assert_learned_as(alone, finished([launch(sbvpi, start, tmp_path, 2)]), tmp_path)


def test_two_workers_each_read_half_and_learn_as_one_does(sbvpi, start, alone, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        cluster = {"worker": [f"127.0.0.1:{listener.getsockname()[1]}" for listener in (one, other)]}
    configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in range(2)]
    results = finished([launch(sbvpi, start, tmp_path, 1, TF_CONFIG=config) for config in configs])
    first, second = (set(result["read"]) for result in results)
    assert len(first & second) == 1  # each reads one example for its shape
    assert (len(first - second), len(second - first)) in [(12, 12), (11, 12), (12, 11)]  # which may be among the 24
    assert_learned_as(alone, results, tmp_path)


THREE_DEVICES = """
import json, sys
import keras, numpy as np, tensorflow as tf
from click.testing import CliRunner
from sclera_keras.cli import main
from pathlib import Path
from sclera_keras.training import fit_preset, phases, trainer
from sclera_keras.training.recipes import Recipe
from tests.training.test_fit_preset import NETWORK, PHASE

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 3)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1", "CPU:2"])

class Clipping(Recipe):
    def optimizer_for(self, steps):
        return keras.optimizers.SGD(1.0, global_clipnorm=0.5)

def step(kind, levels):
    def build():
        dense = keras.layers.Dense(2, kernel_initializer="zeros", use_bias=False)
        return keras.Sequential([keras.Input((1, 1, 1)), dense, keras.layers.Softmax(dtype="float32")])

    def share(context):
        return tf.fill((1, 1, 1, 1), levels[context.replica_id_in_sync_group]), tf.zeros((1, 1, 1))

    stepper = trainer.Trainer(build, kind(None, "robust", "sgd", 1.0, 3, "sclera"), 1, strategy)
    stepper.step(strategy.experimental_distribute_values_from_function(share))
    scale = getattr(stepper.optimizer, "dynamic_scale", None)
    return [*stepper.model.get_weights()[0].ravel().tolist(), None if scale is None else float(scale.numpy())]

trainer.default_strategy = lambda: strategy
data, start, out = sys.argv[1:]
command = ["train", "sclera", "--data", data, "--preset", start, "--out", out, "--steps", "1", "--json"]
results = {}
for name, options in [("default", []), ("four", ["--batch", "4"])]:
    result = CliRunner().invoke(main, command + options)
    results[name] = [result.exit_code, result.stdout, result.stderr]
results |= {"short": step(Clipping, [3.0, -2.0, -0.4]), "long": step(Clipping, [30.0, -2.0, -0.4])}
run = fit_preset.PresetRun(Path(out), 0, strategy, on_phase=lambda outcome: results.update(phase=vars(outcome)))
fit_preset.train_stage("sclera", phases.StageRecipe(NETWORK, (PHASE,)), run)
keras.config.set_dtype_policy("mixed_float16")
results |= {"finite": step(Recipe, [0.1, 0.1, 0.1]), "overflow": step(Recipe, [0.1, 100.0, 0.1])}
print(json.dumps(results))
"""


@pytest.fixture(scope="module")
def three_devices(sbvpi, start, tmp_path_factory):
    command = [sys.executable, "-c", THREE_DEVICES, sbvpi, start, tmp_path_factory.mktemp("three")]
    (results,) = finished([subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2])])
    return results


def test_the_default_batch_is_rounded_up_for_three_devices_and_a_given_one_is_not(three_devices):
    status, output, errors = three_devices["default"]
    assert (status, json.loads(output)["batch"]) == (0, 6)
    assert "3 replicas share a batch of 6" in errors
    status, _, errors = three_devices["four"]
    assert status == 2
    assert "give --batch 6" in errors


def test_the_whole_batchs_gradient_is_clipped_and_not_each_replicas(three_devices):
    # From weights of 0, the gradient is (-0.5, 0.5) times the mean input.
    assert three_devices["short"][:2] == pytest.approx([0.1, -0.1], rel=1e-4)
    assert three_devices["long"][:2] == pytest.approx([0.5 / 2**0.5, -0.5 / 2**0.5], rel=1e-4)


def test_an_overflow_on_the_second_replica_skips_the_step_and_halves_the_loss_scale(three_devices):
    assert three_devices["finite"] == pytest.approx([0.05, -0.05, 2**15], rel=1e-2)
    assert three_devices["overflow"] == [0, 0, 2**14]


def test_a_phase_learns_on_three_devices(three_devices):
    assert three_devices["phase"]["batch"] == 6
    assert three_devices["phase"]["validation_loss"] < np.log(2) / 2
