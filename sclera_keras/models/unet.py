"""UNet (Ronneberger et al. 2015), and the lighter relative that the `fast` preset uses."""

from collections.abc import Sequence

import keras
from keras import layers

from sclera_keras.models.blocks import conv_bn, photograph_input, probabilities, scaled
from sclera_keras.models.layers import CropLike, Shape, Tensor


def unet(input_shape: Shape = (None, None, 3), classes: int = 2, width: float = 1.0) -> keras.Model:
    """RGB in 0-255 (batch, rows, columns, 3) to class probabilities (batch, rows, columns, classes).

    `width` 1 is the original's 31 M parameters. Convolutions are padded and batch-normalised, as SegNet's are.
    """
    image, x = photograph_input(input_shape)
    *levels, bottom = (scaled(64 * 2**level, width) for level in range(5))

    def twice(x: Tensor, filters: int, name: str) -> Tensor:
        return conv_bn(conv_bn(x, filters, f"{name}_1"), filters, f"{name}_2")

    skips = []
    for level, filters in enumerate(levels, start=1):
        skips.append(twice(x, filters, f"encoder{level}"))
        x = layers.MaxPooling2D(padding="same")(skips[-1])
    x = twice(x, bottom, "bottom")
    for level, filters in reversed(list(enumerate(levels, start=1))):
        skip = skips.pop()
        x = CropLike()([layers.Conv2DTranspose(filters, 2, 2, name=f"up{level}")(x), skip])
        x = twice(layers.Concatenate()([skip, x]), filters, f"decoder{level}")
    return keras.Model(image, probabilities(layers.Conv2D(classes, 1, name="logits")(x)), name="unet")


def light_unet(
    input_shape: Shape = (None, None, 3),
    classes: int = 2,
    filters: Sequence[int] = (24, 48, 80, 128, 160),
    stride: int = 2,
) -> keras.Model:
    """As `unet`, for a CPU: strided residual levels, skips that are added, and one convolution a level on the way up.

    `filters` has one entry a level. The first level works at 1/`stride` of the input's size.
    """
    image, x = photograph_input(input_shape)
    skips = []
    for level, count in enumerate(filters, start=1):
        x = conv_bn(x, count, f"down{level}", size=5 if level == 1 else 3, stride=stride if level == 1 else 2)
        # Depth is cheap where the map is small, and widens what each pixel sees.
        for unit in range(1 + (level > 2)):
            residual = conv_bn(x, count, f"encoder{level}_{unit + 1}", relu=False)
            x = layers.ReLU()(layers.Add()([x, residual]))
        skips.append(x)
    for level in range(len(filters) - 1, 0, -1):
        skip = skips[level - 1]
        x = conv_bn(x, skip.shape[-1], f"up{level}", size=1, relu=False)
        x = CropLike()([layers.UpSampling2D(interpolation="bilinear")(x), skip])
        x = conv_bn(layers.Add()([skip, x]), skip.shape[-1], f"decoder{level}")
    logits = layers.Conv2D(classes, 1, name="logits")(x)
    if stride > 1:
        logits = CropLike()([layers.UpSampling2D(stride, interpolation="bilinear")(logits), image])
    return keras.Model(image, probabilities(logits), name="light_unet")
