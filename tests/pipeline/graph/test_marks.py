"""Seeing through marks, on a painted sclera whose vessels are known."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sclera_keras.datasets.synthetic.marks import Ink
from sclera_keras.pipeline.graph import image_ops
from sclera_keras.pipeline.graph.marks import are_many_and_bloody, bloodless_lines, unmix
from sclera_keras.pipeline.graph.ridges import ridge_strength
from sclera_keras.pipeline.graph.window import Box

SHAPE = (96, 128)
INSIDE = np.s_[16:-16, 16:-16]
ROWS, COLUMNS = np.indices(SHAPE)
VESSELS = ndimage.gaussian_filter(np.float32((ROWS + 5 * np.sin(COLUMNS / 9)) % 19 < 2), 0.8)
STRIPES = ndimage.gaussian_filter(np.float32(COLUMNS % 17 < 2), 0.6)
EYE = np.float32([225, 210, 200] * (1 - 0.05 * VESSELS[..., None] * [0.15, 1, 0.95]))
ALL = np.ones(SHAPE, np.float32)


def likeness(plane, truth):
    return np.corrcoef(ridge_strength(tf.constant(plane, tf.float32))[INSIDE].numpy().ravel(), truth[INSIDE].ravel())[
        0, 1
    ]


def unmixed(ink, marks):
    marked = np.float32(ink.apply(EYE, STRIPES))
    assert likeness(marked[..., 1], VESSELS) < 0.6
    return unmix(tf.constant(marked), tf.constant(ALL), tf.constant(marks)).vessels.numpy()


@pytest.mark.parametrize(
    "ink",
    [
        Ink((60, 60, 60), 0.45),
        Ink((20, 40, 220), 0.4),
        Ink((230, 20, 230), 0.3),
        Ink((120, 120, 120), 0.6, "multiply"),
    ],
    ids=["grey", "blue", "magenta", "shadow"],
)
def test_a_mark_of_another_colour_than_blood_is_cancelled_though_nobody_says_where_it_is(ink):
    vessels = unmixed(ink, ALL)
    assert likeness(vessels, VESSELS) > 0.8 and abs(likeness(vessels, STRIPES)) < 0.15


def test_a_mark_the_colour_of_blood_is_painted_over_only_where_it_was_found():
    blood = Ink((195, 20, 28), 0.3)
    assert likeness(unmixed(blood, 0 * ALL), STRIPES) > 0.8
    painted = unmixed(blood, np.float32(STRIPES > 0.1))
    assert likeness(painted, VESSELS) > 0.7 and abs(likeness(painted, STRIPES)) < 0.2


def found(image):
    image = tf.constant(image, tf.float32)
    ridges = ridge_strength(tf.math.log1p(image[..., 1]))
    return bloodless_lines(image, ridges, ridges / tf.reduce_max(ridges)).numpy()


def test_grey_lines_are_found_with_no_network_and_vessels_never_are():
    marked = Ink((60, 60, 60), 0.45).apply(EYE, STRIPES)
    assert found(marked)[STRIPES > 0.5].mean() > 0.95 and found(marked)[:, COLUMNS[0] % 17 == 9].mean() == 0
    deep = [225, 210, 200] * (1 - 0.5 * VESSELS[..., None] * [0.15, 1, 0.95])
    assert not found(EYE).any() and not found(deep).any()
    assert not found(deep[..., [1, 1, 1]]).any()


@pytest.mark.parametrize(
    ("ink", "spacing", "expected"),
    [
        ((230, 150, 150), 12, True),
        ((210, 185, 182), 12, True),  # faint, and greyed by compression
        ((185, 150, 210), 12, False),  # purple: as shallow in red as that, but in blue too
        ((150, 150, 150), 12, False),
        ((230, 150, 150), 200, False),
    ],
)
def test_only_many_marks_in_the_colour_of_blood_are_taken_for_such(ink, spacing, expected):
    lines = np.tile(np.arange(200) % spacing == 6, (64, 1))
    image = np.where(lines[..., None], np.float32(ink), np.float32(235))
    assert bool(are_many_and_bloody(image, np.float32(lines))) == expected


def test_a_masked_mean_and_a_dilation_agree_with_scipy():
    rng = np.random.default_rng(0)
    mask = np.float32(COLUMNS < 70)
    plane = np.float32(mask * (rng.random(SHAPE) + ROWS / 50))
    expected = ndimage.gaussian_filter(plane, 8, mode="nearest") / ndimage.gaussian_filter(
        mask, 8, mode="nearest", truncate=9
    )
    np.testing.assert_allclose(image_ops.masked_mean(plane, mask, 8)[16:-16, 16:70], expected[16:-16, 16:70], atol=0.02)
    np.testing.assert_array_equal(image_ops.dilate(tf.constant(plane), 2), ndimage.maximum_filter(plane, 5))


@given(st.integers(0, 99), st.integers(1, 12), st.integers(1, 15))
def test_a_box_of_a_fixed_size_holds_as_many_rows_and_columns_of_a_mask_as_any(seed, rows, columns):
    rng = np.random.default_rng(seed)
    mask = np.zeros((12, 15), bool)
    (top, bottom), (left, right) = np.sort(rng.integers(0, [[13], [16]], (2, 2)))
    mask[top:bottom, left:right] = True
    inside = Box.over_mask(tf.constant(mask), (rows, columns)).cut(mask)
    assert inside.shape == (rows, columns)
    assert inside.sum() == min(rows, bottom - top) * min(columns, right - left)
