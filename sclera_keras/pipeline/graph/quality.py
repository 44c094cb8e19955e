"""Measuring a photograph's quality, and judging it by a preset's limits, in graph ops."""

import math
from collections.abc import Mapping
from itertools import pairwise

import tensorflow as tf

from sclera_keras.eye import WINDOW_IRIS
from sclera_keras.pipeline.graph.image_ops import blur, colour_planes, masked_mean
from sclera_keras.pipeline.graph.marks import are_many_and_bloody
from sclera_keras.pipeline.limits import POOR_IRIS_WIDTH, REASONS

_IRIS_AREA = math.pi * (WINDOW_IRIS / 2) ** 2  # window pixels
_BURNT_OUT_LEVEL = 250  # of 255, in green
_VESSEL_PROBABILITY = 0.25
_VESSEL_STRENGTH = 0.1  # for a network that finds marks too: it gives a faint vessel a low value, however sure it is
_MARKED_SHARE = 0.08  # of the sclera. With more under a mark, that is why vessels are missing.
_SURE_OF_SCLERA = 0.9  # the `certainty` at which a picture with no iris is taken to show an eye

# Sharpness compares two octaves of detail, between these blurs. The finest is left out, since noise lives there.
_FINE_SIGMA = 1.0
_MIDDLE_SIGMA = 2.0
_COARSE_SIGMA = 4.0
_MIN_SHARE_IN_FRAME = 0.995  # of the weight under the coarse blur
# Far out of focus, noise fills those two octaves as well. The next two tell: a blur of 3 px leaves their ratio at 0.41.
_COARSEST_SIGMA = 8.0
_FAR_OUT_OF_FOCUS = 0.375
_SHARPNESS_FAR_OUT = 0.25  # the most that such a picture gets, as it would with no noise


def measure(
    image: tf.Tensor,
    sclera: tf.Tensor,
    vessels: tf.Tensor,
    iris: tf.Tensor,
    level: tf.Tensor,
    certainty: tf.Tensor,
    marks: tf.Tensor | None = None,
) -> dict[str, tf.Tensor]:
    """The measures of `eye.Quality`, as float32 scalars. They are taken in the window, so resolution does not matter.

    `image` is RGB in 0-255, and black beyond the frame. `level` is the whole photograph's mean.
    """
    sclera = tf.cast(sclera, tf.float32)
    sclera_area = tf.reduce_sum(sclera)
    red, green, blue = colour_planes(image)
    brightest = tf.maximum(tf.maximum(red, green), blue)

    mean_level = tf.where(sclera_area > 0, mean_over(sclera, brightest), level)
    return {
        "iris_width": 2 * iris[2],
        "visible_sclera": sclera_area / _IRIS_AREA,
        "sharpness": _sharpness(green),
        "brightness": mean_level / 255,
        "burnt_out": mean_over(sclera, tf.cast(green > _BURNT_OUT_LEVEL, tf.float32)),
        "vessel_content": _vessel_area(image, sclera, vessels, marks) / _IRIS_AREA,
        "certainty": certainty,
    }


def mean_over(mask: tf.Tensor, plane: tf.Tensor) -> tf.Tensor:
    """The mean of a plane over a float `mask`, or 0 if that is empty."""
    return tf.math.divide_no_nan(tf.reduce_sum(plane * mask), tf.reduce_sum(mask))


def _vessel_area(image: tf.Tensor, sclera: tf.Tensor, vessels: tf.Tensor, marks: tf.Tensor | None) -> tf.Tensor:
    """It is 0 under many marks in the colour of blood, where nothing tells which lines are the vessels."""
    if marks is None:
        return tf.reduce_sum(tf.cast(vessels > _VESSEL_PROBABILITY, tf.float32))
    is_marked = mean_over(sclera, marks) > _MARKED_SHARE
    is_bloodied = tf.cond(is_marked, lambda: are_many_and_bloody(image, marks), lambda: tf.constant(False))
    return tf.where(is_bloodied, 0.0, tf.reduce_sum(tf.cast(vessels > _VESSEL_STRENGTH, tf.float32)))


def _sharpness(green: tf.Tensor) -> tf.Tensor:
    # The edge of the photograph must not count as detail.
    in_frame = tf.cast(green > 0, tf.float32)
    clear_of_edge = tf.cast(blur(in_frame, _COARSE_SIGMA) > _MIN_SHARE_IN_FRAME, tf.float32)

    blurs = [blur(green, sigma) for sigma in (_FINE_SIGMA, _MIDDLE_SIGMA, _COARSE_SIGMA)]
    blurs.append(masked_mean(green, in_frame, _COARSEST_SIGMA))
    octaves = [tf.norm(clear_of_edge * (finer - coarser)) for finer, coarser in pairwise(blurs)]
    sharpness = tf.math.divide_no_nan(octaves[0], octaves[1])
    return tf.where(octaves[1] < _FAR_OUT_OF_FOCUS * octaves[2], tf.minimum(sharpness, _SHARPNESS_FAR_OUT), sharpness)


def first_fault(
    measures: Mapping[str, tf.Tensor],
    size: tf.Tensor,
    limits: Mapping[str, tf.Tensor | float],
    marked: tf.Tensor | float = 0.0,
) -> tf.Tensor:
    """The index into `REASONS` of the first fault. `marked` is a share of the sclera. A measure at its limit passes.

    A refusal shuts an owner out, so exposure alone refuses nothing: it only explains a missing eye or vessels.
    """
    limit = {name: tf.cast(value, tf.float32) for name, value in limits.items()}
    iris_width = measures["iris_width"]
    visible_sclera = measures["visible_sclera"]
    longer_side = tf.cast(tf.reduce_max(size), tf.float32)

    no_iris = iris_width < limit["min_found_iris_width"]
    no_eye = no_iris | (visible_sclera < limit["min_found_sclera"])
    # A small eye is uncertain too, but `too_small` is better advice.
    no_eye |= (measures["certainty"] < limit["min_certainty"]) & (iris_width >= limit["min_iris_width"])
    no_vessels = measures["vessel_content"] < limit["min_vessel_content"]
    is_open = visible_sclera >= limit["min_visible_sclera"]
    min_sharpness = tf.where(no_vessels, limit["min_sharpness_without_vessels"], limit["min_sharpness"])
    faults = {
        "too_dark": (measures["brightness"] < limit["min_brightness"]) & (no_eye | no_vessels),
        "no_iris": no_iris & (measures["certainty"] >= _SURE_OF_SCLERA),
        "no_eye": no_eye,
        "too_far": (iris_width < limit["min_iris_share"] * longer_side) & (iris_width >= limit["min_iris_width"]),
        "too_small": (iris_width < limit["min_iris_width"]) | (no_vessels & (iris_width < POOR_IRIS_WIDTH) & is_open),
        "little_sclera": ~is_open,
        "overlaid": no_vessels & (tf.cast(marked, tf.float32) > _MARKED_SHARE),
        "blurred": measures["sharpness"] < min_sharpness,
        "burnt_out": (measures["burnt_out"] > limit["max_burnt_out"]) & no_vessels,
        "no_vessels": no_vessels,
        "": True,
    }
    first = tf.argmax(tf.cast(tf.stack(list(faults.values())), tf.int32), output_type=tf.int32)
    return tf.gather([REASONS.index(reason) for reason in faults], first)
