"""A user's photographs as training material."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import tensorflow as tf

from sclera_keras.eye import GAZES
from sclera_keras.io.parallel import cores
from sclera_keras.training.examples import Example
from sclera_keras.training.loading import load_example
from sclera_keras.training.material import Workspace
from sclera_keras.training.pools import EpochStream, Pool
from sclera_keras.training.recipes import Recipe

_MAX_PROCESSES = 16
_UNKNOWN = -1  # in place of an identity's or a gaze's number


@dataclass(frozen=True)
class Photographs:
    """The examples that `ExampleMaker` made of some photographs. It is a `Material`, and its own reader.

    Attributes:
        examples: All of one shape.
        augmentation: A key of `AUGMENTATIONS`. None leaves the examples as they are.
        identities: ScleraNET's classes. The other stages have none.
        processes: How many augment. By default, one for every two cores, up to 16.
    """

    examples: Sequence[Example]
    augmentation: str | None = None
    identities: Sequence[str] = ()
    processes: int = 0

    def prepare(self, count: int | None, workspace: Workspace) -> Self:
        return self

    def __len__(self) -> int:
        return len(self.examples)

    def read(self, index: int, rng: np.random.Generator) -> tuple:
        """float32 RGB in 0-255 and each pixel's class. For ScleraNET, a map in 0-1 and its identity and gaze."""
        example = self.examples[index]
        processes = self.processes or min((cores() + 1) // 2, _MAX_PROCESSES)
        image, classes = load_example(example.path, self.augmentation, int(rng.integers(2**31)), processes)
        if not self.identities:
            return image.astype(np.float32), classes.astype(np.int32)
        record = example.record
        targets = {"identity": _number_of(record.identity, self.identities), "gaze": _number_of(record.gaze, GAZES)}
        return image.astype(np.float32) / 255, targets


def _number_of(name: str | None, names: Sequence[str]) -> np.int64:
    return np.int64(names.index(name) if name in names else _UNKNOWN)


class Stream(EpochStream):
    """The training input of `train` alone, with no model: for timing it."""

    def __init__(self, examples: Sequence[Example], recipe: Recipe, seed: int, processes: int = 0) -> None:
        pool = Pool(Photographs(examples, recipe.augmentation, processes=processes))
        super().__init__([pool], Workspace(Path()), recipe.batch, seed, recipe.folds)

    def training(self, steps: range, shards: int, shard: int, batch: int) -> tf.data.Dataset:
        """As `batches`, without the seeds."""
        return self.batches(steps, shards, shard, batch).map(lambda seeded: seeded.examples)
