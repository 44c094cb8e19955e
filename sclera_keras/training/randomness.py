"""Random numbers inside a training step. They have no state to save, so a resumed run draws the same ones."""

import math

import tensorflow as tf
from keras import ops

from sclera_keras.models.layers import Tensor
from sclera_keras.training.transforms import gaussian_weights

# Smoothing over 0.6 of a grid cell hides the grid. It about halves the standard deviation, which the gain restores.
_FIELD_SIGMA = 0.6
_FIELD_GAIN = 2


class RandomGenerator:
    """Draws a float32 value for each picture of a batch, shaped (batch, 1, 1, 1) to broadcast over it.

    The n-th draw depends only on n and the int32 (2,) `seed`. Make one generator in each step.
    """

    def __init__(self, batch_size: int, seed: Tensor) -> None:
        self.batch_size = batch_size
        self._seed = seed
        self._draws = 0

    def uniform(self, low: float, high: float) -> Tensor:
        return tf.random.stateless_uniform((self.batch_size, 1, 1, 1), self._next_seed(), low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return ops.exp(self.uniform(math.log(low), math.log(high)))

    def normal(self, sigma: float, shape: tuple[int, int, int] = (1, 1, 1)) -> Tensor:
        """Around 0. `shape` is the rows, columns and channels that get values of their own."""
        return tf.random.stateless_normal((self.batch_size, *shape), self._next_seed(), stddev=sigma)

    def bernoulli(self, probability: float) -> Tensor:
        """1 with this probability, and otherwise 0."""
        return ops.cast(self.uniform(0, 1) < probability, "float32")

    def smooth_field(self, size: tuple[int, int], cells: int, channels: int = 1) -> Tensor:
        """Smooth noise (batch, *size, channels) of about unit variance, with `cells` cells along each side."""
        rows, columns = size
        grid = self.normal(1, (cells + 1, cells + 1, channels))
        down = gaussian_weights(rows, cells + 1, _FIELD_SIGMA)
        across = gaussian_weights(columns, cells + 1, _FIELD_SIGMA)
        return _FIELD_GAIN * ops.einsum("ya,nabc,xb->nyxc", down, grid, across)

    def _next_seed(self) -> Tensor:
        self._draws += 1
        return self._seed + ops.array([0, self._draws], "int32")
