"""Running a network over a photograph at its own resolution, patch by patch (Rot et al., eq. 13.3)."""

from collections.abc import Callable

import tensorflow as tf

_BATCH = 4  # patches at a time, which bounds the memory


def cut(picture: tf.Tensor, size: tuple[int, int]) -> tf.Tensor:
    """(rows, columns, channels) as non-overlapping patches (n, *size, channels), row by row, padded with zeros."""
    shape, channels = tf.shape(picture), picture.shape[-1]
    padded = tf.pad(picture, [[0, -shape[0] % size[0]], [0, -shape[1] % size[1]], [0, 0]])
    grid = tf.reshape(padded, [-1, size[0], tf.shape(padded)[1] // size[1], size[1] * channels])
    return tf.reshape(tf.transpose(grid, [0, 2, 1, 3]), [-1, *size, channels])


def mosaic(patches: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """Undoes `cut` for one-channel patches (n, rows, columns), giving a plane of `shape`."""
    _, rows, columns = patches.shape
    across = (shape[1] + columns - 1) // columns
    grid = tf.transpose(tf.reshape(patches, [-1, across, rows, columns]), [0, 2, 1, 3])
    return tf.reshape(grid, [-1, across * columns])[: shape[0], : shape[1]]


def occupied(patches: tf.Tensor) -> tf.Tensor:
    """The indices of the patches that are not all black."""
    return tf.cast(tf.where(tf.reduce_max(patches, [1, 2, 3]) > 0)[:, 0], tf.int32)


def trace_by_patches(network: Callable[[tf.Tensor], tf.Tensor], masked: tf.Tensor, size: tuple[int, int]) -> tf.Tensor:
    """The vessel probability (rows, columns) of a masked photograph. Patches with no sclera are skipped."""
    patches = cut(masked, size)
    wanted = occupied(patches)

    def trace_batch(start: tf.Tensor, done: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        batch = tf.cast(tf.gather(patches, wanted[start : start + _BATCH]), tf.float32)
        return start + _BATCH, tf.concat([done, network(batch)[..., 1]], 0)

    _, traced = tf.while_loop(
        lambda start, _: start < tf.size(wanted),
        trace_batch,
        (0, tf.zeros([0, *size])),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, *size])),
        parallel_iterations=1,
    )
    return mosaic(tf.scatter_nd(wanted[:, None], traced, [tf.shape(patches)[0], *size]), tf.shape(masked))
