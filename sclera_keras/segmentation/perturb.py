"""The run-time augmentation of Rot et al.: trace perturbed copies, and average their maps."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

# Rotation in radians, the share cropped from each side, and the shift across and down in pixels.
_LOWEST = (np.radians(-8), 0, -20, -10)
_HIGHEST = (np.radians(8), 0.01, 20, 10)


def draw_perturbations(copies: int, seed: int) -> np.ndarray:
    """(copies, 4), in the order above. Each of rotation, crop and shift is drawn with probability 0.5."""
    rng = np.random.default_rng(seed)
    drawn = (rng.random((copies, 3)) < 0.5)[:, [0, 1, 2, 2]]
    return (rng.uniform(_LOWEST, _HIGHEST, (copies, 4)) * drawn).astype(np.float32)


def averaged(trace: Callable[[tf.Tensor], tf.Tensor], masked: tf.Tensor, perturbations: np.ndarray) -> tf.Tensor:
    """The mean of the photograph's own map and those of its copies, each warped back first."""
    plain = trace(masked)
    if not len(perturbations):
        return plain

    def add_copy(sums: tf.Tensor, perturbation: tf.Tensor) -> tf.Tensor:
        there, back = _transforms(perturbation, tf.shape(masked))
        traced = trace(_warp(masked, there))
        # The second channel counts the copies in which a pixel stayed inside the frame.
        return sums + _warp(tf.stack([traced, tf.ones_like(traced)], -1), back)

    sums = tf.foldl(add_copy, perturbations, tf.stack([plain, tf.ones_like(plain)], -1), parallel_iterations=1)
    return sums[..., 0] / sums[..., 1]


def _transforms(perturbation: tf.Tensor, shape: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A similarity about the picture's centre, and its inverse, as `_warp` takes them."""
    angle, crop, across, down = tf.unstack(perturbation)
    y, x = tf.unstack((tf.cast(shape[:2], tf.float32) - 1) / 2)

    def about_centre(zoom: tf.Tensor, turn: tf.Tensor, source: tuple, target: tuple) -> tf.Tensor:
        cos, sin = zoom * tf.cos(turn), zoom * tf.sin(turn)
        left, top = source[0] - cos * target[0] + sin * target[1], source[1] - sin * target[0] - cos * target[1]
        return tf.stack([cos, -sin, left, sin, cos, top, 0, 0])

    zoom, shifted = 1 - 2 * crop, (x + across, y + down)
    return about_centre(zoom, angle, (x, y), shifted), about_centre(1 / zoom, -angle, shifted, (x, y))


def _warp(picture: tf.Tensor, transform: tf.Tensor) -> tf.Tensor:
    warped = tf.raw_ops.ImageProjectiveTransformV3(
        images=picture[None],
        transforms=transform[None],
        output_shape=tf.shape(picture)[:2],
        fill_value=0.0,
        interpolation="BILINEAR",
    )
    return tf.ensure_shape(warped[0], picture.shape)
