"""A circle for the iris, from the sclera network's class probabilities.

The paper has no such step. The circle places the window, so the numbers here are part of every stored template.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sclera_keras.pipeline.graph.image_ops import blur, resample_by_matrices

# Where the network marks the iris.
DENSITY_STRIDE = 4  # the starting point is sought in every fourth row and column
DENSITY_SIGMA = 3.0  # in those sampled pixels
REFINEMENTS = 4
NEIGHBOURHOOD = 1.5  # radii from the centre, within which iris pixels count
MIN_VISIBLE_IRIS = 0.1  # of the sclera's area. With less of the iris in sight, its place would be a guess.
MIN_SCLERA_WITHOUT_IRIS = 0.02  # of the picture

# Where it marks the sclera alone, circles are tried in a small view. Lengths are in that view's pixels.
SCLERA_PER_IRIS = 0.7  # a typical sclera's area over the square of the iris's width
TYPICAL_RADIUS = 8  # of the iris that goes with the sclera's area
RADII = (TYPICAL_RADIUS * 1.07 ** np.arange(-6, 11)).astype(np.float32)  # 2/3 to twice the typical one
CENTRES = np.array([48, 64])  # rows and columns of centres to try
KERNEL_RADIUS = 19  # holds the ring of the largest radius
RING_RADIUS = 1.17  # the ring's outer edge, in radii
DISC_PENALTY = 3  # the cost of sclera inside the circle, against the reward for sclera in the ring
SIZE_PREFERENCE = 0.3  # a fit is weighted by this power of its radius, since a small circle fits any notch
IRIS_PER_DISC = 1.04  # the search finds the clear disc, which is a little narrower than the iris


class _Grid(NamedTuple):
    """Where the pixels of a probability map lie in the photograph."""

    x: tf.Tensor  # (columns,)
    y: tf.Tensor  # (rows, 1)
    spacing: tf.Tensor  # (down, across); they differ, since the network's input is squeezed

    @classmethod
    def over(cls, regions: tf.Tensor, size: tf.Tensor) -> "_Grid":
        rows, columns, _ = regions.shape
        spacing = tf.cast(size, tf.float32) / [rows, columns]
        y = (tf.range(rows, dtype=tf.float32)[:, None] + 0.5) * spacing[0]
        x = (tf.range(columns, dtype=tf.float32) + 0.5) * spacing[1]
        return cls(x, y, spacing)


def fit_iris(regions: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Fit a circle to the iris, or to the gap that it leaves in the sclera. With no iris, the radius is 0.

    `regions` are probabilities (rows, columns, classes) of a static shape, over a photograph of this `size`. The
    classes are background, sclera and, if the network has them, the visible iris and the iris behind the lids.
    """
    grid = _Grid.over(regions, size)
    if regions.shape[-1] > 2:
        areas = _areas_of(regions)
        is_visible = tf.cast(areas[2] >= MIN_VISIBLE_IRIS * areas[1], tf.float32)
        return _fit_to_iris(_without_haze(_iris_of(regions)), grid) * tf.stack([1.0, 1.0, is_visible])
    return _fit_to_sclera(_without_haze(regions[..., 1]), grid)


def certainty_of(regions: tf.Tensor, size: tf.Tensor, iris: tf.Tensor, sclera_threshold: float) -> tf.Tensor:
    """How sure it is that this is an eye, from 0 to 1: the mean probability within the sclera, times `_iris_fill`."""
    probability = regions[..., 1]
    sclera = tf.cast(probability > sclera_threshold, tf.float32)
    mean_probability = tf.math.divide_no_nan(tf.reduce_sum(sclera * probability), tf.reduce_sum(sclera))
    return mean_probability * _iris_fill(regions, size, iris)


def _iris_fill(regions: tf.Tensor, size: tf.Tensor, iris: tf.Tensor) -> tf.Tensor:
    """The share of the circle that is iris, or 1 if there is no such class. A head mistaken for an iris fills half.

    With no circle, it is 1 if the sclera is as large as only a close-up's is, and else 0.
    """
    if regions.shape[-1] <= 2:
        return tf.constant(1.0)
    grid = _Grid.over(regions, size)
    disc = tf.cast(tf.square(grid.x - iris[0]) + tf.square(grid.y - iris[1]) < tf.square(iris[2]), tf.float32)
    fill = tf.math.divide_no_nan(tf.reduce_sum(disc * _iris_of(regions)), tf.reduce_sum(disc))
    return tf.where(iris[2] > 0, fill, tf.cast(_areas_of(regions)[1] > MIN_SCLERA_WITHOUT_IRIS, tf.float32))


def _areas_of(regions: tf.Tensor) -> tf.Tensor:
    """Each class's share of the picture."""
    by_row = tf.reshape(_without_haze(regions), [regions.shape[0], -1])
    return tf.reduce_mean(tf.reshape(tf.reduce_mean(by_row, 0), regions.shape[1:]), 0)


