"""The vessel pattern that the geometric matcher reads, in graph ops."""

import numpy as np
import tensorflow as tf

from sclera_keras.segmentation.cascade import Cascade
from sclera_keras.segmentation.image_ops import blur, resize, separable

_RIDGE_SIGMAS = (1.4, 2.5)  # window pixels
_RIM = np.ones(7)  # three pixels are left out all round, since the mask's own edge is the strongest ridge of all


def vessel_pattern(found: Cascade) -> tf.Tensor:
    """uint8, the window's size: 0 off the sclera; on it, from 1 up with vessel strength.

    It is the geometric mean of two opinions. A ridge filter sees the faintest vessels under any camera, but also the
    tear line, lash shadows and the edges of glare, which are alike in everyone. The network ignores those.
    """
    box = found.box
    sclera = tf.cast(box.cut(found.window_sclera), tf.float32)
    inside = tf.cast(separable(1 - sclera, _RIM, _RIM) < 0.5, tf.float32)
    ridges = inside * ridge_strength(tf.math.log1p(box.cut(found.window_image)[..., 1]))
    relative = tf.minimum(ridges / (4 * _local_mean(ridges, inside) + 1e-5), 1)
    strength = tf.sqrt(relative * tf.maximum(box.cut(found.window_vessels), 0))
    return box.paste(tf.cast(sclera * (1.5 + 254 * strength), tf.uint8))


def ridge_strength(plane: tf.Tensor) -> tf.Tensor:
    """How much like a dark line each pixel is: the Hessian's larger eigenvalue, at the better of two scales."""
    strongest = tf.zeros_like(plane)
    for sigma in _RIDGE_SIGMAS:
        smooth = tf.pad(blur(plane, sigma), [[1, 1], [1, 1]], "SYMMETRIC")
        xx = smooth[1:-1, 2:] + smooth[1:-1, :-2] - 2 * smooth[1:-1, 1:-1]
        yy = smooth[2:, 1:-1] + smooth[:-2, 1:-1] - 2 * smooth[1:-1, 1:-1]
        xy = (smooth[2:, 2:] + smooth[:-2, :-2] - smooth[2:, :-2] - smooth[:-2, 2:]) / 4
        strongest = tf.maximum(
            strongest, sigma**2 * ((xx + yy) / 2 + tf.sqrt(tf.square((xx - yy) / 2) + tf.square(xy)))
        )
    return strongest


def _local_mean(plane: tf.Tensor, inside: tf.Tensor) -> tf.Tensor:
    """Over the pixels inside, within about 16 px; worked out at a quarter of the size."""
    small = resize(tf.stack([plane, inside], -1), tf.maximum(tf.shape(plane) // 4, 1))
    mean = blur(small[..., 0], 4.0) / (blur(small[..., 1], 4.0) + 1e-6)
    return tf.image.resize(mean[..., None], tf.shape(plane))[..., 0]
