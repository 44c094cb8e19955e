"""The shipped finder. Truth is the renderer's pose, or the London set's own points."""

import cv2
import numpy as np
import pytest
from skimage import data

from experiments import real_data as london
from experiments.benchmarks.pictures import faces, footage
from sclera_keras.io import images, video
from sclera_keras.io.cutting import degrees_of, turn
from sclera_keras.pipeline.finder import find_people


@pytest.fixture(scope="module")
def test_faces(real_data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCLERA_KERAS_DATA", str(real_data))
        return [faces.Face.of(path) for path in london.london_faces("test")]


@pytest.mark.parametrize("change", ["upright", "upright, half size", "sideways", "sideways, half size"])
def test_both_eyes_of_the_london_test_subjects_are_found_with_their_sides(test_faces, change):
    outcomes = [faces.CHANGES[change](face, np.random.default_rng(0)).is_found() for face in test_faces]
    assert len(outcomes) > 35 and set(outcomes) == {(True, 0)}


def test_both_eyes_of_each_tilted_selfie_are_found(real_data):
    people = [find_people(images.read_image(path)) for path in real_data.glob("faces/tilted/*.jpg")]
    assert [[len(person) for person in each] for each in people] == 4 * [[2]]


def test_bottles_have_no_eye(real_data):
    frames = list(video.read_frames(real_data / "video" / "bottles.mp4"))[::20]
    assert len(frames) > 20 and not any(find_people(frame[..., ::-1]) for frame in frames)


def test_in_a_group_each_person_has_their_own_two_eyes_and_the_nearest_is_first(test_faces):
    far, near = test_faces[0], test_faces[4]
    picture = np.hstack([np.pad(cv2.resize(far.image, (900, 900)), ((0, 450), (0, 0), (0, 0))), near.image])
    expected = [
        [near.centres[side] + 900 for side in ("right", "left")],
        [far.centres[side] / 1.5 for side in ("right", "left")],
    ]
    np.testing.assert_allclose([[eye.centre for eye in person] for person in find_people(picture)], expected, atol=8)


@pytest.mark.parametrize("degrees", [0, 40, 90, 180, 250])
@pytest.mark.parametrize("zoom", [1, 0.1])
def test_a_rendered_close_up_is_measured_at_any_tilt_and_size(shoot, degrees, zoom):
    upright = shoot(2, roll=0.0).image
    ((before,),) = find_people(upright)
    assert abs(before.centre - (450 + 260j)) < 60 and before.width == pytest.approx(300, rel=0.15)
    cut = footage.tilting(upright, degrees, zoom)
    ((eye,),) = find_people(cut.of(upright))
    assert abs(cut.to_picture(eye.centre) - before.centre) < 30 and eye.width == pytest.approx(300 * zoom, rel=0.15)
    assert abs(degrees_of(turn(eye.tilt - degrees))) < 15


@pytest.mark.parametrize(
    "picture",
    [data.coffee, data.brick, data.rocket, lambda: np.zeros((1, 1), np.uint8), lambda: np.zeros((2, 3000), np.uint8)],
)
def test_a_picture_of_no_eye_and_of_any_shape_has_no_people(picture):
    assert find_people(images.as_rgb(picture())) == []


def test_a_closed_eye_is_not_found(shoot):
    assert find_people(shoot(0, opening=0.0).image) == []
