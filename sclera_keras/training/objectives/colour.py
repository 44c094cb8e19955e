"""The changes of light and colour that objectives on photographs share."""

from keras import ops

from sclera_keras.models.layers import Tensor
from sclera_keras.training.randomness import RandomGenerator

_GREY_SHARE = 0.05  # of the pictures
_GAMMA_FLOOR = 1e-4  # added before a power is taken, so that its base is never 0


def jitter_colour(images: Tensor, random: RandomGenerator, strength: float) -> Tensor:
    """Vary the exposure, white balance, tone curve, hue and saturation of RGB in 0-255. A few pictures turn grey."""
    size = images.shape[1:3]
    amount = strength * random.uniform(0.15, 1)

    # These four are natural logarithms of gains.
    exposure = random.normal(0.25)
    white_balance = random.normal(0.13, (1, 1, 3))
    shading = 0.2 * random.smooth_field(size, cells=3)
    coloured_shading = 0.04 * random.smooth_field(size, cells=3, channels=3)
    images = images / 255 * ops.exp(amount * (exposure + white_balance + shading + coloured_shading))

    gamma = ops.exp(amount * random.normal(0.3))
    images = ops.exp(gamma * ops.log(images + _GAMMA_FLOOR))  # a third of the time of `power`

    grey = ops.mean(images, -1, keepdims=True)
    chroma = images - grey
    hue_shift = amount * random.normal(0.15)
    chroma += hue_shift * (ops.roll(chroma, 1, -1) - ops.roll(chroma, -1, -1))
    saturation = ops.exp(amount * random.normal(0.4)) * (1 - random.bernoulli(_GREY_SHARE))
    images = grey + chroma * saturation

    haze = amount * random.normal(0.07)  # below 0, it crushes the blacks
    return 255 * ops.clip(images + haze * (1 - images), 0, 1)
