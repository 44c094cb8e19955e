from functools import cache

import cv2
import numpy as np
import pytest

from sclera_keras import Recogniser
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.errors import DoubtfulEnrolment


@cache
def eye(subject, side="L", number=0, gaze="straight"):
    capture = Capture.draw(np.random.default_rng([79, subject, number, ord(side)]), gaze, (900, 520))
    return render(Identity.draw(79, subject, side), capture.with_pose(iris_width=300, centre=(450, 260))).image


@pytest.fixture
def door(tmp_path, robust):
    return Recogniser(tmp_path / "people.db", pipeline=robust)


def codes(enrolment):
    return [warning.code for warning in enrolment.warnings]


def test_one_good_photograph_earns_advice_and_three_earn_none(door):
    first = door.enroll("ann", eye(0), strict=True)
    assert not first.warnings and "add 2 more" in first.advice
    assert not door.enroll("ann", eye(0, number=1), eye(0, number=2), strict=True).advice


@pytest.mark.parametrize("subject", [0, 1])
def test_two_eyes_at_every_gaze_are_no_mistake_at_once_or_one_by_one(door, subject):
    photographs = [eye(subject, side, gaze=gaze) for gaze in ("left", "right", "straight") for side in "LR"]
    assert not any(door.enroll("ann", photograph).warnings for photograph in photographs)
    door.gallery.remove("ann")
    assert not door.enroll("ann", *photographs).warnings


def test_four_people_under_one_id_are_stored_with_a_warning_or_not_at_all_if_strict(door):
    four = [eye(subject) for subject in range(4)]
    with pytest.raises(DoubtfulEnrolment, match="different people") as error:
        door.enroll("ann", *four, strict=True)
    assert codes(error.value) == ["different_people"] and not door.gallery.exists()
    enrolment = door.enroll("ann", *four)
    assert codes(enrolment) == ["different_people"] and enrolment.photographs_held == 4
    assert not door.enroll("ann", eye(0, number=1)).warnings  # an old mistake does not bar a sound photograph


def test_a_stranger_who_is_added_to_an_id_with_both_eyes_is_noticed(door):
    door.enroll("ann", eye(0, "L"), eye(0, "R"))
    assert codes(door.enroll("ann", eye(1))) == ["different_people"]


@pytest.mark.parametrize("change", [np.asarray, np.fliplr, np.rot90])
def test_one_eye_under_two_ids_is_noticed_any_way_up_and_the_other_id_is_named(door, change):
    door.enroll("ann", eye(0))
    assert not door.enroll("bob", eye(1)).warnings
    (warning,) = door.enroll("anne", change(eye(0, number=1))).warnings
    assert warning.code == "already_enrolled" and "'ann'" in warning.message


def test_poor_photographs_are_warned_of_only_if_there_is_no_good_one(door):
    small = [cv2.resize(eye(0, number=n), None, fx=0.28, fy=0.28, interpolation=cv2.INTER_AREA) for n in (0, 1)]
    (warning,) = door.enroll("ann", *small).warnings
    assert warning.code == "near_limit" and "closer" in warning.message
    assert not door.enroll("ann", *small, eye(0, number=2)).warnings
