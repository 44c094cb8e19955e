"""Batch normalisation folded into the convolutions before it: the same outputs, with fewer passes over memory."""

import keras
import numpy as np
from keras import layers

from sclera_keras.models.layers import Tensor


def fold_batch_norm(model: keras.Model) -> keras.Model:
    """Make a network faster for prediction. The result is not for training.

    Args:
        model: One of this package's networks. In them, only a convolution feeds a normalisation.

    Returns:
        A model with no normalisations, which shares the layers that did not change; `model` itself if it had none.
    """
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
