"""What each network is asked to learn: a batch of material in, augmented, and a loss out."""

from collections.abc import Sequence

import keras
from keras import ops

from experiments.presets.augment import Dice, bilinear, blur, nearest, other_camera, rotate, unit_grid
from sclera_keras.eye import GAZES, WINDOW, WINDOW_IRIS
from sclera_keras.models.layers import Tensor


class Lesson(keras.Model):
    """Trains `network`. Augmentation and loss stay in float32 under mixed precision."""

    def __init__(self, network: keras.Model, size: tuple[int, int], seed: int) -> None:
        super().__init__(dtype="float32")
        self.network, self.size, self.seed = network, size, keras.random.SeedGenerator(seed)
        self.built = True

    def compute_output_spec(self, batch: dict[str, Tensor]) -> keras.KerasTensor:
        return keras.KerasTensor(())

    def call(self, batch: dict[str, Tensor]) -> Tensor:
        loss = self.loss_of(batch, Dice(ops.shape(batch["pictures"])[0], self.seed))
        self.add_loss(loss)
        return loss

    def loss_of(self, batch: dict[str, Tensor], dice: Dice) -> Tensor:
        raise NotImplementedError


def _dice_loss(predicted: Tensor, truth: Tensor) -> Tensor:
    """One less a soft F1, by picture, as the figures are."""
    overlap, total = (ops.sum(x, (1, 2)) for x in (2 * predicted * truth, predicted**2 + truth**2))
    return 1 - ops.mean((overlap + 30) / (total + 30))


