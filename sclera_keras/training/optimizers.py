"""The settings of a phase's optimizer. `build(steps)` makes a Keras optimizer whose schedule spans that many steps."""

from dataclasses import dataclass
from typing import Literal

import keras
from keras.optimizers.schedules import CosineDecay

_SGD_MOMENTUM = 0.9  # the paper's


@dataclass(frozen=True)
class AdamW:
    """AdamW with a linear warm-up, and then a cosine down to 0. The defaults are the shipped presets'.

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
        schedule = CosineDecay(
            self.learning_rate / (self.warm_up_steps + 1),  # not 0, which would waste the first step
            max(steps - self.warm_up_steps, 1),
            warmup_target=self.learning_rate,
            warmup_steps=self.warm_up_steps,
        )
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
