"""SegNet's pooling with indices, on keras.ops alone, so that it runs under XLA and on any back end."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

Tensor = Any  # of whichever back end is in use
Shape = tuple[int | None, ...]


@keras.saving.register_keras_serializable("sclera_keras")
class MaxPoolWithIndices(keras.layers.Layer):
    """2x2 max-pooling that rounds odd sizes up, and returns `(maxima, indices)`.

    An index is 0-3: the place within its own window, row by row. Of equal values the first wins.
    """

    def call(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        batch, rows, columns, channels = ops.shape(inputs)
        padded = ops.pad(inputs, [[0, 0], [0, rows % 2], [0, columns % 2], [0, 0]], constant_values=float("-inf"))
        windows = ops.reshape(padded, (batch, (rows + 1) // 2, 2, (columns + 1) // 2, 2 * channels))
        upper, lower = ops.unstack(windows, num=2, axis=2)
        maxima, *others = list(ops.split(upper, 2, axis=-1)) + list(ops.split(lower, 2, axis=-1))
        indices = ops.zeros_like(maxima, dtype="int8")
        for index, candidate in enumerate(others, start=1):
            wins = candidate > maxima
            maxima = ops.where(wins, candidate, maxima)
            indices = ops.where(wins, ops.cast(index, "int8"), indices)
        return maxima, indices

    def compute_output_spec(self, inputs: keras.KerasTensor) -> tuple[keras.KerasTensor, keras.KerasTensor]:
        batch, *size, channels = inputs.shape
        shape = (batch, *(length and (length + 1) // 2 for length in size), channels)
        return keras.KerasTensor(shape, self.compute_dtype), keras.KerasTensor(shape, "int8")


@keras.saving.register_keras_serializable("sclera_keras")
class MaxUnpool(keras.layers.Layer):
    """Takes `[values, indices, before]`: puts each value back in place, at the size of the tensor `before` pooling."""

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        values, indices, before = inputs
        batch, rows, columns, channels = ops.shape(values)
        indices = ops.cast(indices, values.dtype)  # LiteRT cannot compare int8
        places = [values * ops.cast(indices == index, values.dtype) for index in range(4)]
        windows = ops.stack([ops.concatenate(places[:2], axis=-1), ops.concatenate(places[2:], axis=-1)], axis=2)
        return _crop(ops.reshape(windows, (batch, 2 * rows, 2 * columns, channels)), before)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return (*input_shape[2][:3], input_shape[0][3])


@keras.saving.register_keras_serializable("sclera_keras")
class CropLike(keras.layers.Layer):
    """Takes `[tensor, reference]`, and drops the last row or column that upsampling an odd size adds."""

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        return _crop(*inputs)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return (*input_shape[1][:3], input_shape[0][3])


def _crop(tensor: Tensor, reference: Tensor) -> Tensor:
    _, rows, columns, _ = ops.shape(reference)
    return tensor[:, :rows, :columns]
