"""Augmentation of whole batches (batch, rows, columns, channels) in keras.ops, to run inside a training step."""

import math

import keras
from keras import ops

from sclera_keras.models.layers import Tensor


class Dice:
    """Random numbers, one for each picture of a batch, shaped to broadcast over it."""

    def __init__(self, batch: int, seed: keras.random.SeedGenerator) -> None:
        self.batch, self.seed = batch, seed

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return keras.random.uniform((self.batch, 1, 1, channels), low, high, seed=self.seed)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return ops.exp(self.uniform(math.log(low), math.log(high)))

    def normal(self, sigma: float, shape: tuple[int, int, int] = (1, 1, 1)) -> Tensor:
        return keras.random.normal((self.batch, *shape), 0, sigma, seed=self.seed)

    def chance(self, probability: float) -> Tensor:
        """1 or 0."""
        return ops.cast(self.uniform(0, 1) < probability, "float32")

    def field(self, size: tuple[int, int], bumps: int, channels: int = 1) -> Tensor:
        """Smooth noise of about unit variance, with `bumps` across a picture of this size."""
        down, across = (_gaussian_rows(length, bumps + 1, 0.6) for length in size)
        return 2 * ops.einsum("ya,nabc,xb->nyxc", down, self.normal(1, (bumps + 1, bumps + 1, channels)), across)


def _gaussian_rows(outputs: int, inputs: int, sigma: Tensor) -> Tensor:
    distance = ops.linspace(0.0, inputs - 1.0, outputs)[:, None] - ops.arange(inputs, dtype="float32")
    return ops.softmax(-0.5 * ops.square(distance / sigma))


def blur(pictures: Tensor, sigma_y: Tensor, sigma_x: Tensor) -> Tensor:
    """Gaussian blur with its own sigma for each picture."""
    _, rows, columns, _ = pictures.shape
    down, across = (_gaussian_rows(n, n, sigma[..., 0] + 0.05) for n, sigma in ((rows, sigma_y), (columns, sigma_x)))
    return ops.einsum("nxb,nybc->nyxc", across, ops.einsum("nya,nabc->nybc", down, pictures))


def unit_grid(size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """x and y of every pixel, from -0.5 to 0.5."""
    y, x = ((ops.arange(length, dtype="float32") + 0.5) / length - 0.5 for length in size)
    return x[None, None, :, None], y[None, :, None, None]


def rotate(x: Tensor, y: Tensor, degrees: Tensor) -> tuple[Tensor, Tensor]:
    cos, sin = ops.cos(degrees * math.pi / 180), ops.sin(degrees * math.pi / 180)
    return cos * x - sin * y, sin * x + cos * y


def nearest(pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The pixels nearest to (x, y), each (batch, rows, columns, 1). Edges repeat."""
    batch, rows, columns, channels = ops.shape(pictures)
    x, y = (ops.cast(ops.clip(ops.round(axis), 0, end - 1), "int32") for axis, end in ((x, columns), (y, rows)))
    index = (ops.arange(batch)[:, None, None] * rows + y[..., 0]) * columns + x[..., 0]
    return ops.take(ops.reshape(pictures, (-1, channels)), index, axis=0)


def bilinear(pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """As `nearest`, interpolated."""
    left, top = ops.floor(x), ops.floor(y)
    return sum(
        ops.cast(nearest(pictures, column, row), "float32") * (1 - ops.abs(x - column)) * (1 - ops.abs(y - row))
        for column in (left, left + 1)
        for row in (top, top + 1)
    )


def other_camera(images: Tensor, dice: Dice, strength: float) -> Tensor:
    """RGB in 0-255 under other light, white balance, tone curve and saturation; now and then grey."""
    size = images.shape[1:3]
    amount = strength * dice.uniform(0.15, 1)
    light = dice.normal(0.25) + dice.normal(0.13, (1, 1, 3)) + 0.2 * dice.field(size, 3) + 0.04 * dice.field(size, 3, 3)
    images = images / 255 * ops.exp(amount * light)
    images = ops.power(images + 1e-4, ops.exp(amount * dice.normal(0.3)))
    grey = ops.mean(images, -1, keepdims=True)
    tint = images - grey
    tint += amount * dice.normal(0.15) * (ops.roll(tint, 1, -1) - ops.roll(tint, -1, -1))  # turns the hue
    images = grey + tint * ops.exp(amount * dice.normal(0.4)) * (1 - dice.chance(0.05))
    images += amount * dice.normal(0.07) * (1 - images)  # haze, or crushed blacks
    return 255 * ops.clip(images, 0, 1)
