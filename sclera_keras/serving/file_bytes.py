"""Reading parts of a file's `content`, a scalar string, in graph ops. Nothing here fails on a file that is cut off."""

from typing import TypeAlias

import tensorflow as tf

Offset: TypeAlias = tf.Tensor | int


def part(content: tf.Tensor, start: Offset, length: Offset) -> tf.Tensor:
    """Up to `length` bytes from `start`."""
    start = tf.minimum(tf.cast(start, tf.int64), size(content))
    return tf.strings.substr(content, start, tf.cast(length, tf.int64))


def size(content: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.strings.length(content), tf.int64)


def has_at(content: tf.Tensor, start: Offset, expected: bytes) -> tf.Tensor:
    return part(content, start, len(expected)) == expected


def digits(content: tf.Tensor, start: Offset, count: int) -> tf.Tensor:
    """`count` bytes from `start`, as int64 (count,), with zeros beyond the end."""
    return tf.cast(tf.io.decode_raw(part(content, start, count), tf.uint8, fixed_length=count), tf.int64)


def value_of(own_digits: tf.Tensor, little_endian: tf.Tensor | bool = False) -> tf.Tensor:
    """The unsigned integers whose bytes are the last axis of `own_digits`, the highest first unless `little_endian`."""
    powers = tf.constant([256**power for power in range(own_digits.shape[-1])], tf.int64)
    return tf.reduce_sum(own_digits * tf.where(little_endian, powers, powers[::-1]), axis=-1)


def number(content: tf.Tensor, start: Offset, count: int, little_endian: tf.Tensor | bool = False) -> tf.Tensor:
    """The unsigned integer in `count` bytes from `start`."""
    return value_of(tf.ensure_shape(digits(content, start, count), [count]), little_endian)


def is_png(content: tf.Tensor) -> tf.Tensor:
    return has_at(content, 0, b"\x89PNG")


def is_webp(content: tf.Tensor) -> tf.Tensor:
    return has_at(content, 0, b"RIFF") & has_at(content, 8, b"WEBP")
