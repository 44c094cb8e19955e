"""Reading and writing pixels. Every reader raises `UnreadablePhotograph`, which names the file and the cause."""

import io
import math
import os
from pathlib import Path
from typing import BinaryIO, Protocol, runtime_checkable

import cv2
import numpy as np
from PIL import Image

from sclera_keras.errors import InputError, PhotographTooLarge, UnreadablePhotograph
from sclera_keras.io import classes, decoding, jpeg
from sclera_keras.io.decoding import MAX_MEGAPIXELS as MAX_MEGAPIXELS
from sclera_keras.io.decoding import decoded, eight_bit
from sclera_keras.io.files import replacing
from sclera_keras.io.sources import Source as Source
from sclera_keras.io.sources import bytes_of, could_be_path, from_base64
from sclera_keras.io.sources import name_of as name_of

_MAX_MASK_COLOURS = 8


@runtime_checkable
class Tensor(Protocol):
    """What NumPy can make an array of, such as TensorFlow's, JAX's and PyTorch's tensors."""

    def __array__(self) -> np.ndarray: ...


Photograph = Source | Image.Image | np.ndarray | Tensor
Rereadable = str | os.PathLike[str] | bytes | np.ndarray


def rereadable(photograph: Photograph) -> Rereadable:
    """Bring a photograph to a form that any thread can read many times: a path, a file's bytes or RGB pixels.

    It may be a path, a data URL or base64 text, a file's bytes, an open binary file, a PIL image, or a uint8 array or
    tensor. A string tensor stands for a file's bytes, as `tf.io.read_file` gives them.
    """
    if isinstance(photograph, str) and not could_be_path(photograph):
        return from_base64(photograph)
    if isinstance(photograph, str | os.PathLike | bytes):
        return photograph
    if isinstance(photograph, bytearray | memoryview):
        return bytes(photograph)
    if isinstance(photograph, Image.Image):
        with decoding.named_failures(photograph):
            decoding.check_size(photograph)
            pixels = _rgb_pixels(decoding.upright(photograph))
        return as_rgb(pixels)
    if isinstance(photograph, Tensor):
        return _tensor_content(photograph)
    if hasattr(photograph, "read"):
        return _file_content(photograph)
    raise UnreadablePhotograph(
        "a photograph is a path, a file's bytes, an open binary file, a PIL image, or a uint8 array or tensor, "
        f"not {type(photograph).__name__}"
    )


def pixels_of(photograph: Photograph) -> np.ndarray:
    """Any `photograph`, upright, as RGB uint8 (rows, columns, 3)."""
    photograph = rereadable(photograph)
    return photograph if isinstance(photograph, np.ndarray) else read_image(photograph)


