"""SegNet (Badrinarayanan et al. 2017), both stages of the cascade of Rot et al."""

from collections.abc import Sequence

import keras
from keras import layers

from sclera_keras.models.blocks import LOGITS_DTYPE, conv_bn, photograph_input, probabilities, scaled
from sclera_keras.models.layers import MaxPoolWithIndices, MaxUnpool, Shape

# The encoder is VGG-16's five blocks: the filters of each, and how many convolutions it has.
_VGG16_FILTERS = (64, 128, 256, 512, 512)
_VGG16_DEPTHS = (2, 2, 3, 3, 3)


def segnet(input_shape: Shape = (None, None, 3), classes: int = 2, width: float | Sequence[float] = 1.0) -> keras.Model:
    """Build SegNet, with random weights.

    Args:
        input_shape: (rows, columns, 3). None allows any length; the paper has (360, 480, 3).
        classes: How many there are, with the background.
        width: Multiplies the filters: one factor, or one for each of the five blocks. 1 gives the paper's 29.4 M
            parameters.

    Returns:
        A model from RGB in 0-255 (batch, rows, columns, 3) to float32 probabilities (batch, rows, columns, classes).

    Raises:
        ValueError: `width` is not one factor or five, or one of them is not above 0.

    Example:
        >>> segnet((360, 480, 3), width=1 / 8).output.shape
        (None, 360, 480, 2)
    """
    blocks = len(_VGG16_FILTERS)
    widths = width if isinstance(width, Sequence) else [width] * blocks
    if len(widths) != blocks:
        raise ValueError(f"`width` must be one factor or five, got {width}")
    filters = [scaled(count, factor) for count, factor in zip(_VGG16_FILTERS, widths, strict=True)]
    image, x = photograph_input(input_shape)

    poolings = []
    for block in range(blocks):
        for layer in range(1, _VGG16_DEPTHS[block] + 1):
            x = conv_bn(x, filters[block], f"encoder{block + 1}_{layer}")
        before_pooling = x
        x, indices = MaxPoolWithIndices(name=f"pool{block + 1}")(x)
        poolings.append((indices, before_pooling))

    for block in reversed(range(blocks)):
        indices, before_pooling = poolings[block]
        x = MaxUnpool(name=f"unpool{block + 1}")([x, indices, before_pooling])
        for layer in range(_VGG16_DEPTHS[block], 1, -1):
            x = conv_bn(x, filters[block], f"decoder{block + 1}_{layer}")
        # A block ends with the channels of the next one's indices. In the last block, the logits end it.
        if block > 0:
            x = conv_bn(x, filters[block - 1], f"decoder{block + 1}_1")
    logits = layers.Conv2D(classes, 3, padding="same", dtype=LOGITS_DTYPE, name="logits")(x)
    return keras.Model(image, probabilities(logits), name="segnet")
