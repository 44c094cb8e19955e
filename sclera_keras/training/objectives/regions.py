"""The objective of a sclera network."""

from dataclasses import dataclass
from typing import NamedTuple

from keras import ops

from sclera_keras.models.layers import Tensor
from sclera_keras.models.losses import dice_loss
from sclera_keras.training.losses import partial_label_cross_entropy
from sclera_keras.training.objectives.base import Objective
from sclera_keras.training.objectives.colour import jitter_colour
from sclera_keras.training.randomness import RandomGenerator
from sclera_keras.training.transforms import blur, rotate, sample_bilinear, sample_nearest, unit_grid

_CLASS_BITS = (1, 2, 4, 8)  # background, sclera, iris, and iris behind a lid
_SCLERA = 1  # its class number
_FRAME_SHARE = 0.85  # at a zoom of 1, the side of a square frame as a share of the picture's width


class RegionExample(NamedTuple):
    """A picture with partial labels.

    Attributes:
        picture: uint8 (rows, columns, 4): RGB, then bit n set for every class n that the pixel may belong to.
        zoom: A float32 scalar: how closely to frame it.
    """

    picture: Tensor
    zoom: Tensor


@dataclass(frozen=True)
class RegionObjective(Objective[RegionExample, Tensor]):
    """Find the sclera, and the iris where the network has four classes, at any framing and under any camera.

    Attributes:
        size: The rows and columns of the network's input.
        cross_entropy_weight: Beside the sclera's Dice loss, whose weight is 1.
        colour_strength: See `jitter_colour`.
    """

    size: tuple[int, int]
    cross_entropy_weight: float = 3.0
    colour_strength: float = 1.15

    def augment(self, examples: RegionExample, seed: Tensor) -> tuple[Tensor, Tensor]:
        """The targets are (batch, rows, columns, 4), with 1 for each allowed class."""
        random = RandomGenerator(examples.picture.shape[0], seed)
        x, y = self._frame(examples, random)
        images = sample_bilinear(examples.picture[..., :3], x, y)
        images = jitter_colour(images, random, self.colour_strength)
        bits = ops.cast(sample_nearest(examples.picture[..., 3:], x, y), "int32")
        allowed = ops.cast(bits // ops.array(_CLASS_BITS) % 2, "float32")
        return self._degrade(images, random), allowed

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy over the allowed classes, and the sclera's Dice loss."""
        sclera = targets[..., _SCLERA]
        allowed = ops.stack([1 - sclera, sclera], -1) if outputs.shape[-1] == 2 else targets
        cross_entropy = partial_label_cross_entropy(outputs, allowed)
        return self.cross_entropy_weight * cross_entropy + dice_loss(outputs[..., _SCLERA], sclera)

    def _frame(self, examples: RegionExample, random: RandomGenerator) -> tuple[Tensor, Tensor]:
        """Where in its picture each pixel of the network's input is read."""
        _, rows, columns, _ = examples.picture.shape
        x, y = unit_grid(self.size)
        bend = 0.012 * random.smooth_field(self.size, cells=4, channels=2)

        # The network sees photographs of any shape squeezed into its own.
        aspect_ratio = ops.clip(1.4 * ops.exp(random.normal(0.3)), 0.6, 2.2)
        mirror = 1 - 2 * random.bernoulli(0.5)
        x = (x + bend[..., :1]) * ops.sqrt(aspect_ratio) * mirror + random.normal(0.07)
        y = (y + bend[..., 1:]) / ops.sqrt(aspect_ratio) + random.normal(0.06)

        degrees = random.normal(9) + random.bernoulli(0.1) * random.normal(25)
        x, y = rotate(x, y, degrees)

        frame_side = _FRAME_SHARE * columns / examples.zoom[:, None, None, None]
        return x * frame_side + (columns - 1) / 2, y * frame_side + (rows - 1) / 2

    def _degrade(self, images: Tensor, random: RandomGenerator) -> Tensor:
        """Blur or sharpening, glare and sensor noise."""
        sigma = random.log_uniform(0.4, 2.2)
        sharpening = random.uniform(-1, 1.2)  # -1 is the blurred picture itself
        images += sharpening * (images - blur(images, sigma, sigma))

        glare_spots = ops.relu(random.smooth_field(self.size, cells=9) - 1.6)
        glare_level = random.bernoulli(0.25) * random.uniform(0, 300)
        noise = random.normal(1, (*self.size, 1)) + random.normal(0.4, (*self.size, 3))
        noise_level = random.uniform(0, 2.6) ** 2
        return ops.clip(images + glare_level * glare_spots + noise_level * noise, 0, 255)
