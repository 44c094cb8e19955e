"""The vessel pattern that the geometric matcher reads, in graph ops.

The paper has no such step. The numbers here are part of every stored template; lengths are in window pixels.
"""

import numpy as np
import tensorflow as tf

from sclera_keras.segmentation.cascade import Cascade
from sclera_keras.segmentation.colour_guard import without_marks
from sclera_keras.segmentation.image_ops import blur, resize, separable
from sclera_keras.segmentation.ridges import ridge_strength

RIM = 3  # left out all round, since the mask's own edge is the strongest ridge of all
FULL_STRENGTH = 4  # a ridge of this many times the local mean counts in full
LOCAL_MEAN_SIGMA = 16.0
LOCAL_MEAN_REDUCTION = 4  # so smooth a mean can be worked out at a quarter of the size


def vessel_pattern(found: Cascade) -> tf.Tensor:
    """Combine a ridge filter and the vessel network, by their geometric mean.

    A ridge filter sees the faintest vessels under any camera, but also the tear line, lash shadows and the edges of
    glare, which are alike in everyone. The network ignores those.

    Args:
        found: The cascade on one photograph.

    Returns:
        uint8, of the window's size: 0 off the sclera; on it, from 1 to 255 with vessel strength.
    """
    box = found.box
    sclera = tf.cast(box.cut(found.window_sclera), tf.float32)
    interior = _erode(sclera, RIM)

    image = box.cut(found.window_image)
    ridges = interior * ridge_strength(tf.math.log1p(image[..., 1]))
    by_filter = tf.minimum(ridges / (FULL_STRENGTH * _local_mean(ridges, interior) + 1e-5), 1)
    by_network = tf.maximum(box.cut(found.window_vessels), 0)

    strength = without_marks(tf.sqrt(by_filter * by_network), image, ridges)
    levels = sclera * (1.5 + 254 * strength)  # the half makes the cast round
    return box.paste(tf.cast(levels, tf.uint8))


def _erode(mask: tf.Tensor, radius: int) -> tf.Tensor:
    """A float32 mask of 0 and 1, without the pixels that have a 0 in the square around them."""
    taps = np.ones(2 * radius + 1)
    zeros_nearby = separable(1 - mask, taps, taps)
    return tf.cast(zeros_nearby < 0.5, tf.float32)


def _local_mean(plane: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """The Gaussian-weighted mean, over the pixels of `mask` alone, of a plane that is 0 off it."""
    small_size = tf.maximum(tf.shape(plane) // LOCAL_MEAN_REDUCTION, 1)
    small = resize(tf.stack([plane, mask], axis=-1), small_size)
    sigma = LOCAL_MEAN_SIGMA / LOCAL_MEAN_REDUCTION
    mean = blur(small[..., 0], sigma) / (blur(small[..., 1], sigma) + 1e-6)
    return tf.image.resize(mean[..., None], tf.shape(plane))[..., 0]
