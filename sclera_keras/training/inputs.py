"""A user's photographs as training material."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sclera_keras.eye import GAZES
from sclera_keras.training.augmentation import augment
from sclera_keras.training.examples import Example
from sclera_keras.training.material import Workspace

_UNKNOWN = -1  # in place of an identity's or a gaze's number


@dataclass(frozen=True)
class Photographs:
    """The examples that `ExampleMaker` made of some photographs. It is a `Material`, and its own reader.

    Attributes:
        examples: All of one shape.
        augmentation: A key of `AUGMENTATIONS`. None leaves the examples as they are.
        identities: ScleraNET's classes. The other stages have none.
    """

    examples: Sequence[Example]
    augmentation: str | None = None
    identities: Sequence[str] = ()

    def prepare(self, count: int | None, workspace: Workspace) -> Self:
        return self

    def __len__(self) -> int:
        return len(self.examples)

    def read(self, index: int, rng: np.random.Generator) -> tuple:
        """float32 RGB in 0-255 and each pixel's class. For ScleraNET, a map in 0-1 and its identity and gaze."""
        example = self.examples[index]
        layers = np.load(example.path)
        image, classes = np.ascontiguousarray(layers[..., :-1]), np.ascontiguousarray(layers[..., -1])
        if self.augmentation:
            image, classes = augment(self.augmentation, image, classes, int(rng.integers(2**31)))
        if not self.identities:
            return image.astype(np.float32), classes.astype(np.int32)
        record = example.record
        targets = {"identity": _number_of(record.identity, self.identities), "gaze": _number_of(record.gaze, GAZES)}
        return image.astype(np.float32) / 255, targets


def _number_of(name: str | None, names: Sequence[str]) -> np.int64:
    return np.int64(names.index(name) if name in names else _UNKNOWN)
