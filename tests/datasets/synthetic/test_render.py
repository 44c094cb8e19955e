from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from sclera_keras.datasets.synthetic import Capture, Identity, Vessels, render
from sclera_keras.datasets.synthetic.vessels import EYEBALL_RADIUS
from sclera_keras.datasets.synthetic.view import View
from sclera_keras.eye import GAZES
from sclera_keras.io import images


def capture(seed=0, gaze="straight", **pose):
    return Capture.draw(np.random.default_rng(seed), gaze, (600, 340)).with_pose(**pose)


def test_a_seed_decides_the_picture():
    first, again, other = (render(Identity.draw(seed, 1), capture()).jpeg for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("name", "subject", "gaze", "iris_width"), [("ann_1", 0, "left", 200), ("bob_0", 1, "straight", 290)]
)
def test_a_seed_gives_the_picture_that_the_first_release_rendered(name, subject, gaze, iris_width):
    stored = images.read_image(Path(__file__).parents[2] / "stored" / "readings1" / f"{name}.jpg")
    drawn = Capture.draw(np.random.default_rng([84, subject, iris_width]), gaze, (720, 420))
    shot = render(Identity.draw(84, subject), drawn.with_pose(iris_width=iris_width, centre=(360, 210)))
    difference = np.abs(shot.image.astype(int) - stored)
    # Rounding may change a few JPEG blocks. Each part has its own draws, and the eye is a small share of the frame.
    for part in (shot.sclera, shot.iris, ~(shot.sclera | shot.iris)):
        assert difference[part].mean() < 0.25


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(GAZES), st.sampled_from("LR"), st.booleans())
def test_masks_are_consistent_for_any_eye(seed, gaze, side, harsh):
    shot = render(Identity.draw(seed, 1, side), Capture.draw(np.random.default_rng(seed), gaze, (300, 170), harsh))
    assert shot.image.shape == (170, 300, 3) and shot.sclera.shape == shot.iris.shape == (170, 300)
    assert shot.sclera.any() and shot.iris.any()
    assert not (shot.sclera & shot.iris).any() and not (shot.vessels & ~shot.sclera).any()


def test_the_vessel_mask_lies_where_vessels_darken_the_picture():
    sharp = capture(iris_width=420.0, centre=(130.0, 170.0))
    sharp = replace(
        sharp, camera=replace(sharp.camera, defocus=0, depth_blur=0, shake=0, exposure=-0.3, jpeg_quality=98)
    )
    veined, bloodless = (render(Identity.draw(0, 1, vessels=vessels), sharp) for vessels in (None, Vessels.none()))
    darkening = bloodless.image[..., 1].astype(float) - veined.image[..., 1]
    clear = veined.sclera & ~ndimage.binary_dilation(veined.vessel_cover > 0, iterations=4)
    assert darkening[veined.vessels].mean() > 5 and abs(darkening[clear].mean()) < 0.5
    assert not bloodless.vessels.any()
    np.testing.assert_array_equal(veined.sclera, bloodless.sclera)


def test_vessels_lie_on_the_sphere_clear_of_the_iris_and_come_in_two_layers():
    vessels = Vessels.grow(np.random.default_rng(0))
    np.testing.assert_allclose(np.linalg.norm(vessels.ends, axis=-1), EYEBALL_RADIUS)
    in_front = vessels.ends[:, 1][vessels.ends[:, 1, 2] > 0]
    assert np.hypot(*in_front.T[:2]).min() > 5.9
    assert vessels.density[vessels.deep].mean() < vessels.density[~vessels.deep].mean()
    assert vessels.width.max() > 4 * vessels.width.min()


@pytest.mark.parametrize("side", "LR")
@pytest.mark.parametrize(("gaze", "axis", "sign"), [("left", 0, 1), ("right", 0, -1), ("up", 1, -1)])
def test_gaze_moves_the_iris_the_way_that_the_subject_looks(side, gaze, axis, sign):
    view = View(Identity.draw(0, 1, side), capture(gaze=gaze, iris_width=150.0, centre=(300.0, 170.0), roll=0.0).pose)
    assert sign * (view.iris_centre[axis] - (300, 170)[axis]) > 25


def test_turning_foreshortens_the_iris_by_the_cosine():
    pose = capture(iris_width=150.0, centre=(300.0, 170.0), roll=0.0, pitch=0.0, torsion=0.0).pose
    widths = [(View(Identity.draw(0, 1), replace(pose, yaw=yaw)).iris_plane[2] < 1).sum(1).max() for yaw in (0, 35)]
    np.testing.assert_allclose(widths, [150, 150 * np.cos(np.radians(35))], atol=1.5)


def test_a_closed_eye_shows_no_eyeball():
    shot = render(Identity.draw(0, 1), capture(opening=0.0))
    assert shot.sclera.sum() + shot.iris.sum() < 20


def test_distance_runs_from_a_sixth_to_half_of_the_frame():
    rng = np.random.default_rng(0)
    shares = [Capture.draw(rng, "up").pose.iris_width / 1500 for _ in range(500)]
    np.testing.assert_allclose([min(shares), max(shares)], [1 / 6, 1 / 2], atol=0.01)
