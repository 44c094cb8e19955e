import math
from dataclasses import FrozenInstanceError, asdict, fields

import numpy as np
import pytest
import tensorflow as tf
from scipy.ndimage import gaussian_filter

from sclera_keras.eye import ADVICE, MEASURES, Quality
from sclera_keras.pipeline.graph.quality import first_fault, measure
from sclera_keras.pipeline.limits import REASONS, Limits

IRIS_AREA = math.pi * 128**2
GOOD = {
    "iris_width": 600,
    "visible_sclera": 1,
    "sharpness": 0.6,
    "brightness": 0.7,
    "burnt_out": 0,
    "vessel_content": 0.05,
    "certainty": 0.9,
}
USUAL = Limits(min_certainty=0.6)
NO_VESSELS = {"vessel_content": 0}

# Each limit: the measure that it bounds, its value, the other measures, and the verdicts at the limit and beyond.
LIMITS = {
    "min_found_iris_width": ("iris_width", 4, {"certainty": 0.5}, "too_small", "no_eye"),
    "min_found_sclera": ("visible_sclera", 0.02, {}, "little_sclera", "no_eye"),
    "min_certainty": ("certainty", 0.6, {}, "", "no_eye"),
    "min_iris_width": ("iris_width", 100, {}, "too_far", "too_small"),
    "min_iris_share": ("iris_width", 0.05 * 3000, {}, "", "too_far"),
    "min_visible_sclera": ("visible_sclera", 0.1, {}, "", "little_sclera"),
    "min_sharpness": ("sharpness", 0.32, {}, "", "blurred"),
    "min_vessel_content": ("vessel_content", 0.002, {}, "", "no_vessels"),
    "min_sharpness_without_vessels": ("sharpness", 0.42, NO_VESSELS, "no_vessels", "blurred"),
    "min_brightness": ("brightness", 0.12, NO_VESSELS, "no_vessels", "too_dark"),
    "max_burnt_out": ("burnt_out", 0.4, NO_VESSELS, "no_vessels", "burnt_out"),
}


def verdict(changes, size=(2000, 3000), limits=USUAL, marked=0.0):
    measures = {name: tf.constant(value, tf.float32) for name, value in (GOOD | changes).items()}
    return REASONS[int(first_fault(measures, tf.constant(size), asdict(limits), marked))]


def just_beyond(limit, value):
    return value * (1.001 if limit.startswith("max") else 0.999)


@pytest.mark.parametrize("limit", [field.name for field in fields(Limits)])
def test_a_measure_passes_at_its_limit_and_fails_just_beyond(limit):
    name, value, others, at_limit, beyond = LIMITS[limit]
    assert verdict(others | {name: value}) == at_limit
    assert verdict(others | {name: just_beyond(limit, value)}) == beyond
    assert beyond in ADVICE


@pytest.mark.parametrize("limit", LIMITS)
def test_each_limit_can_be_loosened(limit):
    name, value, others, at_limit, _ = LIMITS[limit]
    loose = Limits(**{limit: just_beyond(limit, getattr(USUAL, limit))})
    halfway = (value + just_beyond(limit, value)) / 2
    assert verdict(others | {name: halfway}, limits=loose) == at_limit


def test_limits_cannot_be_changed():
    with pytest.raises(FrozenInstanceError):
        Limits().min_sharpness = 0


@pytest.mark.parametrize(("width", "times"), [(20, "7"), (56, "2.5"), (99, "1.4")])
def test_the_advice_says_how_much_closer_to_come_and_that_is_close_enough(width, times):
    assert f"come {times} times closer" in Quality(width, 1, 1, 1, 0, 1, "too_small").advice
    assert width * float(times) > Limits().min_iris_width


def test_missing_vessels_are_put_down_to_a_small_iris_or_a_mark():
    assert verdict(NO_VESSELS | {"iris_width": 105}, size=(200, 300)) == "too_small"
    assert (verdict(NO_VESSELS, marked=0.2), verdict({}, marked=0.2)) == ("overlaid", "")


def test_a_sure_sclera_with_no_iris_has_a_reason_of_its_own():
    assert verdict({"iris_width": 0, "certainty": 0.97}) == "no_iris"


def test_the_reasons_keep_the_places_that_released_litert_files_give():
    released = ("too_dark", "no_eye", "too_far", "too_small", "little_sclera", "blurred", "burnt_out", "no_vessels", "")
    assert REASONS[: len(released)] == released
    assert set(REASONS) - set(ADVICE) == {""}


