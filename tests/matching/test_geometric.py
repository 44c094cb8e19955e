"""The geometric matcher, on keypoints whose motion is known."""

import cmath
import math
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from sclera_keras.matching import geometric, sphere
from sclera_keras.matching.features import Features

CHANCE_OF_INLIER = math.pi * 5**2 / 12_000


def exact_score(inliers, candidates):
    """The binomial tail, summed in fractions. Two matches define the motion, and are left out."""
    chance = Fraction(CHANCE_OF_INLIER)
    trials = candidates - 2
    tail = sum(math.comb(trials, k) * chance**k * (1 - chance) ** (trials - k) for k in range(inliers - 2, trials + 1))
    return math.log10(tail.denominator) - math.log10(tail.numerator)


def plain_inliers(reference, probe):
    """`find_inliers` with one proposal at a time, and ridge regression as plain least squares."""
    proposals = []
    for later in range(min(32, len(reference))):
        for earlier in range(later):
            factor = (probe[later] - probe[earlier]) / (reference[later] - reference[earlier])
            shift = probe[later] - factor * reference[later]
            if 1 / 1.5 < abs(factor) < 1.5 and abs(math.degrees(cmath.phase(factor))) < 35 and abs(shift) < 110:
                proposals.append(abs(factor * reference + shift - probe) < 6.5)

    terms = np.array([[1, z, z.conjugate(), z.real**2, z.real * z.imag, z.imag**2] for z in reference / 250])
    penalties = np.diag(np.sqrt([1e-6, 1e-4, 0.02, 0.03, 0.03, 0.03]))
    refined = [np.zeros(len(reference), bool)]
    for inliers in sorted(proposals, key=np.count_nonzero, reverse=True)[:3]:
        for tolerance in (10, 7.5, 5):
            targets = np.concatenate([(probe - reference)[inliers], np.zeros(6)])
            coefficients = np.linalg.lstsq(np.vstack([terms[inliers], penalties]), targets)[0]
            inliers = abs(reference + terms @ coefficients - probe) < tolerance
        refined.append(inliers)
    return max(refined, key=np.count_nonzero)


def ring(count, radius=200):
    return radius * np.exp(2j * np.pi * np.arange(count) / count)


def labelled(points, gaze=0j):
    """Features in which keypoint n matches keypoint n of any other alone, and better than keypoint n + 1 does."""
    descriptors = np.eye(len(points), 87) * (127 - np.arange(len(points)))[:, None]
    return Features(np.asarray(points, np.complex64), descriptors.astype(np.int8), gaze=gaze)


@pytest.mark.parametrize(("inliers", "candidates"), [(3, 3), (3, 6), (4, 4), (12, 12), (12, 40), (40, 60)])
def test_the_score_is_the_binomial_tail_of_the_inliers_among_the_candidates(inliers, candidates):
    points = ring(candidates)
    moved = points * cmath.rect(1.1, 0.2) + (20 - 10j)
    moved[inliers:] *= -10
    assert geometric.score(labelled(points), labelled(moved)) == pytest.approx(exact_score(inliers, candidates))


@pytest.mark.parametrize("count", [0, 1, 2])
def test_two_matches_are_no_evidence(count):
    match = geometric.match(labelled(ring(9)[:count]), labelled(ring(9)))
    assert str(match.score) == "0.0"
    assert match.first.shape == match.second.shape == (0, 2)


def test_two_inliers_among_many_candidates_are_no_evidence_either():
    moved = ring(9)
    moved[2:] *= -10
    assert str(geometric.score(labelled(ring(9)), labelled(moved))) == "0.0"


def test_the_score_ends_at_300(random_features):
    features = random_features(np.random.default_rng(0), 480)
    assert geometric.score(features, features) == 300


@pytest.mark.parametrize(
    ("inside", "outside"),
    [
        pytest.param(ring(12) * 1.49, ring(12) * 1.51, id="larger"),
        pytest.param(ring(12) / 1.49, ring(12) / 1.51, id="smaller"),
        pytest.param(ring(12) * 1j ** (34.5 / 90), ring(12) * 1j ** (35.5 / 90), id="clockwise"),
        pytest.param(ring(12) / 1j ** (34.5 / 90), ring(12) / 1j ** (35.5 / 90), id="anticlockwise"),
        pytest.param(ring(12) + 109.5j, ring(12) + 110.5j, id="shifted"),
    ],
)
def test_a_motion_is_plausible_up_to_its_limit_and_no_further(inside, outside):
    assert geometric.find_inliers(ring(12), inside).all()
    assert not geometric.find_inliers(ring(12), outside).any()


