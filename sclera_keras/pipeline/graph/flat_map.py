"""`matching/sphere.py` and `matching/flat_map.py` in graph ops. Those explain each step, and hold the numbers."""

import tensorflow as tf

from sclera_keras.eye import WINDOW_IRIS
from sclera_keras.matching import flat_map, sphere
from sclera_keras.pipeline.graph import image_ops
from sclera_keras.pipeline.graph.sampling import as_complex, grid, sample

_OUTSIDE = -9e3 + 0j


def estimate_gaze(sclera: tf.Tensor) -> tf.Tensor:
    """As `sphere.estimate_gaze`, to a complex64 scalar."""
    stride = sphere.MASK_STRIDE
    sampled = tf.cast(sclera[::stride, ::stride], tf.float32)
    corners = stride * _percentiles(tf.reduce_sum(sampled, 0), sphere.CORNER_PERCENTILES) - sphere.IRIS_CENTRE.real
    lid = stride * _percentiles(tf.reduce_sum(sampled, 1), (sphere.LOWER_LID_PERCENTILE,)) - sphere.IRIS_CENTRE.imag
    radius = WINDOW_IRIS / 2
    middle = (tf.minimum(corners[0], -radius) + tf.maximum(corners[1], radius)) / 2
    gaze = -tf.complex(middle, tf.nn.relu(lid[0] - radius)) / sphere.RADIUS
    return gaze * as_complex(sphere.MAX_GAZE / tf.maximum(tf.abs(gaze), sphere.MAX_GAZE))


def flatten(pattern: tf.Tensor, gaze: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """As `flat_map.flatten`, for a float32 `pattern`: the vessels' strength and the sclera, over all of the map."""
    sclera = -image_ops.dilate(-tf.cast(pattern > 0, tf.float32), flat_map.BORDER)
    strength = image_ops.blur((pattern * sclera / 255) ** flat_map.GAMMA, flat_map.ANTIALIAS_SIGMA)
    planes = tf.ensure_shape(tf.stack([strength, sclera], -1), [*pattern.shape, 2])
    points = flat_map.MAP_PIXEL * (grid(flat_map.MAP_SIZE) - flat_map.MAP_CENTRE)
    flat_strength, flat_sclera = tf.unstack(sample(planes, to_window(points, gaze)), axis=-1)
    return blur(flat_strength, flat_map.STRENGTH_SIGMA), flat_sclera


def blur(plane: tf.Tensor, sigma: float) -> tf.Tensor:
    """As `flat_map.blur`."""
    return image_ops.blur(plane, sigma / flat_map.MAP_PIXEL)


def _percentiles(counts: tf.Tensor, percents: tuple[float, ...]) -> tf.Tensor:
    """NumPy's percentiles of the indices of a histogram, each taken as many times as it `counts`."""
    totals = tf.cumsum(counts)
    ranks = tf.constant(percents, tf.float32) / 100 * (totals[-1] - 1)
    below, above = (tf.cast(tf.searchsorted(totals, tf.floor(ranks) + step, "right"), tf.float32) for step in (0, 1))
    return below + (ranks - tf.floor(ranks)) * (above - below)


def to_window(points: tf.Tensor, gaze: tf.Tensor) -> tf.Tensor:
    """As `sphere.to_window`. Points on the far side go outside the window."""
    polar_angle = tf.abs(points) / sphere.RADIUS
    xy, z = tf.sign(points) * as_complex(tf.sin(polar_angle)), tf.cos(polar_angle)
    gaze_z = tf.sqrt(1 - tf.abs(gaze) ** 2)
    along_gaze = tf.math.real(xy * tf.math.conj(gaze))
    seen = xy + gaze * as_complex(z - along_gaze / (1 + gaze_z))
    is_visible = gaze_z * z - along_gaze > sphere.MIN_DEPTH
    return tf.where(is_visible, sphere.IRIS_CENTRE + sphere.RADIUS * (seen - gaze), _OUTSIDE)


def from_window(pixels: tf.Tensor, gaze: tf.Tensor) -> tf.Tensor:
    """As `sphere.from_window`."""
    seen = (pixels - sphere.IRIS_CENTRE) / sphere.RADIUS + gaze
    depth, gaze_z = (tf.sqrt(tf.nn.relu(1 - tf.abs(each) ** 2)) for each in (seen, gaze))
    along_gaze = tf.math.real(seen * tf.math.conj(gaze))
    xy = seen - gaze * as_complex(depth + along_gaze / (1 + gaze_z))
    return tf.sign(xy) * as_complex(sphere.RADIUS * tf.atan2(tf.abs(xy), gaze_z * depth + along_gaze))
