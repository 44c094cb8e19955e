"""Removing a mark, such as a watermark or lint on the lens, by its colour. It needs no weights.

Blood absorbs green and blue, and passes red. So there are two mixtures of the channels in which vessels vanish.
Whatever they show is a mark, and is subtracted from green. That leaves the vessels, even those under the mark. A mark
with the colour of blood cannot be subtracted, and is painted over where a network has found it.

An `image` is part of the window, as float32 RGB in 0-255. Lengths are in its pixels, and contrasts are shares of the
local level.
"""

from typing import NamedTuple

import tensorflow as tf

from sclera_keras.pipeline.graph.image_ops import blur, colour_planes, dilate, masked_mean, ramp
from sclera_keras.pipeline.graph.ridges import ridge_strength

# A vessel's contrast in red and in blue, over that in green, as real close-ups show it.
RED_ABSORPTION = 0.15
BLUE_ABSORPTION = 0.95

# Finding marks with no network. Depths are those of `ridge_strength`.
MIN_RED_SHARE = 0.75  # of a line's depth in green; heavy compression greys a vessel, but leaves it shallow
CLEAR_DEPTH = 0.04
FAINT_DEPTH = 0.012
MAX_MARKED_SHARE = 0.2  # of the pattern. Lashes and their shadows took up to 0.13 of it, and sparse lint 0.25.
MARGIN = 2
# Where a network sees marks on this share of the picture, brown lines count too. Elsewhere they are lashes.
MIN_SUSPECT_AREA = 0.004
BROWN_RED_SHARE = 0.65
_SUSPECT_PROBABILITY = 0.3

# Telling that marks are the colour of blood. Purple ones had a share of 0.51 at most, and clear red ones 0.59 at least.
MAX_RED_DEPTH = 0.4  # of a line's depth in green
MIN_BLOODY_SHARE = 0.55  # of the marked lines
# Compression leaves a pixel of a faint mark any colour, so its depths are summed too. Purple is then shallow in blue.
MAX_SUMMED_RED_DEPTH = 0.6
MIN_SUMMED_BLUE_DEPTH = 0.9
MIN_BLOODY_AREA = 0.03  # of the picture

# Cancelling them.
LEVEL_SIGMA = 8.0
BAND_SIGMAS = (1.0, 3.0)  # the mark's colour is fitted to detail between these, which is what a ridge filter sees
FIT_SIGMA = 14.0  # the sclera's own colour changes over greater distances
NOISE = 1e-3  # where marks are fainter than this, little is subtracted
MIN_TRANSMISSION = 0.3
MAX_CONTRAST = 0.5

# Painting over what is left.
UNEXPLAINED_SHARES = (0.15, 0.65)  # of a mark's energy: from where it begins to be painted over, to where it is wholly
PAINT_SIGMA = 2.0
WIDE_PAINT_WEIGHT = 0.02  # of a mean over `LEVEL_SIGMA`, which fills the middle of a thick mark


class Unmixed(NamedTuple):
    """The green channel's contrast, as two planes. Each is negative where it is dark."""

    vessels: tf.Tensor
    marks: tf.Tensor


class _Fit(NamedTuple):
    weights: tuple[tf.Tensor, tf.Tensor]
    unexplained: tf.Tensor  # the share of the marks' energy in green


def bloodless_lines(
    image: tf.Tensor, green_ridges: tf.Tensor, strength: tf.Tensor, marks: tf.Tensor | None = None
) -> tf.Tensor:
    """A plane that is 1 on and beside lines that are dark in red too, as grey, blue and green marks are.

    It is all 0 unless such lines make up much of the pattern's `strength`, so an unmarked photograph is left alone.
    It is also 0 for a grey photograph, where every vessel is grey. `marks` is a network's probability of them.
    """
    red, green, _ = colour_planes(image)
    energy = tf.square(strength)
    clear_energy = energy * tf.cast(green_ridges > CLEAR_DEPTH, tf.float32)
    enough = MAX_MARKED_SHARE * tf.reduce_sum(energy)

    def found() -> tf.Tensor:
        suspect_area = 0.0 if marks is None else tf.reduce_mean(tf.cast(marks > _SUSPECT_PROBABILITY, tf.float32))
        red_share = tf.where(suspect_area > MIN_SUSPECT_AREA, BROWN_RED_SHARE, MIN_RED_SHARE)
        bloodless = tf.cast(ridge_strength(tf.math.log1p(red)) > red_share * green_ridges, tf.float32)
        is_marked = (tf.reduce_sum(clear_energy * bloodless) > enough) & tf.reduce_any(red != green)
        lines = bloodless * tf.cast(green_ridges > FAINT_DEPTH, tf.float32)
        return tf.cond(is_marked, lambda: dilate(lines, MARGIN), lambda: tf.zeros_like(red))

    # Where all the clear lines together would not be enough, filtering red is spared.
    return tf.cond(tf.reduce_sum(clear_energy) > enough, found, lambda: tf.zeros_like(red))


