"""The networks' own layers, on keras.ops alone, so that they run under XLA and on any back end."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

Tensor = Any  # of whichever back end is in use
Shape = tuple[int | None, ...]


@keras.saving.register_keras_serializable("sclera_keras")
class MaxPoolWithIndices(keras.layers.Layer):
    """2x2 max-pooling that gives `(maxima, indices)`, for `MaxUnpool`. Odd sizes are rounded up.

    An index is int8 from 0 to 3: the position within its own window, row by row. Of equal values the first wins.
    """

    def call(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        batch, rows, columns, channels = ops.shape(inputs)
        padded = ops.pad(inputs, [[0, 0], [0, rows % 2], [0, columns % 2], [0, 0]], constant_values=float("-inf"))
        # A window's two columns lie side by side in the last axis.
        windows = ops.reshape(padded, (batch, (rows + 1) // 2, 2, (columns + 1) // 2, 2 * channels))
        top, bottom = ops.unstack(windows, num=2, axis=2)
        top_left, top_right = ops.split(top, 2, axis=-1)
        bottom_left, bottom_right = ops.split(bottom, 2, axis=-1)

        maxima = top_left
        indices = ops.zeros_like(maxima, dtype="int8")
        for index, candidate in enumerate((top_right, bottom_left, bottom_right), start=1):
            wins = candidate > maxima
            maxima = ops.where(wins, candidate, maxima)
            indices = ops.where(wins, ops.cast(index, "int8"), indices)
        return maxima, indices

    def compute_output_spec(self, inputs: keras.KerasTensor) -> tuple[keras.KerasTensor, keras.KerasTensor]:
        batch, *size, channels = inputs.shape
        halved = [None if length is None else (length + 1) // 2 for length in size]
        shape = (batch, *halved, channels)
        return keras.KerasTensor(shape, self.compute_dtype), keras.KerasTensor(shape, "int8")


@keras.saving.register_keras_serializable("sclera_keras")
class MaxUnpool(keras.layers.Layer):
    """SegNet's upsampling: each value goes back to where `MaxPoolWithIndices` found its maximum, among zeros.

    It takes `[values, indices, before]`, where `before` is the tensor that was pooled, and gives the output's size.
    """

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        values, indices, before = inputs
        batch, rows, columns, channels = ops.shape(values)
        indices = ops.cast(indices, values.dtype)  # LiteRT cannot compare int8
        by_position = [values * ops.cast(indices == index, values.dtype) for index in range(4)]
        top = ops.concatenate(by_position[:2], axis=-1)
        bottom = ops.concatenate(by_position[2:], axis=-1)
        windows = ops.stack([top, bottom], axis=2)
        unpooled = ops.reshape(windows, (batch, 2 * rows, 2 * columns, channels))
        return _crop(unpooled, before)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        values, _, before = input_shape
        return (*before[:3], values[3])


@keras.saving.register_keras_serializable("sclera_keras")
class CropLike(keras.layers.Layer):
    """Takes `[tensor, reference]`, and crops the first at its bottom and right to the size of the second."""

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        tensor, reference = inputs
        return _crop(tensor, reference)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        tensor, reference = input_shape
        return (*reference[:3], tensor[3])


@keras.saving.register_keras_serializable("sclera_keras")
class LocalContrast(keras.layers.Layer):
    """Brings out faint detail. A real vessel is often two or three grey levels deep, on a sclera near white.

    From RGB in 0-255 it gives six channels: RGB in -1 to 1, and the local contrast in green, red over green and blue
    over green. It has no weights. Keep it in floats when the rest of a network is quantised.
    """

    _BLACK = 8.0  # grey levels, added before the logarithm, so that noise in the shadows is not magnified
    _OPPONENTS = ((0.0, 1.0, 0.0), (1.0, -1.0, -1.0), (0.0, 0.0, 1.0))  # RGB to green, and red and blue against it
    _STRIDE = 4  # the local mean is over twice this, at every such pixel
    _KNEE = 0.01  # a contrast above this grows as its square root
    _GAIN = 4.0

    def call(self, inputs: Tensor) -> Tensor:
        opponents = ops.matmul(ops.log(inputs + self._BLACK), ops.array(self._OPPONENTS, inputs.dtype))
        coarse = ops.average_pool(opponents, 2 * self._STRIDE, self._STRIDE, "same")
        _, rows, columns, _ = ops.shape(inputs)
        contrast = opponents - ops.image.resize(coarse, (rows, columns))
        compressed = self._GAIN * contrast * ops.rsqrt(ops.abs(contrast) + self._KNEE)
        return ops.concatenate([inputs / 127.5 - 1, compressed], axis=-1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:3], 6)


@keras.saving.register_keras_serializable("sclera_keras")
class EvenStrength(keras.layers.Layer):
    """Divides each vessel map by its root mean square, which changes with the camera and the day. It has no weights.

    A logarithm follows, so that one strong vessel does not drown the rest.
    """

    _FAINTEST = 0.002  # a root mean square. A fainter map is noise, and is not magnified further.

    def call(self, inputs: Tensor) -> Tensor:
        strength = ops.sqrt(ops.mean(ops.square(inputs), (1, 2), keepdims=True) + self._FAINTEST**2)
        return ops.log(1 + ops.relu(inputs) / strength)


def _crop(tensor: Tensor, reference: Tensor) -> Tensor:
    _, rows, columns, _ = ops.shape(reference)
    return tensor[:, :rows, :columns]
