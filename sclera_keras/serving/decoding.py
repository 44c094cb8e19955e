"""Encoded image bytes to upright pixels in graph ops, as `images.read_image` does it in Python."""

import tensorflow as tf

from sclera_keras.io.images import MAX_MEGAPIXELS

EXIF_SEARCH_BYTES = 8192  # an EXIF block must begin within so many of the file's start
EXIF_READ_BYTES = 4096  # the block's first bytes, which hold its first directory

# From the PNG and EXIF formats.
_PNG_SIGNATURE = b"\x89PNG"
_PNG_SIZE_OFFSET = 16  # of the width and the height, four big-endian bytes each
_JPEG_EXIF_MARKER = b"Exif\0\0"
_PNG_EXIF_MARKER = b"eXIf"
_ENTRY_BYTES = 12  # an entry of a directory begins with its tag
_ENTRY_VALUE_OFFSET = 8
_ORIENTATION_TAG = 0x0112
# For orientations 1 to 4: whether to reverse the rows, and the columns.
_FLIPS = ((False, False), (False, True), (True, True), (True, False))


def decode(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Decode an image file. Bad bytes raise nothing, so that they do not fail the rest of a batch.

    Args:
        encoded: A scalar string: the bytes of a JPEG, a PNG or anything else that TensorFlow decodes.

    Returns:
        Upright RGB uint8 (rows, columns, 3), and a scalar bool: whether the file could be read. Where it could not, or
        it has over `MAX_MEGAPIXELS`, the image is one black pixel.
    """
    # A graph has no try. Only tf.data can drop an element whose op fails.
    attempt = tf.data.Dataset.from_tensors(encoded).map(_decode_or_fail).ignore_errors()
    fallback = tf.data.Dataset.from_tensors((tf.zeros([1, 1, 3], tf.uint8), False))
    image, readable = attempt.concatenate(fallback).take(1).get_single_element()
    image = tf.ensure_shape(image, [None, None, 3])
    return upright(image, orientation_of(encoded)), readable


def _decode_or_fail(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    # The header is checked first, so that a huge picture is never given memory.
    with tf.control_dependencies([_check_size(_stated_size(encoded))]):
        image = tf.cond(
            tf.io.is_jpeg(encoded),
            # The default transform is a rough one, whose pixels differ from Pillow's.
            lambda: tf.io.decode_jpeg(encoded, channels=3, dct_method="INTEGER_ACCURATE"),
            lambda: tf.ensure_shape(tf.io.decode_image(encoded, channels=3, expand_animations=False), [None, None, 3]),
        )
    with tf.control_dependencies([_check_size(tf.shape(image)[:2])]):
        return tf.identity(image), tf.constant(True)


def _stated_size(encoded: tf.Tensor) -> tf.Tensor:
    """The two sides that a JPEG's or a PNG's header states; 1 by 1 for any other file."""
    png_digits = tf.reshape(_bytes(encoded, _PNG_SIZE_OFFSET, 8), [2, 4])
    png_size = tf.reduce_sum(png_digits * [2**24, 2**16, 2**8, 1], axis=1)
    is_png = tf.strings.substr(encoded, 0, len(_PNG_SIGNATURE)) == _PNG_SIGNATURE
    return tf.cond(
        tf.io.is_jpeg(encoded),
        lambda: tf.io.extract_jpeg_shape(encoded, tf.int64)[:2],
        lambda: tf.where(is_png, png_size, 1),
    )


def _check_size(size: tf.Tensor) -> tf.Operation:
    pixels = tf.reduce_prod(tf.cast(size, tf.float64))
    return tf.debugging.Assert(pixels <= MAX_MEGAPIXELS * 1e6, ["too large"])


def orientation_of(encoded: tf.Tensor) -> tf.Tensor:
    """Read a file's EXIF orientation, which TensorFlow's decoders ignore.

    Args:
        encoded: A scalar string: the bytes of a JPEG or a PNG.

    Returns:
        A scalar int64 from 1 to 8. It is 1, upright, where the file has no valid orientation.
    """
    block, has_exif = _exif_block(encoded)
    # Bytes 4-7 say where the first directory is. It holds a count of two bytes, and then its entries.
    directory = _read_numbers(block, tf.constant(4, tf.int64), length=4)
    count = tf.minimum(_read_numbers(block, directory, length=2), EXIF_READ_BYTES // _ENTRY_BYTES)
    entries = directory + 2 + _ENTRY_BYTES * tf.range(count)
    tags = _read_numbers(block, entries, length=2)
    values = _read_numbers(block, entries + _ENTRY_VALUE_OFFSET, length=2)
    orientation = tf.reduce_max(tf.where(tags == _ORIENTATION_TAG, values, 0))
    return tf.where(has_exif & (orientation >= 1) & (orientation <= 8), orientation, 1)


def _exif_block(encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The bytes after the first EXIF marker, and whether there is such a marker."""
    length = len(_JPEG_EXIF_MARKER)
    windows = tf.signal.frame(_bytes(encoded, 0, EXIF_SEARCH_BYTES), frame_length=length, frame_step=1)
    jpeg_matches = tf.reduce_all(windows == list(_JPEG_EXIF_MARKER), axis=1)
    png_matches = tf.reduce_all(windows[:, -len(_PNG_EXIF_MARKER) :] == list(_PNG_EXIF_MARKER), axis=1)
    matches = tf.where(tf.io.is_jpeg(encoded), jpeg_matches, png_matches)
    first_match = tf.argmax(tf.cast(matches, tf.int32), output_type=tf.int32)
    return _bytes(encoded, first_match + length, EXIF_READ_BYTES), tf.reduce_any(matches)


def _read_numbers(block: tf.Tensor, offsets: tf.Tensor, length: int) -> tf.Tensor:
    """The unsigned integers of `length` bytes at `offsets` of an EXIF block, in the byte order that it states."""
    positions = offsets[..., None] + tf.range(length, dtype=tf.int64)
    digits = tf.gather(block, tf.minimum(positions, EXIF_READ_BYTES - 1))
    powers = tf.constant([256**power for power in range(length)], tf.int64)
    little_endian = block[0] == ord("I")
    return tf.reduce_sum(digits * tf.where(little_endian, powers, powers[::-1]), axis=-1)


def upright(image: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    """Undo an EXIF orientation.

    Args:
        image: (rows, columns, channels), as it was stored.
        orientation: A scalar from 1 to 8. 5 to 8 are 1 to 4 transposed.

    Returns:
        The image as a viewer shows it.
    """
    image = tf.cond(orientation > 4, lambda: tf.transpose(image, [1, 0, 2]), lambda: image)
    flips = tf.gather(_FLIPS, (orientation - 1) % 4)
    axes = tf.where(flips)[:, 0]
    return tf.cond(tf.reduce_any(flips), lambda: tf.reverse(image, axes), lambda: image)


def _bytes(encoded: tf.Tensor, start: tf.Tensor | int, count: int) -> tf.Tensor:
    """`count` bytes as int64, with zeros beyond the file's end."""
    start = tf.minimum(start, tf.strings.length(encoded))
    part = tf.strings.substr(encoded, start, count)
    return tf.cast(tf.io.decode_raw(part, tf.uint8, fixed_length=count), tf.int64)
