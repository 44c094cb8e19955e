"""SegNet (Badrinarayanan et al. 2017), both stages of the cascade of Rot et al."""

from collections.abc import Sequence

import keras
from keras import layers

from sclera_keras.models.blocks import conv_bn, photograph_input, probabilities, scaled
from sclera_keras.models.layers import MaxPoolWithIndices, MaxUnpool, Shape

_VGG16_FILTERS = (64, 128, 256, 512, 512)
_VGG16_DEPTHS = (2, 2, 3, 3, 3)


def segnet(input_shape: Shape = (None, None, 3), classes: int = 2, width: float | Sequence[float] = 1.0) -> keras.Model:
    """RGB in 0-255 (batch, rows, columns, 3) to class probabilities (batch, rows, columns, classes).

    `width` multiplies the filters: one factor, or one for each of the five blocks. 1 is the paper's 29.4 M parameters.
    """
    widths = width if isinstance(width, Sequence) else [width] * 5
    if len(widths) != 5:
        raise ValueError(f"`width` must be one factor or five, got {width}")
    filters = [scaled(count, factor) for count, factor in zip(_VGG16_FILTERS, widths, strict=True)]
    image, x = photograph_input(input_shape)

    pooled = []
    for block, depth in enumerate(_VGG16_DEPTHS):
        for layer in range(depth):
            x = conv_bn(x, filters[block], f"encoder{block + 1}_{layer + 1}")
        before = x
        x, indices = MaxPoolWithIndices(name=f"pool{block + 1}")(x)
        pooled.append((indices, before))

    for block, depth in reversed(list(enumerate(_VGG16_DEPTHS))):
        x = MaxUnpool(name=f"unpool{block + 1}")([x, *pooled[block]])
        for layer in range(depth, 1, -1):
            x = conv_bn(x, filters[block], f"decoder{block + 1}_{layer}")
        if block:
            x = conv_bn(x, filters[block - 1], f"decoder{block + 1}_1")
    logits = layers.Conv2D(classes, 3, padding="same", name="logits")(x)
    return keras.Model(image, probabilities(logits), name="segnet")
