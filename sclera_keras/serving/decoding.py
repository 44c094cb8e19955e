"""Encoded image bytes to upright pixels in graph ops, as `images.read_image` does it in Python."""

import tensorflow as tf

from sclera_keras.io.images import MAX_MEGAPIXELS
from sclera_keras.serving.file_bytes import has_at, is_png, is_webp, number
from sclera_keras.serving.orientation import UNKNOWN, orientation_of

# For orientations 1 to 4: whether to reverse the rows, and the columns.
_FLIPS = ((False, False), (False, True), (True, True), (True, False))
_OLDEST_BMP_HEADER = 12  # bytes. Its sides have 16 bits.


def decode(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Decode a JPEG, PNG, WebP, GIF or BMP to upright RGB uint8, with a bool that says whether it was readable.

    Bad bytes raise nothing, so that they do not fail the rest of a batch. A file that is damaged, is over
    `MAX_MEGAPIXELS` or has an unreadable orientation gives one black pixel.
    """
    # A graph has no try. Only tf.data can drop an element whose op fails.
    attempt = tf.data.Dataset.from_tensors(encoded).map(_decode_or_fail, name="decode").ignore_errors()
    fallback = tf.data.Dataset.from_tensors((tf.zeros([1, 1, 3], tf.uint8), False))
    image, readable = attempt.concatenate(fallback).take(1).get_single_element()
    return tf.ensure_shape(image, [None, None, 3]), readable


@tf.autograph.experimental.do_not_convert
def _decode_or_fail(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    orientation = orientation_of(encoded)
    # The header is checked first, so that a huge picture is never given memory.
    with tf.control_dependencies(
        [_check_size(stated_size(encoded)), tf.debugging.Assert(orientation != UNKNOWN, [""])]
    ):
        image = tf.cond(
            tf.io.is_jpeg(encoded),
            # The default transform is a rough one, whose pixels differ from Pillow's.
            lambda: tf.io.decode_jpeg(encoded, channels=3, dct_method="INTEGER_ACCURATE"),
            lambda: tf.ensure_shape(tf.io.decode_image(encoded, channels=3, expand_animations=False), [None, None, 3]),
        )
    with tf.control_dependencies([_check_size(tf.shape(image)[:2])]):
        return upright(image, orientation), tf.constant(True)


def stated_size(encoded: tf.Tensor) -> tf.Tensor:
    """The two sides that the header of an `encoded` file states, as int64. They are 0 for a file of another kind."""

    def pair(start: int, count: int, little_endian: bool = True) -> tf.Tensor:
        return tf.stack([number(encoded, start + index * count, count, little_endian) for index in (0, 1)])

    def of_webp() -> tf.Tensor:
        lossless = number(encoded, 21, 4, little_endian=True) // [1, 2**14] % 2**14 + 1
        plain = tf.where(has_at(encoded, 12, b"VP8L"), lossless, pair(26, 2) % 2**14)
        return tf.where(has_at(encoded, 12, b"VP8X"), pair(24, 3) + 1, plain)

    def of_bmp() -> tf.Tensor:
        sides = tf.minimum(pair(18, 4), 2**32 - pair(18, 4))  # a negative height means top down
        return tf.where(number(encoded, 14, 4, little_endian=True) == _OLDEST_BMP_HEADER, pair(18, 2), sides)

    return tf.case(
        [
            (tf.io.is_jpeg(encoded), lambda: tf.io.extract_jpeg_shape(encoded, tf.int64)[:2]),
            (is_png(encoded), lambda: pair(16, 4, little_endian=False)),
            (is_webp(encoded), of_webp),
            (has_at(encoded, 0, b"GIF8"), lambda: pair(6, 2)),
            (has_at(encoded, 0, b"BM"), of_bmp),
        ],
        default=lambda: tf.zeros(2, tf.int64),
    )


def _check_size(size: tf.Tensor) -> tf.Operation:
    pixels = tf.reduce_prod(tf.cast(size, tf.float64))
    return tf.debugging.Assert((pixels > 0) & (pixels <= MAX_MEGAPIXELS * 1e6), ["too large, or of an unknown kind"])


def upright(image: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    """Undo an EXIF orientation from 1 to 8. 5 to 8 are 1 to 4 transposed."""
    image = tf.cond(orientation > 4, lambda: tf.transpose(image, [1, 0, 2]), lambda: image)
    flips = tf.gather(_FLIPS, (orientation - 1) % 4)
    axes = tf.where(flips)[:, 0]
    return tf.cond(tf.reduce_any(flips), lambda: tf.reverse(image, axes), lambda: image)
