"""Running a network over a photograph at its own resolution, patch by patch (Rot et al., eq. 13.3)."""

from collections.abc import Callable

import tensorflow as tf

BATCH_SIZE = 4  # patches at a time, which bounds the memory


def cut(picture: tf.Tensor, size: tuple[int, int]) -> tf.Tensor:
    """Cut a picture into non-overlapping patches, after padding its bottom and right with zeros.

    Args:
        picture: (rows, columns, channels), of any numeric dtype.
        size: A patch's (rows, columns).

    Returns:
        (patches, *size, channels), row by row.
    """
    shape = tf.shape(picture)
    channels = picture.shape[-1]
    patch_rows, patch_columns = size
    padded = tf.pad(picture, [[0, -shape[0] % patch_rows], [0, -shape[1] % patch_columns], [0, 0]])
    patches_across = tf.shape(padded)[1] // patch_columns
    grid = tf.reshape(padded, [-1, patch_rows, patches_across, patch_columns * channels])
    by_patch = tf.transpose(grid, [0, 2, 1, 3])
    return tf.reshape(by_patch, [-1, patch_rows, patch_columns, channels])


def mosaic(patches: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """Undo `cut`, for patches of one channel.

    Args:
        patches: (patches, rows, columns), row by row.
        shape: The shape of the picture that was cut. Only its rows and columns are read.

    Returns:
        A plane of that many rows and columns.
    """
    _, patch_rows, patch_columns = patches.shape
    patches_across = (shape[1] + patch_columns - 1) // patch_columns
    by_patch = tf.reshape(patches, [-1, patches_across, patch_rows, patch_columns])
    grid = tf.transpose(by_patch, [0, 2, 1, 3])
    padded = tf.reshape(grid, [-1, patches_across * patch_columns])
    return padded[: shape[0], : shape[1]]


def occupied(patches: tf.Tensor) -> tf.Tensor:
    """Find the patches that are not all black.

    Args:
        patches: (patches, rows, columns, channels).

    Returns:
        Their indices, as int32 in rising order.
    """
    brightest = tf.reduce_max(patches, axis=[1, 2, 3])
    return tf.cast(tf.where(brightest > 0)[:, 0], tf.int32)


def trace_by_patches(network: Callable[[tf.Tensor], tf.Tensor], masked: tf.Tensor, size: tuple[int, int]) -> tf.Tensor:
    """Run the vessel network on each patch that shows any sclera, and put the results together (eq. 13.3).

    Args:
        network: From float32 (batch, *size, 3) to class probabilities, of which class 1 is a vessel.
        masked: RGB in 0-255 (rows, columns, 3), black off the sclera.
        size: A patch's (rows, columns).

    Returns:
        The vessel probability, float32 (rows, columns); 0 in the patches that were skipped.
    """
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
