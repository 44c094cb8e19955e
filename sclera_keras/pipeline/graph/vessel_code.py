"""The `code` matcher in graph ops. `matching/code.py` explains each step, and holds the numbers."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sclera_keras.eye import WINDOW
from sclera_keras.matching import code, features
from sclera_keras.matching.flat_map import MAP_CENTRE, MAP_PIXEL, MAP_SIZE
from sclera_keras.pipeline.graph.flat_map import blur, estimate_gaze, flatten
from sclera_keras.pipeline.graph.image_ops import separable
from sclera_keras.pipeline.graph.sampling import as_complex, levelled, sample, turn

_SMOOTH, _SLOPE, _CURVATURE = np.array([[1, 2, 1], [-1, 0, 1], [1, -2, 1]], np.float32)  # Sobel's taps
_MEAN_REDUCTION = 4


class Field(NamedTuple):
    """A `VesselField`'s `channels` (rows, columns, 3), with the `gaze` and `tilt` that they were read under."""

    channels: tf.Tensor
    gaze: tf.Tensor
    tilt: tf.Tensor


class Alignment(NamedTuple):
    """An eye in its best pose for each of n codes: the `scores` (n,), and what each cell adds to them (n, 2, cells)."""

    scores: tf.Tensor
    products: tf.Tensor
    variances: tf.Tensor


@tf.function(input_signature=[tf.TensorSpec(WINDOW, tf.uint8), tf.TensorSpec([], tf.float32)], autograph=False)
def field_of(pattern: tf.Tensor, tilt: tf.Tensor) -> Field:
    """The field of an eye that is tilted by so many degrees."""
    level = tf.round(levelled(tf.cast(pattern, tf.float32)[..., None], tilt, WINDOW)[..., 0])
    gaze = estimate_gaze(level > 0)
    strength, sclera = flatten(level, gaze)
    lines = _line_channels(strength, sclera)
    scale = (tf.sqrt(tf.add_n([tf.square(plane) for plane in lines])) + 1e-4) ** -code.COMPRESSION
    inside = sclera * tf.clip_by_value(2 * blur(sclera, code.RIM_SIGMA) - 1, 0, 1)
    channels = tf.stack([(plane * scale - _local_mean(plane * scale, inside)) * inside for plane in lines], -1)
    return Field(tf.ensure_shape(channels, [*MAP_SIZE, 3]), gaze, tilt)


def code_of(field: Field) -> tf.Tensor:
    """As `VesselField.code`, but of any length."""
    return tf.reshape(_sample(field, rotations=(0,), shifts=np.zeros(1)), [code.CODE_LENGTH])


def align(field: Field, codes: tf.Tensor) -> Alignment:
    """As `VesselField.scores`. A code of zeros scores 0."""
    poses = _sample(field, code.ROTATIONS, code.SHIFTS)
    stored = tf.reshape(codes, [-1, *code.CELLS.shape, 3])
    our_energy, their_energy = (tf.reduce_sum(tf.square(each), -1) for each in (poses, stored))
    # The axes are code (n), rotation, side, shift (h), cell and channel (k).
    products = tf.einsum("rhsck,nsck->nrsh", poses, stored)
    variances = tf.einsum("rhsc,nsc->nrsh", our_energy, their_energy) / 3
    floor = code.MIN_OVERLAP * tf.reduce_sum(tf.reduce_mean(variances, [1, 3]), 1, keepdims=True) + 1e-20
    shifts = tf.argmax(products / tf.sqrt(variances + floor[..., None, None]), -1)
    product, variance = (tf.reduce_sum(tf.gather(each, shifts, batch_dims=3), -1) for each in (products, variances))
    by_rotation = product / tf.sqrt(variance + floor)

    rotation = tf.argmax(by_rotation, -1)
    shift = tf.gather(shifts, rotation, batch_dims=1)
    best = tf.stack(
        [tf.gather_nd(poses[:, :, side], tf.stack([rotation, shift[:, side]], 1)) for side in (0, 1)], axis=1
    )
    by_cell = tf.reduce_sum(best * stored, -1), tf.reduce_sum(tf.square(best), -1) * their_energy / 3
    return Alignment(tf.reduce_max(by_rotation, -1), *by_cell)


def parallax(gaze: tf.Tensor) -> tf.Tensor:
    """The point of the flat map about which a code's cells lie."""
    return as_complex(code.PARALLAX * tf.math.real(gaze))


def channels_at(field: Field, points: tf.Tensor, rotation: tf.Tensor) -> tf.Tensor:
    """The three channels at `points` of the flat map, with their directions turned back by a unit `rotation`."""
    amount, cos, sin = tf.unstack(sample(field.channels, MAP_CENTRE + points / MAP_PIXEL), axis=-1)
    direction = tf.complex(cos, sin) * tf.math.conj(rotation * rotation)
    return tf.stack([amount, tf.math.real(direction), tf.math.imag(direction)], -1)


def _line_channels(strength: tf.Tensor, sclera: tf.Tensor) -> list[tf.Tensor]:
    """As `features.line_channels`, in three planes."""
    xx = separable(strength, _SMOOTH, _CURVATURE)
    yy = separable(strength, _CURVATURE, _SMOOTH)
    xy = separable(strength, _SLOPE, _SLOPE)
    line = tf.nn.relu(-(xx + yy))
    curvature = tf.abs(xx + yy) + tf.sqrt(tf.square(xx - yy) + 4 * tf.square(xy))
    weight = 2 * line / (curvature + 1e-6)
    local_mean = sclera * blur(line, features.LOCAL_MEAN_SIGMA) / (blur(sclera, features.LOCAL_MEAN_SIGMA) + 1e-3)
    return [blur(plane, features.CELL_SIGMA) for plane in (line - local_mean, (xx - yy) * weight, 2 * xy * weight)]


def _local_mean(plane: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    def reduced(each: tf.Tensor) -> tf.Tensor:
        small = tf.nn.avg_pool2d(each[None, ..., None], _MEAN_REDUCTION, _MEAN_REDUCTION, "VALID")[0, ..., 0]
        return blur(small, code.LOCAL_MEAN_SIGMA / _MEAN_REDUCTION)

    return tf.image.resize((reduced(plane * weights) / (reduced(weights) + 1e-3))[..., None], MAP_SIZE)[..., 0]


def _sample(field: Field, rotations: tuple[int, ...], shifts: np.ndarray) -> tf.Tensor:
    """float32 (rotations, shifts, 2, cells, 3)."""
    rotation = turn(tf.constant(rotations, tf.float32))[:, None, None, None]
    places = rotation * code.CELLS.astype(np.complex64) + shifts.astype(np.complex64)[:, None, None]
    return channels_at(field, parallax(field.gaze) + places, rotation)
