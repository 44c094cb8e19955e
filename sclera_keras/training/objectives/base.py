"""What every objective has."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import keras

from sclera_keras.models.layers import Tensor

ExampleT = TypeVar("ExampleT", bound=tuple)
TargetT = TypeVar("TargetT")


class Objective(ABC, Generic[ExampleT, TargetT]):
    """Augmentation and a loss, for one kind of example.

    Make a subclass a frozen dataclass: a phase is known by its `repr`, so a changed field trains it afresh.
    """

    def model_for(self, network: keras.Model) -> keras.Model:
        """The model to train.

        Args:
            network: The one to keep.

        Returns:
            `network` itself, or a model that shares its layers and adds heads which are thrown away afterwards.
        """
        return network

    @abstractmethod
    def augment(self, examples: ExampleT, seed: Tensor) -> tuple[Tensor, TargetT]:
        """Make the model's input. This runs inside the step, in float32 under any precision.

        Args:
            examples: A batch: each field of the example has a new first axis.
            seed: For a `RandomGenerator`, which must be the only source of randomness.

        Returns:
            The model's input, and the targets for `losses`.
        """

    @abstractmethod
    def losses(self, outputs: Tensor, targets: TargetT) -> Tensor:
        """Score a batch.

        Args:
            outputs: Those of the model from `model_for`.
            targets: From `augment`.

        Returns:
            (batch,) losses, whose mean is minimised.
        """
