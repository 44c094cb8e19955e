"""ResNet-50 and -101 (He et al. 2016) as RefineNet's encoder, laid out so that public ImageNet weights fit."""

import os

import keras
import numpy as np
from keras import layers

from sclera_keras.errors import InputError, require
from sclera_keras.models.blocks import scaled
from sclera_keras.models.layers import Tensor

_UNITS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3)}
_IMAGENET_MEAN, _IMAGENET_SPREAD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_PREFIX = "resnet-"  # Layers are named as in the weights' file, with hyphens for the dots that PyTorch refuses.


def resnet_stages(image: Tensor, depth: int, width: float) -> list[Tensor]:
    """RGB in 0-255 to the features at 1/4, 1/8, 1/16 and 1/32 of its size."""
    if depth not in _UNITS:
        raise ValueError(f"`depth` must be 50 or 101, got {depth}")
    x = layers.Rescaling((1 / 255 / _IMAGENET_SPREAD).tolist(), (-_IMAGENET_MEAN / _IMAGENET_SPREAD).tolist())(image)
    x = layers.ReLU()(_conv_bn(x, scaled(64, width), 7, 2, "conv1", "bn1"))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    stages = []
    for stage, units in enumerate(_UNITS[depth]):
        for unit in range(units):
            stride = 2 if stage and not unit else 1
            x = _bottleneck(x, scaled(64 * 2**stage, width), stride, not unit, f"layer{stage + 1}-{unit}")
        stages.append(x)
    return stages


def _bottleneck(x: Tensor, filters: int, stride: int, projected: bool, name: str) -> Tensor:
    branch = layers.ReLU()(_conv_bn(x, filters, 1, 1, f"{name}-conv1", f"{name}-bn1"))
    branch = layers.ReLU()(_conv_bn(branch, filters, 3, stride, f"{name}-conv2", f"{name}-bn2"))
    # A branch that starts at zero lets 101 layers learn from scratch.
    branch = _conv_bn(branch, 4 * filters, 1, 1, f"{name}-conv3", f"{name}-bn3", gamma="zeros")
    if projected:
        x = _conv_bn(x, 4 * filters, 1, stride, f"{name}-downsample-0", f"{name}-downsample-1")
    return layers.ReLU(name=_PREFIX + name)(layers.Add()([x, branch]))


def _conv_bn(x: Tensor, filters: int, size: int, stride: int, conv: str, norm: str, gamma: str = "ones") -> Tensor:
    # "same" pads a strided convolution on one side only, which would shift the pretrained features.
    x = layers.ZeroPadding2D(size // 2)(x) if stride > 1 and size > 1 else x
    x = layers.Conv2D(filters, size, stride, "valid" if stride > 1 else "same", use_bias=False, name=_PREFIX + conv)(x)
    return layers.BatchNormalization(momentum=0.9, epsilon=1e-5, gamma_initializer=gamma, name=_PREFIX + norm)(x)


def load_encoder(model: keras.Model, file: str | os.PathLike[str]) -> None:
    """Give the ResNet within `model` the weights of a `.safetensors` file."""
    require("safetensors", "baselines")
    import safetensors.numpy

    try:
        arrays = safetensors.numpy.load_file(file)
        for layer in model.layers:
            key = layer.name.removeprefix(_PREFIX).replace("-", ".")
            if layer.name.startswith(_PREFIX) and isinstance(layer, layers.Conv2D):
                layer.set_weights([arrays[f"{key}.weight"].transpose(2, 3, 1, 0)])
            elif isinstance(layer, layers.BatchNormalization):
                parts = ("weight", "bias", "running_mean", "running_var")
                layer.set_weights([arrays[f"{key}.{part}"] for part in parts])
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{file}: not the ImageNet weights of {model.name}'s encoder at width 1 ({error})") from None
