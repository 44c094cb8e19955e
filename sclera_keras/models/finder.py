"""The eye finder's two networks. Neither is in the papers. `pipeline/finder/outputs.py` says what they give."""

from collections.abc import Sequence

import keras
from keras import layers, ops

from sclera_keras.models.blocks import LOGITS_DTYPE, conv_bn, residual_unit
from sclera_keras.models.layers import Shape, Tensor

_SCAN_OUTPUTS = 4
_INSPECTION_OUTPUTS = 9
_CROP_SIDE = 64
_BLACK_LEVEL = 6.0  # added before the logarithm, so that noise in the shadows is not magnified without end


def eye_scanner(input_shape: Shape = (None, None, 3), filters: Sequence[int] = (16, 24, 40)) -> keras.Model:
    """Build the network that proposes eyes: RGB in 0-255 to `SCAN_OUTPUTS` (batch, rows / 4, columns / 4, 4).

    Rows and columns are multiples of 8. `filters` are the channels at a half, a quarter and an eighth of the size.
    """
    half, quarter, eighth = filters
    image, x = _logarithmic_input(input_shape)
    x = conv_bn(x, half, "down1", size=4, stride=2)
    x = conv_bn(x, quarter, "down2", stride=2)
    skip = residual_unit(x, "encoder2")
    x = conv_bn(skip, eighth, "down3", stride=2)
    for unit in range(1, 4):
        x = residual_unit(x, f"encoder3_{unit}")
    x = layers.Conv2DTranspose(quarter, 2, strides=2, use_bias=False, name="up")(x)
    x = conv_bn(layers.Add()([skip, x]), quarter, "decoder")
    outputs = layers.Conv2D(_SCAN_OUTPUTS, 1, dtype=LOGITS_DTYPE, name="outputs")(x)
    return keras.Model(image, outputs, name="eye_scanner")


def eye_inspector(filters: Sequence[int] = (24, 48, 64, 96), units: int = 192) -> keras.Model:
    """Build the network that measures one proposal: RGB in 0-255 (batch, 64, 64, 3) to `INSPECTION_OUTPUTS` (batch, 9).

    Each level has one count of `filters`, and half the size of the one before. The last hidden layer has `units`.
    """
    image, x = _logarithmic_input((_CROP_SIDE, _CROP_SIDE, 3))
    x = conv_bn(x, filters[0], "down1", size=4, stride=2)
    for level, count in enumerate(filters[1:], start=2):
        x = conv_bn(x, count, f"down{level}", stride=2)
        for unit in range(1, 2 if level == 2 else 3):
            x = residual_unit(x, f"encoder{level}_{unit}")
    # A dense layer with no normalisation loses nearly all of its units in the first steps.
    x = conv_bn(layers.Reshape((1, 1, -1))(x), units, "summary", size=1)
    outputs = layers.Dense(_INSPECTION_OUTPUTS, dtype=LOGITS_DTYPE, name="outputs")(layers.Flatten()(x))
    return keras.Model(image, outputs, name="eye_inspector")


def _logarithmic_input(shape: Shape) -> tuple[Tensor, Tensor]:
    """In logarithms, an eye has the same contrast in a dim room as in a studio."""
    image = keras.Input(shape, name="image")
    return image, ops.log(image + _BLACK_LEVEL) - 4
