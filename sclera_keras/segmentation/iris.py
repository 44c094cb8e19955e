"""A circle for the iris, from the sclera network's class probabilities.

Its classes are background, sclera and, where it has them, the visible iris and the iris behind the lids.
"""

import numpy as np
import tensorflow as tf

from sclera_keras.segmentation.image_ops import blur
from sclera_keras.segmentation.window import resample

_SCLERA_PER_IRIS = 0.7  # a typical sclera's area over the square of the iris's width
# With the sclera alone, circles are tried in a small view, in which an iris of typical size has this radius.
_TYPICAL, _REACH, _SEARCHED = 8, 19, np.array([48, 64])
_RADII = (_TYPICAL * 1.07 ** np.arange(-6, 11)).astype(np.float32)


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

    return _hollow_of(_firm(regions[..., 1]), x, y, pitch)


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


def _hollow_of(sclera: tf.Tensor, x: tf.Tensor, y: tf.Tensor, pitch: tf.Tensor) -> tf.Tensor:
    """The circle with the most sclera just outside it and the least inside, which one crescent is enough to place."""
    mass = tf.reduce_sum(sclera)
    typical = tf.sqrt(mass * pitch[0] * pitch[1] / _SCLERA_PER_IRIS) / 2
    middle = tf.stack([tf.math.divide_no_nan(tf.reduce_sum(sclera * axis), mass) for axis in (y, x)])
    zoom, size = _TYPICAL / tf.maximum(typical, 1.0), _SEARCHED + 2 * _REACH
    view = resample(sclera[..., None], tuple(size.tolist()), zoom * pitch, np.float32(size / 2) - zoom * middle)
    fits = tf.reshape(tf.nn.conv2d(view[None], _rings(), 1, "VALID"), [-1])
    best = tf.unravel_index(tf.argmax(fits, output_type=tf.int32), [*_SEARCHED.tolist(), len(_RADII)])
    centre = middle + (tf.cast(best[:2], tf.float32) - np.float32(_SEARCHED - 1) / 2) / zoom
    # The search finds the clear disc, which is a little narrower than the iris.
    return tf.stack([centre[1], centre[0], 1.04 * tf.gather(_RADII, best[2]) * typical / _TYPICAL])


def _rings() -> np.ndarray:
    """A kernel for each of `_RADII`. Larger ones get a little more weight, as a small circle fits any notch."""
    distance = np.hypot(*np.indices((2 * _REACH + 1,) * 2) - _REACH)[..., None, None]
    disc, wider = (np.clip(radii + 0.5 - distance, 0, 1) for radii in (_RADII, 1.17 * _RADII))
    ring = wider - disc
    return ((ring / ring.sum((0, 1)) - 3 * disc / disc.sum((0, 1))) * _RADII**0.3).astype(np.float32)
