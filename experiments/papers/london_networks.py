"""Trains one of the paper's sclera networks on the London training subjects alone, and scores the test subjects.

Every network gets the same pictures, augmentation and steps. It runs on any Keras back end.
"""

import argparse
import itertools
import json
import math

import cv2
import keras
import numpy as np
from keras import ops

from experiments import real_data
from experiments.presets import region_material, stages, torch_cpu
from experiments.presets.lessons import RegionLesson
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, summarise_masks
from sclera_keras.pipeline.methods import SCLERA_NETWORKS

SIZE = (128, 160)  # about that of the crops


def train(model: keras.Model, steps: int, batch: int) -> None:
    """AdamW on a cosine, under the presets' augmentation."""
    pictures, rng = ops.convert_to_tensor(region_material.london_regions()), np.random.default_rng(0)
    batches = (
        {
            "pictures": ops.take(pictures, rng.integers(len(pictures), size=batch), axis=0),
            "zoom": rng.uniform(0.85, 1.4, batch).astype(np.float32),
        }
        for _ in itertools.count()
    )
    run = stages.Run(math.inf, batch, learning_rate=2e-3, seed=0, keep=lambda model: None, steps=steps)
    stages.fit(RegionLesson(model, SIZE, run.seed), batches, run, lambda: model)


def score(model: keras.Model) -> dict[str, dict[str, float]]:
    """Precision, recall, F1 and IoU at a threshold of 0.5."""
    photographs, masks = zip(*real_data.london("test"), strict=True)
    inputs = np.stack([cv2.resize(images.read_image(path), SIZE[::-1]) for path in photographs])
    sclera = np.asarray(model.predict_on_batch(inputs.astype(np.float32)))[..., 1]
    truths = [images.read_mask(path) for path in masks]
    return summarise_masks(
        Overlap.of(cv2.resize(found, truth.shape[::-1]) > 0.5, truth)
        for found, truth in zip(sclera, truths, strict=True)
    )


def main(arguments: list[str] | None = None) -> None:
    """Print one line of JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=SCLERA_NETWORKS)
    parser.add_argument("--width", type=float, default=0.125)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--precision", default="float32")
    options = parser.parse_args(arguments)
    if keras.backend.backend() == "torch":
        torch_cpu.tune()
    keras.config.set_dtype_policy(options.precision)
    keras.utils.set_random_seed(0)
    model = SCLERA_NETWORKS[options.network].build(width=options.width)
    train(model, options.steps, options.batch)
    print(json.dumps(vars(options) | {"parameters": model.count_params()} | score(model)))


if __name__ == "__main__":
    main()
