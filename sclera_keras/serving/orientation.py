"""A file's orientation tag, which TensorFlow's decoders ignore, read in graph ops as `io.decoding` reads it."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from sclera_keras.serving.file_bytes import digits, has_at, is_png, is_webp, number, part, size, value_of

UNKNOWN = 0  # the file has a tag that a graph cannot read, such as a compressed one

_MAX_PARTS = 20_000  # segments or chunks of one file
_EXIF_PREFIX = b"Exif\0\0"
_JPEG_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
_PNG_XMP_KEY = b"XML:com.adobe.xmp\0"
_PNG_EXIF_KEYS = (b"Raw profile type exif\0", b"exif\0")
_XMP_ATTRIBUTE = b"tiff:Orientation"
_ORIENTATION_TAG = 0x0112
_HEADER_BYTES = 8  # of a TIFF block: a signature, and the offset of its directory
_ENTRY_BYTES = 12  # of a directory: a tag, a type, a count, and the value or its offset
_MAX_ENTRIES = 512
_SHORT, _LONG = 3, 4
_TYPE_BYTES = (0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 0)  # by type; the last stands for any other


class _Metadata(NamedTuple):
    """What a file, or one part of it, holds. Each string is empty if it has none."""

    exif: tf.Tensor
    xmp: tf.Tensor
    is_opaque: tf.Tensor


# From a file and the offset of one of its parts: that part's metadata, and the offset of the next.
_Step = Callable[[tf.Tensor, tf.Tensor], tuple[_Metadata, tf.Tensor]]


def orientation_of(encoded: tf.Tensor) -> tf.Tensor:
    """A file's orientation, from its EXIF or else its XMP: an int64 from 1 to 8, or `UNKNOWN`. With none, it is 1."""
    found = tf.case(
        [
            (tf.io.is_jpeg(encoded), lambda: _walk(encoded, 2, _jpeg_segment)),
            (is_png(encoded), lambda: _walk(encoded, 8, _png_chunk)),
            (is_webp(encoded), lambda: _walk(encoded, 12, _webp_chunk)),
        ],
        default=_nothing,
    )
    in_exif, has_tag, is_odd = _in_exif(found.exif)
    orientation = tf.where(has_tag, in_exif, _in_xmp(found.xmp))
    orientation = tf.where((orientation >= 1) & (orientation <= 8), orientation, 1)
    is_broken = (size(found.exif) > 0) & ~_is_tiff(_without_prefix(found.exif))
    is_unknown = is_odd | (found.is_opaque & ~has_tag) | (is_broken & (orientation != 1))
    return tf.where(is_unknown, tf.constant(UNKNOWN, tf.int64), orientation)


def _nothing() -> _Metadata:
    return _Metadata(tf.constant(b""), tf.constant(b""), tf.constant(False))


def _walk(encoded: tf.Tensor, start: int, step: _Step) -> _Metadata:
    """Step through a file's parts, so that a tag inside a thumbnail or the pixels is never taken for the file's own."""

    def add_part(offset: tf.Tensor, found: _Metadata) -> tuple[tf.Tensor, _Metadata]:
        own, following = step(encoded, offset)
        exif = tf.where(found.exif == b"", own.exif, found.exif)
        return following, _Metadata(exif, tf.where(own.xmp == b"", found.xmp, own.xmp), found.is_opaque | own.is_opaque)

    first = (tf.constant(start, tf.int64), _nothing())
    last, found = tf.while_loop(
        lambda offset, _: offset < size(encoded), add_part, first, maximum_iterations=_MAX_PARTS
    )
    return found._replace(is_opaque=found.is_opaque | (last < size(encoded)))


def _jpeg_segment(encoded: tf.Tensor, offset: tf.Tensor) -> tuple[_Metadata, tf.Tensor]:
    lead, marker = tf.unstack(digits(encoded, offset, 2), 2)
    has_length = (lead == 0xFF) & (marker >= 0xC0) & (marker != 0xFF) & ((marker < 0xD0) | (marker > 0xD9))
    length = tf.maximum(number(encoded, offset + 2, 2), 2)
    content = part(encoded, offset + 4, tf.where(has_length & (marker == 0xE1), length - 2, 0))
    exif, xmp = (tf.where(has_at(content, 0, prefix), content, b"") for prefix in (_EXIF_PREFIX, _JPEG_XMP_PREFIX))
    following = tf.where(has_length, offset + 2 + length, offset + 1)
    begins_pixels = has_length & (marker == 0xDA)
    return _Metadata(exif, xmp, tf.constant(False)), tf.where(begins_pixels, size(encoded), following)


