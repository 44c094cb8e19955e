"""RefineNet (Lin et al. 2017): a ResNet's four stages feed four cascaded blocks, from the coarsest to the finest."""

import os

import keras
from keras import layers

from sclera_keras.models.blocks import probabilities, scaled
from sclera_keras.models.layers import CropLike, Shape, Tensor
from sclera_keras.models.resnet import load_encoder, resnet_stages

_POOLING_BLOCKS = 4


def refinenet(
    input_shape: Shape = (None, None, 3),
    classes: int = 2,
    depth: int = 50,
    width: float = 1.0,
    encoder: str | os.PathLike[str] | None = None,
) -> keras.Model:
    """RGB in 0-255 (batch, rows, columns, 3) to class probabilities (batch, rows, columns, classes).

    `depth` is the ResNet's, 50 or 101. `encoder` is a `.safetensors` file of that ResNet's ImageNet weights, named as
    timm and torchvision name them; it needs `width` 1.
    """
    image = keras.Input(input_shape, name="image")
    refined = None
    for level, stage in reversed(list(enumerate(resnet_stages(image, depth, width), start=1))):
        name, filters = f"refine{level}", scaled(512 if level == 4 else 256, width)
        x = _residual_units(_conv(stage, filters, f"{name}_adapt"), 2, f"{name}_stage")
        if refined is not None:
            x = _fuse(x, _residual_units(refined, 2, f"{name}_coarse"), name)
        refined = _residual_units(_chained_pooling(x, name), 3 if level == 1 else 1, f"{name}_output")
    logits = layers.Conv2D(classes, 3, padding="same", name="logits")(refined)
    logits = CropLike()([layers.UpSampling2D(4, interpolation="bilinear")(logits), image])
    model = keras.Model(image, probabilities(logits), name=f"refinenet{depth}")
    if encoder is not None:
        load_encoder(model, encoder)
    return model


def _conv(x: Tensor, filters: int, name: str, gain: float = 1.0) -> Tensor:
    xavier = keras.initializers.VarianceScaling(gain**2, "fan_avg", "uniform")
    return layers.Conv2D(filters, 3, padding="same", kernel_initializer=xavier, name=name)(x)


def _residual_units(x: Tensor, count: int, name: str) -> Tensor:
    # These blocks have no normalisation, so each branch starts small, or the sums would grow with depth.
    for unit in range(1, count + 1):
        branch = _conv(layers.ReLU()(x), x.shape[-1], f"{name}{unit}_1")
        x = layers.Add()([x, _conv(layers.ReLU()(branch), x.shape[-1], f"{name}{unit}_2", gain=0.2)])
    return x


def _fuse(fine: Tensor, coarse: Tensor, name: str) -> Tensor:
    filters = fine.shape[-1]
    enlarged = layers.UpSampling2D(interpolation="bilinear")(_conv(coarse, filters, f"{name}_fuse_coarse", gain=0.7))
    return layers.Add()([_conv(fine, filters, f"{name}_fuse_fine", gain=0.7), CropLike()([enlarged, fine])])


def _chained_pooling(x: Tensor, name: str) -> Tensor:
    chain = [layers.ReLU()(x)]
    for block in range(1, _POOLING_BLOCKS + 1):
        pooled = layers.MaxPooling2D(5, 1, "same")(chain[-1])
        chain.append(_conv(pooled, x.shape[-1], f"{name}_pool{block}", gain=0.2))
    return layers.Add()(chain)
