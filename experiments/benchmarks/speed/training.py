"""Whether training's input keeps up with the model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.speed.material import Material
from experiments.benchmarks.speed.timing import median_seconds
from sclera_keras import Pipeline
from sclera_keras.datasets import Record
from sclera_keras.io import images
from sclera_keras.io.parallel import cores
from sclera_keras.pipeline.graph.image_ops import resize
from sclera_keras.training.examples import Example
from sclera_keras.training.inputs import Photographs
from sclera_keras.training.material import Workspace
from sclera_keras.training.pools import EpochStream, Pool
from sclera_keras.training.recipes import RECIPES
from sclera_keras.training.trainer import Trainer

TRAINING_STEPS = 1000  # more than are ever taken here


def training_input(material: Material) -> Iterator[Row]:
    """Images a second from tf.data, beside the model's, in fine-tuning the sclera network."""
    file = material.close_up
    preset = Pipeline.from_preset().preset
    recipe = replace(RECIPES["sclera"]["finetune"], batch=8)
    reduced = resize(images.read_image(file), preset.settings.sclera_size).numpy().astype(np.uint8)
    rough_sclera = reduced[..., 1] > 150
    example_file = file.with_suffix(".npy")
    np.save(example_file, np.dstack([reduced, rough_sclera]))
    examples = [Example(example_file, Record(file, "plain", "1"))]

    stream = EpochStream([Pool(Photographs(examples, recipe.augmentation))], Workspace(file.parent), recipe.batch, 0)
    batches = iter(stream.batches(range(TRAINING_STEPS), 1, 0, recipe.batch))
    seconds = median_seconds(partial(_take, batches, 10), repeats=5)
    yield {"work": "input", "images/s": round(10 * recipe.batch / seconds)}

    trainer = Trainer(preset.networks["sclera"].build, recipe, TRAINING_STEPS)
    batch = next(batches)
    del batches  # so that no prefetching competes with the model
    seconds = median_seconds(lambda: trainer.step(*batch).numpy(), repeats=5)
    yield {"work": f"the model on {cores()} cores", "images/s": round(recipe.batch / seconds)}


def _take(batches: Iterator[object], count: int) -> list[object]:
    return list(islice(batches, count))
