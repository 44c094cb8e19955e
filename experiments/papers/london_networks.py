"""Trains one of the paper's sclera networks on the London training subjects alone, and scores the test subjects.

Every network gets the same pictures, augmentation and steps.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import keras
import numpy as np

from experiments import real_data
from experiments.presets.material import LondonEyes
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, summarise_masks
from sclera_keras.metrics.masks import MaskSummary
from sclera_keras.pipeline.methods import SCLERA_NETWORKS
from sclera_keras.pipeline.presets import Network
from sclera_keras.training.fit_preset import PresetRun, train_stage
from sclera_keras.training.objectives import RegionObjective
from sclera_keras.training.optimizers import AdamW
from sclera_keras.training.phases import Phase, StageRecipe
from sclera_keras.training.pools import Pool

SIZE = (128, 160)  # about that of the crops
MAX_ZOOM = 1.4  # the test photographs are scored at their own framing


def train(network: Network, steps: int, batch: int) -> Network:
    """Train under the presets' augmentation and optimizer.

    Args:
        network: One with no weights.
        steps: The number of updates.
        batch: The pictures in each.

    Returns:
        The network after the last step.
    """
    phase = Phase(
        RegionObjective(SIZE),
        pools=(Pool(LondonEyes("train", MAX_ZOOM)),),
        validation=(Pool(LondonEyes("validation", MAX_ZOOM)),),
        steps=steps,
        batch=batch,
        optimizer=AdamW(0.002),
        validate_every=steps,
    )
    with tempfile.TemporaryDirectory() as work:
        return train_stage("sclera", StageRecipe(network, (phase,)), PresetRun(Path(work)))


def score(model: keras.Model) -> MaskSummary:
    """Score the London test subjects.

    Args:
        model: A sclera network.

    Returns:
        Precision, recall, F1 and IoU at a threshold of 0.5.
    """
    photographs, masks = zip(*real_data.london("test"), strict=True)
    inputs = np.stack([cv2.resize(images.read_image(path), SIZE[::-1]) for path in photographs])
    probabilities = np.asarray(model.predict_on_batch(inputs.astype(np.float32)))[..., 1]
    overlaps = []
    for probability, mask in zip(probabilities, masks, strict=True):
        truth = images.read_mask(mask)
        overlaps.append(Overlap.of(cv2.resize(probability, truth.shape[::-1]) > 0.5, truth))
    return summarise_masks(overlaps)


def main(arguments: list[str] | None = None) -> None:
    """Print one line of JSON.

    Args:
        arguments: In place of the command line's.
    """
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=SCLERA_NETWORKS)
    parser.add_argument("--width", type=float, default=0.125)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--precision", default="float32")
    options = parser.parse_args(arguments)
    keras.config.set_dtype_policy(options.precision)
    network = SCLERA_NETWORKS[options.network]
    network = replace(network, arguments={**network.arguments, "width": options.width})
    model = train(network, options.steps, options.batch).build()
    print(json.dumps(vars(options) | {"parameters": model.count_params()} | score(model)))


if __name__ == "__main__":
    main()