def test_exposure_alone_refuses_nothing():
    assert verdict({"brightness": 0.01}) == verdict({"burnt_out": 1}) == ""


@pytest.mark.parametrize(("size", "expected"), [((3000, 500), "too_far"), ((500, 3000), "too_far"), ((2000, 2000), "")])
def test_an_eye_is_too_far_by_the_longer_side(size, expected):
    assert verdict({"iris_width": 120}, size) == expected


def test_a_close_crop_of_the_least_iris_width_is_usable():
    assert verdict({"iris_width": 100}, size=(200, 300)) == ""


def test_faults_are_named_in_the_order_in_which_to_mend_them():
    measures = dict.fromkeys(GOOD, 0) | {"burnt_out": 1}
    for expected, mended in [
        ("too_dark", {"brightness": 0.7}),
        ("no_eye", {"iris_width": 50, "visible_sclera": 0.05}),
        ("too_small", {"iris_width": 120}),
        ("no_eye", {"certainty": 0.9}),
        ("too_far", {"iris_width": 600}),
        ("little_sclera", {"visible_sclera": 1}),
        ("blurred", {"sharpness": 0.6}),
        ("burnt_out", {"burnt_out": 0}),
        ("no_vessels", {"vessel_content": 0.05}),
    ]:
        assert verdict(measures) == expected
        measures |= mended
    assert verdict(measures) == ""


def test_darkness_explains_a_missing_eye_even_where_vessels_were_traced():
    assert verdict({"brightness": 0.01, "visible_sclera": 0}) == "too_dark"


def measured(image, sclera=True, vessels=0):
    shape = image.shape[:2]
    measures = measure(
        tf.constant(image, tf.float32),
        tf.constant(np.broadcast_to(sclera, shape)),
        tf.constant(np.broadcast_to(vessels, shape), tf.float32),
        iris=tf.constant([700.0, 500.0, 160.0]),
        level=tf.constant(51.0),
        certainty=tf.constant(1.0),
    )
    return {name: float(value) for name, value in measures.items()}


def plain_sharpness(green):
    def blurred(plane, sigma):
        return gaussian_filter(plane.astype(float), sigma, mode="nearest", truncate=3)

    clear_of_edge = blurred(green > 0, 4) > 0.995
    fine_band = blurred(green, 1) - blurred(green, 2)
    coarse_band = blurred(green, 2) - blurred(green, 4)
    return np.linalg.norm(fine_band[clear_of_edge]) / np.linalg.norm(coarse_band[clear_of_edge])


def test_the_measures_agree_with_numpy_and_scipy():
    rng = np.random.default_rng(0)
    image = rng.integers(1, 256, (60, 90, 3))
    image[:, :20] = 0  # beyond the photograph's frame
    sclera = rng.random((60, 90)) < 0.4
    vessels = rng.integers(0, 17, (60, 90)) / 16
    expected = {
        "iris_width": 320,
        "visible_sclera": sclera.sum() / IRIS_AREA,
        "sharpness": plain_sharpness(image[..., 1]),
        "brightness": image[sclera].max(1).mean() / 255,
        "burnt_out": np.mean(image[sclera][:, 1] >= 251),
        "vessel_content": np.sum(vessels >= 5 / 16) / IRIS_AREA,
        "certainty": 1,
    }
    assert measured(image, sclera, vessels) == pytest.approx(expected, rel=1e-4)
    assert tuple(expected) == MEASURES


def test_sharpness_falls_with_blur_and_ignores_exposure():
    detail = np.random.default_rng(0).uniform(1, 255, (60, 90, 3))
    sharpness = [measured(gaussian_filter(detail, (sigma, sigma, 0)))["sharpness"] for sigma in (0, 1, 2, 5)]
    assert np.all(np.diff(sharpness) < 0)
    assert measured(detail / 300)["sharpness"] == pytest.approx(sharpness[0], rel=1e-3)


def test_with_no_sclera_brightness_is_the_whole_pictures_and_nothing_is_nan():
    expected = dict.fromkeys(MEASURES, 0) | {"iris_width": 320, "brightness": 51 / 255, "certainty": 1}
    assert measured(np.zeros((60, 90, 3)), sclera=False) == pytest.approx(expected)
