"""What is done to the close-ups before an export sees them. Each takes RGB uint8 and the iris in it."""

from collections.abc import Callable

import cv2
import numpy as np

from sclera_keras.datasets.synthetic import mark_patterns
from sclera_keras.datasets.synthetic.marks import Ink, Mark
from sclera_keras.eye import Iris
from sclera_keras.io.cutting import Cut, turn

Change = Callable[[np.ndarray, Iris], np.ndarray]

_CENTRED_SIZE, _CENTRED_IRIS = (600, 1000), 300  # pixels


def _tilted(degrees: float) -> Change:
    return lambda image, iris: Cut(complex(iris.x, iris.y), turn(-degrees), (image.shape[0], image.shape[1])).of(image)


def _centred_under(pattern: mark_patterns.Pattern, opacity: float) -> Change:
    """The worst case for a mark: it has the colour of blood, and every iris lies at the same pixels."""
    mark = Mark.of(pattern, Ink((190, 40, 45), opacity), np.random.default_rng(1), 0.7)

    def marked(image: np.ndarray, iris: Iris) -> np.ndarray:
        cut = Cut(complex(iris.x, iris.y), max(2 * iris.radius, 1) / _CENTRED_IRIS, _CENTRED_SIZE)
        return mark.apply(cut.of(image, cv2.BORDER_REPLICATE))

    return marked


OF_THE_PROBE: dict[str, Change] = {
    "upside down": lambda image, iris: np.rot90(image, 2),
    "on its left side": lambda image, iris: np.rot90(image),
    "on its right side": lambda image, iris: np.rot90(image, -1),
    "tilted by 15°": _tilted(15),
    "tilted by 45°": _tilted(45),
    "mirrored": lambda image, iris: np.fliplr(image),
}
OF_BOTH: dict[str, Change] = {
    "red branches": _centred_under(mark_patterns.branches, 0.35),
    "faint red fibres": _centred_under(mark_patterns.fibres, 0.15),
    "red scratches": _centred_under(mark_patterns.scratches, 0.25),
}
