"""From a rendered pattern to a score, where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import hessian_matrix, hessian_matrix_eigvals

from sclera_keras.eye import WINDOW
from sclera_keras.matching import geometric, shortlist
from sclera_keras.matching.features import Features, extract
from sclera_keras.pipeline.graph.pattern import ridge_strength

MATCH = 15  # the shipped threshold


@pytest.mark.parametrize(
    "change",
    [{"roll": 25.0}, {"gaze": "left"}, {"gaze": "right"}, {"gaze": "up"}, {"off_centre": 25}, {"iris_width": 300.0}],
    ids=str,
)
def test_an_eye_matches_itself_through_roll_gaze_and_a_poor_iris_fit(rendered, true_pattern, change):
    probe = extract(true_pattern(0, **change))
    scores = [geometric.score(eye, probe) for eye in rendered]
    assert scores[0] > MATCH > max(scores[1:])


def test_the_same_lids_around_other_vessels_do_not_match(rendered, true_pattern):
    assert geometric.score(rendered[0], extract(true_pattern(0, vessels_of=9))) < MATCH


@pytest.mark.parametrize("factor", [-1, 1j, 0.3, 3], ids=["upside down", "on its side", "collapsed", "blown up"])
def test_perfect_matches_under_an_implausible_motion_count_for_nothing(rendered, factor):
    moved = replace(rendered[0], points=rendered[0].points * np.complex64(factor))
    assert geometric.score(rendered[0], moved) == 0


def test_one_piece_of_vessel_counts_once(rendered):
    crowded = replace(rendered[0], points=np.complex64(200) + rendered[0].points / np.float32(100))
    assert geometric.score(crowded, crowded) == 0


@given(st.integers(0, 7), st.integers(0, 7))
def test_scores_are_symmetric_and_survive_storage(rendered, first, second):
    stored = Features.from_bytes(rendered[second].to_bytes())
    assert geometric.score(rendered[first], rendered[second]) == geometric.score(stored, rendered[first]) >= 0


@pytest.mark.parametrize("level", [0, 1, 200])
def test_a_pattern_with_no_vessels_matches_nothing(rendered, true_pattern, level):
    blank = extract(np.where(true_pattern(0) > 0, level, 0).astype(np.uint8))
    assert geometric.score(blank, rendered[0]) < MATCH
    assert level > 1 or geometric.score(blank, blank) == 0


def test_inliers_are_reported_in_each_windows_own_pixels(rendered, true_pattern):
    match = geometric.match(rendered[0], extract(true_pattern(0, off_centre=12)))
    np.testing.assert_allclose(np.median(match.second - match.first, axis=0), [12, 12], atol=1.5)


def test_ridge_strength_agrees_with_scikit_images_hessian(true_pattern):
    plane = 1 - true_pattern(0)[200:320, 500:640].astype(np.float32) / 255
    hessians = {
        sigma: hessian_matrix(plane, sigma, mode="nearest", use_gaussian_derivatives=True) for sigma in (1.4, 2.5)
    }
    theirs = np.max([sigma**2 * hessian_matrix_eigvals(hessian)[0] for sigma, hessian in hessians.items()], 0).clip(0)
    assert np.corrcoef(ridge_strength(plane).numpy().ravel(), theirs.ravel())[0, 1] > 0.98


def test_the_rough_score_ranks_the_right_eye_first(rendered, true_pattern):
    stored = [*rendered, extract(np.zeros(WINDOW, np.uint8))] * 9  # more than one chunk, and some with no landmarks
    summaries = np.frombuffer(b"".join(map(shortlist.landmarks, stored)), np.uint8).reshape(len(stored), -1)
    scores = shortlist.rough_scores(extract(true_pattern(5, roll=-14.0, opening=0.85)), summaries)
    assert set(np.argsort(-scores)[:9]) == set(range(5, 81, 9))
    assert scores[8] == 0
