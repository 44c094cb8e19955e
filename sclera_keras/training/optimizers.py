"""The settings of a phase's optimizer. `build(steps)` makes a Keras optimizer whose schedule spans that many steps."""

import math
from dataclasses import dataclass
from typing import Literal

import keras
from keras import ops
from keras.optimizers.schedules import CosineDecay

from sclera_keras.models.layers import Tensor

_SGD_MOMENTUM = 0.9  # the paper's


class WarmUpCosine(keras.optimizers.schedules.LearningRateSchedule):
    """A cosine from `peak` down to 0 over the whole run, times a linear warm-up.

    Args:
        peak: Where the cosine starts.
        steps: The length of the run.
        warm_up_steps: The length of the warm-up. 0 is none.
    """

    def __init__(self, peak: float, steps: int, warm_up_steps: int) -> None:
        self.peak = peak
        self.steps = steps
        self.warm_up_steps = warm_up_steps

    def __call__(self, step: Tensor) -> Tensor:
        """The learning rate after `step` updates."""
        done = ops.cast(step, "float32")
        warm_up = ops.minimum((done + 1) / max(self.warm_up_steps, 1), 1.0)
        decay = (1 + ops.cos(math.pi * done / self.steps)) / 2
        return self.peak * warm_up * decay

    def get_config(self) -> dict[str, float]:
        """The arguments, for Keras."""
        return {"peak": self.peak, "steps": self.steps, "warm_up_steps": self.warm_up_steps}


@dataclass(frozen=True)
class AdamW:
    """The settings of AdamW under `WarmUpCosine`. The defaults are those of the shipped presets.

    Attributes:
        learning_rate: The peak.
        warm_up_steps: The length of the warm-up.
        weight_decay: Decoupled from the gradient, unlike a `Recipe`'s.
        max_gradient_norm: A gradient that is longer, over all weights together, is shortened to this.
    """

    learning_rate: float
    warm_up_steps: int = 250
    weight_decay: float = 0.03
    max_gradient_norm: float = 2.0

    def build(self, steps: int) -> keras.optimizers.Optimizer:
        schedule = WarmUpCosine(self.learning_rate, steps, self.warm_up_steps)
        return keras.optimizers.AdamW(schedule, weight_decay=self.weight_decay, global_clipnorm=self.max_gradient_norm)


@dataclass(frozen=True)
class PlainOptimizer:
    """The papers' optimizers: SGD with momentum, or Adam. With `cosine_decay`, the rate falls to 0."""

    name: Literal["sgd", "adam"]
    learning_rate: float
    cosine_decay: bool = False

    def build(self, steps: int) -> keras.optimizers.Optimizer:
        rate = CosineDecay(self.learning_rate, steps) if self.cosine_decay else self.learning_rate
        return keras.optimizers.SGD(rate, _SGD_MOMENTUM) if self.name == "sgd" else keras.optimizers.Adam(rate)
