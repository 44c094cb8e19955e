"""Faces, two eyes, videos and turned pictures, through a `Recogniser`."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from experiments.benchmarks.pictures import footage
from sclera_keras import InputError, Recogniser, UnusablePhotograph
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.io import images
from sclera_keras.pipeline.finder import frames
from sclera_keras.traits import ReaderOptions, trait_named
from tests.samples import STORED


@pytest.fixture
def door(tmp_path, robust, shoot):
    door = Recogniser(tmp_path / "people.db", pipeline=robust)
    for subject, name in enumerate(["ann", "bob"]):
        door.enroll(name, shoot(subject).image)
    return door


@pytest.fixture(scope="module")
def clip(shoot, tmp_path_factory):
    """Of ann, filmed by a phone that was held on its side."""
    frames = footage.shaky_frames(shoot(0, 1).image, np.random.default_rng(0), (520, 900))
    path = tmp_path_factory.mktemp("clip") / "clip.mov"
    return footage.write_video(path, (np.rot90(frame, -1) for frame, _ in frames), rotation=90)


def two_people(shoot, near, far):
    small = cv2.resize(shoot(far, 1).image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.vstack([shoot(near, 1).image, cv2.copyMakeBorder(small, 200, 0, 450, 0, cv2.BORDER_REPLICATE)])


def test_each_of_the_eight_orientations_matches_its_owner_alone(door, shoot):
    for name, picture in footage.orientations(shoot(0, 1).image).items():
        assert [(each.id, each.match) for each in door.identify(picture)] == [("ann", True), ("bob", False)], name
        assert (door.verify("ann", picture).threshold == 15) == (name == "0°")


@pytest.mark.parametrize("name", ["sclera", "both"])
def test_a_gallery_of_the_first_release_takes_a_probe_any_way_up(name, tmp_path):
    door = Recogniser(shutil.copy(STORED / "format1" / f"{name}.db", tmp_path))
    for file, is_owner in (("own.jpg", True), ("stranger.jpg", False)):
        image = images.read_image(STORED / "format1" / file)
        for picture in (np.rot90(image), image[:, ::-1], footage.tilting(image, 140).of(image)):
            assert door.verify("007", picture).match == is_owner


def test_a_shaky_clip_verifies_its_owner_alone_from_a_path_bytes_or_a_file(door, clip):
    with clip.open("rb") as file:
        decision, *same = (door.verify("ann", source) for source in (clip, clip.read_bytes(), file))
    assert decision and same == [decision, decision] and 15 < decision.threshold < 19
    stranger = door.verify("bob", clip)
    assert not stranger and not stranger.reason


def test_a_videos_frames_are_ranked_by_their_vessels_and_not_by_their_sharpness(robust, shoot, tmp_path):
    capture = Capture.draw(np.random.default_rng([77, 0, 0]), "straight", (900, 520))
    capture = capture.with_pose(iris_width=300, centre=(450, 260))
    faint = [replace(Identity.draw(77, 0), redness=redness) for redness in (0.1, 0.2, 0.3, 0.4)]
    sharpened = [
        cv2.addWeighted(each, 1.5, cv2.blur(each, (5, 5)), -0.5, 0)
        for each in (render(eye, capture).image for eye in faint)
    ]
    clip = footage.write_video(
        tmp_path / "clip.mp4", [*(np.roll(each, 9 * n, 1) for n, each in enumerate(sharpened, 1)), shoot(0).image]
    )
    assert frames.best_frames(clip)[0].number != 4

    (reading,) = trait_named("sclera").sampler(ReaderOptions(pipeline=robust)).each([clip])
    assert len(reading.frames) == 3
    for best in (reading.samples[0], robust.describe(clip)):
        assert best.iris.x == pytest.approx(robust.describe(shoot(0).image).iris.x, abs=4)


def test_a_clip_enrols_several_frames_with_no_warning(door, clip, shoot):
    door.gallery.remove("ann")
    enrolment = door.enroll("ann", clip, strict=True)
    assert (enrolment.enrolled, enrolment.photographs_held) == (1, 3) and door.verify("ann", shoot(0, 2).image)


def test_one_picture_of_two_eyes_enrols_both_and_verifies_by_either_and_best_by_both(door, shoot):
    first, again = (footage.two_eyes(shoot(2, number).image, shoot(3, number).image) for number in (0, 1))
    assert door.enroll("cy", first, strict=True).photographs_held == 2
    singly = [door.verify("cy", shoot(eye, 1).image) for eye in (2, 3)]
    both = door.verify("cy", again)
    assert all(singly) and both and both.score > max(each.score for each in singly) and both.threshold > 15
    assert not door.verify("ann", again)


def test_of_several_people_the_nearest_alone_is_verified_and_none_is_enrolled(door, shoot):
    picture = two_people(shoot, near=0, far=1)
    assert door.verify("ann", picture) and not door.verify("bob", picture)
    assert door.verify("bob", picture[520:])
    with pytest.raises(UnusablePhotograph, match="more than one person") as refusal:
        door.enroll("ann", picture)
    assert refusal.value.reason == "several_people" and door.gallery.ids()["ann"] == 1


def test_several_photographs_are_one_attempt_in_which_a_refused_one_does_no_harm(door, shoot):
    black = np.zeros((99, 99, 3), np.uint8)
    assert door.verify("ann", black, shoot(0, 1).image) == door.verify("ann", shoot(0, 1).image)
    assert door.verify("ann", black, black).reason == "too_dark"
    with pytest.raises(InputError, match="over the limit of 16"):
        door.verify("ann", *17 * [black])
