"""Whose each eye is, from sightings whose places are known."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras.io.cutting import turn
from sclera_keras.pipeline.finder import Sighting
from sclera_keras.pipeline.finder.people import distinct, group


def face(centre, width=40, tilt=0, odds=8, apart=5.5, told=4):
    """Its right eye, then its left."""
    half = apart / 2 * width * turn(tilt)
    return [Sighting(centre + sign * half, width, tilt, odds, told * sign) for sign in (-1, 1)]


def centres(people):
    return [[eye.centre for eye in person] for person in people]


@given(st.floats(-180, 180), st.permutations(range(2)), st.sampled_from([0, 4]))
def test_a_face_at_any_tilt_has_its_right_eye_first_and_the_tilt_of_its_eye_line(tilt, order, told):
    eyes = face(500 + 500j, tilt=tilt, told=told)
    ((right, left),) = group([eyes[index] for index in order])
    assert (right.centre, right.side, left.side) == (eyes[0].centre, "right", "left")
    assert turn(right.tilt) == turn(left.tilt) == pytest.approx(turn(tilt))


@given(st.permutations(range(6)), st.floats(-20, 20))
def test_people_cheek_to_cheek_keep_their_own_eyes_and_the_nearest_is_first(order, tilt):
    faces = [face(500 * number * turn(tilt), width, tilt) for number, width in [(1, 42), (0, 40), (2, 39)]]
    eyes = [eye for each in faces for eye in each]
    assert centres(group([eyes[index] for index in order])) == centres(faces)


def test_the_inner_eyes_of_two_people_are_no_pair():
    left_of_one, right_of_other = face(0)[1], face(500)[0]
    assert [len(person) for person in group([left_of_one, right_of_other])] == [1, 1]


@pytest.mark.parametrize(
    "other",
    [Sighting(220, 80, odds=8), Sighting(220j, 40, odds=8), Sighting(400, 40, odds=8)],
    ids=["twice the size", "above", "too far"],
)
def test_eyes_that_do_not_lie_as_a_pair_does_are_two_people(other):
    assert len(group([Sighting(0, 40, odds=8), other])) == 2


def test_a_doubtful_eye_counts_only_beside_a_partner():
    right, left = face(0, odds=4)
    assert group([right]) == [] and centres(group([right, left])) == [[right.centre, left.centre]]


def test_two_close_ups_side_by_side_keep_their_own_tilts_and_sides():
    left, right = Sighting(0, 400, 8, 8, left_odds=5), Sighting(1200, 400, -6, 8, left_odds=-5)
    assert group([left, right]) == [(right, left)]


def test_one_eye_seen_twice_is_kept_once_at_its_likeliest():
    sightings = [Sighting(10, 40, odds=3), Sighting(0, 44, odds=6), Sighting(220, 40, odds=4)]
    assert distinct(sightings) == sightings[1:]
