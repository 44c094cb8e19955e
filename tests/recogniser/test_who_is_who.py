"""An enrolment that may join two people, or split one, stores nothing until the user insists."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from experiments.benchmarks.pictures import footage
from sclera_keras import Gallery, Recogniser
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.errors import DoubtfulEnrolment, InputWarning, NoGallery
from sclera_keras.eye import GAZES
from sclera_keras.recogniser.gallery import people
from sclera_keras.traits.samples import share_a_gaze
from sclera_keras.traits.sclera.keys import keyed_key
from tests.samples import stored_eyes, texture


@cache
def eye(subject, side="L", number=0, gaze="straight"):
    capture = Capture.draw(np.random.default_rng([79, subject, number, ord(side)]), gaze, (900, 520))
    return render(Identity.draw(79, subject, side), capture.with_pose(iris_width=300, centre=(450, 260))).image


@pytest.fixture
def door(tmp_path, robust):
    return Recogniser(tmp_path / "people.db", pipeline=robust)


@pytest.fixture(params=["plain", "keyed"])
def any_door(request, tmp_path, robust):
    return Recogniser(tmp_path / "people.db", keyed_key() if request.param == "keyed" else None, pipeline=robust)


def codes(enrolment):
    return [warning.code for warning in enrolment.warnings]


def doubts(enroll, *arguments, **options):
    with pytest.raises(DoubtfulEnrolment) as error:
        enroll(*arguments, **options)
    return codes(error.value)


def test_one_good_photograph_earns_advice_and_three_earn_none(door):
    first = door.enroll("ann", eye(0), strict=True)
    assert not first.warnings
    assert "add 2 more" in first.advice
    assert not door.enroll("ann", eye(0, number=1), eye(0, number=2), strict=True).advice


def test_a_second_person_is_not_added_to_an_id_and_its_owner_is(any_door):
    any_door.enroll("ann", eye(0))
    assert doubts(any_door.enroll, "ann", eye(1), eye(1, number=1)) == ["different_people"]
    with pytest.raises(DoubtfulEnrolment, match=r"between image 2 and what 'ann' holds.*--force"):
        any_door.enroll("ann", eye(0, number=1), eye(1))
    assert any_door.gallery.ids() == {"ann": 1}
    assert any_door.enroll("ann", eye(0, number=1)).photographs_held == 2


def test_the_other_eye_is_added_by_force_and_then_needs_none(any_door):
    any_door.enroll("ann", eye(0, "L"))
    assert doubts(any_door.enroll, "ann", eye(0, "R")) == ["different_people"]
    assert codes(any_door.enroll("ann", eye(0, "R"), force=True)) == ["different_people"]
    assert not any_door.enroll("ann", eye(0, "R", number=1), eye(0, "L", number=1)).warnings


def test_the_other_eye_comes_with_one_that_matches_if_they_are_in_one_picture(door, shoot, robust):
    door.enroll("ann", shoot(2).image)
    with_ann, without = (footage.two_eyes(shoot(first, 1).image, shoot(3, 1).image) for first in (2, 1))
    assert doubts(door.enroll, "ann", without) == ["different_people"]
    assert doubts(door.enroll, "ann", shoot(2, 1).image, without) == ["different_people"]
    assert door.gallery.enroll("ann", *robust.eyes(with_ann)) == 3


def test_an_addition_may_match_through_another_new_picture(door):
    door.enroll("ann", eye(0, gaze="left"))
    assert doubts(door.enroll, "ann", eye(0, gaze="right")) == ["different_people"]
    assert door.enroll("ann", eye(0, gaze="right"), eye(0)).photographs_held == 3


@pytest.mark.parametrize("gazes", [GAZES, ["left", "right"]])
def test_a_first_enrolment_may_look_every_way(any_door, gazes):
    assert not any_door.enroll("ann", *(eye(1, gaze=gaze) for gaze in gazes)).warnings


@pytest.mark.parametrize(
    ("sides", "is_stored"),
    [(("left", "right"), True), (("left", "left"), False), (("left", ""), False), (("", ""), False)],
)
def test_two_eyes_that_do_not_match_must_be_known_for_a_left_and_a_right(tmp_path, robust, sides, is_stored):
    gallery = Gallery(tmp_path / "eyes.db")
    eyes = [replace(robust.describe(eye(subject)), side=side) for subject, side in enumerate(sides)]
    if is_stored:
        assert gallery.enroll("ann", *eyes) == 2
    else:
        assert doubts(gallery.enroll, "ann", *eyes) == ["different_people"]
        assert not list(tmp_path.iterdir())


def test_a_gaze_differs_only_where_its_name_and_the_iris_agree(robust):
    ahead, left = (robust.describe(eye(0, gaze=gaze)) for gaze in ("straight", "left"))
    assert not share_a_gaze(ahead, left)
    assert share_a_gaze(ahead, replace(ahead, gaze="left"))
    assert share_a_gaze(ahead, replace(left, gaze="straight"))
    assert share_a_gaze(ahead, replace(left, gaze="right"))


def test_a_parent_folder_of_three_people_stores_nothing_and_names_the_odd_files(run, photographs, tmp_path):
    refused = run("enroll", tmp_path / "eyes.db", "ann", photographs, "--json", status=2)
    assert refused.json["enrolled"] == 0
    assert [warning["code"] for warning in refused.json["warnings"]] == ["different_people"]
    for folder in photographs.iterdir():
        assert f"({', '.join(map(str, sorted(folder.iterdir())))})" in refused.stderr
    assert not list(tmp_path.iterdir())
    assert run("enroll", tmp_path / "eyes.db", "ann", photographs, "--force", "--json").json["photographs_held"] == 9


@pytest.mark.parametrize("second_share", [12, 6])
def test_a_video_of_two_people_in_turn_stores_nothing_even_if_one_is_less_sharp(door, tmp_path, second_share):
    softer = cv2.GaussianBlur(eye(1), (0, 0), 1.0)
    frames = [np.roll(eye(0), 3 * number, 1) for number in range(24 - second_share)] + second_share * [softer]
    with pytest.raises(DoubtfulEnrolment, match=r"clip\.mp4"):
        door.enroll("ann", footage.write_video(tmp_path / "clip.mp4", frames))
    assert not door.gallery.exists()


@pytest.mark.parametrize("change", [np.asarray, np.fliplr, np.rot90])
def test_an_eye_that_another_id_holds_is_refused_any_way_up(any_door, shoot, change):
    any_door.enroll("ann", shoot(0).image)
    assert not any_door.enroll("bob", eye(1)).warnings
    with pytest.raises(DoubtfulEnrolment, match="enrolled already, as 'ann'") as error:
        any_door.enroll("anne", change(shoot(0, 1).image))
    assert codes(error.value) == ["already_enrolled"]
    assert list(any_door.gallery.ids()) == ["ann", "bob"]


def test_of_two_writers_who_enrol_one_person_at_once_one_is_refused(new_location, monkeypatch):
    location = Gallery.create(new_location()).path
    both_have_checked = threading.Barrier(2)
    check = people.doubts_about

    def check_and_wait(*arguments):
        found = check(*arguments)
        with suppress(threading.BrokenBarrierError):
            both_have_checked.wait(timeout=0.5)  # both would pass here, if the check were apart from the write
        return found

    monkeypatch.setattr(people, "doubts_about", check_and_wait)
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(Gallery(location).enroll, *each) for each in zip("ab", stored_eyes(), strict=False)]
    assert sorted(type(writer.exception()).__name__ for writer in writers) == ["DoubtfulEnrolment", "NoneType"]
    assert len(Gallery(location).ids()) == 1


def test_a_gallery_with_no_threshold_stores_and_says_that_it_checked_nothing(run, photographs, tmp_path):
    with pytest.warns(InputWarning, match="nothing checked"):
        assert Gallery(tmp_path / "eyes.db").enroll("ann", texture(0), texture(1)) == 2
    stored = run("enroll", tmp_path / "skin.db", "ann", photographs / "ann", "--trait", "periocular", "--strict")
    assert "nothing checked" in stored.stderr


def test_the_skin_is_held_to_a_limit_below_its_threshold(tmp_path):
    gallery = Gallery.create(tmp_path / "eyes.db", "periocular")
    gallery.calibrate([(str(person), texture(person)) for person in range(24)], far=0.001 * 3.7)
    gallery.enroll("ann", texture(100))
    poorer = replace(texture(100), features=0.06 * texture(100).features + 0.94 * texture(101).features)
    threshold, step = gallery.settings()["threshold"]
    assert gallery.verify("ann", poorer).score > threshold - 2.75 * step
    assert gallery.enroll("ann", poorer) == 2
    unlike = replace(texture(102), features=texture(102).features * 3)
    assert doubts(gallery.enroll, "ann", unlike) == ["different_people"]


def test_poor_photographs_are_a_warning_if_there_is_no_good_one_and_a_refusal_if_strict(door):
    small = [cv2.resize(eye(0, number=n), None, fx=0.28, fy=0.28, interpolation=cv2.INTER_AREA) for n in (0, 1)]
    assert doubts(door.enroll, "ann", *small, strict=True, force=True) == ["near_limit"]
    (warning,) = door.enroll("ann", *small).warnings
    assert warning.code == "near_limit"
    assert "closer" in warning.message
    assert not door.enroll("ann", *small, eye(0, number=2)).warnings


def test_making_a_gallery_is_said_aloud(run, photographs, tmp_path):
    first, second = (
        run("enroll", tmp_path / "eyes.db", "ann", photographs / "ann" / f"{n}.jpg", "--json") for n in "01"
    )
    assert (first.json["new_gallery"], second.json["new_gallery"]) == (True, False)
    assert "made a new gallery" in first.stderr
    assert not second.stderr


def test_a_recogniser_whose_gallery_was_moved_away_makes_no_other(door, tmp_path):
    door.enroll("ann", eye(0))
    door.gallery.path.rename(tmp_path / "elsewhere.db")
    for enroll, given in [(door.enroll, eye(1)), (door.gallery.enroll, stored_eyes()[0])]:
        with pytest.raises(NoGallery):
            enroll("bob", given)
    assert not door.gallery.path.exists()


def test_every_answer_is_false_unless_it_is_a_yes(door, robust):
    black = np.zeros((99, 99, 3), np.uint8)
    assert door.enroll("ann", eye(0))
    assert not door.enroll("bob", black, on_error=lambda error: None)
    assert [bool(door.check(picture)) for picture in (eye(1), black)] == [True, False]
    for subject, is_owner in [(0, True), (1, False)]:
        picture = eye(subject, number=1)
        sample = robust.describe(picture)
        found = door.identify(picture)
        answers = [found, found[0], door.gallery.identify(sample), door.gallery.search([sample])]
        assert [bool(answer) for answer in answers] == 4 * [is_owner]


def test_a_frame_in_opencvs_order_is_named_wherever_it_may_be_the_cause(door):
    owner, stranger = (np.ascontiguousarray(eye(subject, number=1)[..., ::-1]) for subject in (0, 1))
    door.enroll("ann", eye(0))
    for answer in (door.verify("ann", stranger), door.identify(stranger), door.check(owner)):
        assert "BGR" in answer.advice
    assert not door.verify("ann", eye(1)).advice
    assert "seems_bgr" in doubts(door.enroll, "bob", stranger, strict=True)
