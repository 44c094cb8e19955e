"""Resampling and filtering of one picture, in graph ops. Training and prediction both call these."""

import numpy as np
import tensorflow as tf

_MEAN_REDUCTION = 4


def resize(picture: tf.Tensor, size: tf.Tensor | tuple[int, int]) -> tf.Tensor:
    """Resize bilinearly, with antialiasing.

    Args:
        picture: (rows, columns, channels), of any numeric dtype.
        size: The new (rows, columns).

    Returns:
        float32 (*size, channels), in the range of `picture`.
    """
    return tf.image.resize(picture, size, antialias=True)


def gaussian_taps(sigma: float, radius: int | None = None) -> np.ndarray:
    """Sample a Gaussian.

    Args:
        sigma: Its standard deviation, in pixels.
        radius: The taps on each side of the centre. By default, 3σ rounded up.

    Returns:
        float32 (2 * radius + 1,), summing to 1.
    """
    radius = radius or int(np.ceil(3 * sigma))
    offsets = np.arange(-radius, radius + 1)
    taps = np.exp(-0.5 * (offsets / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def separable(plane: tf.Tensor, down: np.ndarray, across: np.ndarray) -> tf.Tensor:
    """Correlate a plane with a separable kernel. Edges repeat.

    Args:
        plane: float32 (rows, columns).
        down: An odd number of taps, applied along each column.
        across: An odd number of taps, applied along each row.

    Returns:
        float32 (rows, columns).
    """
    transposed = tf.transpose(_correlate_columns(plane, down))
    return tf.transpose(_correlate_columns(transposed, across))


def _correlate_columns(plane: tf.Tensor, taps: np.ndarray) -> tf.Tensor:
    radius = len(taps) // 2
    above = tf.tile(plane[:1], (radius, 1))
    below = tf.tile(plane[-1:], (radius, 1))
    padded = tf.concat([above, plane, below], axis=0)
    # Each column is a channel, since TensorFlow vectorises over channels: ten times as fast as one channel.
    as_channels = padded[None, :, None]
    kernel = tf.tile(np.float32(taps).reshape(-1, 1, 1, 1), (1, 1, tf.shape(plane)[1], 1))
    return tf.nn.depthwise_conv2d(as_channels, kernel, strides=[1, 1, 1, 1], padding="VALID")[0, :, 0]


def blur(plane: tf.Tensor, sigma: float) -> tf.Tensor:
    """Blur with a Gaussian. Edges repeat.

    Args:
        plane: float32 (rows, columns).
        sigma: The standard deviation, in pixels.

    Returns:
        float32 (rows, columns).
    """
    taps = gaussian_taps(sigma)
    return separable(plane, taps, taps)


def masked_mean(plane: tf.Tensor, mask: tf.Tensor, sigma: float) -> tf.Tensor:
    """Take a Gaussian-weighted local mean over the pixels of a mask alone.

    Args:
        plane: float32 (rows, columns), and 0 off the mask.
        mask: float32 (rows, columns) in 0-1.
        sigma: In pixels; from about 8 up, since the work is done at a quarter of the size.

    Returns:
        float32 (rows, columns). It falls to 0 far from the mask.
    """
    small_size = tf.maximum(tf.shape(plane) // _MEAN_REDUCTION, 1)
    small = resize(tf.stack([plane, mask], axis=-1), small_size)
    mean = blur(small[..., 0], sigma / _MEAN_REDUCTION) / (blur(small[..., 1], sigma / _MEAN_REDUCTION) + 1e-6)
    return tf.image.resize(mean[..., None], tf.shape(plane))[..., 0]


def dilate(plane: tf.Tensor, radius: int) -> tf.Tensor:
    """Give each pixel of a float32 `plane` (rows, columns) the highest value within `radius`, along either axis."""
    return tf.nn.max_pool2d(plane[None, ..., None], 2 * radius + 1, strides=1, padding="SAME")[0, ..., 0]


def ramp(values: tf.Tensor, low: float, high: float) -> tf.Tensor:
    """Map `values` to 0 up to `low`, to 1 from `high`, and linearly between."""
    return tf.clip_by_value((values - low) / (high - low), 0, 1)


def to_levels(probability: tf.Tensor) -> tf.Tensor:
    """Round probabilities to grey levels.

    Args:
        probability: Floats in 0-1, of any shape.

    Returns:
        uint8 in 0-255, of the same shape.
    """
    return tf.saturate_cast(probability * 255 + 0.5, tf.uint8)


def adaptive_gaussian_threshold(probability: tf.Tensor, window: int, offset: float) -> tf.Tensor:
    """Make a vessel map binary by adaptive Gaussian thresholding (AGT), as Rot et al. do for scoring.

    Args:
        probability: float32 (rows, columns) in 0-1.
        window: As for `above_local_mean`.
        offset: How far a pixel must exceed its local mean.

    Returns:
        bool (rows, columns).
    """
    return above_local_mean(probability, window) > offset


def above_local_mean(probability: tf.Tensor, window: int) -> tf.Tensor:
    """Subtract each pixel's Gaussian-weighted local mean. This is what AGT thresholds.

    Args:
        probability: float32 (rows, columns) in 0-1.
        window: The neighbourhood's side in pixels, an odd number. 0 leaves the map as it is.

    Returns:
        float32 (rows, columns) in -1 to 1.
    """
    if not window:
        return probability
    sigma = 0.3 * ((window - 1) / 2 - 1) + 0.8  # OpenCV's for that window
    taps = gaussian_taps(sigma, radius=window // 2)
    return probability - separable(probability, taps, taps)