def _iris_of(regions: tf.Tensor) -> tf.Tensor:
    """The probability of iris, visible or not. LiteRT is slow at a sum over a few channels, and quick at a product."""
    return tf.tensordot(regions, np.float32(np.arange(regions.shape[-1]) >= 2), axes=1)


def _without_haze(probability: tf.Tensor) -> tf.Tensor:
    """Drop the faint probabilities that would add up over a whole picture, and keep soft edges."""
    return tf.clip_by_value(2 * probability - 0.5, 0, 1)


def _argmax(scores: tf.Tensor) -> tf.Tensor:
    """The index of the highest score, along each axis."""
    flat_index = tf.argmax(tf.reshape(scores, [-1]), output_type=tf.int32)
    strides = np.cumprod([1, *scores.shape[:0:-1]], dtype=np.int32)[::-1]
    return flat_index // strides % np.array(scores.shape, np.int32)  # LiteRT has no `unravel_index`


def _centroid(weights: tf.Tensor, grid: _Grid) -> tuple[tf.Tensor, tf.Tensor]:
    """(x, y), or (0, 0) where there is no weight."""
    total = tf.reduce_sum(weights)
    x = tf.math.divide_no_nan(tf.reduce_sum(weights * grid.x), total)
    y = tf.math.divide_no_nan(tf.reduce_sum(weights * grid.y), total)
    return x, y


def _fit_to_iris(iris: tf.Tensor, grid: _Grid) -> tf.Tensor:
    """Grow a circle from the densest point, so that a second eye or a stray patch is left out."""
    density = blur(iris[::DENSITY_STRIDE, ::DENSITY_STRIDE], DENSITY_SIGMA)
    row, column = tf.unstack(DENSITY_STRIDE * _argmax(density), num=2)
    centre_x = grid.x[column]
    centre_y = grid.y[row, 0]
    chord = tf.reduce_sum(iris[:, column]) * grid.spacing[0]
    radius = chord / 2 + DENSITY_STRIDE * grid.spacing[0]
    for _ in range(REFINEMENTS):
        squared_distance = tf.square(grid.x - centre_x) + tf.square(grid.y - centre_y)
        nearby = iris * tf.cast(squared_distance < tf.square(NEIGHBOURHOOD * radius), tf.float32)
        centre_x, centre_y = _centroid(nearby, grid)
        # The longest chord is the true width even when gaze narrows the disc, or the frame cuts it.
        height = tf.reduce_max(tf.reduce_sum(nearby, axis=0)) * grid.spacing[0]
        width = tf.reduce_max(tf.reduce_sum(nearby, axis=1)) * grid.spacing[1]
        radius = tf.maximum(height, width) / 2
    return tf.stack([centre_x, centre_y, radius])


def _fit_to_sclera(sclera: tf.Tensor, grid: _Grid) -> tf.Tensor:
    """Find the circle with the most sclera just outside it and the least inside. One crescent of sclera is enough."""
    area = tf.reduce_sum(sclera) * grid.spacing[0] * grid.spacing[1]
    expected_radius = tf.sqrt(area / SCLERA_PER_IRIS) / 2
    sclera_x, sclera_y = _centroid(sclera, grid)
    sclera_centre = tf.stack([sclera_y, sclera_x])

    zoom = TYPICAL_RADIUS / tf.maximum(expected_radius, 1.0)
    view_size = CENTRES + 2 * KERNEL_RADIUS
    shift = np.float32(view_size / 2) - zoom * sclera_centre
    view = resample_by_matrices(sclera, tuple(view_size.tolist()), zoom * grid.spacing, shift)

    fits = tf.nn.conv2d(view[None, ..., None], _ring_kernels(), strides=1, padding="VALID")[0]
    best = _argmax(fits)  # row, column and index into RADII
    offset = tf.cast(best[:2], tf.float32) - np.float32(CENTRES - 1) / 2
    centre = sclera_centre + offset / zoom
    radius = IRIS_PER_DISC * tf.gather(RADII, best[2]) * expected_radius / TYPICAL_RADIUS
    return tf.stack([centre[1], centre[0], radius])


def _ring_kernels() -> np.ndarray:
    """float32 (side, side, 1, radii): for each radius, the mean over a ring less a multiple of the mean inside it."""
    side = 2 * KERNEL_RADIUS + 1
    y, x = np.indices((side, side)) - KERNEL_RADIUS
    distance = np.hypot(y, x)[..., None, None]
    disc = np.clip(RADII + 0.5 - distance, 0, 1)
    ring = np.clip(RING_RADIUS * RADII + 0.5 - distance, 0, 1) - disc
    reward = ring / ring.sum(axis=(0, 1))
    penalty = DISC_PENALTY * disc / disc.sum(axis=(0, 1))
    return ((reward - penalty) * RADII**SIZE_PREFERENCE).astype(np.float32)
