"""A ridge filter: how much like a dark line each pixel is. Lengths are in window pixels."""

import tensorflow as tf

from sclera_keras.segmentation.image_ops import blur

RIDGE_SIGMAS = (1.4, 2.5)


def ridge_strength(plane: tf.Tensor) -> tf.Tensor:
    """Measure how much like a dark line each pixel is.

    Args:
        plane: float32 (rows, columns).

    Returns:
        float32 (rows, columns), from 0 up: the Hessian's larger eigenvalue times σ², at the best of `RIDGE_SIGMAS`.
    """
    strongest = tf.zeros_like(plane)
    for sigma in RIDGE_SIGMAS:
        smooth = tf.pad(blur(plane, sigma), [[1, 1], [1, 1]], "SYMMETRIC")
        xx = smooth[1:-1, 2:] + smooth[1:-1, :-2] - 2 * smooth[1:-1, 1:-1]
        yy = smooth[2:, 1:-1] + smooth[:-2, 1:-1] - 2 * smooth[1:-1, 1:-1]
        xy = (smooth[2:, 2:] + smooth[:-2, :-2] - smooth[2:, :-2] - smooth[:-2, 2:]) / 4
        eigenvalue = (xx + yy) / 2 + tf.sqrt(tf.square((xx - yy) / 2) + tf.square(xy))
        strongest = tf.maximum(strongest, sigma**2 * eigenvalue)
    return strongest
