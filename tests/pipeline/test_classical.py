import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from skimage.filters import threshold_isodata

from sclera_keras.metrics import Overlap, Scores, mask_figures
from sclera_keras.pipeline.classical import VESSEL_METHODS, agt, uss
from sclera_keras.pipeline.classical.bcosfire import Bar, response
from sclera_keras.pipeline.classical.coye import isodata
from sclera_keras.pipeline.classical.line_tracking import count_visits
from sclera_keras.pipeline.classical.max_curvature import DIRECTIONS, connected, curvatures, run_scores
from sclera_keras.pipeline.classical.uss import cluster_levels, whiteness_of

RNG = np.random.default_rng(0)
planes = arrays(np.float32, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.integers(-3, 5))


@pytest.mark.parametrize("name", VESSEL_METHODS)
def test_every_vessel_method_marks_the_vessels_of_a_rendered_eye_and_nothing_off_its_mask(name, shoot):
    shot = shoot(0)
    found = VESSEL_METHODS[name](shot.image, shot.sclera)
    assert found.dtype == np.float32 and found.min() >= 0 and found.max() <= 1 and not found[~shot.sclera].any()
    assert Scores(found[shot.vessels], found[shot.sclera & ~shot.vessels]).auc > 0.6


@pytest.mark.parametrize("name", VESSEL_METHODS)
@pytest.mark.parametrize("masked", [False, True])
def test_a_flat_picture_has_no_vessels(name, masked):
    found = VESSEL_METHODS[name](np.full((40, 60, 3), 200, np.uint8), np.full((40, 60), masked), side=60)
    assert found.shape == (40, 60) and found.max() < 0.01


def test_agt_agrees_with_opencv():
    image = cv2.blur(RNG.integers(0, 256, (60, 80, 3), np.uint8), (2, 2))
    theirs = cv2.adaptiveThreshold(image[..., 1], 1, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY_INV, 21, 5)
    assert ((agt(image, np.ones((60, 80), bool)) > 0.5) != theirs).mean() < 0.01 < theirs.mean()


def test_curvature_agrees_with_scipys_gaussian_derivatives():
    grey = RNG.random((40, 50), np.float32)
    slope, bend = (ndimage.gaussian_filter(grey, 2, (0, order), mode="nearest") for order in (1, 2))
    np.testing.assert_allclose(curvatures(grey, 2)[0], bend / (1 + slope**2) ** 1.5, atol=3e-4)


@given(planes, st.sampled_from(DIRECTIONS))
def test_run_scores_agree_with_a_walk_along_each_line(curvature, direction):
    expected, cells = np.zeros_like(curvature), set(np.ndindex(curvature.shape))
    for y, x in cells:
        if (y - direction[0], x - direction[1]) not in cells:
            steps = ((y + n * direction[0], x + n * direction[1]) for n in itertools.count())
            line = itertools.takewhile(cells.__contains__, steps)
            for run in [list(run) for up, run in itertools.groupby(line, lambda at: curvature[at] > 0) if up]:
                peak = max(run, key=curvature.__getitem__)
                expected[peak] = curvature[peak] * len(run)
    np.testing.assert_array_equal(run_scores(curvature, direction), expected)


def test_connecting_bridges_a_gap_and_drops_a_lone_centre():
    centres = np.zeros((9, 9), np.float32)
    centres[1, [1, 2, 4, 5]], centres[7, 7] = 1, 5
    assert np.argwhere(connected(centres)).tolist() == [[1, 2], [1, 3], [1, 4]]


@pytest.mark.parametrize("end", [(59, 30), (30, 59), (59, 59), (0, 59)], ids=str)
def test_line_tracking_follows_a_valley_in_any_direction(end):
    line = cv2.line(np.zeros((60, 60), np.float32), np.subtract(59, end).tolist(), end, 1, 2)
    visits = count_visits(200 - 80 * cv2.GaussianBlur(line, (0, 0), 1), np.ones((60, 60), bool), 9, 500, seed=0)
    assert visits[line > 0].sum() > 0.8 * visits.sum() > 100


def test_isodata_agrees_with_scikit_image():
    values = np.concatenate([RNG.normal(0.2, 0.05, 3000), RNG.normal(0.7, 0.1, 600)])
    assert isodata(values) == pytest.approx(threshold_isodata(values), abs=0.005)


@pytest.mark.parametrize("symmetric", [True, False])
def test_bcosfire_agrees_with_its_formula_at_one_pixel(symmetric):
    plane, bar = RNG.random((61, 61), np.float32) / 4, Bar(2.4, 8, 3, 0.7)
    cv2.line(plane, (10, 20), (50, 40), 1, 2)
    contrast = np.maximum(ndimage.gaussian_filter(plane, 1.2) - ndimage.gaussian_filter(plane, 2.4), 0)
    y, x = np.indices(plane.shape) - 30

    def point(radius, angle):
        squares = (y - round(radius * np.sin(angle))) ** 2 + (x - round(radius * np.cos(angle))) ** 2
        return (contrast * np.exp(-squares / 2 / ((bar.sigma0 + bar.alpha * abs(radius)) / 6) ** 2)).max()

    radii, angles = range(-8 * symmetric, 9, 2), np.radians(np.arange(0, 360, 15))
    expected = max(np.prod([point(radius, angle) for radius in radii]) ** (1 / len(radii)) for angle in angles)
    assert response(plane, bar, symmetric)[30, 30] == pytest.approx(expected, rel=0.01)


def test_uss_finds_both_halves_of_a_plain_sclera():
    image, truth = np.full((200, 400, 3), (190, 120, 90), np.uint8), np.zeros((200, 400), np.uint8)
    cv2.circle(cv2.ellipse(truth, (200, 100), (150, 50), 0, 0, 360, 1, -1), (200, 100), 55, 0, -1)
    image[truth > 0] = (215, 215, 220)
    image = (image + RNG.normal(0, 6, image.shape)).astype(np.uint8)
    assert mask_figures(Overlap.of(uss(image) > 0, truth > 0))[2] > 0.9
    assert not uss(np.zeros((5, 5, 3), np.uint8)).any()


def test_uss_compresses_channels_and_clusters_levels_as_its_authors_do():
    a, b = 2 + 3**0.5, 7 - 4 * 3**0.5
    red, green, blue = ((1 - b ** (level / 100)) / (1 + a * b ** (level / 100)) for level in (100, 150, 200))
    assert whiteness_of(np.full((2, 2, 3), (100, 150, 200), np.uint8))[0, 0] == pytest.approx(blue + green - red)
    # One pixel each, so only ln(|gᵢ − gⱼ| + 1) and a little of P·g part them: 1.5 is passed four levels on.
    assert cluster_levels(np.arange(10, dtype=np.uint8)[None])[:10].tolist() == [1, 1, 1, 2, 2, 2, 3, 3, 3, 4]
