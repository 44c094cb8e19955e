"""The run-time augmentation of Rot et al.: trace perturbed copies, and average their maps."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

# The paper's ranges.
PROBABILITY = 0.5  # of each of rotation, crop and shift
MAX_ROTATION = np.radians(8)
MAX_CROP = 0.01  # the share cut from each side
MAX_SHIFT_ACROSS = 20  # pixels
MAX_SHIFT_DOWN = 10

_Point = tuple[tf.Tensor, tf.Tensor]  # x, y


def draw_perturbations(copies: int, seed: int, max_crop: float = MAX_CROP) -> np.ndarray:
    """float32 (copies, 4): the rotation in radians, the share cropped from each side, and the shifts in x and y."""
    rng = np.random.default_rng(seed)
    rotates, crops, shifts = (rng.random((copies, 3)) < PROBABILITY).T
    applied = np.stack([rotates, crops, shifts, shifts], axis=1)
    lowest = (-MAX_ROTATION, 0, -MAX_SHIFT_ACROSS, -MAX_SHIFT_DOWN)
    highest = (MAX_ROTATION, max_crop, MAX_SHIFT_ACROSS, MAX_SHIFT_DOWN)
    amounts = rng.uniform(lowest, highest, (copies, 4))
    return (amounts * applied).astype(np.float32)


def averaged(trace: Callable[[tf.Tensor], tf.Tensor], masked: tf.Tensor, perturbations: np.ndarray) -> tf.Tensor:
    """Average the vessel maps of a picture and its perturbed copies, each warped back first.

    Each pixel is the mean over the copies in which it stayed inside the frame.
    """
    unperturbed = trace(masked)
    if not len(perturbations):
        return unperturbed

    def add_copy(sums: tf.Tensor, perturbation: tf.Tensor) -> tf.Tensor:
        forward, inverse = _transforms(perturbation, tf.shape(masked))
        traced = trace(_warp(masked, forward))
        return sums + _warp(_with_count(traced), inverse)

    sums = tf.foldl(add_copy, perturbations, initializer=_with_count(unperturbed), parallel_iterations=1)
    return sums[..., 0] / sums[..., 1]


def _with_count(plane: tf.Tensor) -> tf.Tensor:
    """Add a channel of ones. Warped and summed with the first, it counts the copies that saw each pixel."""
    return tf.stack([plane, tf.ones_like(plane)], axis=-1)


def _transforms(perturbation: tf.Tensor, shape: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A similarity about the picture's centre, and its inverse, as `_warp` takes them."""
    rotation, crop, across, down = tf.unstack(perturbation)
    y, x = tf.unstack((tf.cast(shape[:2], tf.float32) - 1) / 2)
    centre = (x, y)
    shifted_centre = (x + across, y + down)
    scale = 1 - 2 * crop
    forward = _similarity(scale, rotation, source=centre, target=shifted_centre)
    inverse = _similarity(1 / scale, -rotation, source=shifted_centre, target=centre)
    return forward, inverse


def _similarity(scale: tf.Tensor, rotation: tf.Tensor, source: _Point, target: _Point) -> tf.Tensor:
    """The eight coefficients that map output to input pixels, so that the input's `source` appears at `target`."""
    cos = scale * tf.cos(rotation)
    sin = scale * tf.sin(rotation)
    left = source[0] - cos * target[0] + sin * target[1]
    top = source[1] - sin * target[0] - cos * target[1]
    return tf.stack([cos, -sin, left, sin, cos, top, 0, 0])


def _warp(picture: tf.Tensor, transform: tf.Tensor) -> tf.Tensor:
    warped = tf.raw_ops.ImageProjectiveTransformV3(
        images=picture[None],
        transforms=transform[None],
        output_shape=tf.shape(picture)[:2],
        fill_value=0.0,
        interpolation="BILINEAR",
    )
    return tf.ensure_shape(warped[0], picture.shape)
