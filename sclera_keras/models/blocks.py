"""Pieces that the networks share. Layers are named, since presets store weights by name."""

import keras
from keras import layers

from sclera_keras.models.layers import Shape, Tensor


def scaled(filters: int, width: float) -> int:
    """A layer's filters in a network `width` times as wide as the paper's."""
    if not width > 0:
        raise ValueError(f"`width` must be above 0, got {width}")
    return max(1, round(filters * width))


def photograph_input(shape: Shape) -> tuple[Tensor, Tensor]:
    """The input, RGB in 0-255, and the same in -1 to 1. Scaling inside the model leaves callers none to get wrong."""
    image = keras.Input(shape, name="image")
    return image, layers.Rescaling(1 / 127.5, -1, name="scale")(image)


def conv_bn(x: Tensor, filters: int, name: str, size: int = 3, stride: int = 1, relu: bool = True) -> Tensor:
    """Convolution, batch normalisation and ReLU."""
    x = layers.Conv2D(filters, size, stride, "same", use_bias=False, name=f"{name}_conv")(x)
    # With Keras' 0.99 the statistics lag behind the weights for a whole short run.
    x = layers.BatchNormalization(momentum=0.9, name=f"{name}_bn")(x)
    return layers.ReLU(name=name)(x) if relu else x


def probabilities(logits: Tensor) -> Tensor:
    """A softmax that stays in float32 under mixed precision."""
    return layers.Activation("softmax", dtype="float32", name="probabilities")(logits)
