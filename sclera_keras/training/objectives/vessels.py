"""The objective of a vessel network."""

from dataclasses import dataclass
from typing import NamedTuple

import keras
from keras import ops

from sclera_keras.models.layers import Tensor
from sclera_keras.models.losses import dice_loss
from sclera_keras.training.losses import masked_binary_cross_entropy
from sclera_keras.training.objectives.base import Objective
from sclera_keras.training.objectives.colour import jitter_colour
from sclera_keras.training.randomness import RandomGenerator

# Shares of the examples.
_UNDERLAID = 0.75
_FLIPPED_VERTICALLY = 0.15
_MIRRORED = 0.5


class VesselExample(NamedTuple):
    """A tile, and others to fill its black parts with, since most of a masked photograph is black.

    Attributes:
        tiles: uint8 (tiles, rows, columns, 4): the masked RGB of eq. 13.2, then the share of each pixel that lies
            under a vessel, in 0-255.
    """

    tiles: Tensor


class VesselTargets(NamedTuple):
    """The share of each pixel under a vessel, and 1 where the sclera is shown. Each is (batch, rows, columns, 1)."""

    cover: Tensor
    mask: Tensor


@dataclass(frozen=True)
class VesselObjective(Objective[VesselExample, VesselTargets]):
    """Give the share of each sclera pixel that lies under a vessel.

    Attributes:
        supervised_layers: Inner layers that are also asked for the vessels (deep supervision). SegNet needs it: it
            passes detail on only through pooling indices, which have no gradient.
        supervision_weight: Of each such layer's cross-entropy, beside the output's, whose weight is 1.
        dice_weight: Of the output's Dice loss.
        colour_strength: See `jitter_colour`.
    """

    supervised_layers: tuple[str, ...] = ()
    supervision_weight: float = 0.1
    dice_weight: float = 0.3
    colour_strength: float = 0.5

    def model_for(self, network: keras.Model) -> keras.Model:
        """Its outputs are the network's `classes`, and `inner1` onwards from the heads."""
        outputs = {"classes": network.output}
        for number, name in enumerate(self.supervised_layers, start=1):
            head = keras.layers.Conv2D(1, 1, activation="sigmoid", dtype="float32", name=f"{name}_head")
            outputs[f"inner{number}"] = head(network.get_layer(name).output)
        return keras.Model(network.input, outputs)

    def augment(self, examples: VesselExample, seed: Tensor) -> tuple[Tensor, VesselTargets]:
        """Masked pixels stay black."""
        random = RandomGenerator(examples.tiles.shape[0], seed)
        tiles, *underlays = ops.unstack(examples.tiles, axis=1)
        for underlay in underlays:
            empty = ops.max(tiles, -1, keepdims=True) == 0
            tiles = ops.where(ops.logical_and(empty, random.bernoulli(_UNDERLAID) > 0), underlay, tiles)
        tiles = ops.where(random.bernoulli(_FLIPPED_VERTICALLY) > 0, ops.flip(tiles, 1), tiles)
        tiles = ops.where(random.bernoulli(_MIRRORED) > 0, ops.flip(tiles, 2), tiles)

        images = ops.cast(tiles[..., :3], "float32")
        cover = ops.cast(tiles[..., 3:], "float32") / 255
        mask = ops.cast(ops.max(images, -1, keepdims=True) > 0, "float32")

        _, rows, columns, _ = images.shape
        noise = random.normal(1, (rows, columns, 1)) * random.uniform(0, 1.3) ** 2
        images = jitter_colour(images, random, self.colour_strength) + noise
        return ops.clip(images, 0, 255) * mask, VesselTargets(cover, mask)

    def losses(self, outputs: dict[str, Tensor], targets: VesselTargets) -> Tensor:
        """Cross-entropy at every depth, and the output's Dice loss."""
        vessels = outputs["classes"][..., 1:]
        dice = dice_loss((vessels * targets.mask)[..., 0], targets.cover[..., 0])
        inner = sum(_cross_entropy(output, targets) for name, output in outputs.items() if name != "classes")
        return _cross_entropy(vessels, targets) + self.dice_weight * dice + self.supervision_weight * inner


def _cross_entropy(probabilities: Tensor, targets: VesselTargets) -> Tensor:
    """Against the targets, averaged down to the size of `probabilities`."""
    cover, mask = targets
    stride = round(cover.shape[2] / probabilities.shape[2])
    if stride > 1:
        cover = ops.average_pool(cover, stride, stride, "same")
        mask = ops.average_pool(mask, stride, stride, "same")
    return masked_binary_cross_entropy(probabilities, cover, mask)
