import cv2
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sclera_keras.eye import WINDOW, WINDOW_IRIS
from sclera_keras.pipeline.agt import above_local_mean
from sclera_keras.pipeline.graph import image_ops, patches, perturb
from sclera_keras.pipeline.graph.iris import fit_iris
from sclera_keras.pipeline.graph.window import Box, Window


def red_as_vessels(batch):
    return tf.stack([1 - batch[..., 0] / 255, batch[..., 0] / 255], -1)


def smooth_picture(shape, sigma=6):
    plane = ndimage.gaussian_filter(np.random.default_rng(0).random(shape), sigma)
    return ((plane - plane.min()) / np.ptp(plane)).astype(np.float32)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 9), st.integers(1, 9))
def test_patches_put_back_together_give_the_picture(rows, columns, patch_rows, patch_columns):
    picture = np.random.default_rng(0).integers(0, 256, (rows, columns, 3), np.uint8)
    traced = patches.trace_by_patches(red_as_vessels, tf.constant(picture), (patch_rows, patch_columns))
    np.testing.assert_allclose(traced, picture[..., 0] / 255, atol=1e-6)


@pytest.mark.parametrize(("lit", "batches"), [(0, []), (1, [1]), (6, [4, 2])])
def test_black_patches_are_skipped_and_the_rest_batched(lit, batches):
    picture, seen = np.zeros((30, 80, 3), np.uint8), []
    picture[15, : 10 * lit] = 255

    def network(batch):
        seen.append(len(batch))
        return red_as_vessels(batch)

    assert patches.trace_by_patches(network, tf.constant(picture), (10, 10)).numpy().sum() == 10 * lit
    assert seen == batches


def test_perturbations_follow_the_paper():
    drawn = perturb.draw_perturbations(4000, seed=1)
    np.testing.assert_allclose((drawn != 0).mean(0), 0.5, atol=0.03)
    np.testing.assert_allclose(np.abs(drawn).max(0), [np.radians(8), 0.01, 20, 10], rtol=0.01)
    np.testing.assert_array_equal(drawn, perturb.draw_perturbations(4000, seed=1))
    assert not np.array_equal(drawn, perturb.draw_perturbations(4000, seed=2))


def test_perturbed_copies_are_warped_back_before_averaging():
    picture, shown = np.repeat(smooth_picture((120, 160))[..., None], 3, -1), []

    def trace(image):
        shown.append(image.numpy())
        return image[..., 0]

    mean = perturb.averaged(trace, tf.constant(picture), perturb.draw_perturbations(8, seed=0)).numpy()
    assert len(shown) == 9
    assert max(np.abs(copy - picture).mean() for copy in shown) > 0.1
    assert np.abs(mean - picture[..., 0])[3:-3, 3:-3].max() < 0.02


def test_adaptive_threshold_agrees_with_opencv():
    levels = np.round(255 * smooth_picture((90, 130), 2)).astype(np.uint8)
    theirs = cv2.adaptiveThreshold(levels, 1, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY, 31, -20) > 0
    ours = above_local_mean(levels / np.float32(255), 31) > 20.5 / 255
    assert 0.1 < theirs.mean() < 0.5
    assert (ours != theirs).mean() < 0.001


def test_blur_agrees_with_scipy():
    plane = smooth_picture((20, 7), 1)
    np.testing.assert_allclose(
        image_ops.blur(plane, 3.0), ndimage.gaussian_filter(plane, 3, mode="nearest", truncate=3), atol=1e-5
    )


def regions_with(discs, size, classes=4):
    y, x = np.indices((128, 160)) + 0.5
    y, x = y * size[0] / 128, x * size[1] / 160
    iris = np.any([np.hypot(x - cx, y - cy) < radius for cx, cy, radius in discs], 0)
    cx, cy, radius = discs[0]
    sclera = (np.hypot((x - cx) / 2.2, (y - cy) / 0.8) < radius) & ~iris
    return tf.one_hot(sclera + 2 * iris * (classes > 2), classes)


@pytest.mark.parametrize(
    ("discs", "classes"),
    [([(500, 300, 120)], 4), ([(300, 300, 100), (850, 250, 45)], 4), ([(500, 300, 290)], 4), ([(500, 300, 120)], 2)],
    ids=["plain", "second eye", "filling the frame", "from the sclera alone"],
)
def test_the_iris_is_found_in_a_squeezed_frame(discs, classes):
    found = fit_iris(regions_with(discs, (600, 1100), classes), tf.constant([600, 1100]))
    np.testing.assert_allclose(found, discs[0], atol=7 if classes > 2 else 10)


def test_one_half_of_the_sclera_is_enough_to_place_the_iris():
    regions = regions_with([(500, 300, 120)], (600, 1100), 2).numpy()
    regions[:, :73] = 1, 0
    np.testing.assert_allclose(fit_iris(tf.constant(regions), tf.constant([600, 1100])), (500, 300, 120), atol=25)


@pytest.mark.parametrize("classes", [2, 4])
def test_no_eye_gives_an_iris_of_no_size(classes):
    assert fit_iris(tf.one_hot(np.zeros((64, 80), int), classes), tf.constant([600, 900]))[2] == 0


@pytest.mark.parametrize("radius", [60.0, 128.0, 300.0])
def test_the_window_centres_the_iris_at_its_standard_width_and_maps_back(radius):
    y, x = np.indices((900, 1400)) + 0.5
    disc = np.float32(np.hypot(x - 610, y - 420) < radius)
    window = Window(tf.constant([610, 420, radius]), tf.constant([900, 1400]))
    seen = window.view(disc[..., None]).numpy()[..., 0]
    np.testing.assert_allclose(np.add(ndimage.center_of_mass(seen), 0.5), np.divide(WINDOW, 2), atol=0.1)
    assert seen.sum() == pytest.approx(np.pi * WINDOW_IRIS**2 / 4, rel=0.01)
    assert np.abs(window.restore(seen) - disc).sum() < 0.02 * disc.sum()


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 149)), max_size=3))
def test_a_box_holds_all_of_its_mask(points):
    mask = np.zeros((100, 150), bool)
    for point in points:
        mask[point] = True
    box = Box.around_mask(tf.constant(mask))
    np.testing.assert_array_equal(box.paste(box.cut(mask)), mask)


def test_magnifying_a_reduced_copy_agrees_with_reducing_the_box_itself():
    picture = smooth_picture((300, 500), 20)[..., None]
    box = Box.around_iris(tf.constant([400.0, 120.0, 40.0]), tf.constant([300, 500]))
    assert (box.first.numpy().tolist(), box.last.numpy().tolist()) == ([16, 256], [225, 500])
    magnified, direct = box.magnify(image_ops.resize(picture, (96, 128))), image_ops.resize(box.cut(picture), (96, 128))
    assert np.abs(magnified - direct).mean() < 0.003
