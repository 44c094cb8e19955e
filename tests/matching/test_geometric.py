from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from skimage.feature import hessian_matrix, hessian_matrix_eigvals

from sclera_keras.eye import WINDOW, WINDOW_IRIS
from sclera_keras.matching import geometric, shortlist, sphere
from sclera_keras.matching.features import Features, extract
from sclera_keras.segmentation.pattern import ridge_strength
from sclera_keras.synthetic import Capture, Identity, Vessels
from sclera_keras.synthetic.view import View
from sclera_keras.traits.sclera import SCLERA_THRESHOLD

MATCH = SCLERA_THRESHOLD.value


def true_pattern(subject, gaze="straight", vessels=None, off_centre=0, **pose):
    """The pattern that perfect networks would give."""
    identity = Identity.draw(3, subject, vessels=vessels)
    pose = {"iris_width": WINDOW_IRIS, "roll": 0.0, "centre": (0, 0), "size": WINDOW[::-1]} | pose
    pose = Capture.draw(np.random.default_rng(subject), gaze).with_pose(**pose).pose
    centre = np.array(WINDOW[::-1]) / 2 - View(identity, pose).iris_centre + off_centre
    view = View(identity, replace(pose, centre=tuple(centre)))
    return (view.sclera_mask * (1 + 254 * cv2.GaussianBlur(view.vessel_layers[2], (0, 0), 0.8))).astype(np.uint8)


@pytest.fixture(scope="module")
def eyes():
    return [extract(true_pattern(subject)) for subject in range(8)]


@pytest.mark.parametrize(
    "change",
    [{"roll": 25.0}, {"gaze": "left"}, {"gaze": "right"}, {"gaze": "up"}, {"off_centre": 25}, {"iris_width": 300.0}],
    ids=str,
)
def test_an_eye_matches_itself_through_roll_gaze_and_a_poor_iris_fit(eyes, change):
    scores = [geometric.score(eye, extract(true_pattern(0, **change))) for eye in eyes]
    assert scores[0] > MATCH > max(scores[1:])


def test_the_same_lids_around_other_vessels_do_not_match(eyes):
    assert geometric.score(eyes[0], extract(true_pattern(0, vessels=Vessels.grow(np.random.default_rng(9))))) < MATCH


@pytest.mark.parametrize("factor", [-1, 1j, 0.3, 3], ids=["upside down", "on its side", "collapsed", "blown up"])
def test_perfect_matches_under_an_implausible_motion_count_for_nothing(eyes, factor):
    assert geometric.score(eyes[0], replace(eyes[0], points=eyes[0].points * np.complex64(factor))) == 0


def test_one_place_counts_once(eyes):
    crowded = replace(eyes[0], points=np.complex64(200) + eyes[0].points / np.float32(100))
    assert geometric.score(crowded, crowded) == 0


@given(st.integers(0, 7), st.integers(0, 7))
def test_scores_are_symmetric_and_survive_storage(eyes, first, second):
    stored = Features.from_bytes(eyes[second].to_bytes())
    assert geometric.score(eyes[first], eyes[second]) == geometric.score(stored, eyes[first]) >= 0


@pytest.mark.parametrize("level", [0, 1, 200])
def test_a_pattern_with_no_vessels_matches_nothing(eyes, level):
    blank = extract(np.where(true_pattern(0) > 0, level, 0).astype(np.uint8))
    assert geometric.score(blank, eyes[0]) < MATCH
    assert level > 1 or geometric.score(blank, blank) == 0


def test_matched_places_are_reported_in_each_windows_own_pixels(eyes):
    match = geometric.match(eyes[0], extract(true_pattern(0, off_centre=12)))
    np.testing.assert_allclose(np.median(match.second - match.first, axis=0), [12, 12], atol=1.5)


@given(st.floats(-0.38, 0.38), st.floats(-0.38, 0.38), st.floats(0.1, 0.8), st.floats(0, 6.28))
def test_the_flat_map_agrees_with_turning_a_sphere(x, y, polar, bearing):
    gaze = np.array([x, y, np.sqrt(1 - x * x - y * y)])
    axis = np.cross([0, 0, 1], gaze)
    turn = Rotation.from_rotvec(axis / np.sinc(np.arccos(gaze[2]) / np.pi))
    point = turn.apply([np.sin(polar) * np.cos(bearing), np.sin(polar) * np.sin(bearing), np.cos(polar)])
    found = sphere.to_window(np.array([sphere.RADIUS * polar * np.exp(1j * bearing)]), complex(x, y))[0]
    np.testing.assert_allclose([found.real, found.imag], sphere.RADIUS * (point - gaze)[:2] + [383.5, 255.5], atol=1e-4)


def test_ridge_strength_agrees_with_scikit_images_hessian():
    plane = 1 - true_pattern(0)[200:320, 500:640].astype(np.float32) / 255
    hessians = {
        sigma: hessian_matrix(plane, sigma, mode="nearest", use_gaussian_derivatives=True) for sigma in (1.4, 2.5)
    }
    theirs = np.max([sigma**2 * hessian_matrix_eigvals(hessian)[0] for sigma, hessian in hessians.items()], 0).clip(0)
    assert np.corrcoef(ridge_strength(plane).numpy().ravel(), theirs.ravel())[0, 1] > 0.98


def test_the_rough_score_ranks_the_right_eye_first(eyes):
    stored = [*eyes, extract(np.zeros(WINDOW, np.uint8))] * 9  # more than one chunk, and some with no landmarks
    summaries = np.frombuffer(b"".join(map(shortlist.landmarks, stored)), np.uint8).reshape(len(stored), -1)
    scores = shortlist.rough_scores(extract(true_pattern(5, roll=-14.0, opening=0.85)), summaries)
    assert set(np.argsort(-scores)[:9]) == set(range(5, 81, 9)) and scores[8] == 0
