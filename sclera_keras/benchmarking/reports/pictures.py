"""Pictures of what was found in an eye, and of how two eyes match."""

from collections.abc import Sequence
from itertools import combinations, zip_longest
from pathlib import Path

import cv2
import numpy as np

from sclera_keras.eye import Eye
from sclera_keras.io import images
from sclera_keras.matching import dense, features, geometric
from sclera_keras.matching.geometric import Match
from sclera_keras.matching.placement import Placement

_OUTLINE_RGB = (0, 230, 120)
_VESSEL_RGB = (0, 70, 255)
_IRIS_RGB = (255, 200, 0)
_VESSEL_GAIN = 1.5  # from a vessel's probability to its opacity
_ROWS_AT_A_TIME = 256  # so that a large photograph is never held in floats
_SIDE_PER_LINE_WIDTH = 700  # lines thicken with the photograph's longer side
_SUBPIXEL_BITS = 4  # OpenCV takes fractions of a pixel in fixed point

_OFF_SCLERA_GREY = 190
_MAX_COLOUR_LEVEL = 220  # so that no match is drawn near white
_KEYPOINT_RADIUS = 3  # pixels
_LINE_OPACITY = 0.25  # faint lines leave the vessels visible
_MAX_STEM_LENGTH = 80  # characters, so that two stems fit in one file name


def overlay(image: np.ndarray, eye: Eye) -> np.ndarray:
    """A copy of an RGB `image`, with the vessels in blue, the sclera's outline in green and the iris in yellow."""
    picture = image.copy()
    for top in range(0, len(picture), _ROWS_AT_A_TIME):
        rows = slice(top, top + _ROWS_AT_A_TIME)
        sclera_pixels = picture[rows][eye.sclera[rows]].astype(np.float32)
        opacity = np.minimum(_VESSEL_GAIN * eye.vessels[rows][eye.sclera[rows]], 1)[:, None]
        picture[rows][eye.sclera[rows]] = sclera_pixels + (_VESSEL_RGB - sclera_pixels) * opacity

    line_width = max(1, round(max(image.shape) / _SIDE_PER_LINE_WIDTH))
    outlines, _ = cv2.findContours(eye.sclera.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, outlines, -1, _OUTLINE_RGB, line_width)
    if outlines:
        scale = 2**_SUBPIXEL_BITS
        # `Iris` measures from the first pixel's corner, and OpenCV from its centre.
        centre = (round(scale * (eye.iris.x - 0.5)), round(scale * (eye.iris.y - 0.5)))
        radius = round(scale * eye.iris.radius)
        cv2.circle(picture, centre, radius, _IRIS_RGB, line_width, cv2.LINE_AA, shift=_SUBPIXEL_BITS)
    return picture


def side_by_side(first: np.ndarray, second: np.ndarray, match: Match) -> np.ndarray:
    """Two uint8 vessel patterns as one RGB picture, with each pair of matched keypoints joined in its own colour."""
    patterns = np.hstack([first, second])
    grey = np.where(patterns > 0, 255 - patterns, _OFF_SCLERA_GREY).astype(np.uint8)
    without_lines = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    with_lines = without_lines.copy()

    second_origin = np.array([first.shape[1], 0])
    segments = np.stack([match.first, match.second + second_origin], axis=1).round().astype(int).tolist()
    colours = np.random.default_rng(0).integers(0, _MAX_COLOUR_LEVEL, (len(segments), 3)).tolist()
    for (start, end), colour in zip(segments, colours, strict=True):
        cv2.line(with_lines, start, end, colour, 1, cv2.LINE_AA)
        for canvas in (without_lines, with_lines):
            cv2.circle(canvas, start, _KEYPOINT_RADIUS, colour, cv2.FILLED, cv2.LINE_AA)
            cv2.circle(canvas, end, _KEYPOINT_RADIUS, colour, cv2.FILLED, cv2.LINE_AA)
    return cv2.addWeighted(without_lines, 1 - _LINE_OPACITY, with_lines, _LINE_OPACITY, 0)


def draw_pairs(patterns: Sequence[tuple[Path, np.ndarray]], folder: Path, placements: Sequence[Placement] = ()) -> None:
    """Save `side_by_side` for each pair of patterns, as `<number>_<stem>_<stem>.png`.

    With each eye's placement, keypoints on a watermark or lens dirt are left out, as they are from a score.
    """
    stems = [path.stem[:_MAX_STEM_LENGTH] for path, _ in patterns]
    pixels = [pattern for _, pattern in patterns]
    keypoints = [features.extract(*each, is_dense=True) for each in zip_longest(pixels, placements)]
    for number, (left, right) in enumerate(combinations(range(len(patterns)), 2), start=1):
        match = geometric.match(keypoints[left], keypoints[right], dense.judge)
        picture = side_by_side(pixels[left], pixels[right], match)
        images.write_png(folder / f"{number}_{stems[left]}_{stems[right]}.png", picture)