def are_many_and_bloody(image: tf.Tensor, marks: tf.Tensor) -> tf.Tensor:
    """Whether a picture is covered in marks of the colour of blood, given a network's probability of `marks`."""
    red, green, blue = (ridge_strength(tf.math.log1p(plane)) for plane in colour_planes(image))
    lines = tf.cast((marks > 0.5) & (green > FAINT_DEPTH), tf.float32)
    area = tf.reduce_mean(lines)
    bloody = tf.reduce_mean(lines * tf.cast(red < MAX_RED_DEPTH * green, tf.float32))
    in_red, in_blue = (tf.reduce_sum(lines * depth) / (tf.reduce_sum(lines * green) + 1e-9) for depth in (red, blue))
    are_faintly_red = (area > MIN_BLOODY_AREA) & (in_red < MAX_SUMMED_RED_DEPTH) & (in_blue > MIN_SUMMED_BLUE_DEPTH)
    return are_faintly_red | ((bloody > MIN_BLOODY_AREA) & (bloody > MIN_BLOODY_SHARE * area))


def unmix(image: tf.Tensor, sclera: tf.Tensor, marks: tf.Tensor) -> Unmixed:
    """Separate vessels from marks, by fitting the marks' colour around each pixel. `marks` is their rough mask."""
    levels = [plane + 1 for plane in colour_planes(image)]
    red, green, blue = (level / (masked_mean(level * sclera, sclera, LEVEL_SIGMA) + 1) - 1 for level in levels)
    bloodless = (red - RED_ABSORPTION * green, blue - BLUE_ABSORPTION * green)
    fit = _regress(green, bloodless, sclera, marks)
    of_marks = fit.weights[0] * bloodless[0] + fit.weights[1] * bloodless[1]
    # A mark dims what lies under it, which would leave its shape in the pattern.
    of_vessels = (green - of_marks) / tf.maximum(1 + of_marks, MIN_TRANSMISSION)
    of_vessels = tf.clip_by_value(of_vessels, -MAX_CONTRAST, MAX_CONTRAST)
    left = dilate(marks, 1) * ramp(fit.unexplained, *UNEXPLAINED_SHARES)
    return Unmixed(_paint_over(of_vessels, left, sclera), of_marks)


def _regress(target: tf.Tensor, terms: tuple[tf.Tensor, tf.Tensor], sclera: tf.Tensor, marks: tf.Tensor) -> _Fit:
    """A ridge regression of the target's detail on the terms', over the marks near each pixel."""
    fine, coarse = BAND_SIGMAS
    y, a, b = (blur(plane * sclera, fine) - blur(plane * sclera, coarse) for plane in (target, *terms))

    def mean(product: tf.Tensor) -> tf.Tensor:
        return masked_mean(product * marks * sclera, sclera, FIT_SIGMA)

    aa = mean(a * a) + NOISE**2
    bb = mean(b * b) + NOISE**2
    ab = mean(a * b)
    ay = mean(a * y)
    by = mean(b * y)
    determinant = aa * bb - ab * ab
    weights = ((bb * ay - ab * by) / determinant, (aa * by - ab * ay) / determinant)
    return _Fit(weights, unexplained=1 - (weights[0] * ay + weights[1] * by) / (mean(y * y) + 1e-9))


def _paint_over(plane: tf.Tensor, cover: tf.Tensor, sclera: tf.Tensor) -> tf.Tensor:
    """Replace what `cover` covers with the mean of the sclera around it."""
    known = (1 - cover) * sclera
    wide_mean = masked_mean(plane * known, known, LEVEL_SIGMA)
    paint = (blur(plane * known, PAINT_SIGMA) + WIDE_PAINT_WEIGHT * wide_mean) / (
        blur(known, PAINT_SIGMA) + WIDE_PAINT_WEIGHT
    )
    return plane + cover * (paint - plane)
