"""Pieces that the networks share. Layers are named, since presets store weights by name."""

import keras
from keras import layers

from sclera_keras.models.layers import Shape, Tensor

BATCH_NORM_MOMENTUM = 0.9  # with Keras' 0.99 the statistics lag behind the weights for a whole short run
# Under mixed_bfloat16, a CPU sums a bias's gradient over every pixel in 8 bits of precision, and the bias runs away.
LOGITS_DTYPE = "float32"


def scaled(filters: int, width: float) -> int:
    """The filters of a layer that has `filters` in the paper, in a network `width` times as wide. At least 1."""
    if not width > 0:
        raise ValueError(f"`width` must be above 0, got {width}")
    return max(1, round(filters * width))


def photograph_input(shape: Shape) -> tuple[Tensor, Tensor]:
    """A model's input of RGB in 0-255, and the same scaled to -1 to 1, so that callers need not scale it."""
    image = keras.Input(shape, name="image")
    return image, layers.Rescaling(1 / 127.5, offset=-1, name="scale")(image)


def conv_bn(x: Tensor, filters: int, name: str, size: int = 3, stride: int = 1, relu: bool = True) -> Tensor:
    """A padded convolution, batch normalisation and ReLU. The layers with weights are `<name>_conv` and `<name>_bn`."""
    x = layers.Conv2D(filters, size, strides=stride, padding="same", use_bias=False, name=f"{name}_conv")(x)
    x = layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name=f"{name}_bn")(x)
    return layers.ReLU(name=name)(x) if relu else x


def residual_unit(x: Tensor, name: str) -> Tensor:
    """Add one `conv_bn` of `x` to `x`, and apply ReLU."""
    branch = conv_bn(x, x.shape[-1], name, relu=False)
    return layers.ReLU()(layers.Add()([x, branch]))


def probabilities(logits: Tensor) -> Tensor:
    """End a network with a softmax, which stays float32 under mixed precision."""
    return layers.Activation("softmax", dtype="float32", name="probabilities")(logits)
