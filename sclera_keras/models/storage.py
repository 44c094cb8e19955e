"""A network's weights as plain named arrays, which open on any back end and can run no code."""

from collections.abc import Mapping

import keras
import numpy as np

from sclera_keras.errors import DamagedFile


def get_arrays(model: keras.Model, half: bool = False) -> dict[str, np.ndarray]:
    """Copy a network's weights.

    Args:
        model: One of this package's networks.
        half: Keep kernels as float16. Variances and biases are few and need their range, so they stay float32.

    Returns:
        The arrays by `<layer>.<weight>`, such as "logits.kernel"; float32 unless `half` says otherwise.
    """
    arrays = {}
    for name, variable in _named_variables(model).items():
        is_kernel = variable.ndim > 1
        arrays[name] = variable.numpy().astype(np.float16 if half and is_kernel else np.float32)
    return arrays


def set_arrays(model: keras.Model, arrays: Mapping[str, np.ndarray]) -> None:
    """Give every weight of a network its stored value.

    Args:
        model: A network, built as the one that was stored.
        arrays: From `get_arrays`. Those that the network lacks are ignored.

    Raises:
        DamagedFile: An array is missing, or has another shape.
    """
    for name, variable in _named_variables(model).items():
        shape = tuple(variable.shape)
        if name not in arrays or arrays[name].shape != shape:
            raise DamagedFile(f"the weights do not fit {model.name}: expected {name} of shape {shape}")
        variable.assign(arrays[name].astype(np.float32))


def _named_variables(model: keras.Model) -> dict[str, keras.Variable]:
    return {f"{layer.name}.{variable.name}": variable for layer in model.layers for variable in layer.weights}
