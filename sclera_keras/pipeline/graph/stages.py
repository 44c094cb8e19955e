"""The last two stages, which both runtimes share: `EyeGraph` calls them, and `conversion` converts them to LiteRT."""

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
    """The `pattern`, the quality's measures and the first `fault`. The first four arguments are one part of the window.

    `vessels` is the network's probability, and 0 off the sclera. `marks` is not masked.
    """
    measures = quality.measure(image, sclera, vessels, iris, level, certainty, marks)
    marked = 0.0 if marks is None else quality.mean_over(tf.cast(sclera, tf.float32), marks)
    fault = quality.first_fault(measures, size, limits, marked)
    return {**measures, "fault": fault, "pattern": pattern_of(image, sclera, vessels, marks)}


def heads(scleranet: Callable[[tf.Tensor], Mapping[str, tf.Tensor]], vessel_map: tf.Tensor) -> dict[str, tf.Tensor]:
    """Run ScleraNET on a map (rows, columns, 1), for a `descriptor` of length 1 and any `gaze`, as an index."""
    outputs = scleranet(vessel_map[None])
    gaze = {"gaze": tf.argmax(outputs["gaze"][0], output_type=tf.int32)} if "gaze" in outputs else {}
    return {"descriptor": tf.math.l2_normalize(outputs["descriptor"][0]), **gaze}
