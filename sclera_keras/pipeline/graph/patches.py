"""Running a network over a photograph at its own resolution, patch by patch (Rot et al., eq. 13.3)."""

from collections.abc import Callable

import tensorflow as tf

BATCH_SIZE = 4  # patches at a time, which bounds the memory


def cut(picture: tf.Tensor, size: tuple[int, int]) -> tf.Tensor:
    """Cut a picture into patches (n, *size, channels), row by row. Its bottom and right are padded with zeros."""
    shape = tf.shape(picture)
    channels = picture.shape[-1]
    patch_rows, patch_columns = size
    padded = tf.pad(picture, [[0, -shape[0] % patch_rows], [0, -shape[1] % patch_columns], [0, 0]])
    patches_across = tf.shape(padded)[1] // patch_columns
    grid = tf.reshape(padded, [-1, patch_rows, patches_across, patch_columns * channels])
    by_patch = tf.transpose(grid, [0, 2, 1, 3])
    return tf.reshape(by_patch, [-1, patch_rows, patch_columns, channels])


def mosaic(patches: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """Undo `cut`, for patches (n, rows, columns) of a picture that had this `shape`."""
    _, patch_rows, patch_columns = patches.shape
    patches_across = (shape[1] + patch_columns - 1) // patch_columns
    by_patch = tf.reshape(patches, [-1, patches_across, patch_rows, patch_columns])
    grid = tf.transpose(by_patch, [0, 2, 1, 3])
    padded = tf.reshape(grid, [-1, patches_across * patch_columns])
    return padded[: shape[0], : shape[1]]


def occupied(patches: tf.Tensor) -> tf.Tensor:
    """The int32 indices of the patches that are not all black."""
    brightest = tf.reduce_max(patches, axis=[1, 2, 3])
    return tf.cast(tf.where(brightest > 0)[:, 0], tf.int32)


def trace_by_patches(network: Callable[[tf.Tensor], tf.Tensor], masked: tf.Tensor, size: tuple[int, int]) -> tf.Tensor:
    """The vessel probability of a `masked` photograph, as a plane. Patches with no sclera are skipped, and stay 0."""
    patches = cut(masked, size)
    indices = occupied(patches)

    def trace_batch(start: tf.Tensor, traced: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        batch = tf.gather(patches, indices[start : start + BATCH_SIZE])
        vessels = network(tf.cast(batch, tf.float32))[..., 1]
        return start + BATCH_SIZE, tf.concat([traced, vessels], axis=0)

    _, traced = tf.while_loop(
        cond=lambda start, _: start < tf.size(indices),
        body=trace_batch,
        loop_vars=(0, tf.zeros([0, *size])),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, *size])),
        parallel_iterations=1,
    )
    every_patch = tf.scatter_nd(indices[:, None], traced, [tf.shape(patches)[0], *size])
    return mosaic(every_patch, tf.shape(masked))
