"""The resampling of `graph.window`, in NumPy. Sizes, zooms and shifts are (down, across)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from sclera_keras.io.parallel import product_on_one_core

_BLOCK = 8  # pixels of the result at a time, which read only a narrow band of the picture


def resample(picture: np.ndarray, size: ArrayLike, zoom: ArrayLike, shift: ArrayLike = (0, 0)) -> np.ndarray:
    """As `graph.window.resample`, for a uint8 or float32 picture with or without channels. `zoom` may be one number."""
    zooms = np.broadcast_to(zoom, 2)
    rows, columns = np.asarray(size).tolist()
    shift_down, shift_across = np.asarray(shift)
    channels = picture[0, 0].size
    lines = picture.reshape(len(picture), -1)

    across = list(_blocks(picture.shape[1], columns, zooms[1], shift_across, channels))
    first, last = across[0][1].start, across[-1][1].stop
    halfway = np.empty((rows, last - first), np.float32)
    for block, band, weights in _blocks(len(picture), rows, zooms[0], shift_down):
        product_on_one_core(weights.T, lines[band, first:last].astype(np.float32, copy=False), halfway[block])
    result = np.empty((rows, columns * channels), np.float32)
    for block, band, weights in across:
        product_on_one_core(halfway[:, band.start - first : band.stop - first], weights, result[:, block])
    return result.reshape(rows, columns, *picture.shape[2:])


def _blocks(
    inputs: int, outputs: int, zoom: float, shift: float, channels: int = 1
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Yield each block of an output line, the band of the input line that it reads, and the weights between them."""
    centres = (np.arange(outputs) + 0.5 - shift) / zoom
    reach = max(1 / zoom, 1)
    width = min(int(2 * reach + _BLOCK / zoom) + 2, inputs)
    starts = np.clip(np.ceil(centres[::_BLOCK] - reach - 0.5), 0, inputs - width).astype(int)
    distances = np.abs(np.repeat(starts, _BLOCK)[:outputs] + 0.5 - centres + np.arange(width)[:, None])
    triangles = np.maximum(1 - distances / reach, 0) * ((centres >= 0) & (centres <= inputs))
    triangles /= np.maximum(triangles.sum(0), 1e-30)
    weights = np.kron(triangles.astype(np.float32), np.eye(channels, dtype=np.float32))
    for number, start in enumerate(starts.tolist()):
        block = slice(channels * _BLOCK * number, channels * _BLOCK * (number + 1))
        yield block, slice(channels * start, channels * (start + width)), weights[:, block]
