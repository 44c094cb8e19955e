"""The vessel code, on the patterns that perfect networks would give."""

from dataclasses import replace

import numpy as np
import pytest

from sclera_keras.eye import WINDOW
from sclera_keras.io.cutting import Cut, turn
from sclera_keras.matching import code
from sclera_keras.matching.code import VesselField, level_pattern
from sclera_keras.matching.matchers import CODE
from sclera_keras.traits.sclera.keys import CODE_THRESHOLD
from tests.samples import stored_eyes

THRESHOLD = CODE_THRESHOLD.value


@pytest.fixture(scope="module")
def codes(true_pattern):
    return np.stack([VesselField(true_pattern(subject)).code() for subject in range(8)])


def moved(pattern, shift=0, degrees=0):
    return Cut(complex(*WINDOW[::-1]) / 2 - shift, turn(-degrees), WINDOW).of(pattern)


def half_hidden(pattern):
    return pattern * (np.arange(WINDOW[1]) > WINDOW[1] // 2).astype(np.uint8)


@pytest.mark.parametrize(
    "probe",
    [
        lambda pattern, subject: moved(pattern(subject), 9 - 7j, 11),
        lambda pattern, subject: half_hidden(pattern(subject)),
        lambda pattern, subject: pattern(subject, "left"),
        lambda pattern, subject: pattern(subject, "up"),
    ],
    ids=["moved", "half hidden", "to the left", "up"],
)
def test_an_eye_matches_its_own_code_alone(true_pattern, codes, probe):
    scores = np.array([VesselField(probe(true_pattern, subject)).scores(codes) for subject in range(8)])
    assert (np.diag(scores) > THRESHOLD).sum() >= 7 and scores[~np.eye(8, dtype=bool)].max() < THRESHOLD


def test_the_same_lids_with_other_vessels_do_not_match(true_pattern, codes):
    assert (
        max(VesselField(true_pattern(0, vessels_of=other)).scores(codes[:1])[0] for other in range(9, 13)) < THRESHOLD
    )


def test_the_score_is_that_of_a_plain_loop_whatever_the_codes_length(true_pattern, codes):
    field = VesselField(moved(true_pattern(0), 5, 3))
    for stored, score in zip(codes[:2].reshape(2, 2, -1, 3), field.scores(7 * codes[:2]), strict=True):
        products = np.sum(field._poses * stored, (3, 4))
        variances = np.sum(np.sum(field._poses**2, 4) * np.sum(stored**2, 2), 3) / 3
        floor = 0.05 * variances.sum(2).mean()
        expected = []
        for product, variance in zip(products, variances, strict=True):
            shifts = [np.argmax(product[:, side] / np.sqrt(variance[:, side] + floor)) for side in (0, 1)]
            expected.append(product[shifts, [0, 1]].sum() / np.sqrt(variance[shifts, [0, 1]].sum() + floor))
        assert score == pytest.approx(max(expected), rel=1e-4)


def test_no_vessels_score_nothing(codes):
    empty = VesselField(np.zeros(WINDOW, np.uint8))
    assert not empty.code().any() and not empty.scores(codes).any() and len(empty.code()) == code.CODE_LENGTH


def test_a_mirror_swaps_the_sides_of_the_coarse_code(true_pattern):
    ours, mirrored = (VesselField(each).coarse_code() for each in (true_pattern(0), true_pattern(0)[:, ::-1].copy()))
    assert np.corrcoef(ours.ravel(), mirrored[::-1].ravel())[0, 1] > 0.95
    assert abs(np.corrcoef(*ours)[0, 1]) < 0.2


def test_a_tilt_that_the_finder_saw_is_undone_and_a_mirror_image_matches_only_when_asked():
    ann, again, *_ = stored_eyes()
    tilted = replace(again, pattern=moved(again.pattern, degrees=24), tilt=24)
    assert np.corrcoef(level_pattern(tilted).ravel(), again.pattern.ravel())[0, 1] > 0.95
    mirrored = CODE.template(replace(again, pattern=again.pattern[:, ::-1].copy()))
    assert CODE.score(mirrored, CODE.template(ann)) < THRESHOLD < CODE.any_way_up().score(mirrored, CODE.template(ann))
