"""UNet (Ronneberger et al. 2015), and the lighter relatives that the shipped presets use."""

from collections.abc import Sequence

import keras
from keras import layers

from sclera_keras.models.blocks import LOGITS_DTYPE, conv_bn, photograph_input, probabilities, residual_unit, scaled
from sclera_keras.models.layers import CropLike, LocalContrast, Shape, Tensor

# The original's filters.
_LEVEL_FILTERS = (64, 128, 256, 512)
_BOTTOM_FILTERS = 1024


def unet(input_shape: Shape = (None, None, 3), classes: int = 2, width: float = 1.0) -> keras.Model:
    """Build UNet, with random weights. Its convolutions are padded and batch-normalised, as SegNet's are.

    Args:
        input_shape: (rows, columns, 3). None allows any length.
        classes: How many there are, with the background.
        width: Multiplies every layer's filters. 1 gives the original's 31 M parameters.

    Returns:
        A model from RGB in 0-255 (batch, rows, columns, 3) to float32 probabilities (batch, rows, columns, classes).

    Raises:
        ValueError: `width` is not above 0.

    Example:
        >>> unet((360, 480, 3), width=1 / 8).output.shape
        (None, 360, 480, 2)
    """
    image, x = photograph_input(input_shape)
    skips = []
    for level, filters in enumerate(_LEVEL_FILTERS, start=1):
        x = _double_conv(x, scaled(filters, width), f"encoder{level}")
        skips.append(x)
        x = layers.MaxPooling2D(padding="same")(x)
    x = _double_conv(x, scaled(_BOTTOM_FILTERS, width), "bottom")

    for level in range(len(skips), 0, -1):
        skip = skips[level - 1]
        filters = skip.shape[-1]
        x = layers.Conv2DTranspose(filters, 2, strides=2, name=f"up{level}")(x)
        x = CropLike()([x, skip])
        x = layers.Concatenate()([skip, x])
        x = _double_conv(x, filters, f"decoder{level}")
    logits = layers.Conv2D(classes, 1, dtype=LOGITS_DTYPE, name="logits")(x)
    return keras.Model(image, probabilities(logits), name="unet")


def _double_conv(x: Tensor, filters: int, name: str) -> Tensor:
    x = conv_bn(x, filters, f"{name}_1")
    return conv_bn(x, filters, f"{name}_2")


def light_unet(
    input_shape: Shape = (None, None, 3),
    classes: int = 2,
    filters: Sequence[int] = (24, 48, 80, 128, 160),
    stride: int = 2,
) -> keras.Model:
    """Build a UNet for a CPU, with the inputs and outputs of `unet`. It is not in the paper.

    Its levels are strided and residual, and its skips are added. Each level has one count of `filters`. The first
    works at 1/`stride` of the input's size, and each later one at half the size of the one before.
    """
    image, x = photograph_input(input_shape)
    skips = []
    for level, count in enumerate(filters, start=1):
        if level == 1:
            x = conv_bn(x, count, f"down{level}", size=5, stride=stride)
        else:
            x = conv_bn(x, count, f"down{level}", stride=2)
        x = _residual_units(x, level)
        skips.append(x)

    for level in range(len(filters) - 1, 0, -1):
        skip = skips[level - 1]
        count = filters[level - 1]
        x = conv_bn(x, count, f"up{level}", size=1, relu=False)
        x = _upsample_to(x, skip, factor=2)
        x = layers.Add()([skip, x])
        x = conv_bn(x, count, f"decoder{level}")
    logits = layers.Conv2D(classes, 1, dtype=LOGITS_DTYPE, name="logits")(x)
    if stride > 1:
        logits = _upsample_to(logits, image, factor=stride)
    return keras.Model(image, probabilities(logits), name="light_unet")


def contrast_unet(
    input_shape: Shape = (None, None, 3), classes: int = 3, filters: Sequence[int] = (24, 32, 48, 64, 80)
) -> keras.Model:
    """Build a `light_unet` for faint vessels. It starts from `LocalContrast`, and learns its upsampling."""
    image = keras.Input(input_shape, name="image")
    x = LocalContrast(dtype="float32", name="contrast")(image)
    skips = []
    for level, count in enumerate(filters, start=1):
        x = conv_bn(x, count, f"down{level}", size=4 if level == 1 else 3, stride=2)
        x = _residual_units(x, level)
        skips.append(x)

    for level in range(len(filters) - 1, 0, -1):
        skip = skips[level - 1]
        x = layers.Conv2DTranspose(skip.shape[-1], 2, strides=2, use_bias=False, name=f"up{level}")(x)
        x = layers.Add()([skip, CropLike()([x, skip])])
        x = conv_bn(x, skip.shape[-1], f"decoder{level}")
    logits = layers.Conv2DTranspose(classes, 2, strides=2, dtype=LOGITS_DTYPE, name="logits")(x)
    return keras.Model(image, probabilities(CropLike()([logits, image])), name="contrast_unet")


def _residual_units(x: Tensor, level: int) -> Tensor:
    """Depth is cheap where the map is small, and widens what each pixel sees."""
    units = 2 if level > 2 else 1
    for unit in range(1, units + 1):
        x = residual_unit(x, f"encoder{level}_{unit}")
    return x


def _upsample_to(x: Tensor, reference: Tensor, factor: int) -> Tensor:
    x = layers.UpSampling2D(factor, interpolation="bilinear")(x)
    return CropLike()([x, reference])
