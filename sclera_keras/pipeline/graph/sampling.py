"""Reading a picture between its pixels, in graph ops. A place is a complex64 number: column + i·row."""

import math

import tensorflow as tf


def as_complex(real: tf.Tensor) -> tf.Tensor:
    return tf.cast(real, tf.complex64)


def turn(degrees: tf.Tensor) -> tf.Tensor:
    """As `cutting.turn`: the unit vector that points this many `degrees` clockwise."""
    radians = degrees * (math.pi / 180)
    return tf.complex(tf.cos(radians), tf.sin(radians))


def grid(size: tuple[int, int]) -> tf.Tensor:
    """The place of each pixel of a picture of this `size`."""
    rows, columns = (tf.range(length, dtype=tf.float32) for length in size)
    return tf.complex(columns, rows[:, None])


def sample(picture: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """Read a float32 `picture` (rows, columns, channels) of a static shape bilinearly. It is 0 beyond its edges."""
    rows, columns, channels = picture.shape
    pixels = tf.reshape(tf.pad(picture, [[1, 2], [1, 2], [0, 0]]), [-1, channels])
    stride = columns + 3
    x = tf.clip_by_value(tf.math.real(places) + 1, 0, columns + 1)
    y = tf.clip_by_value(tf.math.imag(places) + 1, 0, rows + 1)
    top_left = tf.cast(y, tf.int32) * stride + tf.cast(x, tf.int32)
    across, down = ((each - tf.floor(each))[..., None] for each in (x, y))
    upper, lower = (
        (1 - across) * tf.gather(pixels, left) + across * tf.gather(pixels, left + 1)
        for left in (top_left, top_left + stride)
    )
    return (1 - down) * upper + down * lower


def levelled(picture: tf.Tensor, tilt: tf.Tensor, size: tuple[int, int]) -> tf.Tensor:
    """Cut a piece of this `size` from the middle of a `picture`, and undo a `tilt` of so many degrees clockwise."""

    def centre(rows: int, columns: int) -> complex:
        return complex(columns - 1, rows - 1) / 2

    return sample(picture, centre(*picture.shape[:2]) + turn(tilt) * (grid(size) - centre(*size)))
