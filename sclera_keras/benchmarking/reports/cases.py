"""Pictures of single photographs: each system's map, and its errors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sclera_keras.benchmarking.figures.results import Example
from sclera_keras.benchmarking.reports import plots
from sclera_keras.io import images

# They stay apart for a reader who cannot tell red from green.
COLOURS = {"found": (235, 235, 235), "missed": (0, 130, 255), "false": (255, 130, 0)}
_DIMMING = 0.45  # of the photograph behind them


def errors_picture(photograph: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """An RGB uint8 `photograph`, with the pixels of a `predicted` mask and of the `truth` in the `COLOURS`."""
    picture = (photograph * _DIMMING).astype(np.uint8)
    picture[truth & predicted] = COLOURS["found"]
    picture[truth & ~predicted] = COLOURS["missed"]
    picture[~truth & predicted] = COLOURS["false"]
    return picture


def save_examples(examples: Sequence[Example], paths: Sequence[Path]) -> None:
    """Draw some `examples` with each system's map above its errors, as the paper does, and save that at the `paths`."""
    columns: dict[str, list[np.ndarray]] = {}
    for example in examples:
        photograph = images.read_image(example.path)
        truth, cases = example.read()
        pairs = {"Photograph and truth ": (photograph, truth)}
        for name, case in cases.items():
            pairs[name] = (
                np.round(255 * case.probability).astype(np.uint8),
                errors_picture(photograph, truth, case.predicted),
            )
        for name, pair in pairs.items():
            columns.setdefault(name, []).extend(map(plots.thumbnail, pair))
    figure = plots.picture_grid(columns)
    figure.supxlabel("Each map is above its errors: blue is missed, and orange is false.", fontsize=8)
    for path in paths:
        plots.save(figure, path)
