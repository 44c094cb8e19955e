"""The score of a served model's `compare`: the `code` matcher's, with a second try in a mirror and a guard on marks.

`experiments.benchmarks.served` measures the numbers here. Lengths are in window pixels, where the iris is 256 wide.
"""

import numpy as np
import tensorflow as tf

from sclera_keras.eye import WINDOW_IRIS
from sclera_keras.matching.code import CELLS, MIN_OVERLAP, MIRROR_ORDER, MIRROR_SIGNS
from sclera_keras.matching.sphere import IRIS_CENTRE
from sclera_keras.pipeline.graph.flat_map import from_window, to_window
from sclera_keras.pipeline.graph.sampling import as_complex, turn
from sclera_keras.pipeline.graph.vessel_code import Alignment, Field, align, channels_at, parallax
from sclera_keras.pipeline.judge import MAX_MARKED_SHARE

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

# A faint red mark can cover all of the eye unseen. As in `matching/dense.py`, it agrees best where nothing has moved in
# the frame; and so does a copy of the enrolled photograph, which also shares the sclera's outline.
MAX_SHARE_IN_FRAME = 0.95  # of the score
SAME_OUTLINE = 0.85  # intersection over union
_MIRRORED_PLACE = (-1, 1, 1, -1, -1, 1)


def place_of(field: Field, iris: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Six numbers that take a code's cells back to a picture of this `size`.

    They are the iris's x and y from the centre, and its radius, as shares of the longer side; the tilt; and the gaze.
    """
    size = tf.cast(size, tf.float32)
    circle = (iris - tf.stack([size[1], size[0], 0]) / 2) / tf.reduce_max(size)
    return tf.concat([circle, [field.tilt, tf.math.real(field.gaze), tf.math.imag(field.gaze)]], axis=0)


def scores_of(field: Field, place: tf.Tensor, marked: tf.Tensor, codes: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """Score one eye, of whose sclera this share is `marked`, against stored `codes` and `places`.

    As in a gallery, a mirror image's score is given only where it alone matches.
    """
    codes = tf.concat([codes, tf.gather(codes, MIRROR_ORDER, axis=1) * MIRROR_SIGNS], axis=0)
    places = tf.concat([places, places * _MIRRORED_PLACE], axis=0)
    aligned = align(field, codes)
    movement = WINDOW_IRIS * tf.norm(places[:, :2] - place[:2], axis=1) / (places[:, 2] + place[2])
    has_moved, is_clean = movement > STILL, marked <= MAX_MARKED_SHARE
    is_credible = tf.where(_score_of_rest(aligned) >= MIN_REST_SCORE, has_moved | is_clean, has_moved & is_clean)
    in_frame, outline = _left_in_frame(field, place, codes, places)
    is_credible &= (in_frame < MAX_SHARE_IN_FRAME * aligned.scores) | (outline >= SAME_OUTLINE)
    plain, mirrored = tf.split(tf.where(is_credible, aligned.scores, tf.minimum(aligned.scores, DOUBTED_SCORE)), 2)
    mirrored -= MIRROR_MARGIN
    return tf.where((plain < THRESHOLD) & (mirrored >= THRESHOLD), mirrored, plain)


def _left_in_frame(field: Field, place: tf.Tensor, codes: tf.Tensor, places: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each code's score if its cells were fixed in the frame, and how far the two scleras then overlap."""

    def parts(numbers: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        x, y, radius, tilt, gaze_x, gaze_y = tf.unstack(numbers[..., None], num=6, axis=-2)
        return tf.complex(x, y), turn(tilt) * as_complex(2 * radius / WINDOW_IRIS), tf.complex(gaze_x, gaze_y)

    (our_centre, our_step, _), (centre, step, gaze) = parts(place), parts(places)
    in_window = to_window(CELLS.ravel().astype(np.complex64) + parallax(gaze), gaze)
    in_frame = centre + step * (in_window - IRIS_CENTRE)
    points = from_window((in_frame - our_centre) / our_step + IRIS_CENTRE, field.gaze)
    ours, theirs = channels_at(field, points, tf.sign(step / our_step)), tf.reshape(codes, [-1, CELLS.size, 3])
    our_energy, their_energy = (tf.reduce_sum(tf.square(each), -1) for each in (ours, theirs))
    spread = tf.sqrt((1 + MIN_OVERLAP) * tf.reduce_sum(our_energy * their_energy, 1) / 3)
    shown = [each > MIN_VARIANCE * tf.reduce_mean(each, 1, keepdims=True) for each in (our_energy, their_energy)]
    both, either = (tf.reduce_sum(tf.cast(each, tf.float32), 1) for each in (shown[0] & shown[1], shown[0] | shown[1]))
    return tf.math.divide_no_nan(tf.reduce_sum(ours * theirs, [1, 2]), spread), tf.math.divide_no_nan(both, either)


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
