"""Fine-tuning freezes batch statistics, so any number of replicas must take the very same steps."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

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

read, load = set(), inputs.Stream._load
inputs.Stream._load = lambda self, at, training: (training and read.update(at.tolist())) or load(self, at, training)
recipe = dataclasses.replace(recipes.RECIPES["sclera"]["finetune"], **json.loads(changes))
outcome = fit.train("sclera", read_dataset(data)[::3], out, recipe, preset=start, strategy=strategy)
print(json.dumps({"loss": outcome.validation_loss, "read": sorted(read), "replicas": strategy.num_replicas_in_sync}))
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
    assert [result["read"] for result in results] == [list(range(shard, 24, 2)) for shard in range(2)]
    assert_learned_as(alone, results, tmp_path)
