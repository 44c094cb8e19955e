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

    The n-th draw depends on the seed and on n alone. Make one generator in each step.

    Args:
        batch_size: The number of pictures.
        seed: An int32 tensor (2,).
    """

    def __init__(self, batch_size: int, seed: Tensor) -> None:
        self.batch_size = batch_size
        self._seed = seed
        self._draws = 0

    def uniform(self, low: float, high: float) -> Tensor:
        """Draw uniformly.

        Args:
            low: The least value.
            high: The bound above.

        Returns:
            (batch, 1, 1, 1).
        """
        return tf.random.stateless_uniform((self.batch_size, 1, 1, 1), self._next_seed(), low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        """Draw a factor whose logarithm is uniform.

        Args:
            low: The least value, above 0.
            high: The bound above.

        Returns:
            (batch, 1, 1, 1).
        """
        return ops.exp(self.uniform(math.log(low), math.log(high)))

    def normal(self, sigma: float, shape: tuple[int, int, int] = (1, 1, 1)) -> Tensor:
        """Draw from a normal distribution around 0.

        Args:
            sigma: The standard deviation.
            shape: The rows, columns and channels that get values of their own.

        Returns:
            (batch, *shape).
        """
        return tf.random.stateless_normal((self.batch_size, *shape), self._next_seed(), stddev=sigma)

    def bernoulli(self, probability: float) -> Tensor:
        """Draw 1 or 0.

        Args:
            probability: That of a 1.

        Returns:
            (batch, 1, 1, 1).
        """
        return ops.cast(self.uniform(0, 1) < probability, "float32")

    def smooth_field(self, size: tuple[int, int], cells: int, channels: int = 1) -> Tensor:
        """Draw smooth noise of about unit variance.

        Args:
            size: Its rows and columns.
            cells: How many cells of white noise are stretched over each side.
            channels: The number of independent fields.

        Returns:
            (batch, rows, columns, channels).
        """
        rows, columns = size
        grid = self.normal(1, (cells + 1, cells + 1, channels))
        down = gaussian_weights(rows, cells + 1, _FIELD_SIGMA)
        across = gaussian_weights(columns, cells + 1, _FIELD_SIGMA)
        return _FIELD_GAIN * ops.einsum("ya,nabc,xb->nyxc", down, grid, across)

    def _next_seed(self) -> Tensor:
        self._draws += 1
        return self._seed + ops.array([0, self._draws], "int32")
