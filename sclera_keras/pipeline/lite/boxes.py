"""The boxes of `graph.window`, in NumPy."""

from typing import NamedTuple

import numpy as np

from sclera_keras.pipeline.settings import BOX_MARGIN, CORNER_STEP, IRIS_SURROUNDINGS, MIN_IRIS_RADIUS, SIZE_STEP


class Box(NamedTuple):
    """A rectangle in a picture. `graph.window.Box` describes its fields and methods."""

    shape: np.ndarray
    first: np.ndarray
    last: np.ndarray

    @classmethod
    def whole(cls, shape: tuple[int, int]) -> "Box":
        return cls(np.array(shape), np.zeros(2, int), np.array(shape))

    @classmethod
    def around_mask(cls, mask: np.ndarray) -> "Box":
        shape = np.array(mask.shape)
        used = [np.asarray(mask.any(axis)) for axis in (1, 0)]
        first = np.maximum([line.argmax() - BOX_MARGIN for line in used], 0) // CORNER_STEP * CORNER_STEP
        size = shape - np.array([line[::-1].argmax() for line in used]) + BOX_MARGIN - first
        return cls(shape, first, np.minimum(first + size + -size % SIZE_STEP, shape))

    @classmethod
    def over_mask(cls, mask: np.ndarray, *sizes: tuple[int, int]) -> "Box":
        counts = [mask.sum(1 - axis, np.int32) for axis in (0, 1)]
        extent = np.array([len(line) - (line > 0).argmax() - (line[::-1] > 0).argmax() for line in counts])
        size = next((size for size in sizes if all(extent + 2 * BOX_MARGIN <= size)), sizes[-1])
        first = np.array([_fullest_run(line, length) for line, length in zip(counts, size, strict=True)])
        return cls(np.array(mask.shape), first, first + size)

    @classmethod
    def around_iris(cls, iris: np.ndarray, shape: tuple[int, int]) -> "Box":
        x, y, radius = iris
        half_size = np.array(shape if radius < MIN_IRIS_RADIUS else radius * np.array(IRIS_SURROUNDINGS), np.float32)
        centre = np.array([y, x])
        first = np.clip((centre - half_size).astype(int), 0, np.subtract(shape, 1))
        return cls(np.array(shape), first, np.clip((centre + half_size + 1).astype(int), first + 1, shape))

    @property
    def size(self) -> np.ndarray:
        return self.last - self.first

    def cut(self, picture: np.ndarray) -> np.ndarray:
        return picture[self.first[0] : self.last[0], self.first[1] : self.last[1]]

    def paste(self, picture: np.ndarray) -> np.ndarray:
        whole = np.zeros((*self.shape, *picture.shape[2:]), picture.dtype)
        self.cut(whole)[:] = picture
        return whole


def _fullest_run(counts: np.ndarray, length: int) -> int:
    sums = np.convolve(counts, np.ones(length, int), "valid")
    fullest = np.flatnonzero(sums == sums.max())
    return int(fullest[0] + fullest[-1]) // 2
