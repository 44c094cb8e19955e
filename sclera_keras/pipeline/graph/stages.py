"""The pipeline's stages: plain tensors in and out, each written once.

`EyeGraph` joins them with the cutting and resizing of `segmentation.cascade`, for TensorFlow and the SavedModel.
`conversion` fixes their sizes for LiteRT, where `lite.cascade` joins them.
"""

from collections.abc import Callable, Mapping

import tensorflow as tf

from sclera_keras.pipeline.graph import quality
from sclera_keras.pipeline.graph.pattern import pattern_of


def pattern_and_quality(
    image: tf.Tensor,
    sclera: tf.Tensor,
    vessels: tf.Tensor,
    marks: tf.Tensor | None,
    iris: tf.Tensor,
    level: tf.Tensor,
    certainty: tf.Tensor,
    size: tf.Tensor,
    limits: Mapping[str, tf.Tensor | float],
) -> dict[str, tf.Tensor]:
    """Make the pattern, and measure and judge the photograph. The first four are one part of the window.

    Args:
        image: RGB, float32 (rows, columns, 3) in 0-255.
        sclera: bool (rows, columns).
        vessels: The network's probabilities: float32 (rows, columns), and 0 off the sclera.
        marks: Likewise and unmasked, if the network has that class.
        iris: Its x, y and radius in the photograph's pixels.
        level: The photograph's mean, in 0-255.
        certainty: From `iris.certainty_of`.
        size: The photograph's rows and columns.
        limits: The fields of `Limits`.

    Returns:
        The `pattern` of that part, the `quality.Measures`, and the `fault`, which `quality.first_fault` gives.
    """
    content = vessels
    if marks is not None:  # a network is timid under marks, where the pattern still finds vessels
        content = tf.maximum(vessels, marks * tf.cast(sclera, tf.float32))
    measures = quality.measure(image, sclera, content, iris, level, certainty)
    fault = quality.first_fault(measures, size, limits)
    return {**measures, "fault": fault, "pattern": pattern_of(image, sclera, vessels, marks)}


def heads(scleranet: Callable[[tf.Tensor], Mapping[str, tf.Tensor]], vessel_map: tf.Tensor) -> dict[str, tf.Tensor]:
    """Run ScleraNET.

    Args:
        scleranet: The network.
        vessel_map: float32 (rows, columns, 1) in 0-1.

    Returns:
        The `descriptor`, of length 1. If the network has that head, the `gaze`: an index into `GAZES`.
    """
    outputs = scleranet(vessel_map[None])
    gaze = {"gaze": tf.argmax(outputs["gaze"][0], output_type=tf.int32)} if "gaze" in outputs else {}
    return {"descriptor": tf.math.l2_normalize(outputs["descriptor"][0]), **gaze}
