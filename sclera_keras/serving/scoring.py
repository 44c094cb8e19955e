"""The score of a served model's `compare`: the `code` matcher's, with a second try in a mirror and a guard on marks.

`experiments.benchmarks.served` measures the numbers here. Lengths are in window pixels, where the iris is 256 wide.
"""

import numpy as np
import tensorflow as tf

from sclera_keras.eye import WINDOW_IRIS
from sclera_keras.matching.code import CELLS, MIRROR_ORDER, MIRROR_SIGNS
from sclera_keras.pipeline.graph.vessel_code import Alignment, Field, align
from sclera_keras.pipeline.judge import _MAX_MARKED_SHARE

# For 1 false match in 10,000 attempts against three templates, extrapolated from real strangers.
THRESHOLD = 9.5
MIRROR_MARGIN = 1.0  # a mirror image must score this much more, so that it adds only a tenth to the false matches
DOUBTED_SCORE = THRESHOLD - 0.1

# Two strangers can match on a red mark, if their irises lie at one place in the frame or the mark repeats. They agree
# only along it, while an owner agrees all over. So where the iris is still or a mark is seen, the rest of the eye must
# agree too. Where both hold, nothing tells the two apart.
STILL = 40.0
MIN_REST_SCORE = 4.2
REST = 0.6  # of the cells that both eyes show: those around which they agree least
NEIGHBOURHOOD_SIGMA = 12.0
MIN_VARIANCE = 0.01  # of the mean. A cell with less is hidden in one of the eyes.


def place_of(iris: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """An iris's x and y from the centre of a picture of this `size`, and its radius, as shares of the longer side."""
    size = tf.cast(size, tf.float32)
    return (iris - tf.stack([size[1], size[0], 0]) / 2) / tf.reduce_max(size)


def scores_of(field: Field, place: tf.Tensor, marked: tf.Tensor, codes: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """Score one eye, of whose sclera this share is `marked`, against stored `codes` and `places`.

    As in a gallery, a mirror image's score is given only where it alone matches.
    """
    codes = tf.concat([codes, tf.gather(codes, MIRROR_ORDER, axis=1) * MIRROR_SIGNS], axis=0)
    places = tf.concat([places, places * [-1, 1, 1]], axis=0)
    aligned = align(field, codes)
    movement = WINDOW_IRIS * tf.norm(places[:, :2] - place[:2], axis=1) / (places[:, 2] + place[2])
    has_moved, is_clean = movement > STILL, marked <= _MAX_MARKED_SHARE
    is_credible = tf.where(_score_of_rest(aligned) >= MIN_REST_SCORE, has_moved | is_clean, has_moved & is_clean)
    plain, mirrored = tf.split(tf.where(is_credible, aligned.scores, tf.minimum(aligned.scores, DOUBTED_SCORE)), 2)
    mirrored -= MIRROR_MARGIN
    return tf.where((plain < THRESHOLD) & (mirrored >= THRESHOLD), mirrored, plain)


def _score_of_rest(aligned: Alignment) -> tf.Tensor:
    """Each code's score without the parts of the eye that agree best."""
    cells = tf.constant(CELLS[0].astype(np.complex64))  # the other side's lie as far from each other
    nearness = tf.exp(-0.5 * tf.square(tf.abs(cells[:, None] - cells) / NEIGHBOURHOOD_SIGMA))
    nearby, products, variances = (
        tf.reshape(each, [-1, CELLS.size])
        for each in (aligned.products @ nearness, aligned.products, aligned.variances)
    )
    is_shown = variances > MIN_VARIANCE * tf.reduce_mean(variances, 1, keepdims=True)
    nearby = tf.where(is_shown, nearby, np.inf)
    counts = tf.cast(REST * tf.reduce_sum(tf.cast(is_shown, tf.float32), 1), tf.int32)
    rest = tf.cast(nearby < tf.gather(tf.sort(nearby), counts, batch_dims=1)[:, None], tf.float32)
    return tf.math.divide_no_nan(tf.reduce_sum(rest * products, 1), tf.sqrt(tf.reduce_sum(rest * variances, 1)))
