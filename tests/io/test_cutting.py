import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sclera_keras.io.cutting import Cut, degrees_of, reduce, turn

PICTURE = ndimage.gaussian_filter(np.random.default_rng(0).random((90, 120)), 5).astype(np.float32)
places = st.builds(complex, st.floats(40, 80), st.floats(35, 55))
steps = st.builds(lambda zoom, degrees: zoom * turn(degrees), st.floats(0.3, 1.4), st.floats(-180, 180))


@pytest.mark.parametrize("quarters", range(4))
def test_a_quarter_turn_moves_pixels_and_changes_none(quarters):
    picture = np.random.default_rng(0).integers(256, size=(7, 10, 3), dtype=np.uint8)
    expected = np.rot90(picture, quarters)
    np.testing.assert_array_equal(Cut(5 + 3.5j, 1j**quarters, expected.shape[:2]).of(picture), expected)


@given(places, steps)
def test_each_pixel_of_a_cut_is_the_pictures_at_the_place_that_it_names(centre, step):
    cut = Cut(centre, step, (12, 20))
    at = cut.to_picture(np.arange(20) + 0.5 + 1j * (np.arange(12)[:, None] + 0.5))
    expected = ndimage.map_coordinates(PICTURE, [at.imag - 0.5, at.real - 0.5], order=1)
    np.testing.assert_allclose(cut.of(PICTURE), expected, atol=5e-4)
    assert cut.from_picture(at[3, 5]) == pytest.approx(5.5 + 3.5j)
    assert turn(cut.tilt) == pytest.approx(step / abs(step)) and degrees_of(1j) == 90


@given(places, steps)
def test_restoring_puts_a_cut_back_and_leaves_the_rest_empty(centre, step):
    cut = Cut(centre, step, (24, 30))
    restored = cut.restore(cut.of(PICTURE), PICTURE.shape)
    covered = cut.restore(np.ones(cut.size, np.float32), PICTURE.shape)
    assert covered.sum() == pytest.approx(24 * 30 * abs(step) ** 2, rel=0.15)
    np.testing.assert_allclose(restored[covered == 1], PICTURE[covered == 1], atol=2e-3)
    assert not restored[covered == 0].any()


def test_a_cut_beyond_the_picture_is_black_and_restores_to_nothing():
    cut = Cut(-50 - 50j, 1, (10, 10))
    assert not cut.of(PICTURE).any() and not cut.restore(np.ones((10, 10), np.float32), (9, 9)).any()


@pytest.mark.parametrize("factor", [2, 3, 4, 5])
def test_reducing_averages_noise_away_and_keeps_the_level(factor):
    noise = np.random.default_rng(0).normal(100, 20, (60 * factor, 80 * factor)).astype(np.float32)
    for small in (reduce(noise, (60, 80)), Cut(factor * (40 + 30j), factor, (60, 80)).of(noise)):
        assert small.shape == (60, 80) and small.mean() == pytest.approx(100, abs=1) and small.std() < 33 / factor
