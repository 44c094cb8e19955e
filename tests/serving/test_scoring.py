"""The served score, on stored patterns of rendered eyes."""

import numpy as np
import pytest
import tensorflow as tf

from sclera_keras.eye import WINDOW
from sclera_keras.matching import sphere
from sclera_keras.matching.code import CELLS, MIRROR_ORDER, MIRROR_SIGNS, VesselField
from sclera_keras.pipeline.graph.flat_map import from_window
from sclera_keras.pipeline.graph.vessel_code import align, code_of, field_of
from sclera_keras.serving import scoring
from sclera_keras.serving.scoring import DOUBTED_SCORE, THRESHOLD, place_of
from tests.samples import crazed, stored_eyes

HERE, ELSEWHERE = np.float32([[500, 300, 150], [600, 300, 150]])
SIZE = (600, 1000)


@pytest.fixture(scope="module")
def patterns():
    """Ann's twice, then Bob's twice."""
    return [eye.pattern for eye in stored_eyes()]


def score(probe, enrolled, iris=HERE, marked=0.0):
    ours, theirs = field_of(probe, 0.0), field_of(enrolled, 0.0)
    stored = code_of(theirs)[None], place_of(theirs, HERE, SIZE)[None]
    return float(scoring.scores_of(ours, place_of(ours, iris, SIZE), tf.constant(marked), *stored)[0])


def test_strangers_under_a_mark_that_covers_the_eye_unseen_do_not_match_and_a_copy_does(patterns):
    ann, bob = crazed(patterns[0]), crazed(patterns[2])
    assert VesselField(ann).scores(VesselField(bob).code()[None])[0] > THRESHOLD
    assert score(ann, bob) == pytest.approx(DOUBTED_SCORE)
    assert score(ann, ann) > THRESHOLD


@pytest.mark.parametrize("gaze", [0j, 0.3 - 0.2j])
def test_the_graph_takes_the_window_to_the_flat_map_as_numpy_does(gaze):
    pixels = sphere.IRIS_CENTRE + np.array([0, 150, -140 + 60j, 90j, 900], np.complex64)
    found = from_window(tf.constant(pixels, tf.complex64), tf.constant(gaze, tf.complex64))
    assert found.numpy() == pytest.approx(sphere.from_window(pixels, gaze), abs=0.05)


def test_strangers_who_share_one_patch_of_the_frame_do_not_match_though_their_codes_do(patterns):
    ann, bob = patterns[0], np.hstack([patterns[0][:, :200], patterns[2][:, 200:]])
    assert VesselField(ann).scores(VesselField(bob).code()[None])[0] > THRESHOLD
    assert score(ann, bob) == pytest.approx(DOUBTED_SCORE)
    assert score(ann, bob, ELSEWHERE) > THRESHOLD
    assert score(ann, bob, ELSEWHERE, marked=0.05) == pytest.approx(DOUBTED_SCORE)
    assert score(ann[:, ::-1], bob) < THRESHOLD


def test_an_owner_who_held_still_matches_unless_a_mark_is_seen(patterns):
    moved = score(patterns[1], patterns[0], ELSEWHERE)
    assert score(patterns[1], patterns[0]) == moved > THRESHOLD
    assert score(patterns[1], patterns[0], marked=0.05) == pytest.approx(DOUBTED_SCORE)
    assert score(patterns[1], patterns[0], ELSEWHERE, marked=0.05) == moved


def test_the_score_of_the_rest_is_that_of_a_plain_loop(patterns):
    codes = tf.stack([code_of(field_of(patterns[number], 0.0)) for number in (0, 2)])
    aligned = align(field_of(patterns[1], 0.0), codes)
    for whole, products, variances, rest in zip(
        *map(np.array, (*aligned, scoring._score_of_rest(aligned))), strict=True
    ):
        assert products.sum() / np.sqrt(variances.sum()) == pytest.approx(whole, rel=0.06)
        shown = [
            (products[side] @ np.exp(-0.5 * (abs(CELLS[side] - CELLS[side, cell]) / 12) ** 2), side, cell)
            for side, cell in np.argwhere(variances > 0.01 * variances.mean())
        ]
        _, sides, cells = zip(*sorted(shown)[: int(0.6 * len(shown))], strict=True)
        assert rest == pytest.approx(products[sides, cells].sum() / np.sqrt(variances[sides, cells].sum()), abs=0.05)


def test_a_mirrored_code_is_the_code_of_the_mirror_image(patterns):
    plain, mirrored = (VesselField(np.ascontiguousarray(each)).code() for each in (patterns[0], patterns[0][:, ::-1]))
    assert plain[MIRROR_ORDER] * MIRROR_SIGNS @ mirrored > 0.97


@pytest.mark.parametrize("level", [0, 1])
def test_a_pattern_with_no_vessels_scores_nothing(patterns, level):
    blank = np.full(WINDOW, level, np.uint8)
    assert 0 <= score(blank, patterns[0]) < THRESHOLD / 2
    assert 0 <= score(patterns[0], blank) < THRESHOLD / 2


def test_a_place_does_not_depend_on_the_resolution(patterns):
    field = field_of(patterns[0], 0.0)
    for zoom in (1, 3):
        place = place_of(field, zoom * tf.constant([600.0, 250.0, 100.0]), [zoom * 600, zoom * 1000])
        assert place.numpy()[:3] == pytest.approx([0.1, -0.05, 0.1])
