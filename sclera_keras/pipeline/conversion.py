"""Making a LiteRT file of a TensorFlow function."""

import contextlib
import io

import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def to_litert(function: tf.types.experimental.ConcreteFunction) -> bytes:
    """Convert a function, with built-in ops alone.

    Args:
        function: Takes named tensors of fixed shapes, and gives a dictionary of tensors.

    Returns:
        The file's bytes. Its one signature has the same names.
    """
    input_specs, _ = function.structured_input_signature
    output_names = sorted(function.structured_outputs)
    frozen = convert_variables_to_constants_v2(function)

    def run(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        # Freezing turns the outputs into a list, in the order of their names.
        return dict(zip(output_names, frozen(*inputs), strict=True))

    module = tf.Module()
    module.run = tf.function(run, input_signature=input_specs, autograph=False)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([module.run.get_concrete_function()], module)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
    with contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()
