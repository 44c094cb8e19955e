"""The served model: a thin wrapper that gives the pipeline's graph batches of encoded images."""

from collections.abc import Callable

import tensorflow as tf

from sclera_keras.pipeline.graph.eye_graph import EyeGraph
from sclera_keras.serving.decoding import decode

_IMAGE_BYTES = tf.TensorSpec([None], tf.string, "image_bytes")
_PICTURES = ("pattern", "sclera", "vessels")
_PARALLEL_PHOTOGRAPHS = 4  # of one batch
_PNG_COMPRESSION = 3  # zlib's level, from 0 to 9


class ServedModel(tf.Module):
    """The two signatures of a graph whose stages are all networks. Every output has the batch as its first dimension.

    Pictures differ in size, so they are sent as PNG. A file that cannot be decoded gets the reason "unreadable".
    """

    def __init__(self, graph: EyeGraph) -> None:
        super().__init__()
        self._graph = graph

    @tf.function(input_signature=[_IMAGE_BYTES], autograph=False)
    def serving_default(self, image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
        """As `describe`, with `sclera_png_bytes` and `vessels_png_bytes`."""
        return _for_each(self._graph.segment, image_bytes)

    @tf.function(input_signature=[_IMAGE_BYTES], autograph=False)
    def describe(self, image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
        """The outputs of `EyeGraph.describe` for a batch of files, with `pattern` as `pattern_png_bytes`."""
        return _for_each(self._graph.describe, image_bytes)


def _for_each(read: Callable[[tf.Tensor], dict[str, tf.Tensor]], image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
    @tf.function(input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
    def read_one(encoded: tf.Tensor) -> dict[str, tf.Tensor]:
        image, readable = decode(encoded)
        outputs = dict(read(image))
        for name in _PICTURES:
            if name in outputs:
                # The REST API sends an output as base64 only if its name ends in _bytes.
                outputs[f"{name}_png_bytes"] = _encode_png(outputs.pop(name))
        outputs["reason"] = tf.where(readable, outputs["reason"], "unreadable")
        outputs["usable"] &= readable
        return outputs

    traced_outputs = read_one.get_concrete_function().structured_outputs
    specs = tf.nest.map_structure(tf.TensorSpec.from_tensor, traced_outputs)
    return tf.map_fn(read_one, image_bytes, fn_output_signature=specs, parallel_iterations=_PARALLEL_PHOTOGRAPHS)


def _encode_png(plane: tf.Tensor) -> tf.Tensor:
    levels = 255 * tf.cast(plane, tf.uint8) if plane.dtype == tf.bool else plane
    png = tf.io.encode_png(levels[..., None], compression=_PNG_COMPRESSION)
    return tf.ensure_shape(png, [])
