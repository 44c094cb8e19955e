"""Signs of a keyed rotation: what `keyed` is for a descriptor that needs no whitening.

Three rounds of keyed signs and a Walsh-Hadamard transform stand for a dense random rotation (Andoni et al. 2015), at a
small part of its time and memory. This file needs NumPy alone.
"""

from functools import cache

import numpy as np

from sclera_keras.protection.secret import signs

_ROUNDS = 3


class Rotation:
    """Projects descriptors of this `length` on `bits` keyed directions. Each `purpose` has its own.

    The directions come in orthonormal blocks, whose size is the first power of 4 that holds a descriptor.
    """

    def __init__(self, secret: bytes, purpose: str, length: int, bits: int) -> None:
        self._length = length
        self._bits = bits
        self._side = 2 ** -(-(length - 1).bit_length() // 2)
        blocks = -(-bits // self._side**2)
        shape = (_ROUNDS, blocks, self._side, self._side)
        self._signs = signs(secret, purpose, int(np.prod(shape))).reshape(shape)

    def project(self, samples: np.ndarray) -> np.ndarray:
        """From float32 (n, length) to (n, bits)."""
        squares = np.pad(samples, [(0, 0), (0, self._side**2 - self._length)]).reshape(-1, 1, self._side, self._side)
        for flips in self._signs:
            squares = _transform(squares * flips)
        return squares.reshape(len(samples), -1)[:, : self._bits]

    def hash(self, samples: np.ndarray) -> np.ndarray:
        """From float32 (n, length) to packed bits, uint8 (n, bits / 8)."""
        return np.packbits(self.project(samples) > 0, axis=1)

    def estimate(self, packed: np.ndarray) -> np.ndarray:
        """Undo `hash` as far as that can be done: the directions' signed sum points the way that the sample did."""
        values = np.zeros((len(packed), self._signs[0].size), np.float32)
        values[:, : self._bits] = 2 * np.unpackbits(packed, axis=1).view(np.int8) - 1
        squares = values.reshape(len(packed), *self._signs.shape[1:])
        for flips in self._signs[::-1]:
            squares = _transform(squares)
            squares *= flips
        return squares.sum(1).reshape(len(packed), -1)[:, : self._length]


def _transform(squares: np.ndarray) -> np.ndarray:
    """That of side² values is one along their rows and one along their columns."""
    matrix = _hadamard(squares.shape[-1])
    return matrix @ squares @ matrix


@cache
def _hadamard(side: int) -> np.ndarray:
    """Sylvester's, which is symmetric; scaled to be orthonormal."""
    indices = np.arange(side)
    is_odd = np.bitwise_count(indices[:, None] & indices) % 2
    return (np.where(is_odd, -1, 1) / np.sqrt(side)).astype(np.float32)