@pytest.mark.parametrize(("wrong", "found"), [(30, 10), (31, 0)])
def test_only_the_best_32_matches_propose_a_motion(wrong, found):
    points = ring(wrong + 10)
    moved = np.concatenate([-10 * points[:wrong], points[wrong:]])
    assert geometric.find_inliers(points, moved).sum() == found


def test_inliers_agree_with_a_plain_version_under_bends_noise_and_wrong_matches():
    rng = np.random.default_rng(0)
    counts = []
    for _ in range(60):
        points = rng.uniform(130, 330, 45) * np.exp(1j * rng.normal(0, rng.uniform(0.2, 2), 45))
        x, y = points.real / 250, points.imag / 250
        bend = rng.normal(0, 10, (5, 2)) @ [1, 1j] @ [x, y, x * x, x * y, y * y]
        noise = rng.normal(size=(45, 2)) @ [1, 1j] * rng.choice([3, 40], 45)
        moved = points * cmath.rect(rng.uniform(0.8, 1.2), rng.normal(0, 0.2)) + bend + noise
        expected = plain_inliers(points, moved)
        np.testing.assert_array_equal(geometric.find_inliers(points, moved), expected)
        counts.append(expected.sum())
    assert 10 < np.median(counts) < 25  # so the answers were neither all nor nothing


@pytest.mark.parametrize(
    ("first_gap", "second_gap", "kept"), [(10.9, 12, False), (12, 10.9, False), (11, 11, True), (12, 12, True)]
)
def test_a_match_too_close_to_a_better_one_in_either_eye_is_dropped(first_gap, second_gap, kept):
    points = ring(8)
    first = labelled([*points, points[0] + first_gap])
    second = labelled([*points, points[0] + second_gap])
    match = geometric.match(first, second)
    assert match.score == pytest.approx(exact_score(8 + kept, 8 + kept))
    np.testing.assert_allclose(match.first[:8] @ [1, 1j], sphere.to_window(points, 0j), atol=1e-3)


def test_a_dropped_match_suppresses_no_other():
    points = [*ring(8), 208, 216]
    assert geometric.score(labelled(points), labelled(points)) == pytest.approx(exact_score(9, 9))


def test_a_match_must_be_mutual():
    first = labelled(ring(10))
    descriptors = first.descriptors.copy()
    descriptors[9] = descriptors[0] // 2  # its nearest is keypoint 0, which has a nearer one
    first = replace(first, descriptors=descriptors)
    for shift in (-3, 3):  # either eye comes first in the fit
        assert geometric.score(first, labelled(ring(10)[:9] + shift)) == pytest.approx(exact_score(9, 9))


def test_each_eyes_inliers_lie_in_its_own_window_in_either_order():
    first = labelled(ring(8), gaze=0.2 + 0j)
    second = labelled(ring(8) + 9j, gaze=-0.1j)
    for one, other in [(first, second), (second, first)]:
        match = geometric.match(one, other)
        assert match.score == geometric.score(one, other)
        np.testing.assert_allclose(match.first @ [1, 1j], sphere.to_window(one.points, one.gaze))
        np.testing.assert_allclose(match.second @ [1, 1j], sphere.to_window(other.points, other.gaze))


def test_released_templates_score_as_they_did_in_either_order(released):
    templates = [Features.from_bytes(released[f"{name}.detail"].tobytes()) for name in ("ann_0", "ann_1", "bob_0")]
    for (row, first), (column, second) in combinations(enumerate(templates), 2):
        assert geometric.score(first, second) == geometric.score(second, first)
        assert geometric.score(first, second) == pytest.approx(released["scores"][row, column])


def test_printing_a_match_shows_no_keypoint():
    match = geometric.match(labelled(ring(8)), labelled(ring(8)))
    assert repr(match) == f"Match(score={match.score})"
