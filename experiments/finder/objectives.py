"""The objectives of the eye finder's two networks. Their examples come already cut, so only the camera is varied."""

from dataclasses import dataclass
from typing import NamedTuple

from keras import ops

from sclera_keras.models.layers import Tensor
from sclera_keras.training.objectives.base import Objective
from sclera_keras.training.objectives.colour import jitter_colour
from sclera_keras.training.randomness import RandomGenerator
from sclera_keras.training.transforms import blur

_COLOUR_STRENGTH = 1.5
_DIM_SHARE = 0.3  # of the pictures
_HUBER_WIDTH = 0.02
_UPRIGHT_COSINE = 0.8


class ScanExample(NamedTuple):
    """A tile, with what the scanner should say of each cell.

    Attributes:
        picture: uint8 (rows, columns, 4): RGB, then 255 inside the photograph's frame and 0 beyond it.
        targets: float32 (rows / 4, columns / 4, 5): `SCAN_OUTPUTS`, with 1 or 0 for `eye`; then how much it costs to
            see an eye in a cell that has none, from 0 to 1.
    """

    picture: Tensor
    targets: Tensor


class InspectionExample(NamedTuple):
    """A crop, with what the inspector should say of it.

    Attributes:
        picture: uint8 (64, 64, 4), as a `ScanExample`'s.
        targets: float32 (9,): `INSPECTION_OUTPUTS`, with 1 or 0 in place of log odds.
    """

    picture: Tensor
    targets: Tensor


@dataclass(frozen=True)
class ScanObjective(Objective[ScanExample, Tensor]):
    """Mark the cell that holds each iris, by the focal loss of CenterNet (Zhou et al. 2019), and place the iris."""

    def augment(self, examples: ScanExample, seed: Tensor) -> tuple[Tensor, Tensor]:
        return _photographed(examples.picture, seed, max_blur=0.9), examples.targets

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        logits = outputs[..., 0]
        is_eye = targets[..., 0]
        misses = is_eye * ops.square(ops.sigmoid(-logits)) * ops.softplus(-logits)
        false_alarms = targets[..., -1] * ops.square(ops.sigmoid(logits)) * ops.softplus(logits)
        misplacement = is_eye * ops.sum(_huber(outputs[..., 1:] - targets[..., 1:-1]), -1)
        return ops.sum(2 * misses + false_alarms + misplacement, (1, 2))


@dataclass(frozen=True)
class InspectionObjective(Objective[InspectionExample, Tensor]):
    """Tell an open eye from anything else, and measure its place, size, tilt and side."""

    def augment(self, examples: InspectionExample, seed: Tensor) -> tuple[Tensor, Tensor]:
        return _photographed(examples.picture, seed, max_blur=1.8), examples.targets

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        errors = outputs - targets
        placement = ops.sum(_huber(errors[:, 1:4]), -1)
        # A squared error makes the vector's length say how sure it is. The axis is seldom in doubt, and must be exact.
        tilt = ops.sum(ops.square(errors[:, 4:6]), -1)
        axis = ops.sum(_huber(errors[:, 6:8]), -1)
        is_upright = ops.cast(targets[:, 4] > _UPRIGHT_COSINE, "float32")
        side = is_upright * ops.binary_crossentropy(targets[:, 8], outputs[:, 8], from_logits=True)
        is_eye = targets[:, 0]
        presence = ops.binary_crossentropy(is_eye, outputs[:, 0], from_logits=True)
        return 3 * presence + is_eye * (3 * placement + tilt + axis + 3 * side)


def _huber(errors: Tensor) -> Tensor:
    return ops.sqrt(ops.square(errors) + _HUBER_WIDTH**2) - _HUBER_WIDTH


def _photographed(pictures: Tensor, seed: Tensor, max_blur: float) -> Tensor:
    """Vary the light, focus and noise. Pixels beyond the photograph's frame stay black."""
    random = RandomGenerator(pictures.shape[0], seed)
    _, rows, columns, _ = pictures.shape
    size = (rows, columns)
    images = jitter_colour(ops.cast(pictures[..., :3], "float32"), random, _COLOUR_STRENGTH)
    shadows = random.uniform(0, 0.7) ** 2 * random.smooth_field(size, cells=4)
    dimming = random.bernoulli(_DIM_SHARE) * random.uniform(-1.7, 0)
    images *= ops.exp(shadows + dimming)

    sigma = max_blur * random.uniform(0.2, 1)
    sharpening = ops.maximum(random.uniform(-2, 0.8), -1)  # -1 is the blurred picture itself
    images += sharpening * (images - blur(images, sigma, sigma * random.log_uniform(0.6, 1.6)))
    images += random.uniform(0, 2) ** 2 * random.normal(1, (*size, 1))
    return ops.clip(images, 0, 255) * ops.cast(pictures[..., 3:], "float32") / 255
