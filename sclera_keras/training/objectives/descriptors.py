"""The objectives of the shipped ScleraNETs, on maps of the window around the iris."""

from dataclasses import dataclass
from typing import NamedTuple

import keras
from keras import ops

from sclera_keras.eye import GAZES, WINDOW, WINDOW_IRIS
from sclera_keras.models.layers import Tensor
from sclera_keras.models.losses import known_label_cross_entropy
from sclera_keras.models.scleranet import with_identity_head
from sclera_keras.training.losses import identity_and_gaze_loss, info_nce
from sclera_keras.training.objectives.base import Objective
from sclera_keras.training.randomness import RandomGenerator
from sclera_keras.training.transforms import blur, rotate, sample_bilinear, unit_grid

_MIRRORED_GAZES = [GAZES.index({"left": "right", "right": "left"}.get(gaze, gaze)) for gaze in GAZES]
_ANTIALIASING = 0.33  # the blur's sigma, in pixels of the network's input


class MapPair(NamedTuple):
    """Two views of one eye.

    Attributes:
        maps: uint8 (2, rows, columns): vessel probabilities in 0-255, over the window around the iris, at any scale.
        gazes: int32 (2,) indices into `GAZES`.
    """

    maps: Tensor
    gazes: Tensor


@dataclass(frozen=True)
class DescriptorObjective(Objective[MapPair, Tensor]):
    """Pick out the other view of the same eye from the batch (InfoNCE), and name the gaze.

    Unlike the identity softmax of eq. 13.4, this scales to any number of identities, and trains the cosine itself.
    An example is a pair, so the network sees twice the batch. Each replica finds its impostors in its own share.

    Attributes:
        size: The rows and columns of the network's input.
        temperature: See `info_nce`.
        gaze_weight: Of the gaze's cross-entropy, beside InfoNCE, whose weight is 1.
    """

    size: tuple[int, int]
    temperature: float = 0.06
    gaze_weight: float = 0.3

    def augment(self, examples: MapPair, seed: Tensor) -> tuple[Tensor, Tensor]:
        """All first views come before all second views, and the targets are their gazes."""
        pairs = examples.maps.shape[0]
        random = RandomGenerator(2 * pairs, seed)
        maps = ops.concatenate(ops.unstack(examples.maps, axis=1))
        maps = ops.cast(maps, "float32")[..., None] / 255
        gazes = ops.concatenate(ops.unstack(examples.gazes, axis=1))

        # A mirror image is another eye, so both views are mirrored or neither is.
        mirrored = ops.tile(random.bernoulli(0.5)[:pairs], (2, 1, 1, 1))
        return _reframe(_degrade(maps, random), self.size, mirrored, random), _as_seen(gazes, mirrored)

    def losses(self, outputs: dict[str, Tensor], targets: Tensor) -> Tensor:
        """One loss for each pair."""
        first, second = ops.split(outputs["descriptor"], 2)
        gaze_by_view = ops.reshape(known_label_cross_entropy(outputs["gaze"], targets), (2, -1))
        return info_nce(first, second, self.temperature) + self.gaze_weight * ops.mean(gaze_by_view, 0)


class LabelledMap(NamedTuple):
    """One view of an eye: a map as in `MapPair`, the eye's number, and an index into `GAZES` or -1. Both are int32."""

    map: Tensor
    identity: Tensor
    gaze: Tensor


