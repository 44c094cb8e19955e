"""`periocular-aligned`, on real whole faces."""

import json
import shutil

import cv2
import numpy as np
import pytest

from experiments.benchmarks.pictures import aligned, footage
from sclera_keras import Recogniser
from sclera_keras.errors import DoubtfulEnrolment, TraitMismatch
from sclera_keras.io import images
from sclera_keras.protection.keys import Key

TRAIT = "periocular-aligned"


@pytest.fixture
def face(real_data):
    return lambda subject, smiling=False: real_data / "faces" / "london" / f"{subject}_0{8 if smiling else 3}.jpg"


@pytest.fixture
def door(tmp_path, face):
    door = Recogniser(tmp_path / "people.db", trait=TRAIT)
    for subject in ("126", "127", "128"):
        assert not door.enroll(subject, face(subject)).warnings
    return door


def test_neutral_against_smiling_has_an_eer_of_two_per_cent_at_most(real_data, monkeypatch):
    monkeypatch.setenv("SCLERA_KERAS_DATA", str(real_data))
    scores = aligned.scores_of(aligned.TRAIT, aligned.shots("test", aligned.moved, copies=1)).failures_rejected()
    assert len(scores.genuine) == 19 and scores.eer <= 0.02


def test_a_selfie_matches_its_owner_alone_any_way_up(door, face):
    image = images.read_image(face("127", smiling=True))
    for picture in (image, image[:, ::-1], np.rot90(image), footage.tilting(image, 200, 0.8).of(image)):
        assert [each.id for each in door.identify(picture) if each.match] == ["127"]


def test_mistakes_and_poor_pictures_are_named(door, face, shoot):
    with pytest.raises(DoubtfulEnrolment, match="enrolled already"):
        door.enroll("other", face("126", smiling=True))
    with pytest.raises(DoubtfulEnrolment, match="different people"):
        door.enroll("two", face("129"), face("130"))
    image = images.read_image(face("126"))
    pictures = {"no_eye": image[800:], "too_close": shoot(0).image, "blurred": cv2.GaussianBlur(image, (0, 0), 4)}
    assert [door.verify("126", picture).reason for picture in pictures.values()] == list(pictures)


@pytest.mark.parametrize("scheme", ["keyed", "ksh"])
def test_a_protected_gallery_has_a_key_of_its_own_trait(real_data, face, tmp_path, scheme):
    for path in sorted(real_data.glob("faces/london/*.jpg"))[:48]:
        (tmp_path / "fit" / path.stem[:3]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "fit" / path.stem[:3])
    key = tmp_path / "people.key"
    Recogniser.create(tmp_path / "people.db", TRAIT, protect=scheme, key=key, fit=tmp_path / "fit")
    door = Recogniser(tmp_path / "people.db", key)
    door.enroll("126", face("126"))
    owner, stranger = (door.verify("126", face(subject, smiling=True)) for subject in ("126", "127"))
    assert owner.score > stranger.score and not stranger and door.verify("126", face("126"))
    assert Key.load(key).trait == TRAIT and json.loads(str(np.load(key)["header"]))["format"] == 2
    with pytest.raises(TraitMismatch):
        Recogniser.create(tmp_path / "other.db", "periocular", protect=scheme, key=key)
