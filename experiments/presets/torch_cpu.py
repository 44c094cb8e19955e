"""Makes Keras' PyTorch back end the quickest way to train on a CPU, by giving some layers PyTorch's fused kernels.

The weights mean the same as on any other back end.
"""

from typing import Any

import keras

from experiments.presets import lessons
from sclera_keras.models import MaxPoolWithIndices, MaxUnpool


def tune() -> None:
    """Also sets one thread, so that two stages can share two cores."""
    import torch
    from torch.nn import functional

    def planes(x: Any) -> Any:
        return x.permute(0, 3, 1, 2)

    def pixels(x: Any) -> Any:
        return x.permute(0, 2, 3, 1)

    def convolve(layer: Any, x: Any, kernel: Any) -> Any:
        # Keras' "same" puts an odd pixel of padding at the end.
        rows, columns = (
            max(size - 1 - (length - 1) % stride, 0) if layer.padding == "same" else 0
            for length, size, stride in zip(x.shape[1:3], layer.kernel_size, layer.strides, strict=True)
        )
        if rows % 2 or columns % 2:
            x = functional.pad(x, (0, 0, 0, columns % 2, 0, rows % 2))
        weight = keras.ops.convert_to_tensor(kernel).permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
        return pixels(functional.conv2d(planes(x.contiguous()), weight, None, layer.strides, (rows // 2, columns // 2)))

    def normalise(layer: Any, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        state = [v.value for v in (layer.moving_mean, layer.moving_variance, layer.gamma, layer.beta)]
        arguments = [*state, bool(training), 1 - layer.momentum, layer.epsilon]
        return pixels(functional.batch_norm(planes(inputs), *arguments))

    def pool(layer: Any, inputs: Any) -> Any:
        return tuple(map(pixels, functional.max_pool2d(planes(inputs), 2, ceil_mode=True, return_indices=True)))

    def unpool(layer: Any, inputs: Any) -> Any:
        values, indices, before = inputs
        empty = values.new_zeros(before.shape).flatten(1, 2)
        return empty.scatter_(1, indices.flatten(1, 2), values.flatten(1, 2)).view(before.shape)

    def enlarge(layer: Any, inputs: Any) -> Any:
        return pixels(functional.interpolate(planes(inputs), scale_factor=layer.size, mode=layer.interpolation))

    def softmax(layer: Any, inputs: Any) -> Any:
        return pixels(planes(inputs).contiguous().softmax(1))

    def sample(pictures: Any, x: Any, y: Any) -> Any:
        rows, columns = pictures.shape[1:3]
        grid = torch.cat([2 * x / (columns - 1) - 1, 2 * y / (rows - 1) - 1], -1)
        return pixels(functional.grid_sample(planes(pictures).float(), grid, "bilinear", "border", True)).contiguous()

    torch.set_num_threads(1)
    lessons.bilinear = sample
    torch.set_flush_denormal(True)
    keras.layers.Conv2D.convolution_op = convolve
    keras.layers.BatchNormalization.call = normalise
    keras.layers.Activation.call = softmax  # the networks use this layer for nothing else
    keras.layers.UpSampling2D.call = enlarge
    MaxPoolWithIndices.call, MaxUnpool.call = pool, unpool  # type: ignore[method-assign, assignment]
