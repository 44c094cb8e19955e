"""What every objective has."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import keras

from sclera_keras.models.layers import Tensor

ExampleT = TypeVar("ExampleT", bound=tuple)
TargetT = TypeVar("TargetT")


class Objective(ABC, Generic[ExampleT, TargetT]):
    """Augmentation and a loss, for one kind of example.

    Make a subclass a frozen dataclass: a phase is trained afresh when one of its fields changes.
    """

    def model_for(self, network: keras.Model) -> keras.Model:
        """The model to train: `network`, or one that shares its layers and adds heads, which are dropped afterwards."""
        return network

    @abstractmethod
    def augment(self, examples: ExampleT, seed: Tensor) -> tuple[Tensor, TargetT]:
        """Make the model's input and the targets from a batch. This runs inside the step, always in float32.

        A `RandomGenerator` made from `seed` must be the only source of randomness.
        """

    @abstractmethod
    def losses(self, outputs: Tensor, targets: TargetT) -> Tensor:
        """Each example's loss, (batch,). Their mean is minimised."""
