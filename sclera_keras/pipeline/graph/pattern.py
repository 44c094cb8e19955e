"""The vessel pattern that the geometric matcher reads, in graph ops.

The paper has no such step. The numbers here are part of every stored template; lengths are in window pixels.
"""

import numpy as np
import tensorflow as tf

from sclera_keras.pipeline.graph.image_ops import colour_planes, masked_mean, ramp, separable
from sclera_keras.pipeline.graph.marks import bloodless_lines, unmix
from sclera_keras.pipeline.graph.ridges import ridge_strength

RIM = 3  # left out all round, since the mask's own edge is the strongest ridge of all
FULL_STRENGTH = 4  # a ridge of this many times the local mean counts in full
LOCAL_MEAN_SIGMA = 16.0

# Under marks.
MARK_PROBABILITIES = (0.2, 0.5)  # the network's, from which a pixel begins to count as marked, and counts in full
MIN_MARKED_SCLERA = 0.02  # with less, the photograph is read as it is: unmixing also weakens vessels that JPEG greyed
LEFT_OF_MARK = 0.01  # about what unmixing leaves of a mark's ridges
NEARBY_SIGMA = 8.0
CROWDED = 1 / 6  # where this share of a neighbourhood is marked, only the local mean of the network's map is used


def pattern_of(image: tf.Tensor, mask: tf.Tensor, vessels: tf.Tensor, marks: tf.Tensor | None) -> tf.Tensor:
    """Combine a ridge filter and the network's `vessels`, by their geometric mean, in one part of the window.

    A ridge filter sees the faintest vessels under any camera, but also the tear line, lash shadows and the edges of
    glare, which are alike in everyone. The network ignores those. Marks are removed before the filter runs.
    The result is uint8: 0 off the sclera's `mask`, and on it from 1 to 255 with the vessels' strength.
    """
    sclera = tf.cast(mask, tf.float32)
    interior = _erode(sclera, RIM)
    by_network = tf.maximum(vessels, 0)

    ridges = interior * ridge_strength(tf.math.log1p(colour_planes(image)[1]))
    unmarked = _combine(ridges, by_network, interior)
    marked = bloodless_lines(image, ridges, unmarked, marks)
    if marks is not None:
        marked = tf.maximum(marked, ramp(marks, *MARK_PROBABILITIES))
    is_marked = tf.reduce_sum(marked * interior) > MIN_MARKED_SCLERA * tf.reduce_sum(interior)
    strength = tf.cond(is_marked, lambda: _through_marks(image, by_network, interior, marked), lambda: unmarked)
    levels = sclera * (1.5 + 254 * strength)  # the half makes the cast round
    return tf.cast(levels, tf.uint8)


def _combine(ridges: tf.Tensor, by_network: tf.Tensor, interior: tf.Tensor) -> tf.Tensor:
    by_filter = tf.minimum(ridges / (FULL_STRENGTH * masked_mean(ridges, interior, LOCAL_MEAN_SIGMA) + 1e-5), 1)
    return tf.sqrt(by_filter * by_network)


def _through_marks(image: tf.Tensor, by_network: tf.Tensor, interior: tf.Tensor, marks: tf.Tensor) -> tf.Tensor:
    parts = unmix(image, interior, marks)
    ridges = interior * tf.nn.relu(ridge_strength(parts.vessels) - LEFT_OF_MARK * ridge_strength(parts.marks))
    # The network's map rises or falls along a mark, and that alone could make two strangers match.
    crowding = tf.minimum(masked_mean(marks * interior, interior, NEARBY_SIGMA) / CROWDED, 1)
    mean_by_network = tf.minimum(masked_mean(by_network * interior, interior, NEARBY_SIGMA), 1)
    return _combine(ridges, by_network + crowding * (mean_by_network - by_network), interior)


def _erode(mask: tf.Tensor, radius: int) -> tf.Tensor:
    """A float32 mask of 0 and 1, without the pixels that have a 0 in the square around them."""
    taps = np.ones(2 * radius + 1)
    zeros_nearby = separable(1 - mask, taps, taps)
    return tf.cast(zeros_nearby < 0.5, tf.float32)
