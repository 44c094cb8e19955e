"""Pictures of what was found, as RGB uint8 arrays."""

import cv2
import numpy as np

from sclera_keras.eye import Eye
from sclera_keras.matching.geometric import Match

_OUTLINE, _VESSEL, _IRIS = (0, 230, 120), (0, 70, 255), (255, 200, 0)


def overlay(image: np.ndarray, eye: Eye) -> np.ndarray:
    """The photograph with its vessels in blue, its sclera outlined in green and its iris in yellow."""
    picture, pen = image.copy(), max(1, round(max(image.shape) / 700))
    under = picture[eye.sclera].astype(np.float32)
    picture[eye.sclera] = under + (_VESSEL - under) * np.minimum(1.5 * eye.vessels[eye.sclera], 1)[:, None]
    outlines, _ = cv2.findContours(eye.sclera.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, outlines, -1, _OUTLINE, pen)
    if outlines:
        x, y, radius = (round(16 * value) for value in (eye.iris.x - 0.5, eye.iris.y - 0.5, eye.iris.radius))
        cv2.circle(picture, (x, y), radius, _IRIS, pen, cv2.LINE_AA, shift=4)
    return picture


def side_by_side(first: np.ndarray, second: np.ndarray, match: Match) -> np.ndarray:
    """Two vessel patterns, dark on white, with each pair of matched places joined in a colour of its own."""
    patterns = np.hstack([first, second])
    picture = cv2.cvtColor(np.where(patterns > 0, 255 - patterns, 190).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    lines = picture.copy()
    ends = np.stack([match.first, match.second + np.array([first.shape[1], 0])], 1).round().astype(int).tolist()
    colours = np.random.default_rng(0).integers(0, 220, (len(ends), 3)).tolist()
    for (start, end), colour in zip(ends, colours, strict=True):
        cv2.line(lines, start, end, colour, 1, cv2.LINE_AA)
        for canvas in (picture, lines):
            cv2.circle(canvas, start, 3, colour, -1, cv2.LINE_AA)
            cv2.circle(canvas, end, 3, colour, -1, cv2.LINE_AA)
    # Faint lines leave the vessels visible.
    return cv2.addWeighted(picture, 0.75, lines, 0.25, 0)
