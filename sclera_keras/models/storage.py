"""A network's weights as plain named arrays, which open on any back end and can run no code."""

from collections.abc import Mapping

import keras
import numpy as np

from sclera_keras.errors import DamagedFile


def get_arrays(model: keras.Model, half: bool = False) -> dict[str, np.ndarray]:
    """Copy a network's weights as float32, named `<layer>.<weight>`.

    With `half`, kernels are float16. Variances and biases are few and need their range, so they stay float32.
    """
    arrays = {}
    for name, variable in _named_variables(model).items():
        is_kernel = variable.ndim > 1
        arrays[name] = variable.numpy().astype(np.float16 if half and is_kernel else np.float32)
    return arrays


def set_arrays(model: keras.Model, arrays: Mapping[str, np.ndarray]) -> None:
    """Undo `get_arrays`. Spare arrays are ignored, and a missing or misshapen one raises `DamagedFile`."""
    for name, variable in _named_variables(model).items():
        shape = tuple(variable.shape)
        if name not in arrays or arrays[name].shape != shape:
            raise DamagedFile(f"the weights do not fit {model.name}: expected {name} of shape {shape}")
        variable.assign(arrays[name].astype(np.float32))


def _named_variables(model: keras.Model) -> dict[str, keras.Variable]:
    return {f"{layer.name}.{variable.name}": variable for layer in model.layers for variable in layer.weights}
