"""Each runs in a process that imports TensorFlow before us.

TensorFlow leaves oneDNN off on some processors. Forced on there, it is hundreds of times slower on a batch of one, so
the tests that force it use batches of two.
"""

import os
import subprocess
import sys

import pytest

PRELUDE = """
import sys
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

tf.zeros(1)
from sclera_keras import Pipeline
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.graph.prediction import predict
from sclera_keras.pipeline.presets import Preset

def fused_additions(call):
    with context.collect_graphs(optimized=True) as graphs:
        call()
    return sum(b"Add" in node.attr["fused_ops"].list.s for graph in graphs for node in graph.node)
"""

OWN_LAYERS = """
class Residual(keras.layers.Layer):
    def build(self, shape):
        self.convolution = keras.layers.Conv2D(8, 3, padding="same")
        self.convolution.build(shape)

    def call(self, x):
        return 0.5 * keras.ops.relu(x + self.convolution(x)) + 0.1 * x

model = keras.Sequential([keras.Input((16, 16, 8)), *(Residual() for _ in range(20))])
x = tf.random.normal((2, 16, 16, 8), seed=0)
bare, guarded = tf.function(lambda x: model(x)), tf.function(lambda x: predict(model, x))
if not fused_additions(lambda: bare(x)):
    sys.exit(77)
assert not fused_additions(lambda: guarded(x))
expected = bare(x).numpy()
with ThreadPoolExecutor(8) as pool:
    assert all(pool.map(lambda _: np.allclose(guarded(x), expected, atol=1e-5), range(2000)))
"""

SHIPPED_NETWORKS = """
preset = Preset.load("segnet")
x = tf.random.uniform((2, 64, 64, 3), 0, 255, seed=0)
for stage, guarded in Pipeline(preset).graph.networks.items():
    if stage == "scleranet":  # it has no residual additions
        continue
    model = fold_batch_norm(preset.networks[stage].build())
    bare, guarded = tf.function(lambda x: model(x)), tf.function(guarded)
    if not fused_additions(lambda: bare(x)):
        sys.exit(77)
    assert not fused_additions(lambda: guarded(x))
    expected = bare(x).numpy()
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda _: np.allclose(guarded(x), expected, atol=1e-4), range(200)))
"""

SHARED_PIPELINE = """
pipeline, photographs = Pipeline.from_preset(runtime="tensorflow"), sys.argv[1:]
assert not fused_additions(lambda: pipeline.describe(photographs[0]))
alone = [pipeline.describe(photograph).pattern for photograph in photographs]
with ThreadPoolExecutor(4) as pool:
    together = [eye.pattern for eye in pool.map(pipeline.describe, 2 * photographs)]
np.testing.assert_allclose(together, 2 * alone, atol=1)
"""


def run_script(script, *arguments, **environment):
    command = [sys.executable, "-c", PRELUDE + script, *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True)
    if done.returncode == 77:
        pytest.skip("this build of TensorFlow fuses no addition into a convolution")
    assert done.returncode == 0, done.stderr.decode()[-2000:]


@pytest.mark.parametrize("script", [OWN_LAYERS, SHIPPED_NETWORKS], ids=["a user's", "the shipped"])
def test_residual_networks_are_safe_under_threads_with_onednn(script):
    run_script(script, TF_ENABLE_ONEDNN_OPTS="1")


def test_threads_that_share_a_pipeline_get_what_one_thread_does(photographs):
    run_script(SHARED_PIPELINE, *sorted(photographs.glob("*/*.jpg")))
