"""What the scanner takes for an eye and is none. The inspector sees little else in use, so it learns from these."""

from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np
import tensorflow as tf

from sclera_keras.io.files import read_arrays
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.finder.scanning import peaks_of
from sclera_keras.pipeline.presets import Network
from sclera_keras.training.material import Arrays

Scanner = Callable[[np.ndarray], np.ndarray]

_SIDES = (448, 224, 112, 56, 24)  # of a scene, at each level of its pyramid
_MIN_ODDS = -3.5
_MAX_SIZE_RATIO = 3.5  # beside an iris, a proposal that is nearer to its size than this is that iris


def runnable(network: Network) -> Scanner:
    """The scanner's `network` as a function of one RGB picture."""
    model = fold_batch_norm(network.build())
    signature = [tf.TensorSpec((None, None, 3), tf.uint8)]
    run = tf.function(lambda image: model(tf.cast(image[None], tf.float32))[0], signature, autograph=False)
    return lambda image: run(image).numpy()


def false_proposals(scanner: Scanner, scenes: Mapping[int, Path], number: int) -> Arrays:
    """Scan one square scene. `proposals` is float32 (n, 4): the x, y, radius and log odds of each that is no eye."""
    scene = read_arrays(scenes[number])
    image = scene["image"]
    found = [
        peak.enlarged(len(image) / side)
        for side in _SIDES
        if side < len(image)
        for peak in peaks_of(scanner(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)), _MIN_ODDS)
    ]
    for x, y, radius, *_ in scene["eyes"]:
        found = [
            peak
            for peak in found
            if abs(peak.centre - complex(x, y)) > max(peak.width, 2 * radius)
            or peak.width > 2 * radius * _MAX_SIZE_RATIO
        ]
    return {"proposals": np.array([(*peak.iris, peak.odds) for peak in found], np.float32).reshape(-1, 4)}