@dataclass(frozen=True)
class IdentityObjective(Objective[LabelledMap, dict[str, Tensor]]):
    """Name the eye and its gaze with the paper's two softmax heads (eq. 13.4), from a map that is refocused afresh.

    Attributes:
        size: The rows and columns of the network's input.
        identities: How many eyes there are. The mirror image of each is one more.
    """

    size: tuple[int, int]
    identities: int

    def model_for(self, network: keras.Model) -> keras.Model:
        return with_identity_head(network, 2 * self.identities)

    def augment(self, examples: LabelledMap, seed: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        random = RandomGenerator(examples.map.shape[0], seed)
        maps = ops.cast(examples.map, "float32")[..., None] / 255
        mirrored = random.bernoulli(0.5)
        identities = 2 * examples.identity + ops.cast(mirrored[:, 0, 0, 0], "int32")
        targets = {"identity": identities, "gaze": _as_seen(examples.gaze, mirrored)}
        return _reframe(_defocus_parts(maps, random), self.size, mirrored, random), targets

    def losses(self, outputs: dict[str, Tensor], targets: dict[str, Tensor]) -> Tensor:
        return identity_and_gaze_loss(outputs, targets, gaze_weight=1.0)


def _as_seen(gazes: Tensor, mirrored: Tensor) -> Tensor:
    """Swap left and right where the map is mirrored. An unknown gaze stays -1."""
    swapped = ops.take(ops.array(_MIRRORED_GAZES, "int32"), ops.maximum(gazes, 0))
    return ops.where(ops.logical_and(mirrored[:, 0, 0, 0] > 0, gazes >= 0), swapped, gazes)


def _reframe(maps: Tensor, size: tuple[int, int], mirrored: Tensor, random: RandomGenerator) -> Tensor:
    _, rows, columns, _ = maps.shape
    iris_width = columns * WINDOW_IRIS / WINDOW[1]
    # An imperfect fit of the iris would scale and shift the window.
    scale = ops.exp(random.normal(0.04))
    width = columns * scale
    height = rows * scale
    shift_x = random.normal(iris_width / 40)
    shift_y = random.normal(iris_width / 40)
    maps = _cut_off_corners(maps, iris_width, random)

    defocus = random.uniform(0, 0.9) ** 2 * iris_width / 160  # up to half a percent of the iris
    sigma_y = defocus + _ANTIALIASING * height / size[0]
    sigma_x = defocus + _ANTIALIASING * width / size[1]
    maps = blur(maps, sigma_y, sigma_x)

    x, y = unit_grid(size)
    x = x * width * (1 - 2 * mirrored) + shift_x
    y = y * height + shift_y
    x, y = rotate(x, y, degrees=random.normal(2.5))
    inside = ops.logical_and(ops.abs(x) < columns / 2, ops.abs(y) < rows / 2)
    return sample_bilinear(maps, x + columns / 2, y + rows / 2) * ops.cast(inside, "float32")


def _defocus_parts(maps: Tensor, random: RandomGenerator) -> Tensor:
    """A close-up's depth of field is shallow. Outside it, a network at full resolution sees sclera but no vessels."""
    floor = ops.minimum(maps, random.log_uniform(0.008, 0.05))
    focus = ops.clip(random.uniform(0, 1) + 0.8 * random.smooth_field(maps.shape[1:3], cells=8), 0.1, 1)
    return floor + (maps - floor) * focus**2 * random.log_uniform(0.25, 1)


def _degrade(maps: Tensor, random: RandomGenerator) -> Tensor:
    """Uneven strength, parts lost to glare, and faint lines that belong to another eye."""
    unevenness = random.smooth_field(maps.shape[1:3], cells=10)
    lost = ops.clip((unevenness - random.uniform(0.7, 3.5)) * 3, 0, 1)
    stray_lines = ops.roll(maps, 1, 0) * ops.relu(-unevenness) * random.uniform(0, 0.4) ** 2
    gamma = random.log_uniform(0.8, 1.25)
    gain = random.log_uniform(0.7, 1.3) * ops.exp(-0.2 * unevenness)
    return ops.clip(ops.power(maps + 1e-6, gamma) * gain * (1 - lost) + stray_lines, 0, 1)


def _cut_off_corners(maps: Tensor, iris_width: float, random: RandomGenerator) -> Tensor:
    """A close photograph may not reach the corners of the eye."""
    _, rows, columns, _ = maps.shape
    x, _ = unit_grid((rows, columns))
    half_width = iris_width * random.uniform(0.95, 3.5)
    centre = random.normal(iris_width / 8)
    return maps * ops.cast(ops.abs(x * columns - centre) < half_width, "float32")
