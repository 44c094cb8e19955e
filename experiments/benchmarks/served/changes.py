"""What is done to the close-ups before an export sees them. Each takes RGB uint8 and the iris in it."""

from collections.abc import Callable

import numpy as np

from experiments.benchmarks.close_ups.conditions import Condition, centred_under, faint_red_marks
from sclera_keras.datasets.synthetic import mark_patterns
from sclera_keras.eye import Iris
from sclera_keras.io.cutting import Cut, turn

Change = Callable[[np.ndarray, Iris], np.ndarray]


def _tilted(degrees: float) -> Change:
    return lambda image, iris: Cut(complex(iris.x, iris.y), turn(-degrees), (image.shape[0], image.shape[1])).of(image)


def _of(condition: Condition) -> Change:
    return lambda image, iris: condition(image, iris, np.random.default_rng(0))


OF_THE_PROBE: dict[str, Change] = {
    "upside down": lambda image, iris: np.rot90(image, 2),
    "on its left side": lambda image, iris: np.rot90(image),
    "on its right side": lambda image, iris: np.rot90(image, -1),
    "tilted by 15°": _tilted(15),
    "tilted by 45°": _tilted(45),
    "mirrored": lambda image, iris: np.fliplr(image),
}
OF_BOTH: dict[str, Change] = {
    "centred, branches at 0.35": _of(centred_under(mark_patterns.branches, 0.35)),
    **{name: _of(condition) for name, condition in faint_red_marks().items()},
}
