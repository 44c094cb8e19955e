"""The one place that reads and writes pixels."""

import io
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from sclera_keras.errors import InputError
from sclera_keras.io.files import replacing

MAX_MEGAPIXELS = 120
SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif"})
_TOO_LARGE = f"it is over the limit of {MAX_MEGAPIXELS} megapixels"

Source = str | os.PathLike[str] | BinaryIO
Photograph = str | os.PathLike[str] | np.ndarray


def read_image(source: Source) -> np.ndarray:
    """The upright picture as RGB uint8 (rows, columns, 3). Raises InputError, naming the file and the cause."""
    with _opened(source) as picture:
        return np.asarray(picture if picture.mode == "RGB" else _eight_bit(picture).convert("RGB"))


def read_grey(source: Source) -> np.ndarray:
    """The upright picture's luma as uint8 (rows, columns)."""
    with _opened(source) as picture:
        return np.asarray(_eight_bit(picture).convert("L"))


def check_header(source: Source) -> None:
    """Raises what `read_image` would for a file that is missing, no image or too large. It decodes nothing."""
    with _opened(source, upright=False):
        pass


def is_plain_jpeg(source: BinaryIO) -> bool:
    """Whether a readable image is an RGB or grey JPEG that is stored upright."""
    with warnings.catch_warnings(action="ignore"), Image.open(source) as picture:
        upright = picture.getexif().get(ExifTags.Base.Orientation, 1) == 1
        return picture.format in ("JPEG", "MPO") and picture.mode in ("RGB", "L") and upright


def read_mask(source: Source) -> np.ndarray:
    """A mask as bool (rows, columns), whether it was saved as 0/1, 0/255, 1-bit, palette, RGB, RGBA or JPEG."""
    with _opened(source) as picture:
        if picture.mode.startswith(("I", "F")) or (picture.mode in ("1", "L") and "transparency" not in picture.info):
            levels = np.asarray(picture)
        else:
            rgba = np.asarray(picture.convert("RGBA"))
            # Any colour marks the class, and a transparent pixel does not.
            levels = np.where(rgba[..., 3] > 127, rgba[..., :3].max(-1), 0)
    return levels > levels.max() / 2


def read_probability(source: Source) -> np.ndarray:
    """A grey map, or a mask, as float32 in 0-1."""
    levels = read_image(source).max(-1)
    return read_mask(source).astype(np.float32) if len(np.unique(levels)) <= 2 else levels / np.float32(255)


def looks_like_mask(source: Source) -> bool:
    """Whether a file holds just a few flat colours. One that cannot be read is left for its reader to name."""
    try:
        with _opened(source) as picture:
            return picture.convert("RGB").getcolors(8) is not None
    except InputError:
        return False


def as_rgb(array: np.ndarray) -> np.ndarray:
    """A caller's grey, RGB or RGBA uint8 array as RGB."""
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
    if array.dtype != np.uint8 or not shaped or not array.size:
        raise InputError(f"expected a uint8 image of shape (rows, columns, 3), got {array.dtype} {array.shape}")
    if array.shape[0] * array.shape[1] > MAX_MEGAPIXELS * 1e6:
        raise InputError(f"cannot take the image: {_TOO_LARGE}")
    array = np.atleast_3d(array)
    return np.repeat(array, 3, axis=2) if array.shape[2] == 1 else array[..., :3]


def pixels_of(photograph: Photograph) -> np.ndarray:
    """RGB uint8, from a file or an array."""
    return as_rgb(photograph) if isinstance(photograph, np.ndarray) else read_image(photograph)


def grey_square(image: np.ndarray, side: int) -> np.ndarray:
    """RGB uint8 as its luma, squeezed to uint8 (side, side)."""
    return np.asarray(Image.fromarray(image).convert("L").resize((side, side), Image.Resampling.BICUBIC))


def write_png(path: Path, pixels: np.ndarray) -> None:
    """Save what `encode_png` takes, whole or not at all. Makes the folder."""
    with replacing(path, durable=False) as draft:
        draft.write_bytes(encode_png(pixels))


def encode_png(pixels: np.ndarray) -> bytes:
    """The bytes of a PNG file: uint8 grey or RGB as it is, bool as 0/255, and a float map in 0-1 as 0-255."""
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    elif pixels.dtype != np.uint8:
        pixels = (pixels * np.float32(255) + np.float32(0.5)).astype(np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", compress_level=1 if pixels.ndim == 3 else 3)
    return buffer.getvalue()


def encode_jpeg(image: np.ndarray, quality: int) -> bytes:
    """RGB uint8 as the bytes of a JPEG file."""
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


@cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


@contextmanager
def _opened(source: Source, upright: bool = True) -> Iterator[Image.Image]:
    """The picture, with every failure to decode it turned into one line."""
    _register_heif()
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "image"
    try:
        # Pillow warns of pictures that are within our limit, and of damaged tags that it then skips.
        with warnings.catch_warnings(action="ignore"), Image.open(source) as picture:
            if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
                raise Image.DecompressionBombError
            if upright:
                ImageOps.exif_transpose(picture, in_place=True)
            yield picture
    except Image.DecompressionBombError:
        raise InputError(f"{name}: {_TOO_LARGE}") from None
    except UnidentifiedImageError:
        empty = os.path.isfile(name) and not os.path.getsize(name)
        raise InputError(f"{name}: {'the file is empty' if empty else 'it is not an image'}") from None
    except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
        cause = getattr(error, "strerror", None) or f"the image is damaged or cut off ({str(error).strip()})"
        raise InputError(f"{name}: {cause}") from None


def _eight_bit(picture: Image.Image) -> Image.Image:
    """Pillow clips 16-bit grey where it should scale it."""
    if not picture.mode.startswith("I"):
        return picture
    return Image.fromarray((np.clip(np.asarray(picture), 0, 65535) >> 8).astype(np.uint8))
