"""The dense check, on the patterns that perfect networks would give."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from sclera_keras.errors import DamagedFile
from sclera_keras.matching import dense, geometric
from sclera_keras.matching.dense_map import PIXEL, DenseMap
from sclera_keras.matching.features import Features, extract
from sclera_keras.matching.matchers import GEOMETRIC
from sclera_keras.traits.sclera import SCLERA_THRESHOLD


@pytest.fixture(scope="module")
def eyes(true_pattern):
    return [extract(true_pattern(subject), is_dense=True) for subject in range(6)]


def test_owners_get_in_and_strangers_do_not(eyes, true_pattern):
    again = [extract(true_pattern(subject, roll=8.0, off_centre=9), is_dense=True) for subject in range(3)]
    assert min(map(GEOMETRIC.score, eyes, again)) > 100
    assert max(GEOMETRIC.score(*pair) for pair in combinations(eyes, 2)) < SCLERA_THRESHOLD.value
    assert GEOMETRIC.score(eyes[0], again[0]) == GEOMETRIC.score(again[0], eyes[0])


def test_keypoints_that_agree_are_not_enough_where_the_vessels_between_them_do_not(eyes):
    ann, bob = eyes[:2]
    few = replace(ann, points=ann.points[:16], descriptors=ann.descriptors[:16])
    lucky_stranger = replace(few, dense=bob.dense)
    assert geometric.score(few, lucky_stranger) > 18
    assert GEOMETRIC.score(few, lucky_stranger) < SCLERA_THRESHOLD.value < GEOMETRIC.score(few, few)


def test_the_agreement_is_the_plain_formula(eyes):
    first, second = (eye.dense for eye in eyes[:2])
    rows, columns = np.nonzero(first.contrast)

    def block_sums(offset):
        pixels = columns + 1j * rows + (first.corner + 3 - 6j + offset - second.corner) / PIXEL
        theirs = map_coordinates(second.contrast, [pixels.imag, pixels.real], order=1, mode="grid-constant")
        sums = {}
        for block, product in zip(
            zip(rows // 6, columns // 6, strict=True), theirs * first.contrast[rows, columns], strict=True
        ):
            sums[block] = sums.get(block, 0) + product
        return np.array(list(sums.values()))

    variance = np.mean([np.sum(block_sums(10 * np.exp(1j * np.radians(60 * step))) ** 2) for step in range(6)])
    expected = block_sums(0).sum() / np.sqrt(variance + 1)
    assert dense.agreement(first, second, first.places.points + (3 - 6j)) == pytest.approx(expected, abs=0.02)


def test_unaligned_strangers_agree_as_standard_normal_chance_does(eyes):
    shifts = np.random.default_rng(0).normal(0, 20, (12, 2)) @ [1, 1j]
    pairs = combinations([eye.dense for eye in eyes], 2)
    values = [dense.agreement(ours, theirs, ours.places.points + shift) for ours, theirs in pairs for shift in shifts]
    assert abs(np.mean(values)) < 0.3
    assert 0.7 < np.std(values) < 1.4


def test_a_mirrored_map_is_the_map_of_the_mirrored_pattern(eyes, true_pattern):
    mirror_image = extract(true_pattern(0)[:, ::-1].copy(), is_dense=True)
    mirrored = eyes[0].dense.mirrored()
    points, contrast, _ = mirrored.places
    assert np.corrcoef(contrast, mirror_image.dense.contrast_at(points, np.zeros(1))[0])[0, 1] > 0.85
    assert GEOMETRIC.any_way_up().score(eyes[0], mirror_image) > 100 > 15 > GEOMETRIC.score(eyes[0], mirror_image)


@pytest.mark.parametrize("level", [0, 1, 200])
def test_a_pattern_with_no_vessels_is_stored_and_matches_nothing(eyes, level):
    flat = extract(np.full((512, 768), level, np.uint8), is_dense=True)
    assert GEOMETRIC.score(Features.from_bytes(flat.to_bytes(), is_dense=True), eyes[0]) < SCLERA_THRESHOLD.value


def test_the_stored_form_gives_the_same_score(eyes):
    first, second = (Features.from_bytes(eye.to_bytes(), is_dense=True) for eye in eyes[:2])
    assert GEOMETRIC.score(first, second) == pytest.approx(GEOMETRIC.score(*eyes[:2]), abs=1e-3)


@given(st.binary(max_size=40))
def test_damaged_bytes_are_refused_or_give_a_map_that_agrees_with_nothing(eyes, stored):
    try:
        damaged, _ = DenseMap.at_start_of(stored)
    except DamagedFile:
        return
    assert dense.agreement(damaged, eyes[0].dense, damaged.places.points) < 3
