import cv2
import numpy as np
import pytest

from sclera_keras.matching.keypoints import DESCRIPTORS


@pytest.fixture(scope="module")
def maps(shoot):
    first, other = (shoot(subject).vessel_cover.astype(np.float32) for subject in (0, 1))
    return first, np.roll(0.9 * first, (2, 3), (0, 1)), other, np.zeros_like(first)


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_a_map_is_closest_to_itself_then_to_its_shifted_copy(name, maps):
    described = [DESCRIPTORS[name].describe(vessels) for vessels in maps]
    itself, shifted, other, blank = DESCRIPTORS[name].scores(described[0], described)
    assert itself == 0 > shifted > max(other, blank)


def test_the_score_is_the_mean_distance_of_opencvs_cross_checked_matches(maps):
    first, second = (DESCRIPTORS["sift"].describe(vessels) for vessels in maps[::2])
    matches = cv2.BFMatcher(cv2.NORM_L2, crossCheck=True).match(first, second)
    assert -DESCRIPTORS["sift"].scores(first, [second]) == pytest.approx([np.mean([m.distance for m in matches])])
