"""Encoded image bytes to upright pixels in graph ops, as `images.read_image` does it in Python."""

import tensorflow as tf

from sclera_keras.io.images import MAX_MEGAPIXELS

_HEAD = 8192  # bytes in which an EXIF block must begin
_BLOCK = 4096  # its first bytes, which hold the first directory
_ORIENTATION = 0x0112


def decode(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """RGB uint8, and whether the bytes could be read. Where they could not, it is one black pixel."""
    # A graph has no try. Only tf.data can drop an element whose op fails.
    attempt = tf.data.Dataset.from_tensors(encoded).map(_decoded).ignore_errors()
    fallback = tf.data.Dataset.from_tensors((tf.zeros([1, 1, 3], tf.uint8), False))
    image, readable = attempt.concatenate(fallback).take(1).get_single_element()
    return upright(tf.ensure_shape(image, [None, None, 3]), orientation_of(encoded)), readable


def _decoded(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    is_jpeg, head = tf.io.is_jpeg(encoded), _bytes(encoded, 0, 24)
    png_size = tf.reduce_sum(tf.reshape(head[16:], [2, 4]) * [2**24, 2**16, 2**8, 1], 1)
    stated = tf.cond(
        is_jpeg,
        lambda: tf.io.extract_jpeg_shape(encoded, tf.int64)[:2],
        lambda: tf.where(tf.strings.substr(encoded, 0, 4) == b"\x89PNG", png_size, 1),
    )
    with tf.control_dependencies([_check_size(stated)]):
        image = tf.cond(
            is_jpeg,
            # The default transform is a rough one, whose pixels differ from Pillow's.
            lambda: tf.io.decode_jpeg(encoded, 3, dct_method="INTEGER_ACCURATE"),
            lambda: tf.ensure_shape(tf.io.decode_image(encoded, 3, expand_animations=False), [None, None, 3]),
        )
    with tf.control_dependencies([_check_size(tf.shape(image)[:2])]):
        return tf.identity(image), tf.constant(True)


def _check_size(size: tf.Tensor) -> tf.Operation:
    return tf.debugging.Assert(tf.reduce_prod(tf.cast(size, tf.float64)) <= MAX_MEGAPIXELS * 1e6, ["too large"])


def orientation_of(encoded: tf.Tensor) -> tf.Tensor:
    """The EXIF orientation of a JPEG or PNG, from 1 to 8. TensorFlow's decoders ignore it."""
    windows = tf.signal.frame(_bytes(encoded, 0, _HEAD), 6, 1)
    in_jpeg = tf.reduce_all(windows == list(b"Exif\0\0"), 1)
    in_png = tf.reduce_all(windows[:, 2:] == list(b"eXIf"), 1)
    marks = tf.where(tf.io.is_jpeg(encoded), in_jpeg, in_png)
    block = _bytes(encoded, tf.argmax(tf.cast(marks, tf.int32), output_type=tf.int32) + 6, _BLOCK)

    def number(places: tf.Tensor, length: int) -> tf.Tensor:
        digits = tf.gather(block, tf.minimum(places[..., None] + tf.range(length, dtype=tf.int64), _BLOCK - 1))
        worth = tf.constant([256**power for power in range(length)], tf.int64)
        return tf.reduce_sum(digits * tf.where(block[0] == ord("I"), worth, worth[::-1]), -1)

    directory = number(tf.constant(4, tf.int64), 4)
    entries = directory + 2 + 12 * tf.range(tf.minimum(number(directory, 2), _BLOCK // 12))
    found = tf.reduce_max(tf.where(number(entries, 2) == _ORIENTATION, number(entries + 8, 2), 0))
    return tf.where(tf.reduce_any(marks) & (found >= 1) & (found <= 8), found, 1)


def upright(image: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    """Undo an EXIF orientation: 5 to 8 are 1 to 4 transposed."""
    image = tf.cond(orientation > 4, lambda: tf.transpose(image, [1, 0, 2]), lambda: image)
    flipped = tf.gather([[False, False], [False, True], [True, True], [True, False]], (orientation - 1) % 4)
    return tf.cond(tf.reduce_any(flipped), lambda: tf.reverse(image, tf.where(flipped)[:, 0]), lambda: image)


def _bytes(encoded: tf.Tensor, start: tf.Tensor | int, count: int) -> tf.Tensor:
    """As int64, padded with zeros."""
    part = tf.strings.substr(encoded, tf.minimum(start, tf.strings.length(encoded)), count)
    return tf.cast(tf.io.decode_raw(part, tf.uint8, fixed_length=count), tf.int64)
