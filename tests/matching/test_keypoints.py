import sys

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sclera_keras.errors import MissingExtra
from sclera_keras.matching.keypoints import DESCRIPTORS, Descriptor


@pytest.fixture(scope="module")
def maps(released):
    """One eye, its fainter and shifted copy, another eye, and nothing. None needs resizing."""
    first, other = np.float32(released["patterns"][::2, 120:390, 9:759] / 255)
    return first, np.roll(0.9 * first, (2, 3), (0, 1)), other, np.zeros_like(first)


def levels_of(vessels):
    return np.round(255 * vessels).astype(np.uint8)


@pytest.mark.parametrize(
    ("shape", "seen"), [((1700, 3000), (425, 750)), ((100, 50), (750, 375)), ((10, 1500), (64, 750))]
)
def test_a_map_is_scaled_to_750_px_and_256_levels(shape, seen):
    levels = Descriptor(find=lambda levels: levels, farthest=1).describe(np.full(shape, 0.999, np.float32))
    np.testing.assert_array_equal(levels, np.full(seen, 255, np.float32), strict=True)


def test_the_score_is_the_mean_distance_of_opencvs_cross_checked_matches():
    rng = np.random.default_rng(0)
    first = rng.random((40, 8), np.float32)
    second = rng.random((30, 8), np.float32)
    matches = cv2.BFMatcher(cv2.NORM_L2, crossCheck=True).match(first, second)
    assert -DESCRIPTORS["sift"].scores(first, [second]) == pytest.approx([np.mean([m.distance for m in matches])])


def test_a_grid_is_compared_point_for_point():
    first, second = np.random.default_rng(0).random((2, 30, 8))
    assert -DESCRIPTORS["dense-sift"].scores(first, [second]) == pytest.approx([cdist(first, second).trace() / 30])


@pytest.mark.parametrize(("name", "farthest"), [("sift", 2**0.5), ("surf", 2), ("orb", 1)])
def test_a_map_with_no_keypoint_is_as_far_as_can_be(name, farthest):
    descriptor = DESCRIPTORS[name]
    none = descriptor.describe(np.zeros((64, 750), np.float32))
    some = np.eye(3, dtype=np.float32)
    assert descriptor.scores(none, [none, some]).tolist() == [-farthest, -farthest]
    assert descriptor.scores(some, [none]).tolist() == [-farthest]


def test_orbs_squared_distance_is_opencvs_hamming_distance_as_a_share(maps):
    _, packed = cv2.ORB.create(200).detectAndCompute(levels_of(maps[0]), None)
    described = DESCRIPTORS["orb"].describe(maps[0])
    hamming = [cv2.norm(packed[0], row, cv2.NORM_HAMMING) for row in packed]
    np.testing.assert_allclose(256 * cdist(described[:1], described, "sqeuclidean")[0], hamming)


def test_dense_sift_is_upright_on_a_grid_of_16_by_16(maps):
    square = cv2.resize(levels_of(maps[0]), (400, 400), interpolation=cv2.INTER_AREA)
    _, expected = cv2.SIFT.create().compute(square, [cv2.KeyPoint(3 * 25 + 12.5, 8 * 25 + 12.5, size=12, angle=0)])
    described = DESCRIPTORS["dense-sift"].describe(maps[0])
    assert described.shape == (256, 128)
    np.testing.assert_allclose(described[8 * 16 + 3], expected[0] / np.linalg.norm(expected), atol=1e-6)


@pytest.mark.parametrize(("name", "values"), [("orb", 256), ("sift", 128), ("dense-sift", 128), ("surf", 64)])
def test_a_map_is_closest_to_itself_then_to_its_shifted_copy(maps, name, values):
    described = [DESCRIPTORS[name].describe(vessels) for vessels in maps]
    itself, shifted, other, blank = DESCRIPTORS[name].scores(described[0], described)
    assert described[0].shape[1] == values
    assert itself == 0 > shifted > max(other, blank)


def test_surf_names_the_extra_that_it_needs(maps, monkeypatch):
    monkeypatch.setitem(sys.modules, "mahotas", None)
    with pytest.raises(MissingExtra, match="baselines"):
        DESCRIPTORS["surf"].describe(maps[0])
