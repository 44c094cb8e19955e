"""The served model: a thin wrapper that gives the pipeline's graph batches of encoded images."""

from collections.abc import Callable

import tensorflow as tf

from sclera_keras.pipeline.graph import EyeGraph
from sclera_keras.serving.decoding import decode

_IMAGE_BYTES = tf.TensorSpec([None], tf.string, "image_bytes")
_PICTURES = ("pattern", "sclera", "vessels")


class ServedModel(tf.Module):
    """Every output has the batch as its first dimension. Pictures differ in size, so they travel as PNG."""

    def __init__(self, graph: EyeGraph) -> None:
        super().__init__()
        self._graph = graph

    @tf.function(input_signature=[_IMAGE_BYTES], autograph=False)
    def serving_default(self, image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
        """All that an `Eye` holds."""
        return _for_each(self._graph.segment, image_bytes)

    @tf.function(input_signature=[_IMAGE_BYTES], autograph=False)
    def describe(self, image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
        """All that a `Description` holds."""
        return _for_each(self._graph.describe, image_bytes)


def _for_each(read: Callable[[tf.Tensor], dict[str, tf.Tensor]], image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
    @tf.function(input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
    def one(encoded: tf.Tensor) -> dict[str, tf.Tensor]:
        image, readable = decode(encoded)
        outputs = dict(read(image))
        for name in filter(outputs.__contains__, _PICTURES):
            # The REST API sends an output as base64 only if its name ends in _bytes.
            outputs[f"{name}_png_bytes"] = _png(outputs.pop(name))
        outputs["reason"] = tf.where(readable, outputs["reason"], "unreadable")
        return outputs | {"usable": outputs["usable"] & readable}

    specs = tf.nest.map_structure(tf.TensorSpec.from_tensor, one.get_concrete_function().structured_outputs)
    return tf.map_fn(one, image_bytes, fn_output_signature=specs, parallel_iterations=4)


def _png(plane: tf.Tensor) -> tf.Tensor:
    levels = 255 * tf.cast(plane, tf.uint8) if plane.dtype == tf.bool else plane
    return tf.ensure_shape(tf.io.encode_png(levels[..., None], compression=3), [])
