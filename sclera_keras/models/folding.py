"""Rewriting a network for prediction: the same outputs, with fewer passes over memory."""

import keras
import numpy as np
from keras import layers, ops

from sclera_keras.models.layers import Shape, Tensor


def fold_batch_norm(model: keras.Model) -> keras.Model:
    """Fold each batch normalisation into the convolution before it, for prediction only. Other layers are shared."""
    norm_by_input = {id(layer.input): layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)}
    if not norm_by_input:
        return model

    def call_folded(layer: keras.Layer, *inputs: Tensor, **options: object) -> Tensor:
        if isinstance(layer, layers.BatchNormalization):
            return inputs[0]
        if isinstance(layer, layers.Conv2D) and id(layer.output) in norm_by_input:
            return _apply_as_one(layer, norm_by_input[id(layer.output)], inputs[0])
        return layer(*inputs, **options)

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call_folded)


def _apply_as_one(conv: layers.Conv2D, norm: layers.BatchNormalization, x: Tensor) -> Tensor:
    """Apply a new convolution that does the work of `conv` and then `norm`."""
    conv_weights = conv.get_weights()
    kernel = conv_weights[0]
    bias = conv_weights[1] if conv.use_bias else 0
    gamma, beta, mean, variance = norm.get_weights()
    gain = gamma / np.sqrt(variance + norm.epsilon)

    folded = layers.Conv2D.from_config(conv.get_config() | {"use_bias": True, "kernel_initializer": "zeros"})
    outputs = folded(x)  # builds the layer, which has no weights to set until then
    folded.set_weights([kernel * gain, (bias - mean) * gain + beta])
    return outputs


def logits_by_plain_convolutions(model: keras.Model) -> keras.Model:
    """Rewrite a segmenter for LiteRT, which is slow at transposed convolutions and at a softmax of few classes.

    The result gives logits. Each 2×2 transposed convolution becomes a 1×1 convolution and a depth-to-space.
    """

    def call_plain(layer: keras.Layer, *inputs: Tensor, **options: object) -> Tensor:
        if layer.name == "probabilities":
            return inputs[0]
        if isinstance(layer, layers.Conv2DTranspose) and layer.kernel_size == layer.strides == (2, 2):
            return _apply_by_subpixels(layer, inputs[0])
        return layer(*inputs, **options)

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call_plain)


def _apply_by_subpixels(transposed: layers.Conv2DTranspose, x: Tensor) -> Tensor:
    kernel, *bias = transposed.get_weights()  # (2, 2, filters, channels)
    conv = layers.Conv2D(4 * transposed.filters, 1, use_bias=bool(bias), kernel_initializer="zeros")
    subpixels = conv(x)
    conv.set_weights([kernel.reshape(1, 1, -1, kernel.shape[-1]).swapaxes(2, 3), *(np.tile(each, 4) for each in bias)])
    return _SideBySide()(subpixels)


class _SideBySide(keras.layers.Layer):
    """From (batch, rows, columns, 4 × channels) to (batch, 2 × rows, 2 × columns, channels)."""

    def call(self, cells: Tensor) -> Tensor:
        batch, rows, columns, channels = ops.shape(cells)
        by_row = ops.transpose(ops.reshape(cells, (batch, rows, columns, 2, channels // 2)), (0, 1, 3, 2, 4))
        return ops.reshape(by_row, (batch, 2 * rows, 2 * columns, channels // 4))

    def compute_output_shape(self, shape: Shape) -> Shape:
        batch, rows, columns, channels = shape
        return batch, rows and 2 * rows, columns and 2 * columns, channels and channels // 4
