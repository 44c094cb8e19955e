"""Takes training steps with one full-size network under the paper's recipe, on any Keras back end, and times them.

It repeats one batch of rendered eyes, so the loss must fall. That shows that the network trains, and no accuracy.
"""

import argparse
import json
import time
from typing import Any

import cv2
import keras
import numpy as np
from keras import ops

from sclera_keras.eye import GAZES
from sclera_keras.pipeline.methods import SCLERA_NETWORKS
from sclera_keras.synthetic import Capture, Identity, render
from sclera_keras.training.recipes import Recipe, recipe_named


class _Taught(keras.Model):
    """`network` under the recipe's own loss."""

    def __init__(self, network: keras.Model, recipe: Recipe) -> None:
        super().__init__(dtype="float32")
        self.network, self.losses_of, self.built = network, recipe.losses, True

    def compute_output_spec(self, batch: dict[str, Any]) -> keras.KerasTensor:
        return keras.KerasTensor(())

    def call(self, batch: dict[str, Any]) -> Any:
        loss = ops.mean(self.losses_of(self.network(batch["inputs"], training=True), batch["targets"]))
        self.add_loss(loss)
        return loss


def rendered_batch(stage: str, recipe: Recipe) -> dict[str, Any]:
    """One eye for each place in the batch."""
    assert recipe.input_size
    index, size, rng = np.arange(recipe.batch), recipe.input_size[::-1], np.random.default_rng(0)
    eyes = [render(Identity.draw(26, int(i)), Capture.draw(rng, GAZES[i % 4], (480, 360))) for i in index]
    if stage == "sclera":
        images, masks = np.stack([eye.image for eye in eyes]), np.stack([eye.sclera for eye in eyes])
        return {"inputs": images.astype(np.float32), "targets": masks.astype(np.int32)}
    maps = np.stack([cv2.resize(eye.vessel_cover.astype(np.float32), size) for eye in eyes])
    return {"inputs": maps[..., None], "targets": {"identity": index, "gaze": index % 4}}


def main(arguments: list[str] | None = None) -> None:
    """Print one line of JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=[*SCLERA_NETWORKS, "scleranet"])
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--precision", default="mixed_float16", help="as `train` uses on a GPU; float32 for a CPU")
    options = parser.parse_args(arguments)
    keras.config.set_dtype_policy(options.precision)
    keras.utils.set_random_seed(0)
    stage = "scleranet" if options.network == "scleranet" else "sclera"
    recipe = recipe_named(stage, "paper", options.network)
    assert recipe.network
    network = recipe.network.build(**({"identities": recipe.batch} if stage == "scleranet" else {}))
    recipe.prepare(network)
    model, batch = _Taught(network, recipe), rendered_batch(stage, recipe)
    optimizer = recipe.optimizer_for(options.steps)
    model.compile(keras.optimizers.LossScaleOptimizer(optimizer) if "_float16" in options.precision else optimizer)
    losses, seconds = [], []
    for _ in range(options.steps):
        began = time.perf_counter()
        model.reset_metrics()
        losses.append(float(model.train_on_batch(batch)))
        seconds.append(time.perf_counter() - began)
    figures = {"first_loss": losses[0], "last_loss": losses[-1], "median_seconds_a_step": float(np.median(seconds))}
    print(json.dumps(vars(options) | {"parameters": network.count_params()} | figures))


if __name__ == "__main__":
    main()
