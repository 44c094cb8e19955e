"""Opening an image file: only the listed formats, within the size limit, upright, and any failure as one line."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from sclera_keras.errors import CodedError, PhotographTooLarge, UnreadablePhotograph
from sclera_keras.io import jpeg
from sclera_keras.io.sources import NamedBytes, Source, bytes_of, name_of

MAX_MEGAPIXELS = 120
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif"}
    | {".mpo", ".avif", ".gif", ".jp2", ".ppm", ".pgm"}
)
TOO_LARGE = f"it is over the limit of {MAX_MEGAPIXELS} megapixels"
JPEG_FORMATS = ("JPEG", "MPO")

_UNKNOWN_FORMAT = (
    "it is not an image in a known format: JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF, JPEG 2000 or PPM "
    "(a video may be MP4, MOV, WebM, MKV or AVI)"
)
# Pillow knows dozens more, and hands one of them to Ghostscript.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "AVIF", "PPM", "JPEG2000")
_TURNS = {  # by orientation tag
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)  # the orientation tags that swap rows and columns
_FULLEST_14_BIT = 2**14 - 1
_DEEP_COLOUR = "sclera_keras.deep_colour"  # a key of `Image.info`: the file had 16 bits for each channel


class Header(NamedTuple):
    """An image file's `size` in rows and columns, which for a JPEG is the upright picture's."""

    size: tuple[int, int]
    is_jpeg: bool


class CheckedImage(NamedBytes):
    """An image file's contents, whose `header` has passed. Its first decoding goes on from the parsed header."""

    header: Header
    unread: list[Image.Image]  # one at most. A list, since `pop` gives it to only one thread.


def checked_image(content: bytes) -> CheckedImage:
    """Parse the header of an image file's `content`, once. Raises what `opened` does."""
    if isinstance(content, CheckedImage):
        return content
    checked = CheckedImage.of(content, name_of(content))
    with named_failures(content):
        picture = _open(io.BytesIO(content))
        check_size(picture)
    checked.header = _header(picture)
    checked.unread = [picture]
    return checked


def header_of(source: Source) -> Header:
    """Read only the header. Raises what `opened` does."""
    if isinstance(source, CheckedImage):
        return source.header
    with opened(source) as picture:
        return _header(picture)


@contextmanager
def opened(source: Source) -> Iterator[Image.Image]:
    """Open `source` as it is stored, having read only its header. The block's failures are named too.

    Raises:
        UnreadablePhotograph: It is missing, damaged, too large or no image.
    """
    with named_failures(source), _picture_in(source) as picture:
        check_size(picture)
        yield picture


@contextmanager
def decoded(source: Source, reduction: int = 1) -> Iterator[Image.Image]:
    """As `opened`, but decoded and upright. A JPEG is decoded at 1 / `reduction` of its size: 1, 2, 4 or 8."""
    with opened(source) as stored:
        try:
            picture = upright(stored, reduction)
        except OSError:
            ended = jpeg.with_end_marker(bytes_of(source)) if stored.format in JPEG_FORMATS else None
            if ended is None:
                raise
            picture = upright(_open(io.BytesIO(ended)), reduction)
        picture.format = stored.format
        yield picture


@contextmanager
def named_failures(source: Source | Image.Image) -> Iterator[None]:
    """Turn every failure to decode `source` into an `UnreadablePhotograph` that names it."""
    name = name_of(source)
    try:
        yield
    except Image.DecompressionBombError:
        raise PhotographTooLarge(f"{name}: {TOO_LARGE}") from None
    except UnidentifiedImageError:
        is_empty = not os.path.getsize(source) if isinstance(source, str | os.PathLike) else source == b""
        raise UnreadablePhotograph(f"{name}: {'the file is empty' if is_empty else _UNKNOWN_FORMAT}") from None
    except CodedError as error:
        raise type(error)(f"{name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # each decoder has its own kinds
        detail = " ".join(str(error).split())
        cause = getattr(error, "strerror", None) or f"the image is damaged or cut off ({detail})"
        raise UnreadablePhotograph(f"{name}: {cause}") from None


def check_size(picture: Image.Image) -> None:
    """Within `named_failures`, refuse a `picture` that is over the limit."""
    if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
        raise Image.DecompressionBombError


def orientation_of(picture: Image.Image) -> int:
    """The orientation tag of a `picture`, from 1 to 8. Damaged tags count as none, as they do in a viewer."""
    with suppress(Exception):
        tag = picture.getexif().get(ExifTags.Base.Orientation)
        if tag in _TURNS:
            return int(tag)
    return 1


def upright(picture: Image.Image, reduction: int = 1) -> Image.Image:
    """Decode a `picture`, and turn it as its tag says. `reduction` is as for `decoded`."""
    if _has_deep_colour(picture):
        picture.info[_DEEP_COLOUR] = True
    if reduction > 1:
        picture.draft(None, (picture.width // reduction, picture.height // reduction))
    picture.load()  # first, since the TIFF reader turns it then, and drops the tag
    turn = _TURNS.get(orientation_of(picture))
    return picture if turn is None else picture.transpose(turn)


def eight_bit(picture: Image.Image, may_be_dark: bool = False) -> Image.Image:
    """Scale deep grey, which Pillow would clip. It has already cut deep colour to its top 8 bits.

    Raises:
        UnreadablePhotograph: It leaves the top of 16 bits unused, so its white is unknown. A map `may_be_dark`.
    """
    if picture.mode == "F":
        levels = np.nan_to_num(np.asarray(picture))
        return Image.fromarray(np.clip(levels * 255 + 0.5 if levels.max() <= 1 else levels, 0, 255).astype(np.uint8))
    is_dark = False
    if picture.mode.startswith("I"):
        levels = np.asarray(picture)
        is_dark = 0 < levels.max() <= _FULLEST_14_BIT
        picture = Image.fromarray((np.clip(levels, 0, 65535) >> 8).astype(np.uint8))
    elif picture.info.get(_DEEP_COLOUR):
        is_dark = np.asarray(picture.convert("RGB")).max() <= _FULLEST_14_BIT >> 8
    if is_dark and not may_be_dark:
        raise UnreadablePhotograph("it has 16 bits but uses 14 or fewer: save it with 8 bits, or scaled to all 16")
    return picture


def _has_deep_colour(picture: Image.Image) -> bool:
    """Only the decoder's arguments tell, and Pillow drops them once the picture is decoded."""
    arguments = str([tile.args for tile in getattr(picture, "tile", ())[:1]])
    return picture.format in ("PNG", "TIFF", "PPM") and (";16" in arguments or "', 65535)" in arguments)


def _header(picture: Image.Image) -> Header:
    is_jpeg = picture.format in JPEG_FORMATS
    is_sideways = is_jpeg and orientation_of(picture) in _SIDEWAYS  # a PNG would be decoded to find its tag
    return Header(picture.size if is_sideways else picture.size[::-1], is_jpeg)


def _picture_in(source: Source) -> Image.Image:
    if isinstance(source, CheckedImage):
        with suppress(IndexError):
            return source.unread.pop()
    return _open(io.BytesIO(source) if isinstance(source, bytes) else source)


@cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


def _open(file: str | os.PathLike[str] | BinaryIO) -> Image.Image:
    """The HEIF library is slow to load, so it waits for a file that nothing else can open."""
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        _register_heif()
        return Image.open(file, formats=["HEIF"])
