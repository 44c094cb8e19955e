"""A ridge filter: how much like a dark line each pixel is. Lengths are in window pixels."""

from functools import reduce

import numpy as np
import tensorflow as tf

from sclera_keras.pipeline.graph.image_ops import gaussian_taps, separable

RIDGE_SIGMAS = (1.4, 2.5)


def ridge_strength(plane: tf.Tensor) -> tf.Tensor:
    """The Hessian's larger eigenvalue times σ², at the best of `RIDGE_SIGMAS`. It is never negative."""
    return tf.nn.relu(reduce(tf.maximum, (_larger_eigenvalue(plane, sigma) for sigma in RIDGE_SIGMAS)))


def _larger_eigenvalue(plane: tf.Tensor, sigma: float) -> tf.Tensor:
    """The finite differences and the factor σ² are folded into the Gaussian's taps."""
    gaussian = gaussian_taps(sigma).astype(float)
    smooth = np.pad(gaussian, 1)  # all of one length, so that they share the padded plane
    slope = sigma * np.convolve(gaussian, [-0.5, 0, 0.5])
    half_curvature = sigma**2 / 2 * np.convolve(gaussian, [1, -2, 1])
    half_xx = separable(plane, smooth, half_curvature)
    half_yy = separable(plane, half_curvature, smooth)
    xy = separable(plane, slope, slope)
    difference = half_xx - half_yy
    return half_xx + half_yy + tf.sqrt(difference * difference + xy * xy)
