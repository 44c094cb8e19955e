"""Opening an image file: only the listed formats, within the size limit, upright, and any failure as one line."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import BinaryIO, Self

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from sclera_keras.errors import CodedError, PhotographTooLarge, UnreadablePhotograph

MAX_MEGAPIXELS = 120
SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif"}
    | {".mpo", ".avif", ".gif", ".jp2", ".ppm", ".pgm"}
)
TOO_LARGE = f"it is over the limit of {MAX_MEGAPIXELS} megapixels"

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
_FULLEST_14_BIT = 2**14 - 1

Source = str | os.PathLike[str] | bytes | BinaryIO  # an image file


class NamedBytes(bytes):
    """A file's contents, with the `name` that messages call it by. The name is never opened."""

    name: str

    @classmethod
    def of(cls, content: bytes, name: str) -> Self:
        """The `content` of the file that had this `name`."""
        named = cls(content)
        named.name = name
        return named


def name_of(photograph: object) -> str:
    """What a message calls a photograph: its path or name, or else "image". Never its contents."""
    if isinstance(photograph, NamedBytes):
        return photograph.name
    return os.fspath(photograph) if isinstance(photograph, str | os.PathLike) else "image"


@contextmanager
def opened(source: Source) -> Iterator[Image.Image]:
    """Open `source` as it is stored, having read only its header. The block's failures are named too.

    Raises:
        UnreadablePhotograph: It is missing, damaged, too large or no image.
    """
    with named_failures(source), _open(io.BytesIO(source) if isinstance(source, bytes) else source) as picture:
        check_size(picture)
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
        raise UnreadablePhotograph(f"{name}: {'the file is empty' if is_empty else 'it is not an image'}") from None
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


def upright(picture: Image.Image) -> Image.Image:
    """Decode a `picture`, and turn it as its tag says."""
    picture.load()  # first, since the TIFF reader turns it then, and drops the tag
    turn = _TURNS.get(orientation_of(picture))
    return picture if turn is None else picture.transpose(turn)


def eight_bit(picture: Image.Image, may_be_dark: bool = False) -> Image.Image:
    """Scale deep grey, which Pillow would clip.

    Args:
        picture: In any mode.
        may_be_dark: It is a map, which need not use its range as a photograph does.

    Raises:
        UnreadablePhotograph: Its range cannot be told.
    """
    if not picture.mode.startswith(("I", "F")):
        return picture
    levels = np.nan_to_num(np.asarray(picture))
    if picture.mode == "F":
        return Image.fromarray(np.clip(levels * 255 + 0.5 if levels.max() <= 1 else levels, 0, 255).astype(np.uint8))
    if 0 < levels.max() <= _FULLEST_14_BIT and not may_be_dark:
        raise UnreadablePhotograph("it has 16 bits but uses 14 or fewer: save it with 8 bits, or scaled to all 16")
    return Image.fromarray((np.clip(levels, 0, 65535) >> 8).astype(np.uint8))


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
