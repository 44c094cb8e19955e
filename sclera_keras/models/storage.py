"""A network's weights as plain named arrays, which open on any back end and can run no code."""

from collections.abc import Mapping

import keras
import numpy as np

from sclera_keras.errors import InputError


def _named_variables(model: keras.Model) -> dict[str, keras.Variable]:
    return {f"{layer.name}.{variable.name}": variable for layer in model.layers for variable in layer.weights}


def get_arrays(model: keras.Model, half: bool = False) -> dict[str, np.ndarray]:
    """`half` keeps kernels as float16. Variances and biases are few and need their range, so they stay float32."""
    return {
        name: variable.numpy().astype(np.float16 if half and variable.ndim > 1 else np.float32)
        for name, variable in _named_variables(model).items()
    }


def set_arrays(model: keras.Model, arrays: Mapping[str, np.ndarray]) -> None:
    """Give every weight of `model` its stored value."""
    for name, variable in _named_variables(model).items():
        if name not in arrays or arrays[name].shape != tuple(variable.shape):
            raise InputError(f"the weights do not fit {model.name}: expected {name} of shape {tuple(variable.shape)}")
        variable.assign(arrays[name].astype(np.float32))
