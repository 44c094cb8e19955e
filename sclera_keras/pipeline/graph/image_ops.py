"""Resampling and filtering of one picture, in graph ops. Training and prediction both call these."""

import numpy as np
import tensorflow as tf

_MEAN_REDUCTION = 4
_LANES = 16


def resize(picture: tf.Tensor, size: tf.Tensor | tuple[int, int]) -> tf.Tensor:
    """Resize a picture bilinearly, with antialiasing, to float32."""
    return tf.image.resize(picture, size, antialias=True)


def resample_by_matrices(plane: tf.Tensor, size: tuple[int, int], zoom: tf.Tensor, shift: tf.Tensor) -> tf.Tensor:
    """As `window.resample`, for a small plane of a static shape, in ops that LiteRT has."""

    def weights(axis: int) -> tf.Tensor:
        length = plane.shape[axis]
        centres = (np.arange(size[axis], dtype=np.float32)[:, None] + 0.5 - shift[axis]) / zoom[axis]
        distances = tf.abs(np.arange(length, dtype=np.float32) + 0.5 - centres)
        is_inside = tf.cast((centres >= 0) & (centres <= length), tf.float32)
        triangles = tf.nn.relu(1 - distances * tf.minimum(zoom[axis], 1.0)) * is_inside
        return triangles / tf.maximum(tf.reduce_sum(triangles, 1, keepdims=True), 1e-30)

    return tf.matmul(tf.matmul(weights(0), plane), weights(1), transpose_b=True)


def colour_planes(image: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Split a picture into red, green and blue. One transposition is quicker than three slices."""
    planes = tf.transpose(image, [2, 0, 1])
    return planes[0], planes[1], planes[2]


def gaussian_taps(sigma: float) -> np.ndarray:
    """Sample a Gaussian out to 3σ. The float32 taps sum to 1."""
    radius = int(np.ceil(3 * sigma))
    offsets = np.arange(-radius, radius + 1)
    taps = np.exp(-0.5 * (offsets / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def separable(plane: tf.Tensor, down: np.ndarray, across: np.ndarray) -> tf.Tensor:
    """Correlate a plane with an odd number of taps `down` its columns and `across` its rows. Edges repeat."""
    plane = tf.convert_to_tensor(plane)
    if plane.shape.is_fully_defined() and not plane.shape[1] % _LANES and max(len(down), len(across)) < 2 * _LANES:
        return _separable_in_lanes(plane, down, across)
    transposed = tf.transpose(_correlate_columns(plane, down))
    return tf.transpose(_correlate_columns(transposed, across))


def _separable_in_lanes(plane: tf.Tensor, down: np.ndarray, across: np.ndarray) -> tf.Tensor:
    """A form of `separable` that needs no transposition, which is slow in LiteRT.

    Each run of `_LANES` pixels along a row is treated as the channels of one pixel.
    """
    columns = plane.shape[1]
    taller = _with_rows_repeated(plane, len(down) // 2)
    padded = tf.concat([tf.tile(taller[:, :1], (1, _LANES)), taller, tf.tile(taller[:, -1:], (1, _LANES))], axis=1)
    runs = tf.reshape(padded, [1, -1, columns // _LANES + 2, _LANES])

    # From the pixels of three runs to those of the middle one.
    offsets = np.arange(-_LANES, 2 * _LANES)[:, None] - np.arange(_LANES)
    band = np.pad(np.float32(across), 2 * _LANES)[2 * _LANES + len(across) // 2 + offsets]
    along_rows = tf.nn.conv2d(runs, band.reshape(1, 3, _LANES, _LANES), strides=1, padding="VALID")
    kernel = np.tile(np.float32(down).reshape(-1, 1, 1, 1), (1, 1, columns, 1))
    as_channels = tf.reshape(along_rows, [1, -1, 1, columns])
    return tf.reshape(tf.nn.depthwise_conv2d(as_channels, kernel, strides=[1, 1, 1, 1], padding="VALID"), plane.shape)


def _correlate_columns(plane: tf.Tensor, taps: np.ndarray) -> tf.Tensor:
    padded = _with_rows_repeated(plane, len(taps) // 2)
    # Each column is a channel, since TensorFlow vectorises over channels: ten times as fast as one channel.
    as_channels = padded[None, :, None]
    kernel = tf.tile(np.float32(taps).reshape(-1, 1, 1, 1), (1, 1, tf.shape(plane)[1], 1))
    return tf.nn.depthwise_conv2d(as_channels, kernel, strides=[1, 1, 1, 1], padding="VALID")[0, :, 0]


def _with_rows_repeated(plane: tf.Tensor, radius: int) -> tf.Tensor:
    return tf.concat([tf.tile(plane[:1], (radius, 1)), plane, tf.tile(plane[-1:], (radius, 1))], axis=0)


def blur(plane: tf.Tensor, sigma: float) -> tf.Tensor:
    """Blur a plane with a Gaussian of `sigma` pixels. Edges repeat."""
    taps = gaussian_taps(sigma)
    return separable(plane, taps, taps)


def masked_mean(plane: tf.Tensor, mask: tf.Tensor, sigma: float) -> tf.Tensor:
    """The Gaussian-weighted local mean of a plane over a float `mask`. The plane must be 0 off the mask.

    It works at a quarter of the size, so `sigma` should be 8 pixels or more. Far from the mask it falls to 0.
    """
    total, weight = (blur(_reduced(tf.convert_to_tensor(each)), sigma / _MEAN_REDUCTION) for each in (plane, mask))
    return _enlarged(total / (weight + 1e-6), tf.shape(plane))


def _enlarged(plane: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Bilinear, one axis at a time, with the other as channels: see `_correlate_columns`."""
    wider = tf.image.resize(tf.transpose(plane)[:, None], [size[1], 1])[:, 0]
    return tf.image.resize(tf.transpose(wider)[:, None], [size[0], 1])[:, 0]


def _reduced(plane: tf.Tensor) -> tf.Tensor:
    if not plane.shape.is_fully_defined():
        return resize(plane[..., None], tf.maximum(tf.shape(plane) // _MEAN_REDUCTION, 1))[..., 0]
    rows, columns = np.maximum(np.array(plane.shape) // _MEAN_REDUCTION, 1)
    zoom = np.array([rows, columns], np.float32) / np.array(plane.shape, np.float32)
    return resample_by_matrices(plane, (rows, columns), zoom, np.zeros(2, np.float32))


def dilate(plane: tf.Tensor, radius: int) -> tf.Tensor:
    """Give each pixel of a plane the highest value in the square of this `radius` around it."""
    # One axis at a time, with the other as channels: see `_correlate_columns`.
    for _ in range(2):
        plane = tf.transpose(tf.nn.max_pool2d(plane[None, :, None], (2 * radius + 1, 1), 1, "SAME")[0, :, 0])
    return plane


def ramp(values: tf.Tensor, low: float, high: float) -> tf.Tensor:
    """Map `values` to 0 up to `low`, to 1 from `high`, and linearly between."""
    return tf.clip_by_value((values - low) / (high - low), 0, 1)


def to_levels(probability: tf.Tensor) -> tf.Tensor:
    """Round probabilities in 0-1 to uint8 in 0-255."""
    return tf.saturate_cast(probability * 255 + 0.5, tf.uint8)
