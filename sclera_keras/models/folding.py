"""Batch normalisation folded into the convolutions before it: the same outputs, with fewer passes over memory."""

from typing import Any

import keras
import numpy as np
from keras import layers


def fold_batch_norm(model: keras.Model) -> keras.Model:
    """One of this package's networks, for prediction alone. In them, only a convolution feeds a normalisation."""
    norms = {
        id(layer.input): layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)
    }  # fmt: skip
    if not norms:
        return model

    def call(layer: keras.Layer, *inputs: Any, **options: Any) -> Any:
        if isinstance(layer, layers.BatchNormalization):
            return inputs[0]
        if not (isinstance(layer, layers.Conv2D) and id(layer.output) in norms):
            return layer(*inputs, **options)
        norm = norms[id(layer.output)]
        (kernel, *bias), (gamma, beta, mean, variance) = layer.get_weights(), norm.get_weights()
        gain = gamma / np.sqrt(variance + norm.epsilon)
        folded = layers.Conv2D.from_config(layer.get_config() | {"use_bias": True, "kernel_initializer": "zeros"})
        outputs = folded(*inputs)
        folded.set_weights([kernel * gain, (sum(bias) - mean) * gain + beta])
        return outputs

    return keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=call)
