"""Takes training steps with one full-size network under the paper's recipe, as `train` does, and times them.

It repeats one batch of rendered eyes, so the loss must fall. That shows that the network trains, and no accuracy.
"""

import argparse
import json
import time
from functools import partial

import cv2
import keras
import numpy as np

from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.eye import GAZES
from sclera_keras.pipeline.methods import SCLERA_NETWORKS
from sclera_keras.training.recipes import Recipe, recipe_named
from sclera_keras.training.trainer import Trainer

_RENDERER_SEED = 26


def rendered_batch(stage: str, recipe: Recipe) -> tuple[np.ndarray, np.ndarray | dict[str, np.ndarray]]:
    """Render a batch in which each example is another eye.

    Args:
        stage: `sclera` or `scleranet`.
        recipe: The paper's for that stage.

    Returns:
        The inputs and targets.
    """
    assert recipe.input_size
    rng = np.random.default_rng(0)
    identities = np.arange(recipe.batch)
    gazes = identities % len(GAZES)
    eyes = [
        render(Identity.draw(_RENDERER_SEED, int(identity)), Capture.draw(rng, GAZES[gaze], (480, 360)))
        for identity, gaze in zip(identities, gazes, strict=True)
    ]
    if stage == "sclera":
        images = np.stack([eye.image for eye in eyes])
        masks = np.stack([eye.sclera for eye in eyes])
        return images.astype(np.float32), masks.astype(np.int32)
    maps = np.stack([cv2.resize(eye.vessel_cover.astype(np.float32), recipe.input_size[::-1]) for eye in eyes])
    return maps[..., None], {"identity": identities, "gaze": gazes}


def main(arguments: list[str] | None = None) -> None:
    """Print one line of JSON.

    Args:
        arguments: In place of the command line's.
    """
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=[*SCLERA_NETWORKS, "scleranet"])
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--precision", default="float32", help="on a CPU; a GPU uses mixed_float16")
    options = parser.parse_args(arguments)
    keras.config.set_dtype_policy(options.precision)
    keras.utils.set_random_seed(0)

    stage = "scleranet" if options.network == "scleranet" else "sclera"
    recipe = recipe_named(stage, "paper", options.network)
    assert recipe.network
    build = partial(recipe.network.build, identities=recipe.batch) if stage == "scleranet" else recipe.network.build
    trainer = Trainer(build, recipe, options.steps)
    batch = rendered_batch(stage, recipe)

    losses = []
    seconds = []
    for _ in range(options.steps):
        began = time.perf_counter()
        losses.append(float(trainer.step(batch)))
        seconds.append(time.perf_counter() - began)
    figures = {
        "precision": trainer.model.dtype_policy.name,
        "parameters": trainer.model.count_params(),
        "first_loss": losses[0],
        "last_loss": losses[-1],
        "median_seconds_a_step": float(np.median(seconds)),
    }
    print(json.dumps(vars(options) | figures))


if __name__ == "__main__":
    main()