class RegionLesson(Lesson):
    """Sclera, and iris where the network has classes for it, at any framing and under any camera."""

    def loss_of(self, batch: dict[str, Tensor], dice: Dice) -> Tensor:
        pictures, zoom = batch["pictures"], batch["zoom"][:, None, None, None]
        _, rows, columns, _ = pictures.shape
        # The network sees frames of any shape squeezed into its own.
        aspect = ops.sqrt(ops.clip(1.4 * ops.exp(dice.normal(0.3)), 0.6, 2.2))
        x, y = unit_grid(self.size)
        bend = 0.012 * dice.field(self.size, 4, 2)
        x, y = (x + bend[..., :1]) * aspect * (1 - 2 * dice.chance(0.5)), (y + bend[..., 1:]) / aspect
        x, y = rotate(x + dice.normal(0.07), y + dice.normal(0.06), dice.normal(9) + dice.chance(0.1) * dice.normal(25))
        x, y = (axis * 0.85 * columns / zoom + (length - 1) / 2 for axis, length in ((x, columns), (y, rows)))

        images = other_camera(bilinear(pictures[..., :3], x, y), dice, strength=1.15)
        softness = dice.log_uniform(0.4, 2.2)
        images += dice.uniform(-1, 1.2) * (images - blur(images, softness, softness))
        glare = ops.relu(dice.field(self.size, 9) - 1.6) * dice.chance(0.25) * dice.uniform(0, 300)
        grain = dice.normal(1, (*self.size, 1)) + 0.4 * dice.normal(1, (*self.size, 3))
        images = ops.clip(images + glare + grain * dice.uniform(0, 2.6) ** 2, 0, 255)

        predicted = self.network(images, training=True)
        bits = ops.cast(nearest(pictures[..., 3:], x, y), "int32")
        allowed = ops.cast(bits // ops.array([1, 2, 4, 8]) % 2, "float32")
        if predicted.shape[-1] == 2:
            allowed = ops.stack([1 - allowed[..., 1], allowed[..., 1]], -1)
        likelihood = ops.sum(predicted * allowed, -1)
        return -3 * ops.mean(ops.log(likelihood + 1e-6)) + _dice_loss(predicted[..., 1], allowed[..., 1])


class VesselLesson(Lesson):
    """The share of each sclera pixel under a vessel.

    SegNet passes detail on only through pooling indices, which have no gradient. So the layers named in `taps` are
    also asked for the vessels directly, through heads that are thrown away.
    """

    def __init__(self, network: keras.Model, size: tuple[int, int], seed: int, taps: Sequence[str] = ()) -> None:
        heads = [keras.layers.Conv2D(1, 1, activation="sigmoid", dtype="float32") for _ in taps]
        tapped = [head(network.get_layer(name).output) for head, name in zip(heads, taps, strict=True)]
        super().__init__(keras.Model(network.input, {"classes": network.output, "taps": tapped}), size, seed)

    def loss_of(self, batch: dict[str, Tensor], dice: Dice) -> Tensor:
        # A tile is mostly black, so others are laid under it.
        tiles, *others = ops.unstack(batch["pictures"], axis=1)
        for other in others:
            empty = ops.max(tiles, -1, keepdims=True) == 0
            tiles = ops.where(ops.logical_and(empty, dice.chance(0.75) > 0), other, tiles)
        for axis in (1, 2):
            tiles = ops.where(dice.chance(0.5 if axis == 2 else 0.15) > 0, ops.flip(tiles, axis), tiles)
        images, cover = ops.cast(tiles[..., :3], "float32"), ops.cast(tiles[..., 3:], "float32") / 255
        mask = ops.cast(ops.max(images, -1, keepdims=True) > 0, "float32")
        images = other_camera(images, dice, strength=0.5) + dice.normal(1, (*self.size, 1)) * dice.uniform(0, 1.3) ** 2
        outputs = self.network(ops.clip(images, 0, 255) * mask, training=True)

        def cross_entropy(predicted: Tensor) -> Tensor:
            step = self.size[1] // predicted.shape[2]
            truth, weight = (ops.average_pool(x, step, step, "same") if step > 1 else x for x in (cover, mask))
            return ops.sum(ops.binary_crossentropy(truth, predicted) * weight) / (ops.sum(weight) + 1)

        vessels = outputs["classes"][..., 1:]
        helped = sum(cross_entropy(tap) for tap in outputs["taps"])
        return cross_entropy(vessels) + 0.3 * _dice_loss(vessels * mask, cover) + 0.1 * helped


class DescriptorLesson(Lesson):
    """Each map must pick out the other view of its eye from the batch (InfoNCE), and name its gaze.

    Unlike the identity softmax of eq. 13.4, this scales to any number of identities, and trains the cosine itself.
    """

    def __init__(self, network: keras.Model, size: tuple[int, int], seed: int, whole_frame: bool) -> None:
        super().__init__(network, size, seed)
        self.whole_frame = whole_frame

    def loss_of(self, batch: dict[str, Tensor], dice: Dice) -> Tensor:
        """The second half of the batch shows the eyes of the first, in the same order."""
        maps = ops.cast(batch["pictures"], "float32")[..., None] / 255
        mirrored = batch["mirrored"][:, None, None, None]
        maps = self._framed(self._degraded(maps, dice), mirrored, dice)
        outputs = self.network(maps, training=True)

        first, second = ops.split(ops.normalize(outputs["descriptor"]), 2)
        logits, partner = first @ ops.transpose(second) / 0.06, ops.arange(dice.batch // 2)
        picking = sum(
            ops.sparse_categorical_crossentropy(partner, side, from_logits=True)
            for side in (logits, ops.transpose(logits))
        )
        sideways = batch["gaze"] < GAZES.index("straight")
        gaze = ops.where(ops.logical_and(sideways, batch["mirrored"] > 0), 1 - batch["gaze"], batch["gaze"])
        return ops.mean(picking) / 2 + 0.3 * ops.mean(ops.sparse_categorical_crossentropy(gaze, outputs["gaze"]))

    @staticmethod
    def _degraded(maps: Tensor, dice: Dice) -> Tensor:
        """Uneven strength, parts lost to glare, and faint lines that belong to another eye."""
        size = maps.shape[1:3]
        uneven = dice.field(size, 10)
        lost = ops.clip((uneven - dice.uniform(0.7, 3.5)) * 3, 0, 1)
        stray = ops.roll(maps, 1, 0) * ops.relu(-uneven) * dice.uniform(0, 0.4) ** 2
        maps = ops.power(maps + 1e-6, dice.log_uniform(0.8, 1.25)) * dice.log_uniform(0.7, 1.3)
        return ops.clip(maps * ops.exp(-0.2 * uneven) * (1 - lost) + stray, 0, 1)

    def _framed(self, maps: Tensor, mirrored: Tensor, dice: Dice) -> Tensor:
        """As a whole photograph's map would look, or as the window does under an imperfect iris fit."""
        _, rows, columns, _ = maps.shape
        iris = columns * WINDOW_IRIS / WINDOW[1]
        if self.whole_frame:
            width = iris / dice.log_uniform(0.15, 0.53)
            height = width / dice.uniform(1.3, 1.9)
            shift_x = dice.uniform(-1, 1) * (0.3 * ops.relu(width - 2.6 * iris) + 0.3 * iris)
            shift_y = dice.uniform(-1, 1) * (0.3 * ops.relu(height - 1.4 * iris) + 0.12 * iris)
        else:
            width = columns * ops.exp(dice.normal(0.04))
            height, shift_x, shift_y = width * rows / columns, dice.normal(iris / 40), dice.normal(iris / 40)
            # Close frames cut the corners off.
            reach = iris * dice.uniform(0.95, 3.5)
            maps *= ops.cast(
                ops.abs(unit_grid((rows, columns))[0] * columns + dice.normal(iris / 8)) < reach, "float32"
            )
        softness = dice.uniform(0, 0.9) ** 2 * iris / 160
        maps = blur(maps, softness + 0.33 * height / self.size[0], softness + 0.33 * width / self.size[1])
        x, y = unit_grid(self.size)
        x, y = rotate(x * width * (1 - 2 * mirrored) + shift_x, y * height + shift_y, dice.normal(2.5))
        inside = ops.logical_and(ops.abs(x) < columns / 2, ops.abs(y) < rows / 2)
        return bilinear(maps, x + columns / 2, y + rows / 2) * ops.cast(inside, "float32")
