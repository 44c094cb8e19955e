"""Telling marks from vessels by colour, for a vessel network that was not taught to.

Blood absorbs green and passes red, so a vessel hardly shows in the red channel. A grey, blue or green mark shows there
in full. A red mark passes this guard. Depths are those of `ridge_strength`, on the logarithm of a channel.
"""

import numpy as np
import tensorflow as tf

from sclera_keras.segmentation.image_ops import separable
from sclera_keras.segmentation.ridges import ridge_strength

MIN_RED_SHARE = 0.57  # of a line's depth in green. A vessel's is about 0.15, and more under heavy compression.
CLEAR_DEPTH = 0.025  # few vessels or shadows of lashes are this deep
FAINT_DEPTH = 0.012
MAX_MARKED_SHARE = 0.25  # of the pattern. Lashes and their shadows took up to 0.21 of it in real close-ups.
MARGIN = 2  # window pixels around a mark


def without_marks(strength: tf.Tensor, image: tf.Tensor, green_ridges: tf.Tensor) -> tf.Tensor:
    """Clear the lines that are not the colour of blood, if they make up much of a pattern.

    Args:
        strength: The pattern, float32 (rows, columns) in 0-1.
        image: The same part of the window: float32 RGB in 0-255.
        green_ridges: The `ridge_strength` of its green.

    Returns:
        `strength` itself for an unmarked photograph, which so keeps the template that it always had; and for one with
        no colour, where every vessel is grey.
    """
    red = image[..., 0]
    bloodless = ridge_strength(tf.math.log1p(red)) > MIN_RED_SHARE * green_ridges
    energy = tf.square(strength)
    marked_energy = tf.reduce_sum(energy * tf.cast(bloodless & (green_ridges > CLEAR_DEPTH), tf.float32))
    has_colour = tf.reduce_any(red != image[..., 1])

    def cleared() -> tf.Tensor:
        taps = np.ones(2 * MARGIN + 1)
        marks_nearby = separable(tf.cast(bloodless & (green_ridges > FAINT_DEPTH), tf.float32), taps, taps)
        return strength * tf.cast(marks_nearby < 0.5, tf.float32)

    is_marked = has_colour & (marked_energy > MAX_MARKED_SHARE * tf.reduce_sum(energy))
    return tf.cond(is_marked, cleared, lambda: strength)
