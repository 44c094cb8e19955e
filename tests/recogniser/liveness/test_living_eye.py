"""Challenges, answered by rendered eyes and by pictures of them."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import pytest

from experiments.benchmarks.liveness import accomplices, attacks
from experiments.benchmarks.liveness.attackers import Attacker, Owner
from experiments.benchmarks.liveness.remembering import RememberingReader
from experiments.benchmarks.pictures.footage import write_video
from sclera_keras import Recogniser
from sclera_keras.datasets.synthetic import Identity, living
from sclera_keras.errors import DoubtfulEnrolment, InputError, NotLive
from sclera_keras.io import images
from sclera_keras.recogniser.gallery.identity import Likeness

PATH = ((1, 1), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1))
ANN, BOB = 0, 3


@cache
def look(subject, target, opening=1.0, side="R"):
    sitting = living.Sitting.steady(np.random.default_rng(subject), living.SIZE, living.IRIS_WIDTH)
    rng = np.random.default_rng([subject, target[0] + 1, target[1] + 1])
    return sitting.look(Identity.draw(77, subject, side), target, rng, opening).jpeg


def answer(subject, side="R"):
    return [look(subject, target, side=side) for target in PATH]


def changed(frames, change):
    return [images.encode_jpeg(np.ascontiguousarray(change(images.read_image(frame))), 95) for frame in frames]


def frames_of(answerer):
    return [answerer.answer(PATH, index, 0, None) for index in range(len(PATH))]


def verify(door, frames):
    return door.verify("ann", *frames, challenge=door.challenge().id)


@pytest.fixture(autouse=True)
def one_path(monkeypatch):
    monkeypatch.setattr("sclera_keras.recogniser.recogniser.draw_targets", lambda: PATH)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return RememberingReader(tmp_path_factory.mktemp("frames"))


@pytest.fixture(scope="module")
def owner(reader):
    return Owner(reader, "ann", look(ANN, (0, 0)))


@pytest.fixture
def door(tmp_path, reader, owner):
    door = Recogniser(tmp_path / "people.db", pipeline=reader)
    door.enroll("ann", owner.photograph)
    return door


def test_a_living_owner_gets_in_under_a_higher_threshold_and_a_living_stranger_does_not(door):
    plain, owner, stranger = door.verify("ann", look(ANN, (1, 1))), verify(door, answer(ANN)), verify(door, answer(BOB))
    assert [(each.live, each.match) for each in (plain, owner, stranger)] == [
        (False, True),
        (True, True),
        (True, False),
    ]
    assert owner.threshold > plain.threshold
    found = door.identify(*answer(ANN), challenge=door.challenge().id)
    assert (found.live, found.match, found[0].id) == (True, True, "ann")
    assert [each.iris_width for each in (plain, owner, found)] == pytest.approx([140] * 3, abs=5)


@pytest.mark.parametrize("kind", attacks.KINDS)
def test_a_picture_that_matches_is_not_live_however_it_is_moved(door, owner, kind):
    frames = frames_of(Attacker(owner, kind))
    assert door.verify("ann", frames[1])
    challenge = door.challenge()
    decision = door.verify("ann", *frames, challenge=challenge.id)
    if decision.retake:
        decision = door.verify("ann", *frames, challenge=challenge.id)
    assert (decision.match, decision.live, decision.reason) == (False, False, "not_live")


def test_an_answer_to_another_path_is_not_live(door):
    assert verify(door, answer(ANN)[::-1]).reason == "not_live"


@dataclass
class Bob:
    reader: RememberingReader
    number = BOB
    identity = Identity.draw(77, BOB)

    def frame(self, target, take):
        return look(BOB, target)


@pytest.mark.parametrize("kind", accomplices.KINDS)
def test_a_living_stranger_cannot_borrow_the_owners_vessels(door, reader, owner, kind):
    frames = frames_of(accomplices.Accomplice(Bob(reader), owner, kind))
    assert door.verify("ann", frames[2])
    assert not verify(door, frames)


def test_a_picture_beside_a_living_eye_is_not_enrolled(door, reader, owner):
    frames = frames_of(accomplices.Accomplice(Bob(reader), owner, "as the second eye"))
    door.enroll("bob", *frames, challenge=door.challenge().id)
    assert door.verify("bob", look(BOB, (1, 1)))
    assert not door.verify("bob", owner.photograph)


@pytest.mark.parametrize("slip", [look(ANN, (0, 0), opening=0.0), look(ANN, PATH[1])], ids=["blink", "lag"])
def test_a_lost_frame_is_asked_for_once(door, slip):
    frames = answer(ANN)
    frames[2] = slip
    for second_go, reason in ((answer(ANN), ""), (frames, "not_live")):
        challenge = door.challenge()
        first = door.verify("ann", *frames, challenge=challenge.id)
        assert (first.match, first.reason, first.retake) == (False, "look_again", (2,))
        second = door.verify("ann", *second_go, challenge=challenge.id)
        assert (second.match, second.reason, second.retake) == (not reason, reason, ())


def test_a_still_picture_gets_no_second_go_from_a_blink(door, owner):
    assert verify(door, [*[owner.photograph] * 5, look(ANN, (0, 0), opening=0.0)]).reason == "not_live"


def test_poor_frames_keep_their_own_reason(door):
    black = changed(answer(ANN)[:1], np.zeros_like)
    assert verify(door, answer(ANN)[:3] + black * 3).reason == "too_dark"
    assert math.isnan(verify(door, black * 6).iris_width)
    tight = verify(door, changed(answer(ANN), lambda pixels: pixels[150:350, 190:510]))
    assert (tight.reason, "move back" in tight.advice) == ("too_close", True)


def test_an_enrolment_keeps_one_frame_at_each_gaze_and_nothing_of_a_picture(door):
    with pytest.raises(NotLive):
        door.enroll("bob", *[look(BOB, (1, 1))] * 6, challenge=door.challenge().id)
    assert door.gallery.ids() == {"ann": 1}
    frames = answer(BOB)
    frames[4:5] = changed(frames[4:5], lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 1))
    enrolment = door.enroll("bob", *frames, challenge=door.challenge().id)
    assert (enrolment.live, enrolment.enrolled, enrolment.photographs_held) == (True, 5, 5)


def test_a_video_is_no_frame_and_leaves_the_challenge_open(door, tmp_path):
    write_video(tmp_path / "clip.mp4", [images.read_image(look(ANN, (0, 0)))] * 2)
    challenge = door.challenge()
    with pytest.raises(InputError, match="not a video"):
        door.verify("ann", *answer(ANN)[:5], tmp_path / "clip.mp4", challenge=challenge.id)
    assert door.verify("ann", *answer(ANN), challenge=challenge.id)


def test_frames_may_be_files_or_arrays_of_any_size_and_on_their_side(tmp_path, robust):
    door = Recogniser(tmp_path / "people.db", pipeline=robust, trait="both")
    door.enroll("ann", look(ANN, (0, 0)))
    frames = [np.rot90(images.read_image(frame)) for frame in answer(ANN)]
    frames[1] = frames[1][20:-40, 30:]
    frames = [cv2.resize(frame, None, fx=1.6, fy=1.6) for frame in frames]
    (tmp_path / "frame.jpg").write_bytes(images.encode_jpeg(frames[0], 95))
    decision = verify(door, [tmp_path / "frame.jpg", *frames[1:]])
    assert (decision.live, decision.match) == (True, True)


def face(right, left):
    """Two eyes, with irises of 56 px."""
    both = np.hstack([images.read_image(right), images.read_image(left)])
    both = cv2.copyMakeBorder(both, 150, 50, 0, 0, cv2.BORDER_REFLECT)
    return cv2.resize(both, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("trait", ["periocular", "periocular-aligned"])
def test_the_skins_traits_need_both_eyes_to_follow_and_no_vessels(tmp_path, trait):
    door = Recogniser.create(tmp_path / "people.db", trait)
    right, left = answer(ANN), answer(ANN, "L")
    frames = list(map(face, right, left))
    assert door.enroll("ann", *frames, challenge=door.challenge().id).live
    for shown, reason in (
        (frames, ""),
        (frames[:1] * 6, "not_live"),
        ([face(each, left[0]) for each in right], "not_live"),
    ):
        assert door.verify("ann", *shown, challenge=door.challenge().id, threshold=-1).reason == reason


def test_the_gazes_of_one_challenge_enrol_as_one_person_though_their_skin_does_not_match(tmp_path, monkeypatch):
    door = Recogniser.create(tmp_path / "people.db", "periocular-aligned")
    frames = list(map(face, answer(ANN), answer(ANN, "L")))
    monkeypatch.setattr(Likeness, "matches", lambda *arguments, **options: False)
    with pytest.raises(DoubtfulEnrolment, match="different people"):
        door.enroll("ann", *frames)
    assert door.enroll("ann", *frames, challenge=door.challenge().id).photographs_held == len(set(PATH))
