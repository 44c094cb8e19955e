"""A circle for the iris, from the sclera network's class probabilities.

Its classes are background, sclera and, where it has them, the visible iris and the iris behind the lids.
"""

import tensorflow as tf

from sclera_keras.image_ops import blur

_SCLERA_PER_IRIS = 0.7  # a typical sclera's area over the square of the iris's width


def fit_iris(regions: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """(x, y, radius) in the pixels of a photograph of `size`, from `regions` (rows, columns, classes)."""
    rows, columns, classes = regions.shape
    pitch = tf.cast(size, tf.float32) / [rows, columns]
    y, x = (
        (tf.range(rows, dtype=tf.float32)[:, None] + 0.5) * pitch[0],
        (tf.range(columns, dtype=tf.float32) + 0.5) * pitch[1],
    )
    if classes > 2:
        return _largest_disc(_firm(tf.reduce_sum(regions[..., 2:], -1)), x, y, pitch)

    # With the sclera alone, the iris is the gap between its two halves, or of typical size where there is no gap.
    sclera = _firm(regions[..., 1])
    to_the_left = tf.cumsum(sclera, 1)
    gap = (1 - sclera) * tf.clip_by_value(tf.minimum(to_the_left, to_the_left[:, -1:] - to_the_left) - 1, 0, 1)
    centre_x, centre_y, radius = tf.unstack(_largest_disc(gap + 0.01 * sclera, x, y, pitch))
    typical = tf.sqrt(tf.reduce_sum(sclera) * pitch[0] * pitch[1] / _SCLERA_PER_IRIS) / 2
    return tf.stack([centre_x, centre_y, tf.where(radius > 0.6 * typical, tf.minimum(radius, 3 * typical), typical)])


def _firm(probability: tf.Tensor) -> tf.Tensor:
    """Drops the faint haze that would add up over a whole picture, and keeps soft edges."""
    return tf.clip_by_value(2 * probability - 0.5, 0, 1)


def _largest_disc(disc: tf.Tensor, x: tf.Tensor, y: tf.Tensor, pitch: tf.Tensor) -> tf.Tensor:
    """Grows a circle from the densest place, so that a second eye or a stray patch is left out."""
    density = blur(disc[::4, ::4], 3.0)
    row, column = tf.unstack(
        4 * tf.unravel_index(tf.argmax(tf.reshape(density, [-1]), output_type=tf.int32), density.shape)
    )
    centre_x, centre_y = x[column], y[row, 0]
    radius = tf.reduce_sum(disc[:, column]) * pitch[0] / 2 + 4 * pitch[0]
    for _ in range(4):
        near = disc * tf.cast(tf.square(x - centre_x) + tf.square(y - centre_y) < tf.square(1.5 * radius), tf.float32)
        mass = tf.reduce_sum(near)
        centre_x, centre_y = (tf.math.divide_no_nan(tf.reduce_sum(near * axis), mass) for axis in (x, y))
        # The longest chord is the true width even when gaze narrows the disc, or the frame cuts it.
        height, width = (tf.reduce_max(tf.reduce_sum(near, axis)) * pitch[axis] for axis in (0, 1))
        radius = tf.maximum(height, width) / 2
    return tf.stack([centre_x, centre_y, radius])
