"""RefineNet (Lin et al. 2017): a ResNet's four stages feed four cascaded blocks, from the coarsest to the finest."""

import os

import keras
from keras import layers

from sclera_keras.models.blocks import LOGITS_DTYPE, probabilities, scaled
from sclera_keras.models.layers import CropLike, Shape, Tensor
from sclera_keras.models.resnet import load_encoder, resnet_stages

_POOLING_BLOCKS = 4
# Multiples of Xavier's initial weights. The blocks have no normalisation, so without these sums would grow with depth.
_BRANCH_GAIN = 0.2  # a branch starts small beside what it is added to
_FUSION_GAIN = 0.7  # about 1/√2, for two equal terms


def refinenet(
    input_shape: Shape = (None, None, 3),
    classes: int = 2,
    depth: int = 50,
    width: float = 1.0,
    encoder: str | os.PathLike[str] | None = None,
) -> keras.Model:
    """Build RefineNet-50 or -101, which Rot et al. compare with SegNet in Table 13.4.

    Args:
        input_shape: (rows, columns, 3). None allows any length.
        classes: How many there are, with the background.
        depth: The ResNet's: 50 or 101.
        width: Multiplies every layer's filters.
        encoder: A `.safetensors` file of that ResNet's ImageNet weights, named as timm and torchvision name them. It
            needs `width` 1. By default all weights are random.

    Returns:
        A model from RGB in 0-255 (batch, rows, columns, 3) to float32 probabilities (batch, rows, columns, classes).

    Raises:
        ValueError: `depth` is neither of the two, or `width` is not above 0.
        DamagedFile: `encoder` cannot be read, or its weights do not fit.
        MissingExtra: `encoder` is given, and the `baselines` extra is not installed.

    Example:
        >>> refinenet((360, 480, 3), width=1 / 32).output.shape
        (None, 360, 480, 2)
    """
    image = keras.Input(input_shape, name="image")
    stages = resnet_stages(image, depth, width)
    refined = None
    for level in (4, 3, 2, 1):
        name = f"refine{level}"
        filters = scaled(512 if level == 4 else 256, width)
        x = _conv(stages[level - 1], filters, f"{name}_adapt")
        x = _residual_units(x, 2, f"{name}_stage")
        if refined is not None:
            coarse = _residual_units(refined, 2, f"{name}_coarse")
            x = _fuse(x, coarse, name)
        x = _chained_pooling(x, name)
        refined = _residual_units(x, 3 if level == 1 else 1, f"{name}_output")

    logits = layers.Conv2D(classes, 3, padding="same", dtype=LOGITS_DTYPE, name="logits")(refined)
    logits = layers.UpSampling2D(4, interpolation="bilinear")(logits)
    logits = CropLike()([logits, image])
    model = keras.Model(image, probabilities(logits), name=f"refinenet{depth}")
    if encoder is not None:
        load_encoder(model, encoder)
    return model


def _conv(x: Tensor, filters: int, name: str, gain: float = 1.0) -> Tensor:
    xavier = keras.initializers.VarianceScaling(scale=gain**2, mode="fan_avg", distribution="uniform")
    return layers.Conv2D(filters, 3, padding="same", kernel_initializer=xavier, name=name)(x)


def _residual_units(x: Tensor, count: int, name: str) -> Tensor:
    """The paper's residual convolution units, `count` in a row."""
    filters = x.shape[-1]
    for unit in range(1, count + 1):
        branch = layers.ReLU()(x)
        branch = _conv(branch, filters, f"{name}{unit}_1")
        branch = layers.ReLU()(branch)
        branch = _conv(branch, filters, f"{name}{unit}_2", _BRANCH_GAIN)
        x = layers.Add()([x, branch])
    return x


def _fuse(fine: Tensor, coarse: Tensor, name: str) -> Tensor:
    """The paper's multi-resolution fusion, of two maps of which `coarse` has half the size."""
    filters = fine.shape[-1]
    from_coarse = _conv(coarse, filters, f"{name}_fuse_coarse", _FUSION_GAIN)
    from_coarse = layers.UpSampling2D(interpolation="bilinear")(from_coarse)
    from_coarse = CropLike()([from_coarse, fine])
    from_fine = _conv(fine, filters, f"{name}_fuse_fine", _FUSION_GAIN)
    return layers.Add()([from_fine, from_coarse])


def _chained_pooling(x: Tensor, name: str) -> Tensor:
    """The paper's chained residual pooling: each block pools the one before it, and all are summed."""
    chain = [layers.ReLU()(x)]
    for block in range(1, _POOLING_BLOCKS + 1):
        pooled = layers.MaxPooling2D(5, strides=1, padding="same")(chain[-1])
        chain.append(_conv(pooled, x.shape[-1], f"{name}_pool{block}", _BRANCH_GAIN))
    return layers.Add()(chain)
