"""Whether a photograph can be recognised, in graph ops. Measuring is kept apart from judging."""

import math

import tensorflow as tf

from sclera_keras.eye import WINDOW_IRIS
from sclera_keras.segmentation.image_ops import blur

_IRIS_AREA = math.pi * (WINDOW_IRIS / 2) ** 2


def measure(
    image: tf.Tensor, sclera: tf.Tensor, vessels: tf.Tensor, iris: tf.Tensor, overview: tf.Tensor
) -> dict[str, tf.Tensor]:
    """The fields of `Quality`. `overview` is the whole photograph, at any size.

    The first three are one part of the window, so that resolution does not move the measures.
    """
    sclera = tf.cast(sclera, tf.float32)
    area, green = tf.reduce_sum(sclera), image[..., 1]

    def sclera_mean(plane: tf.Tensor) -> tf.Tensor:
        return tf.math.divide_no_nan(tf.reduce_sum(tf.cast(plane, tf.float32) * sclera), area)

    return {
        "iris_width": 2 * iris[2],  # px
        "visible_sclera": area / _IRIS_AREA,
        "sharpness": _sharpness(green),
        # 0-1: of the sclera, or of the picture where there is none.
        "brightness": tf.where(area > 0, sclera_mean(tf.reduce_max(image, -1)), tf.reduce_mean(overview)) / 255,
        "burnt_out": sclera_mean(green > 250),  # a share of the sclera
        "vessel_content": tf.reduce_sum(tf.cast(vessels > 0.25, tf.float32)) / _IRIS_AREA,
    }


def _sharpness(green: tf.Tensor) -> tf.Tensor:
    """Fine detail over coarse detail. The finest scale is left out, since noise lives there."""
    inside = tf.cast(green > 0, tf.float32)  # the frame's own edge is no detail
    fine, middle, coarse = (blur(green, sigma) for sigma in (1.0, 2.0, 4.0))
    inside = tf.cast(blur(inside, 4.0) > 0.995, tf.float32)
    energies = [tf.reduce_sum(inside * tf.square(band)) for band in (fine - middle, middle - coarse)]
    return tf.sqrt(tf.math.divide_no_nan(*energies))


def judge(measures: dict[str, tf.Tensor], size: tf.Tensor) -> tf.Tensor:
    """The first fault found, as a key of `eye.ADVICE`, or an empty string.

    A refusal is a miss, so exposure alone refuses nothing: it only explains why no vessels were found.
    """
    iris, sclera = measures["iris_width"], measures["visible_sclera"]
    no_eye = (iris < 4) | (sclera < 0.02)
    no_vessels = measures["vessel_content"] < 0.002
    faults = {
        "too_dark": (measures["brightness"] < 0.12) & (no_eye | no_vessels),
        "no_eye": no_eye,
        "too_far": (iris < 0.05 * tf.cast(tf.reduce_max(size), tf.float32)) & (iris >= 100),
        "too_small": iris < 100,
        "little_sclera": sclera < 0.1,
        "blurred": measures["sharpness"] < tf.where(no_vessels, 0.42, 0.32),
        "burnt_out": (measures["burnt_out"] > 0.4) & no_vessels,
        "no_vessels": no_vessels,
    }
    first = tf.argmax(tf.cast(tf.stack([*faults.values(), True]), tf.int32))
    return tf.gather([*faults, ""], first)
