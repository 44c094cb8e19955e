"""Blurring and warping of whole batches (batch, rows, columns, channels), on keras.ops, for use inside a step."""

import math

from keras import ops

from sclera_keras.models.layers import Tensor

_ADDED_SIGMA = 0.05  # pixels: too little to blur, and it keeps a sigma of 0 from being divided by


def gaussian_weights(outputs: int, inputs: int, sigma: Tensor) -> Tensor:
    """The matrix (outputs, inputs) that resamples a line through a Gaussian, keeping its ends in place.

    `sigma` is in input samples. One of shape (batch, 1, 1) gives a batch of matrices.
    """
    centres = ops.linspace(0.0, inputs - 1.0, outputs)
    distances = centres[:, None] - ops.arange(inputs, dtype="float32")
    return ops.softmax(-0.5 * ops.square(distances / sigma))


def blur(pictures: Tensor, sigma_y: Tensor, sigma_x: Tensor) -> Tensor:
    """Gaussian blur. Each sigma is (batch, 1, 1, 1), in pixels."""
    _, rows, columns, _ = pictures.shape
    down = gaussian_weights(rows, rows, sigma_y[..., 0] + _ADDED_SIGMA)
    across = gaussian_weights(columns, columns, sigma_x[..., 0] + _ADDED_SIGMA)
    blurred_down = ops.einsum("nya,nabc->nybc", down, pictures)
    return ops.einsum("nxb,nybc->nyxc", across, blurred_down)


def unit_grid(size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Pixel centres, with the picture's edges at ±0.5: x as (1, 1, columns, 1), and y as (1, rows, 1, 1)."""
    rows, columns = size
    x = (ops.arange(columns, dtype="float32") + 0.5) / columns - 0.5
    y = (ops.arange(rows, dtype="float32") + 0.5) / rows - 0.5
    return x[None, None, :, None], y[None, :, None, None]


def rotate(x: Tensor, y: Tensor, degrees: Tensor) -> tuple[Tensor, Tensor]:
    """Rotate points about the origin, from x towards y."""
    radians = degrees * math.pi / 180
    cos = ops.cos(radians)
    sin = ops.sin(radians)
    return cos * x - sin * y, sin * x + cos * y


def sample_nearest(pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Read the pixel nearest to each point. `x` and `y` are (batch, rows, columns, 1), in pixels. The edge repeats."""
    batch_size, rows, columns, channels = ops.shape(pictures)
    column = ops.cast(ops.clip(ops.round(x[..., 0]), 0, columns - 1), "int32")
    row = ops.cast(ops.clip(ops.round(y[..., 0]), 0, rows - 1), "int32")
    picture = ops.arange(batch_size)[:, None, None]
    pixels = ops.reshape(pictures, (-1, channels))
    return ops.take(pixels, (picture * rows + row) * columns + column, axis=0)


def sample_bilinear(pictures: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """As `sample_nearest`, but interpolated, in float32."""
    # `ops.image.map_coordinates` gives the same, but takes one plane at a time, and 1.3 to 1.9 times as long.
    left = ops.floor(x)
    top = ops.floor(y)

    def weighted(column: Tensor, row: Tensor) -> Tensor:
        weight = (1 - ops.abs(x - column)) * (1 - ops.abs(y - row))
        return weight * ops.cast(sample_nearest(pictures, column, row), "float32")

    return sum(weighted(column, row) for column in (left, left + 1) for row in (top, top + 1))
