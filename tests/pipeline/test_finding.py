"""Any picture through the pipeline: where its eyes are said to be, and what is read of them."""

import pickle

import cv2
import numpy as np
import pytest

from experiments.benchmarks.close_ups.pictures import screenshot
from experiments.benchmarks.pictures import footage
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, mask_figures
from sclera_keras.pipeline.finder import Sighting
from sclera_keras.pipeline.finding import cut_around


def f1(predicted, truth):
    return mask_figures(Overlap.of(predicted, truth))[2]


@pytest.mark.parametrize("preset", ["robust", "fast"])
def test_an_upright_close_up_is_read_as_if_there_were_no_finder(request, preset, shoot):
    pipeline = request.getfixturevalue(preset)
    eye, bare = pipeline.describe(shoot(0).image), pipeline.read_close_up(shoot(0).image, pictures=False)
    np.testing.assert_array_equal(eye.pattern, bare.pattern)
    assert (eye.iris, eye.quality, eye.cut, eye.people) == (bare.iris, bare.quality, None, 1)


@pytest.mark.parametrize("degrees", [50, 90, 180, 270])
def test_a_turned_eye_has_its_iris_and_sclera_where_they_lie_in_the_picture(robust, shoot, degrees):
    shot, upright = shoot(0), robust.describe(shoot(0).image)
    cut = footage.tilting(shot.image, degrees)
    eye = robust(cut.of(shot.image))
    assert eye.quality.usable and eye.is_turned and eye.sclera.shape == eye.vessels.shape == eye.size == cut.size
    assert abs(cut.to_picture(complex(*eye.iris[:2])) - complex(*upright.iris[:2])) < 10
    assert f1(eye.sclera, cut.of(shot.sclera.astype(np.uint8)) > 0) > 0.85 and not eye.vessels[~eye.sclera].any()
    assert robust.compare(upright, eye) > 50 and pickle.loads(pickle.dumps(eye)).cut == eye.cut


@pytest.mark.parametrize("subject", [0, 5])
def test_the_edges_of_a_narrow_picture_are_not_taken_for_lids(robust, shoot, subject):
    image = shoot(subject, opening=1.4).image
    without_corners, sideways_band = image[:, 295:605], np.rot90(image[105:415])
    assert abs(robust.describe(without_corners).tilt) < 25
    assert robust.describe(sideways_band).tilt == pytest.approx(-90, abs=20)


def test_compare_takes_a_mirror_image_for_another_eye_unless_asked(robust, shoot):
    eye, mirrored = robust.describe(shoot(0).image), robust.describe(shoot(0, 1).image[:, ::-1])
    assert robust.compare(eye, mirrored) < 15 < 30 < robust.compare(eye, mirrored, any_way_up=True)


def test_both_eyes_of_one_picture_are_read_each_as_itself(robust, shoot):
    right, left = shoot(0).image, shoot(1).image
    eyes = sorted(robust.eyes(footage.two_eyes(right, left)), key=lambda eye: eye.iris.x)
    assert {eye.side for eye in eyes} == {"left", "right"} and [eye.person for eye in eyes] == [0, 0]
    scores = np.array([[robust.compare(eye, robust.describe(own)) for own in (right, left)] for eye in eyes])
    np.testing.assert_array_equal(scores > 15, np.eye(2))


@pytest.mark.parametrize("way", [1, -1, 1j, -1j])
def test_a_cut_stops_halfway_to_another_eye(way):
    eye, other = Sighting(1000 + 1000j, 100), Sighting(1000 + 1000j + 200 * way, 100)
    alone, beside = (cut_around(eye, (2000, 2000), others=others) for others in ([], [other]))
    reaches = [
        max(((cut.to_picture(end) - eye.centre) / way).real for end in (0j, complex(*cut.size[::-1])))
        for cut in (alone, beside)
    ]
    assert reaches == [230 if way.real else 170, 100]


def test_a_small_eye_in_a_large_picture_is_usable_if_it_has_the_pixels(robust, shoot):
    picture = cv2.copyMakeBorder(shoot(0).image, 900, 2600, 4000, 2100, cv2.BORDER_REPLICATE)
    assert robust.compare(robust.describe(picture), robust.describe(shoot(0, 1).image)) > 30


def test_a_face_is_too_small_for_vessels_and_is_told_how_much_closer_to_come(robust, real_data):
    eyes = robust.eyes(real_data / "faces" / "london" / "126_03.jpg")
    assert sorted(eye.side for eye in eyes) == ["left", "right"]
    assert all(eye.quality.reason == "too_small" and "come 4 times closer" in eye.quality.advice for eye in eyes)


def test_an_eye_that_is_rolled_up_gives_its_sclera_and_is_refused_for_its_iris(robust, shoot):
    shot = shoot(0, size=(900, 700), pitch=48, lid_droop=7.5, lid_pull=4)
    eye = robust(shot.image)
    assert eye.quality.reason == "no_iris"
    assert f1(eye.sclera, shot.sclera) > 0.85


def test_a_close_up_between_bars_is_read_as_it_is_without_them(robust, shoot):
    assert robust.compare(robust.describe(screenshot(shoot(0, 1).image)), robust.describe(shoot(0).image)) > 30


def test_a_picture_with_no_eye_has_no_eyes_and_still_a_reason(robust):
    white = np.full((300, 400, 3), 255, np.uint8)
    assert robust.eyes(white) == [] and robust.describe(white).quality.reason == "no_eye"


@pytest.mark.parametrize("iris_width", [1100, 560, 300])
def test_a_large_jpeg_is_decoded_no_smaller_than_the_window_needs_and_reads_the_same(robust, shoot, iris_width):
    large = cv2.resize(shoot(0, iris_width=iris_width / 4.6).image, None, fx=4.6, fy=4.6, interpolation=cv2.INTER_CUBIC)
    file = images.encode_jpeg(large, 95)
    view = robust.view_of(file)
    assert view.size == large.shape[:2] and view.reduction == {1100: 4, 560: 2, 300: 1}[iris_width]
    eye, whole = robust(file), robust.read_close_up(images.read_image(file), pictures=True)
    assert eye.iris == pytest.approx(whole.iris, abs=0.02 * iris_width) and f1(eye.sclera, whole.sclera) > 0.97
    assert eye.quality.iris_width == 2 * eye.iris.radius and robust.compare(eye, whole) > 100
