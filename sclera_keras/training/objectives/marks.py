"""The objective of a vessel network that sees through marks."""

from dataclasses import dataclass
from typing import NamedTuple

from keras import ops

from sclera_keras.models.layers import Tensor
from sclera_keras.training.objectives.base import Objective
from sclera_keras.training.objectives.colour import jitter_colour
from sclera_keras.training.randomness import RandomGenerator

_LOG_FLOOR = 1e-6
_LOSS_SCALE = 10.0  # vessels are rare, so the mean is small beside the optimizer's limit on the gradient


class MarkedExample(NamedTuple):
    """A tile of the window with nothing masked, so that a mark can be seen to run on over the lids and the iris.

    Attributes:
        image: float32 (rows, columns, 3), RGB in 0-255.
        labels: float32 (rows, columns, 3) in 0-1: vessels, marks and the sclera. A vessel under a mark still counts.
    """

    image: Tensor
    labels: Tensor


@dataclass(frozen=True)
class MarkedVesselObjective(Objective[MarkedExample, Tensor]):
    """Give each pixel to one of three classes: background, vessel or mark.

    Attributes:
        surroundings_weight: Of a pixel off the sclera. One on it weighs 1.
        mark_weight: Of telling marks from the background, beside finding the vessels, whose weight is 1.
        leak_weight: Added to the weight of a marked pixel, since a mark taken for a vessel lets a stranger in.
        colour_strength: See `jitter_colour`.
    """

    surroundings_weight: float = 0.15
    mark_weight: float = 0.5
    leak_weight: float = 1.5
    colour_strength: float = 0.45

    def augment(self, examples: MarkedExample, seed: Tensor) -> tuple[Tensor, Tensor]:
        """The material has already framed, marked and degraded the tiles."""
        random = RandomGenerator(examples.image.shape[0], seed)
        in_frame = ops.cast(ops.max(examples.image, -1, keepdims=True) > 0, "float32")
        return jitter_colour(examples.image, random, self.colour_strength) * in_frame, examples.labels

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Two cross-entropies: of a vessel, and of a mark where there is no vessel."""
        background, vessel, mark = ops.unstack(outputs + _LOG_FLOOR, axis=-1)
        true_vessel, true_mark, sclera = ops.unstack(targets, axis=-1)
        no_vessel = ops.log(background + mark)

        of_vessels = -true_vessel * ops.log(vessel) - (1 - true_vessel) * no_vessel
        of_marks = no_vessel - true_mark * ops.log(mark) - (1 - true_mark) * ops.log(background)
        losses = (1 + self.leak_weight * true_mark) * of_vessels + self.mark_weight * (1 - true_vessel) * of_marks
        weights = ops.maximum(sclera, self.surroundings_weight)
        return _LOSS_SCALE * ops.mean(weights * losses, (1, 2))
