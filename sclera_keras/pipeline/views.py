"""A picture, decoded no larger than its eyes need, with the people in it."""

from dataclasses import dataclass

import numpy as np

from sclera_keras.eye import WINDOW_IRIS
from sclera_keras.io import images
from sclera_keras.io.images import Rereadable
from sclera_keras.pipeline.finder import Person, find_close_up, find_people

_MIN_REDUCED_SIDE = 1000  # pixels. In most close-ups of this size, the iris is still as wide as the window's.
_REDUCTIONS = (8, 4, 2, 1)  # those that a JPEG decoder makes as it goes


@dataclass(frozen=True)
class View:
    """A decoded photograph, perhaps at a reduced size, and the people in it."""

    pixels: np.ndarray  # RGB uint8 (rows, columns, 3)
    people: list[Person]  # placed in `pixels`
    size: tuple[int, int]  # the photograph's own rows and columns
    reduction: int = 1  # the photograph's pixels to one of `pixels`, each way

    @classmethod
    def whole(cls, photograph: Rereadable) -> "View":
        """The `photograph` at its own size."""
        return cls._of(images.pixels_of(photograph))

    @classmethod
    def reduced(cls, photograph: Rereadable) -> "View":
        """Decode a large close-up at the least size that keeps its iris `WINDOW_IRIS` wide. Any other is `whole`."""
        picture = images.ScalablePicture(photograph)
        reduction = _most_reduction(min(max(picture.size) / _MIN_REDUCED_SIDE, min(picture.size) / WINDOW_IRIS))
        while reduction > 1:
            pixels = picture.reduced(reduction)
            people = find_close_up(pixels)
            narrowest = min((eye.width for person in people for eye in person), default=0)
            if narrowest >= WINDOW_IRIS:
                return cls(pixels, people, picture.size, reduction)
            reduction = _most_reduction(reduction * narrowest / WINDOW_IRIS)
        return cls._of(picture.reduced(1))

    @classmethod
    def _of(cls, pixels: np.ndarray) -> "View":
        pixels = np.ascontiguousarray(pixels)
        return cls(pixels, find_people(pixels), (pixels.shape[0], pixels.shape[1]))


def _most_reduction(limit: float) -> int:
    return next((reduction for reduction in _REDUCTIONS if reduction <= limit), 1)
