"""`pipeline/repeats.py` in graph ops. That explains each step, and holds the numbers."""

import numpy as np
import tensorflow as tf

from sclera_keras.eye import WINDOW
from sclera_keras.pipeline import repeats
from sclera_keras.pipeline.graph.image_ops import blur, dilate

_PADDED = [length // 2 + repeats.MAX_SHIFT for length in WINDOW]


def repetition(pattern: tf.Tensor) -> tf.Tensor:
    """As `repeats.repetition`."""
    levels = tf.cast(tf.ensure_shape(pattern, WINDOW), tf.float32)
    halved = tf.nn.avg_pool2d(tf.stack([levels / 255, tf.sign(levels)], -1)[None], 2, 2, "VALID")[0]
    strength, sclera = halved[..., 0], 1 - dilate(tf.cast(halved[..., 1] < 1, tf.float32), repeats.RIM)

    def local_mean(plane: tf.Tensor, sigma: float) -> tf.Tensor:
        return blur(plane * sclera, sigma) / (blur(sclera, sigma) + 1e-6)

    detail = sclera * (strength - local_mean(strength, repeats.LOCAL_MEAN_SIGMA))
    contrast = detail * tf.math.rsqrt(local_mean(detail * detail, repeats.CONTRAST_SIGMA) + repeats.FAINT**2)
    products, variances = _autocorrelation(contrast), _autocorrelation(contrast * contrast)
    return tf.reduce_max(tf.where(repeats.IS_FAR, products * tf.math.rsqrt(variances + repeats.MIN_VARIANCE), 0.0))


def _autocorrelation(plane: tf.Tensor) -> tf.Tensor:
    spectrum = tf.signal.rfft2d(plane, _PADDED)
    whole = tf.signal.irfft2d(spectrum * tf.math.conj(spectrum), _PADDED)
    rows, columns = (np.mod(repeats.SHIFTS, length) for length in _PADDED)
    return tf.gather(tf.gather(whole, rows), columns, axis=1)
