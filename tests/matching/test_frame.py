"""Matches that stay with the frame, on keypoints whose places in the photograph are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras.errors import DamagedFile
from sclera_keras.eye import Iris
from sclera_keras.matching import dense, frame, geometric, sphere
from sclera_keras.matching.features import Features
from sclera_keras.matching.matchers import GEOMETRIC
from sclera_keras.matching.placement import Placement
from sclera_keras.traits.sclera.versions import SCLERA_THRESHOLD
from tests.samples import crazed, stored_eyes

HERE = Placement(1000, 700, 384)  # three of the photograph's pixels to one of the window's


def moved(window_pixels, zoom=1):
    return Placement(HERE.x + 3 * window_pixels, HERE.y, HERE.radius * zoom)


def spots(seed, count):
    """Places in the photograph, on the sclera of an iris at `HERE`, each with a descriptor of its own."""
    rng = np.random.default_rng(seed)
    places = complex(HERE.x, HERE.y) + 3 * rng.uniform(130, 205, count) * np.exp(2j * np.pi * rng.random(count))
    descriptors = rng.normal(size=(count, 87))
    return places, (127 * descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True)).astype(np.int8)


def photographed(iris, eye=None, mark=None):
    """The eye's spots move with the iris, and the mark's stay. The flat map is worked out for a straight gaze."""
    centre = complex(iris.x, iris.y)
    parts = [((eye[0] - complex(HERE.x, HERE.y)) / 3, eye[1])] if eye else []
    parts += [((mark[0] - centre) * 128 / iris.radius, mark[1])] if mark else []
    in_window, descriptors = map(np.concatenate, zip(*parts, strict=True))
    points = in_window / abs(in_window) * sphere.RADIUS * np.arcsin(abs(in_window) / sphere.RADIUS)
    return Features(points.astype(np.complex64), descriptors, placement=iris)


def unguarded(first, second):
    return geometric.score(replace(first, placement=None), second)


ANN, BOB, MARK = spots(1, 200), spots(2, 200), spots(3, 40)


@pytest.mark.parametrize("iris", [moved(0), moved(5), moved(20), moved(-40), moved(0, zoom=1.12)])
def test_strangers_under_one_mark_do_not_match_wherever_their_eyes_are(iris):
    ann, bob = photographed(HERE, ANN, MARK), photographed(iris, BOB, MARK)
    assert unguarded(ann, bob) > 25 and geometric.score(ann, bob) == geometric.score(bob, ann) < 8


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_strangers_do_not_match_by_a_mark_that_was_saved_sideways_or_mirrored_with_its_picture(quarters):
    ann, bob = photographed(HERE, ANN, MARK), photographed(moved(20), BOB, MARK)
    centre = complex(*bob.placement[:2]) * 1j**quarters
    sideways = replace(bob, placement=Placement(centre.real, centre.imag, HERE.radius, tilt=90 * quarters))
    assert geometric.score_any_way_up(replace(ann, placement=None), sideways.mirrored()) > 25
    assert geometric.score(ann, sideways) < 8 and geometric.score_any_way_up(ann, sideways.mirrored()) < 10


def test_a_mark_that_is_all_there_is_counts_only_while_the_iris_is_still():
    still, near, far = (
        geometric.score(photographed(HERE, mark=MARK), photographed(moved(shift), mark=MARK)) for shift in (4, 16, 40)
    )
    assert still > 50 and near == pytest.approx(still / 4, rel=0.15) and far < 5


def test_an_owner_matches_by_what_moves_even_where_the_mark_has_more_matches():
    few, many = spots(1, 30), spots(3, 120)
    first, second = photographed(HERE, few, many), photographed(moved(30), few, many)
    match = geometric.match(first, second)
    assert 20 < match.score < unguarded(first, second)
    assert np.abs(match.first - match.second).max() < 1


@pytest.mark.parametrize("mark", [None, MARK])
@pytest.mark.parametrize("shift", [0, 3, 30])
def test_an_owner_keeps_the_whole_score_on_a_chin_rest_or_off_it(mark, shift):
    first, second = photographed(HERE, ANN, mark), photographed(moved(shift), ANN, mark)
    assert geometric.score(first, second) == unguarded(first, second) > 100


@given(st.integers(0, 5), st.none() | st.tuples(*[st.floats(0, 10_000, width=32)] * 5))
def test_a_template_keeps_its_placement_or_its_lack_of_one(count, circle):
    features = replace(photographed(HERE, spots(0, count)), placement=circle and Placement(*circle))
    stored = features.to_bytes()
    assert len(stored) == 8 + 95 * count + 20 * bool(circle)
    assert stored.startswith(replace(features, placement=None).to_bytes())
    assert Features.from_bytes(stored).placement == circle and Features.from_bytes(stored).to_bytes() == stored
    with pytest.raises(DamagedFile):
        Features.from_bytes(stored[:-4])


def read(eye, pattern, iris=HERE):
    x, y, radius = iris[:3]
    return GEOMETRIC.template(eye._replace(pattern=pattern, iris=Iris(x, y, radius), size=(0, 0), cut=None))


@pytest.mark.parametrize("shift", [0, 12])
def test_a_mark_that_outweighs_the_vessels_lets_in_no_stranger(shift):
    ann, _, bob, _ = stored_eyes()
    under_the_mark = np.roll(crazed(np.roll(bob.pattern, shift, 1)), -shift, 1)
    first, second = read(ann, crazed(ann.pattern)), read(bob, under_the_mark, moved(shift))
    assert geometric.score(replace(first, placement=None), second, dense.judge) > SCLERA_THRESHOLD.value
    assert geometric.score(first, second, dense.judge) < 8
    assert geometric.score_any_way_up(first, second.mirrored(), dense.judge) < 10


def test_a_noisy_copy_of_a_photograph_matches_though_nothing_has_moved():
    ann = stored_eyes()[0]
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 150, ann.pattern.shape), (0, 0), 1.5)
    noisy = np.where(ann.pattern > 0, np.clip(ann.pattern + noise, 1, 255), 0).astype(np.uint8)
    assert geometric.score(read(ann, ann.pattern), read(ann, noisy), dense.judge) > 50


@pytest.mark.parametrize("quarters", range(4))
def test_a_point_that_is_fixed_in_the_frame_is_found_again_in_a_picture_saved_sideways(quarters):
    first, second = photographed(HERE, mark=MARK), photographed(moved(20, zoom=1.1), mark=MARK)
    centre = complex(*second.placement[:2]) * 1j**quarters
    sideways = replace(second, placement=Placement(centre.real, centre.imag, second.placement.radius, 90 * quarters))
    assert frame.left_in_frame(first, sideways, first.points, 0) == pytest.approx(second.points, abs=0.01)
