"""Pieces that the networks share. Layers are named, since presets store weights by name."""

import keras
from keras import layers

from sclera_keras.models.layers import Shape, Tensor

BATCH_NORM_MOMENTUM = 0.9  # with Keras' 0.99 the statistics lag behind the weights for a whole short run
# Under mixed_bfloat16, a CPU sums a bias's gradient over every pixel in 8 bits of precision, and the bias runs away.
LOGITS_DTYPE = "float32"


def scaled(filters: int, width: float) -> int:
    """Count a layer's filters in a narrower or wider network than the paper's.

    Args:
        filters: The paper's count.
        width: What to multiply it by.

    Returns:
        The nearest whole number, and at least 1.

    Raises:
        ValueError: `width` is not above 0.
    """
    if not width > 0:
        raise ValueError(f"`width` must be above 0, got {width}")
    return max(1, round(filters * width))


def photograph_input(shape: Shape) -> tuple[Tensor, Tensor]:
    """Begin a network that takes photographs. Scaling inside the model leaves callers none to get wrong.

    Args:
        shape: (rows, columns, 3). None allows any length.

    Returns:
        The model's input, RGB in 0-255, and the same scaled to -1 to 1.
    """
    image = keras.Input(shape, name="image")
    return image, layers.Rescaling(1 / 127.5, offset=-1, name="scale")(image)


def conv_bn(x: Tensor, filters: int, name: str, size: int = 3, stride: int = 1, relu: bool = True) -> Tensor:
    """Apply a padded convolution, batch normalisation and ReLU.

    Args:
        x: (batch, rows, columns, channels).
        filters: The channels of the result.
        name: The ReLU's name. The layers with weights are `<name>_conv` and `<name>_bn`.
        size: The kernel's side.
        stride: Divides the rows and columns, rounding up.
        relu: False leaves the ReLU out, as before a sum.

    Returns:
        (batch, rows / stride, columns / stride, filters).
    """
    x = layers.Conv2D(filters, size, strides=stride, padding="same", use_bias=False, name=f"{name}_conv")(x)
    x = layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name=f"{name}_bn")(x)
    return layers.ReLU(name=name)(x) if relu else x


def probabilities(logits: Tensor) -> Tensor:
    """End a network with a softmax.

    Args:
        logits: (..., classes).

    Returns:
        Probabilities of the same shape, which stay float32 under mixed precision.
    """
    return layers.Activation("softmax", dtype="float32", name="probabilities")(logits)
