"""ResNet-50 and -101 (He et al. 2016) as RefineNet's encoder, laid out so that public ImageNet weights fit."""

import os

import keras
import numpy as np
from keras import layers

from sclera_keras.errors import DamagedFile, require
from sclera_keras.models.blocks import BATCH_NORM_MOMENTUM, scaled
from sclera_keras.models.layers import Tensor

_UNITS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3)}  # bottleneck units in each stage, by depth
# What the public weights were trained with: the statistics of RGB in 0-1, and PyTorch's epsilon.
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
_IMAGENET_STD = np.array([0.229, 0.224, 0.225])
_BATCH_NORM_EPSILON = 1e-5
# Layers are named as in the weights' file, with hyphens for the dots that PyTorch refuses.
_PREFIX = "resnet-"
_BATCH_NORM_KEYS = ("weight", "bias", "running_mean", "running_var")  # in the order of Keras' weights


def resnet_stages(image: Tensor, depth: int, width: float) -> list[Tensor]:
    """Apply a ResNet to RGB in 0-255, and return its features at 1/4, 1/8, 1/16 and 1/32 of the size."""
    if depth not in _UNITS:
        raise ValueError(f"`depth` must be 50 or 101, got {depth}")
    scale = 1 / 255 / _IMAGENET_STD
    offset = -_IMAGENET_MEAN / _IMAGENET_STD
    x = layers.Rescaling(scale.tolist(), offset.tolist())(image)
    x = _conv(x, scaled(64, width), "conv1", size=7, stride=2)
    x = _batch_norm(x, "bn1")
    x = layers.ReLU()(x)
    x = layers.ZeroPadding2D(1)(x)
    x = layers.MaxPooling2D(3, strides=2)(x)

    stages = []
    for stage, units in enumerate(_UNITS[depth], start=1):
        filters = scaled(64 * 2 ** (stage - 1), width)
        x = _bottleneck(x, filters, f"layer{stage}-0", stride=1 if stage == 1 else 2, projected=True)
        for unit in range(1, units):
            x = _bottleneck(x, filters, f"layer{stage}-{unit}")
        stages.append(x)
    return stages


def _bottleneck(x: Tensor, filters: int, name: str, stride: int = 1, projected: bool = False) -> Tensor:
    """One residual unit. Where it changes the shape, its shortcut must be `projected`."""
    branch = _conv(x, filters, f"{name}-conv1")
    branch = _batch_norm(branch, f"{name}-bn1")
    branch = layers.ReLU()(branch)
    branch = _conv(branch, filters, f"{name}-conv2", size=3, stride=stride)
    branch = _batch_norm(branch, f"{name}-bn2")
    branch = layers.ReLU()(branch)
    branch = _conv(branch, 4 * filters, f"{name}-conv3")
    # A branch that starts at zero lets 101 layers learn from scratch.
    branch = _batch_norm(branch, f"{name}-bn3", gamma_initializer="zeros")

    shortcut = x
    if projected:
        shortcut = _conv(shortcut, 4 * filters, f"{name}-downsample-0", stride=stride)
        shortcut = _batch_norm(shortcut, f"{name}-downsample-1")
    total = layers.Add()([shortcut, branch])
    return layers.ReLU(name=_PREFIX + name)(total)


def _conv(x: Tensor, filters: int, name: str, size: int = 1, stride: int = 1) -> Tensor:
    # "same" pads a strided convolution on one side only, which would shift the pretrained features.
    padding = "valid" if stride > 1 else "same"
    if stride > 1 and size > 1:
        x = layers.ZeroPadding2D(size // 2)(x)
    return layers.Conv2D(filters, size, strides=stride, padding=padding, use_bias=False, name=_PREFIX + name)(x)


def _batch_norm(x: Tensor, name: str, gamma_initializer: str = "ones") -> Tensor:
    return layers.BatchNormalization(
        momentum=BATCH_NORM_MOMENTUM,
        epsilon=_BATCH_NORM_EPSILON,
        gamma_initializer=gamma_initializer,
        name=_PREFIX + name,
    )(x)


def load_encoder(model: keras.Model, file: str | os.PathLike[str]) -> None:
    """Load ImageNet weights into a model's ResNet, from a `.safetensors` file with timm's and torchvision's names."""
    require("safetensors", "baselines")
    import safetensors.numpy

    try:
        arrays = safetensors.numpy.load_file(file)
        for layer in model.layers:
            key = layer.name.removeprefix(_PREFIX).replace("-", ".")
            if layer.name.startswith(_PREFIX) and isinstance(layer, layers.Conv2D):
                kernel = arrays[f"{key}.weight"]  # (filters, channels, rows, columns)
                layer.set_weights([kernel.transpose(2, 3, 1, 0)])
            elif isinstance(layer, layers.BatchNormalization):
                layer.set_weights([arrays[f"{key}.{part}"] for part in _BATCH_NORM_KEYS])
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise DamagedFile(f"{file}: not the ImageNet weights of {model.name}'s encoder at width 1 ({error})") from None