def _png_chunk(encoded: tf.Tensor, offset: tf.Tensor) -> tuple[_Metadata, tf.Tensor]:
    length, kind = number(encoded, offset, 4), part(encoded, offset + 4, 4)
    content = part(encoded, offset + 8, tf.where(kind == b"IDAT", tf.zeros_like(length), length))
    is_text = tf.reduce_any(kind == [b"tEXt", b"zTXt", b"iTXt"])
    is_xmp = is_text & has_at(content, 0, _PNG_XMP_KEY)
    is_compressed = (kind == b"zTXt") | ((kind == b"iTXt") & has_at(content, len(_PNG_XMP_KEY), b"\1"))
    is_exif_as_text = is_text & tf.reduce_any([has_at(content, 0, key) for key in _PNG_EXIF_KEYS])
    exif, xmp = tf.where(kind == b"eXIf", content, b""), tf.where(is_xmp, content, b"")
    following = tf.where(kind == b"IEND", size(encoded), offset + 12 + length)
    return _Metadata(exif, xmp, is_exif_as_text | (is_xmp & is_compressed)), following


def _webp_chunk(encoded: tf.Tensor, offset: tf.Tensor) -> tuple[_Metadata, tf.Tensor]:
    kind, length = part(encoded, offset, 4), number(encoded, offset + 4, 4, little_endian=True)
    # A decoder heeds a chunk only if a bit of the extended header announces it.
    flags = tf.where(has_at(encoded, 12, b"VP8X"), number(encoded, 20, 1), 0)
    exif, xmp = (
        part(encoded, offset + 8, tf.where((kind == name) & (flags // bit % 2 == 1), length, 0))
        for name, bit in ((b"EXIF", 8), (b"XMP ", 4))
    )
    return _Metadata(exif, xmp, tf.constant(False)), offset + 8 + length + length % 2


def _without_prefix(exif: tf.Tensor) -> tf.Tensor:
    return tf.where(has_at(exif, 0, _EXIF_PREFIX), part(exif, len(_EXIF_PREFIX), size(exif)), exif)


def _is_tiff(block: tf.Tensor) -> tf.Tensor:
    has_signature = tf.reduce_any(part(block, 0, 4) == [b"II*\0", b"MM\0*", b"II\0*", b"MM*\0"])
    return has_signature & (size(block) >= _HEADER_BYTES)


def _in_exif(exif: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The tag's value, whether there is one, and whether it is stored in a way that is not read here."""
    block = _without_prefix(exif)
    little_endian = has_at(block, 0, b"II")
    directory = number(block, 4, 4, little_endian)
    whole_entries = (size(block) - directory - 2) // _ENTRY_BYTES
    count = tf.where(_is_tiff(block), tf.minimum(number(block, directory, 2, little_endian), whole_entries), 0)
    entries = tf.reshape(digits(block, directory + 2, _MAX_ENTRIES * _ENTRY_BYTES), [_MAX_ENTRIES, _ENTRY_BYTES])
    tags, types, counts, shorts, longs = (
        value_of(entries[:, first:last], little_endian) for first, last in ((0, 2), (2, 4), (4, 8), (8, 10), (8, 12))
    )
    numbers = tf.range(_MAX_ENTRIES, dtype=tf.int64)
    is_tag = (tags == _ORIENTATION_TAG) & (numbers < count)
    last = tf.reduce_max(tf.where(is_tag, numbers, 0))
    has_tag = tf.reduce_any(is_tag)
    # Readers differ on whether they go on past an entry whose value lies beyond the block.
    lengths = counts * tf.gather(tf.constant(_TYPE_BYTES, tf.int64), tf.minimum(types, len(_TYPE_BYTES) - 1))
    is_reached = ~tf.reduce_any((lengths > 4) & (longs + lengths > size(block)) & (numbers < last))
    is_plain = is_reached & (counts[last] == 1) & ((types[last] == _SHORT) | (types[last] == _LONG))
    value = tf.where(types[last] == _SHORT, shorts[last], longs[last])
    return value, has_tag, tf.where(has_tag, ~is_plain, count > _MAX_ENTRIES)


def _in_xmp(xmp: tf.Tensor) -> tf.Tensor:
    """The digit of `tiff:Orientation="6"` or `<tiff:Orientation>6`. It is out of range if there is none."""
    pieces = tf.strings.split(xmp, _XMP_ATTRIBUTE, maxsplit=1)
    following = tf.concat([pieces, [b"", b""]], axis=0)[1]
    place = tf.where(
        has_at(following, 0, b'="'), 2, tf.where(has_at(following, 0, b">"), 1, tf.strings.length(following))
    )
    return number(following, place, 1) - ord("0")
