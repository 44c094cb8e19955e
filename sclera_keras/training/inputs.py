"""A user's photographs as training material."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.eye import GAZES
from sclera_keras.training.augmentation import augment
from sclera_keras.training.examples import Example
from sclera_keras.training.material import Workspace

_UNKNOWN = -1  # in place of an identity's or a gaze's number

OwnAugmentation = Callable[[np.ndarray, Any, np.random.Generator], tuple[Any, Any]]


@dataclass(frozen=True)
class Photographs:
    """The examples that an `ExampleFolder` made of some photographs. It is a `Material`, and its own reader.

    Attributes:
        examples: All of one shape.
        augmentation: A key of `AUGMENTATIONS`, or a user's function as `dataset` takes it. None changes nothing.
        identities: The classes, where eyes are told apart.
    """

    examples: Sequence[Example]
    augmentation: str | OwnAugmentation | None = None
    identities: Sequence[str] = ()

    def prepare(self, count: int | None, workspace: Workspace) -> Self:
        return self

    def __len__(self) -> int:
        return len(self.examples)

    def read(self, index: int, rng: np.random.Generator) -> tuple:
        """float32 RGB in 0-255, with each pixel's class or else its identity; or a map in 0-1, with its two labels."""
        example = self.examples[index]
        layers = np.load(example.path)
        image, classes = np.ascontiguousarray(layers[..., :-1]), np.ascontiguousarray(layers[..., -1])
        is_map = image.shape[-1] == 1
        if isinstance(self.augmentation, str):
            image, classes = augment(self.augmentation, image, classes, int(rng.integers(2**31)))
        target: Any = classes
        if self.identities:
            identity = _number_of(example.record.identity, self.identities)
            target = {"identity": identity, "gaze": _number_of(example.record.gaze, GAZES)} if is_map else identity
        if callable(self.augmentation):
            image, target = _augmented_by(self.augmentation, image, target, rng)
        return image.astype(np.float32) / (255 if is_map else 1), target if self.identities else target.astype(np.int32)


def _augmented_by(function: OwnAugmentation, image: np.ndarray, target: Any, rng: np.random.Generator) -> tuple:
    """What a user's `function` makes of an example, checked, and in the types of the example."""
    result = function(image, target, rng)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise InputError(f"`augment` must return (image, target), and not one {type(result).__name__}")
    new_image, new_target = np.atleast_3d(result[0]), result[1]  # OpenCV drops a lone channel's axis
    if new_image.shape[2:] != image.shape[2:]:
        raise InputError(f"`augment` must return an image of (rows, columns, {image.shape[2]}), not {new_image.shape}")
    if isinstance(target, dict):
        return new_image, {name: np.int64(new_target[name]) for name in target}
    new_target = np.asarray(new_target)
    shape = new_image.shape[: target.ndim]
    if new_target.shape != shape:
        raise InputError(f"`augment` must return a target of the shape {shape}, and not {new_target.shape}")
    if (new_target % 1).any():
        raise InputError("`augment` must return whole class numbers: resample a mask by its nearest neighbours")
    return new_image, new_target.astype(np.int64)


def _number_of(name: str | None, names: Sequence[str]) -> np.int64:
    return np.int64(names.index(name) if name in names else _UNKNOWN)
