import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from sclera_keras.matching import sphere

RADIUS = 1.15 * 256
IRIS_CENTRE = (383.5, 255.5)


def opening(left, right, bottom, top=-60):
    """A box of sclera, in pixels from the iris's centre."""
    rows, columns = np.indices((512, 768))
    x = columns - IRIS_CENTRE[0]
    y = rows - IRIS_CENTRE[1]
    return (left <= x) & (x <= right) & (top <= y) & (y <= bottom)


@given(st.floats(-0.38, 0.38), st.floats(-0.38, 0.38), st.floats(0.1, 0.8), st.floats(0, 6.28))
def test_the_flat_map_agrees_with_rotating_a_sphere(x, y, polar, bearing):
    gaze = np.array([x, y, np.sqrt(1 - x * x - y * y)])
    axis = np.cross([0, 0, 1], gaze)
    rotation = Rotation.from_rotvec(axis / np.sinc(np.arccos(gaze[2]) / np.pi))
    point = rotation.apply([np.sin(polar) * np.cos(bearing), np.sin(polar) * np.sin(bearing), np.cos(polar)])
    found = sphere.to_window(np.array([RADIUS * polar * np.exp(1j * bearing)]), complex(x, y))[0]
    np.testing.assert_allclose([found.real, found.imag], RADIUS * (point - gaze)[:2] + IRIS_CENTRE, atol=1e-4)


@pytest.mark.parametrize("angle", [-0.5, 0, 0.5])
def test_the_rim_and_the_far_side_are_hidden(angle):
    rim = math.acos(0.1) - angle
    found = sphere.to_window(RADIUS * np.array([rim - 0.01, rim + 0.01, rim + 1], complex), math.sin(angle))
    assert np.isnan(found).tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("left", "right", "bottom", "offset"),
    [
        pytest.param(-250, 250, 100, 0, id="straight"),
        pytest.param(-330, 170, 100, 80, id="to the picture's right"),
        pytest.param(-170, 330, 100, -80, id="to its left"),
        pytest.param(-250, 250, 188, -60j, id="up"),
        pytest.param(140, 328, 100, -100, id="no sclera left of the iris"),
        pytest.param(-328, -140, 100, 100, id="none right of it"),
    ],
)
def test_the_gaze_is_the_offset_of_the_iris_from_the_middle_of_the_opening(left, right, bottom, offset):
    assert RADIUS * sphere.estimate_gaze(opening(left, right, bottom)) == pytest.approx(offset, abs=4)


def test_sclera_above_the_iris_tells_nothing():
    assert sphere.estimate_gaze(opening(-250, 250, 100, top=-220)).imag == 0


def test_a_stray_speck_does_not_move_the_gaze():
    sclera = opening(-250, 250, 150)
    specked = sclera | opening(360, 370, 250, top=240) | opening(-300, -290, 0, top=-10)
    assert sphere.estimate_gaze(specked) == pytest.approx(sphere.estimate_gaze(sclera), abs=0.005)


def test_an_extreme_gaze_is_shortened_and_keeps_its_direction():
    gaze = sphere.estimate_gaze(opening(-380, 100, 252))
    assert gaze == pytest.approx(0.55 * (126 - 122j) / abs(126 - 122j), abs=0.01)


def test_no_sclera_is_a_straight_gaze():
    assert sphere.estimate_gaze(np.zeros((512, 768), bool)) == 0


def test_released_patterns_give_the_gaze_that_was_stored(released):
    for name, pattern in zip(["ann_0", "ann_1", "bob_0", "bob_1"], released["patterns"], strict=True):
        stored = released[f"{name}.detail"][:8].view("<c8")[0]
        assert sphere.estimate_gaze(pattern > 0) == pytest.approx(stored, abs=1e-6)


@given(st.floats(-0.38, 0.38), st.floats(-0.38, 0.38), st.floats(0, 0.8), st.floats(0, 6.28))
def test_from_window_undoes_to_window(x, y, polar, bearing):
    point, gaze = np.array([RADIUS * polar * np.exp(1j * bearing)]), complex(x, y)
    assert sphere.from_window(sphere.to_window(point, gaze), gaze) == pytest.approx(point, abs=1e-6)
