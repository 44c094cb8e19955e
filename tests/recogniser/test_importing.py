import os

import numpy as np
import pytest

from sclera_keras import Recogniser
from sclera_keras.errors import GalleryUnavailable, InputError
from sclera_keras.io import images
from sclera_keras.recogniser import importing
from sclera_keras.recogniser.importing import import_people


class Door:
    """A recogniser that notes whose photographs it reads."""

    def __init__(self, location, pipeline):
        self.recogniser = Recogniser(location, pipeline=pipeline)
        self.gallery = self.recogniser.gallery
        self.read = []

    def enroll(self, eye_id, *photographs, **choices):
        self.read.append(eye_id)
        return self.recogniser.enroll(eye_id, *photographs, **choices)

    def take(self, folder, **choices):
        """The IDs that were enrolled, those that were unchanged, and the reasons by what was left out."""
        self.read.clear()
        done = import_people(self.enroll, self.gallery, folder, **choices)
        reasons = {each.path.name: each.reason for each in done.left_out}
        return [each.id for each in done.enrolled], list(done.unchanged), reasons


@pytest.fixture
def door(robust, tmp_path):
    return Door(tmp_path / "eyes.db", robust)


@pytest.fixture
def put(shoot, tmp_path):
    """Writes photograph `number` of eye `subject` below one folder, and returns that folder."""

    def put(name, subject, number=0):
        file = tmp_path / "people" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(shoot(subject, number, size=(640, 360)).jpeg)
        return tmp_path / "people"

    return put


def test_a_folder_as_users_have_it(door, put):
    people = put("007/2024/a.jpg", 0)
    put("007/@eaDir/a.jpg/thumb.jpg", 5)
    (people / "007" / "cut off.jpg").write_bytes(b"\xff\xd8\xff")
    put("a%2Fb/a.jpg", 1)
    put("again/a.jpg", 0, 1)
    put("couple/a.jpg", 2)
    put("couple/b.jpg", 3)
    put("loose.jpg", 4)
    put("@eaDir/loose.jpg/thumb.jpg", 4)
    put(".trash/a.jpg", 4)
    put("%0A/a.jpg", 4)
    put("10%ff/a.jpg", 6)
    (people / "empty").mkdir()
    (people / "README.txt").touch()
    (people / "unmounted").symlink_to(people / "nowhere")
    images.write_png(people / "dark" / "a.png", np.zeros((99, 99, 3), np.uint8))
    heard = []
    enrolled, unchanged, reasons = door.take(people, on_error=heard.append)
    assert (enrolled, unchanged) == (["007", "10%ff", "a/b"], [])
    assert reasons == {
        "loose.jpg": "no_folder",
        "%0A": "invalid_id",
        "again": "already_enrolled",
        "couple": "different_people",
        "dark": "too_dark",
        "empty": "no_photographs",
        "unmounted": "unreadable",
    }
    assert door.gallery.ids() == {"007": 1, "10%ff": 1, "a/b": 1}
    assert all(any(name in str(error) for error in heard) for name in [*reasons, "cut off.jpg"])


def test_two_spellings_are_one_id_that_never_joins_two_people(door, put):
    put("Jose\u0301/a.jpg", 0)
    put("José/a.jpg", 0, 1)
    put("Ann/a.jpg", 1)
    assert door.take(put("Ann /a.jpg", 2))[2] == {"Ann ": "different_people"}
    assert door.gallery.ids() == {"Ann": 1, "José": 2}


@pytest.mark.parametrize(
    "names", [["a.jpg", "b.jpg"], ["Left/a.jpg", "right_eye/a.jpg"], ["a.jpg", "old/b.jpg"], ["photos/ann/a.jpg"]]
)
def test_one_persons_folder_or_the_folder_above_stores_nothing(door, put, names):
    for name in names:
        people = put(name, 0)
    with pytest.raises(InputError, match="sub-folder for each ID"):
        door.take(people)
    assert not door.gallery.exists()


def test_a_whole_collection_in_one_sub_folder_is_not_read(door, put, monkeypatch):
    monkeypatch.setattr(importing, "MAX_PHOTOGRAPHS", 1)
    put("staff/ann/a.jpg", 0)
    assert door.take(put("staff/bob/a.jpg", 1))[2] == {"staff": "too_many"}
    assert not door.read


def test_an_interrupted_import_goes_on_without_reading_anyone_twice(new_location, robust, put):
    door = Door(new_location(), robust)
    for subject, name in enumerate(["ann", "bob", "cy"]):
        people = put(f"{name}/a.jpg", subject)

    def stop_after_two(items, total, doing):
        yield from items[:2]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        door.take(people, progress=stop_after_two)
    assert door.take(people) == (["cy"], ["ann", "bob"], {})
    assert door.read == ["cy"]


def test_an_id_that_is_enrolled_takes_only_its_own_new_photographs(door, put):
    for subject, name in enumerate(["ann", "bob", "cy"]):
        people = put(f"{name}/a.jpg", subject)
        door.recogniser.enroll(name, people / name)
    put("bob/b.jpg", 1, 1)
    put("cy/a.jpg", 3)
    assert door.take(people) == (["bob"], ["ann"], {"cy": "different_people"})
    assert door.gallery.ids() == {"ann": 1, "bob": 2, "cy": 1}


def test_what_was_imported_is_read_again_once_the_files_or_the_id_change(door, put, tmp_path):
    put("ann/a.jpg", 0)
    people = put("bob/a.jpg", 1)
    door.take(people)
    door.gallery.remove("ann")
    door.recogniser.enroll("ann", put("../other/a.jpg", 2).parent / "other")
    put("bob/a.jpg", 3)
    assert door.take(people) == ([], [], {"ann": "different_people", "bob": "different_people"})
    receipts = tmp_path / "eyes.db-imports"
    assert b"ann" not in receipts.read_bytes()
    assert os.name == "nt" or receipts.stat().st_mode & 0o077 == 0


def test_a_gallery_that_goes_away_ends_the_import(door, put, monkeypatch):
    put("ann/a.jpg", 0)

    def fail(*arguments, **choices):
        raise GalleryUnavailable("the disk is full")

    monkeypatch.setattr(door.recogniser, "enroll", fail)
    with pytest.raises(GalleryUnavailable):
        door.take(put("bob/a.jpg", 1))
    assert door.read == ["ann"]
