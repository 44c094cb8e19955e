"""Resampling and filtering of one picture, in graph ops. Training and prediction both call these."""

import numpy as np
import tensorflow as tf


def resize(picture: tf.Tensor, size: tf.Tensor | tuple[int, int]) -> tf.Tensor:
    """(rows, columns, channels) to `size` as float32: bilinear, with antialiasing."""
    return tf.image.resize(picture, size, antialias=True)


def gaussian_taps(sigma: float, radius: int | None = None) -> np.ndarray:
    """A sampled Gaussian that sums to 1."""
    radius = radius or int(np.ceil(3 * sigma))
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def separable(plane: tf.Tensor, down: np.ndarray, across: np.ndarray) -> tf.Tensor:
    """Correlate a float32 (rows, columns) plane with one row of taps each way. Edges repeat."""
    for taps in (down, across):
        before, after = (tf.tile(end, (len(taps) // 2, 1)) for end in (plane[:1], plane[-1:]))
        # Each column is a channel, since TensorFlow vectorises over channels: ten times as fast as one channel.
        column = tf.concat([before, plane, after], 0)[None, :, None]
        kernel = tf.tile(np.float32(taps).reshape(-1, 1, 1, 1), (1, 1, tf.shape(plane)[1], 1))
        plane = tf.transpose(tf.nn.depthwise_conv2d(column, kernel, [1, 1, 1, 1], "VALID")[0, :, 0])
    return plane


def blur(plane: tf.Tensor, sigma: float) -> tf.Tensor:
    """Gaussian blur of a float32 (rows, columns) plane."""
    taps = gaussian_taps(sigma)
    return separable(plane, taps, taps)


def to_levels(probability: tf.Tensor) -> tf.Tensor:
    """0-1 as uint8 0-255."""
    return tf.saturate_cast(probability * 255 + 0.5, tf.uint8)


def adaptive_gaussian_threshold(probability: tf.Tensor, window: int, offset: float) -> tf.Tensor:
    """AGT: true where a map exceeds its Gaussian-weighted mean over an odd `window` by more than `offset`."""
    return above_local_mean(probability, window) > offset


def above_local_mean(probability: tf.Tensor, window: int) -> tf.Tensor:
    """What AGT cuts. A `window` of 0 leaves the map as it is."""
    if not window:
        return probability
    taps = gaussian_taps(0.3 * ((window - 1) / 2 - 1) + 0.8, window // 2)  # OpenCV's sigma for that window
    return probability - separable(probability, taps, taps)