class ScalablePicture:
    """A photograph that can be had at a half, a quarter or an eighth of its size. A JPEG is then decoded no larger.

    Attributes:
        size: Its own rows and columns, upright.
    """

    def __init__(self, photograph: Rereadable) -> None:
        self._source = photograph
        if not isinstance(photograph, np.ndarray) and (header := decoding.header_of(photograph)).is_jpeg:
            self.size = header.size
        else:
            self._source = pixels = pixels_of(photograph)
            self.size = (pixels.shape[0], pixels.shape[1])

    def reduced(self, reduction: int) -> np.ndarray:
        """RGB uint8, in which each pixel is the mean of a square of this side: 1, 2, 4 or 8."""
        if not isinstance(self._source, np.ndarray):
            with decoded(self._source, reduction) as picture:
                return _rgb_pixels(picture)
        if reduction == 1:
            return self._source
        rows, columns = (length // reduction for length in self.size)
        whole_squares = self._source[: rows * reduction, : columns * reduction]
        return cv2.resize(whole_squares, (columns, rows), interpolation=cv2.INTER_AREA)


def megapixels_of(photograph: Rereadable) -> float:
    """How large a `photograph` is once it is decoded, from its header."""
    size = photograph.shape[:2] if isinstance(photograph, np.ndarray) else decoding.header_of(photograph).size
    return math.prod(size) / 1e6


def check_header(source: Photograph) -> None:
    """Refuse a photograph that is missing, too large or no image, without decoding its file."""
    megapixels_of(rereadable(source))


def read_image(source: Source) -> np.ndarray:
    """An image file, upright, as RGB uint8 (rows, columns, 3)."""
    with decoded(source) as picture:
        return _rgb_pixels(picture)


def read_grey(source: Source) -> np.ndarray:
    """As `read_image`, but the picture's luma: uint8 (rows, columns)."""
    with decoded(source) as picture:
        return np.asarray(eight_bit(picture).convert("L"))


def read_mask(source: Source, label: str | None = None) -> np.ndarray:
    """A mask saved as 0/1, 0/255, 1-bit, palette, RGB, RGBA or JPEG, as bool (rows, columns).

    A mask of several classes needs a `label`: a number, `#rrggbb`, `red`, `green` or `blue`. Without one, it raises
    an `InputError` that lists them.
    """
    with decoded(source) as picture:
        if label is not None:
            return classes.pixels_of_class(picture, label)
        is_deep = picture.mode.startswith(("I", "F"))
        is_opaque_grey = picture.mode in ("1", "L") and "transparency" not in picture.info
        if is_deep or is_opaque_grey:
            values = levels = np.asarray(picture)
        else:
            rgba = np.asarray(picture.convert("RGBA"))
            # Any colour marks the class, and a transparent pixel does not.
            rgb = rgba[..., :3] * (rgba[..., 3:] > 127)
            levels = rgb.max(-1)
            values = levels if np.array_equal(levels, rgb.min(-1)) else classes.packed(rgb)
        if picture.format not in decoding.JPEG_FORMATS:
            classes.check_one_class(values, is_colour=values is not levels)
    return levels > levels.max() / 2


def read_probability(source: Source, label: str | None = None) -> np.ndarray:
    """As `read_mask`, but a grey map or a mask: float32 (rows, columns) in 0-1. Only several classes take `label`."""
    with decoded(source) as picture:
        levels = _rgb_pixels(picture, may_be_dark=True).max(-1)
    distinct = np.flatnonzero(np.bincount(levels.ravel()))
    if len(distinct) > 2 and not (distinct[-1] < _MAX_MASK_COLOURS and distinct[1] == 1):
        return levels / np.float32(255)
    try:
        return read_mask(source).astype(np.float32)
    except InputError:
        if label is None:
            raise
        return read_mask(source, label).astype(np.float32)


def is_plain_jpeg(source: Source) -> bool:
    """Whether TensorFlow decodes a readable image as we do: an RGB or grey JPEG, upright, with its end marker."""
    with decoding.opened(source) as picture:
        is_jpeg = picture.format in decoding.JPEG_FORMATS and picture.mode in ("RGB", "L")
        return is_jpeg and decoding.orientation_of(picture) == 1 and jpeg.has_end_marker(bytes_of(source))


def looks_like_mask(source: Source) -> bool:
    """Whether `source` holds just a few flat colours. One that cannot be read is left for its reader to name."""
    try:
        with decoded(source) as picture:
            return picture.convert("RGB").getcolors(_MAX_MASK_COLOURS) is not None
    except UnreadablePhotograph:
        return False


def as_rgb(array: np.ndarray) -> np.ndarray:
    """Check a caller's grey, RGB or RGBA uint8 pixels, and give them as RGB (rows, columns, 3)."""
    is_picture = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
    if array.dtype != np.uint8 or not is_picture or not array.size:
        got = f"{array.dtype} {array.shape}"
        raise UnreadablePhotograph(f"expected a uint8 image of shape (rows, columns, 3), got {got}")
    if array.shape[0] * array.shape[1] > MAX_MEGAPIXELS * 1e6:
        raise PhotographTooLarge(f"cannot take the image: {decoding.TOO_LARGE}")
    array = np.atleast_3d(array)
    return np.repeat(array, 3, axis=2) if array.shape[2] == 1 else array[..., :3]


def grey_square(image: np.ndarray, side: int) -> np.ndarray:
    """The luma of an RGB uint8 `image`, squeezed to uint8 (`side`, `side`)."""
    return np.asarray(Image.fromarray(image).convert("L").resize((side, side), Image.Resampling.BICUBIC))


def write_png(path: Path, pixels: np.ndarray) -> None:
    """Save `encode_png(pixels)` whole or not at all, or raise `WriteError`. The folder is made."""
    with replacing(path, durable=False) as draft:
        draft.write_bytes(encode_png(pixels))


def encode_png(pixels: np.ndarray) -> bytes:
    """The bytes of a PNG file of `pixels`: uint8 grey or RGB as it is, bool as 0/255, and floats in 0-1 as 0-255."""
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    elif pixels.dtype != np.uint8:
        pixels = cv2.convertScaleAbs(pixels, alpha=255)
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    return cv2.imencode(".png", pixels)[1].tobytes()


def encode_jpeg(image: np.ndarray, quality: int) -> bytes:
    """The bytes of a JPEG file of an RGB uint8 `image`, at a `quality` from 1 to 100."""
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def _tensor_content(tensor: Tensor) -> bytes | np.ndarray:
    try:
        array = np.asarray(tensor)
    except (NotImplementedError, TypeError, RuntimeError):
        raise UnreadablePhotograph("the tensor has no values here: give an eager one that NumPy can read") from None
    if array.ndim == 0 and isinstance(array.item(), bytes):
        return array.item()
    return as_rgb(array)


def _file_content(file: BinaryIO) -> bytes:
    if isinstance(file, io.TextIOBase):
        raise UnreadablePhotograph("the file is open as text: open it with 'rb'")
    try:
        return bytes_of(file)
    except (OSError, ValueError) as error:
        raise UnreadablePhotograph(f"cannot read the open file: {error}") from None


def _rgb_pixels(picture: Image.Image, may_be_dark: bool = False) -> np.ndarray:
    picture = eight_bit(picture, may_be_dark)
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
