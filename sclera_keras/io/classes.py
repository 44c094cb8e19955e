"""Telling a mask of one class from a picture of several, such as sclera, iris and pupil."""

import re

import cv2
import numpy as np
from PIL import Image

from sclera_keras.errors import InputError

_MAX_CLASSES = 16  # a picture with more values has soft edges, or was once a JPEG
_MAX_OFF_BLEND = 0.05  # of the way from the background's colour to the class's
_COLOURS = {"red": "#ff0000", "green": "#00ff00", "blue": "#0000ff", "white": "#ffffff"}


def check_one_class(values: np.ndarray, is_colour: bool) -> None:
    """Raise an `InputError` that lists a mask's classes, if it has several. `values` are levels or `packed` colours."""
    is_set = values > values.min()
    if not is_set.any() or values[is_set].min() == values.max():
        return
    distinct = np.unique(values).tolist()
    if len(distinct) > _MAX_CLASSES:
        return
    # Values that only soften an edge fill no patch. Class numbers need not, since vessels are thin.
    filling = [value for value in distinct[1:] if cv2.erode((values == value).astype(np.uint8), np.ones((3, 3))).any()]
    are_numbers = not is_colour and distinct[1] >= 1 and distinct[-2] < _MAX_CLASSES
    if are_numbers or len(filling) > 1 or not _are_blends(distinct, (filling or distinct)[-1], is_colour):
        listed = ", ".join(f"#{value:06x}" if is_colour else f"{value:g}" for value in distinct)
        raise InputError(f"the mask has several classes ({listed}): say which one is wanted, with --class")


def _are_blends(values: list[int], foreground: int, is_colour: bool) -> bool:
    """Whether all lie between the first and the `foreground`, as a soft edge does and a "void" border does not."""
    points = np.array([list(value.to_bytes(3)) if is_colour else [value] for value in values], float)
    points -= points[0]
    span = points[values.index(foreground)]
    shares = np.clip(points @ span / (span @ span), 0, 1)
    return bool(np.linalg.norm(points - np.outer(shares, span), axis=1).max() <= _MAX_OFF_BLEND * np.linalg.norm(span))


def packed(rgb: np.ndarray) -> np.ndarray:
    """uint8 `rgb` (rows, columns, 3) as one number for each pixel: 0xRRGGBB."""
    red, green, blue = np.moveaxis(rgb.astype(np.int32), -1, 0)
    return red << 16 | green << 8 | blue


def pixels_of_class(picture: Image.Image, label: str) -> np.ndarray:
    """Where a `picture` has this `label`: a grey level or palette index, a colour as #rrggbb, or red, green or blue.

    Raises:
        InputError: The label is none of those, or is a number for a picture in colour.
    """
    label = _COLOURS.get(label.lower(), label)
    if re.fullmatch(r"#[0-9a-fA-F]{6}", label):
        return packed(np.asarray(picture.convert("RGB"))) == int(label[1:], 16)
    if not re.fullmatch(r"[0-9]{1,5}", label):
        raise InputError(f"a class is a number, #rrggbb, or one of {', '.join(_COLOURS)}: got {label!r}")
    levels = np.atleast_3d(np.asarray(picture.convert("L") if picture.mode == "LA" else picture))[..., :3]
    if np.ptp(levels.astype(np.int64), axis=-1).any():
        raise InputError("the mask is in colour, so name its class as #rrggbb")
    return levels[..., 0] == int(label)
