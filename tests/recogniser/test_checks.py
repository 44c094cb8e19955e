"""Checks on a whole attempt, and the one way that a verification goes."""

import builtins
import sqlite3

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from sclera_keras import Recogniser, UnusablePhotograph
from sclera_keras.recogniser import checks
from sclera_keras.service import Settings, Tokens, create_app
from sclera_keras.traits.sclera.keys import keyed_key
from tests.recogniser.toy_check import one_frame_only


@pytest.fixture
def door(tmp_path, robust, photographs):
    door = Recogniser(tmp_path / "people.db", pipeline=robust)
    door.enroll("ann", photographs / "ann" / "0.jpg")
    return door


def test_a_check_of_one_file_and_one_line_guards_every_door(door, run, photographs, monkeypatch):
    monkeypatch.setattr(checks, "CHECKS", [*checks.CHECKS, one_frame_only])  # the one line

    one, two = [photographs / "ann" / "1.jpg"], [photographs / "ann" / f"{number}.jpg" for number in (1, 2)]
    assert door.verify("ann", *one)
    assert {door.verify("ann", *two).reason, door.identify(*two).reason, door.check(*two).reason} == {"twice"}
    with pytest.raises(UnusablePhotograph, match="once is enough"):
        door.enroll("ann", *two)

    assert run("verify", door.gallery.path, "ann", *two, "--json", status=3).json["reason"] == "twice"
    run("enroll", door.gallery.path, "ann", *two, status=3)

    tokens = Tokens.new()
    with TestClient(create_app(door, Settings(tokens)), headers={"Authorization": f"Bearer {tokens.admin}"}) as client:
        files = [("photographs", path.read_bytes()) for path in two]
        for route in ("verify", "enroll"):
            answer = client.post(f"/v1/{route}", data={"id": "ann"}, files=files).json()
            assert (answer["reason"], answer["advice"]) == ("twice", "once is enough")
    assert door.gallery.ids() == {"ann": 1}


@pytest.mark.parametrize("is_protected", [False, True])
def test_three_eyes_in_one_attempt_are_refused_although_one_is_the_owners(tmp_path, robust, photographs, is_protected):
    door = Recogniser(tmp_path / "people.db", keyed_key() if is_protected else None, pipeline=robust)
    door.enroll("ann", photographs / "ann" / "0.jpg")
    crowd = [photographs / name / "1.jpg" for name in ("bob", "ann", "cy")]
    for answer in (door.verify("ann", *crowd), door.identify(*crowd), door.check(*crowd)):
        assert not answer
        assert answer.reason == "several_people"
    samples = [robust.describe(path) for path in crowd]
    for attempt in (lambda: door.gallery.verify_attempt("ann", samples), lambda: door.gallery.search(samples)):
        with pytest.raises(UnusablePhotograph, match="more than one person"):
            attempt()
    assert door.verify("ann", *crowd[:2], photographs / "bob" / "2.jpg")  # two eyes may be one person's


def test_one_eye_at_three_gazes_is_no_crowd(door, shoot):
    assert door.verify("ann", *(shoot(0, 1, gaze).image for gaze in ("left", "right", "straight")))


def test_a_verification_opens_its_picture_and_its_gallery_once(door, photographs, monkeypatch):
    probe = photographs / "ann" / "1.jpg"
    calls = []

    def counted(module, name, counts=lambda *arguments: True):
        original = getattr(module, name)

        def call(*arguments, **options):
            if counts(*arguments):
                calls.append(module.__name__)
            return original(*arguments, **options)

        monkeypatch.setattr(module, name, call)

    counted(builtins, "open", lambda file, *rest: str(file) == str(probe))
    counted(Image, "open")
    counted(sqlite3, "connect")
    assert door.verify("ann", probe)
    assert sorted(calls) == ["PIL.Image", "builtins", "sqlite3"]
