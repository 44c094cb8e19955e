"""The augmentation inside a step, and what each objective makes of it."""

import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage

from sclera_keras.eye import GAZES
from sclera_keras.metrics import Overlap, mask_figures
from sclera_keras.pipeline.presets import Network
from sclera_keras.training import transforms
from sclera_keras.training.objectives import (
    DescriptorObjective,
    MapPair,
    RegionExample,
    RegionObjective,
    VesselExample,
    VesselObjective,
)
from sclera_keras.training.objectives.vessels import VesselTargets
from sclera_keras.training.randomness import RandomGenerator

SEED = (3, 4)


def region_examples():
    """A white sclera on a dark ground that may be background or hidden iris."""
    picture = np.full((8, 96, 128, 4), (30, 30, 30, 1 + 8), np.uint8)
    picture[:, 25:60, 30:75] = (220, 220, 220, 2)
    return RegionExample(tf.constant(picture), tf.ones(8))


def vessel_examples():
    """Tiles that show a corner, with one dark vessel in it."""
    tiles = np.zeros((16, 3, 32, 32, 4), np.uint8)
    tiles[:, :, :20, :20, :3] = 200
    tiles[:, :, 3:6, :20] = (60, 60, 60, 255)
    return VesselExample(tf.constant(tiles))


def map_pairs():
    """Eyes with vessels on the left alone, seen looking left and then up."""
    maps = np.zeros((16, 2, 40, 60), np.uint8)
    maps[..., 10:30, 12:24] = 255
    gazes = np.tile(np.int32([GAZES.index("left"), GAZES.index("up")]), (16, 1))
    return MapPair(tf.constant(maps), tf.constant(gazes))


def test_blur_and_sampling_agree_with_scipy():
    rng = np.random.default_rng(0)
    pictures = rng.random((2, 30, 40, 1), np.float32)
    sigmas = np.float32([[1, 2], [1.5, 0.7]])
    blurred = transforms.blur(tf.constant(pictures), *sigmas.T.reshape(2, 2, 1, 1, 1)).numpy()
    x, y = rng.uniform(-3, 43, (2, 2, 5, 6, 1)).astype(np.float32)
    bilinear = transforms.sample_bilinear(pictures, x, y).numpy()
    nearest = transforms.sample_nearest(pictures, x, y).numpy()
    for index, picture in enumerate(pictures[..., 0]):
        expected = ndimage.gaussian_filter(picture, sigmas[index] + 0.05)
        np.testing.assert_allclose(blurred[index, 9:-9, 9:-9, 0], expected[9:-9, 9:-9], atol=1e-3)
        for order, sampled in enumerate([nearest, bilinear]):
            expected = ndimage.map_coordinates(picture, [y[index], x[index]], order=order, mode="nearest")
            np.testing.assert_allclose(sampled[index], expected, atol=1e-5)


def test_draws_are_independent_and_distributed_as_named():
    random = RandomGenerator(4000, tf.constant(SEED))
    first = random.uniform(2, 4).numpy().ravel()
    second = random.uniform(2, 4).numpy().ravel()
    assert (first.min(), first.max()) == pytest.approx((2, 4), abs=0.01)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
    assert np.median(random.log_uniform(1, 100)) == pytest.approx(10, rel=0.1)
    assert np.std(random.normal(3)) == pytest.approx(3, rel=0.05)
    assert np.mean(random.bernoulli(0.2)) == pytest.approx(0.2, abs=0.02)
    assert np.std(random.smooth_field((12, 12), cells=4)) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("objective", "examples"),
    [
        (RegionObjective((24, 32)), region_examples),
        (VesselObjective(), vessel_examples),
        (DescriptorObjective((20, 30)), map_pairs),
    ],
)
def test_the_seed_alone_decides_the_augmentation_even_under_xla(objective, examples):
    compiled = tf.function(objective.augment, autograph=False, jit_compile=True)
    first, again, other = (compiled(examples(), tf.constant(seed))[0].numpy() for seed in (SEED, SEED, (3, 1000)))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other, atol=0.1)
    assert not np.allclose(first[0], first[1], atol=0.01)


def test_region_labels_move_with_the_picture_and_stay_partial():
    images, allowed = RegionObjective((48, 64)).augment(region_examples(), tf.constant(SEED))
    assert np.unique(allowed.numpy().reshape(-1, 4), axis=0).tolist() == [[0, 1, 0, 0], [1, 0, 0, 1]]
    for grey, sclera in zip(images.numpy().mean(-1), allowed.numpy()[..., 1] > 0, strict=True):
        halfway = (np.median(grey[sclera]) + np.median(grey[~sclera])) / 2
        assert mask_figures(Overlap.of(grey > halfway, sclera))[2] > 0.85


def test_a_network_of_two_classes_takes_all_but_the_sclera_for_background():
    allowed = tf.constant([[[[0, 1, 0, 0], [0, 0, 1, 1]]]], tf.float32)
    outputs = tf.constant([[[[0.2, 0.8], [0.6, 0.4]]]])
    dice = 1 - (2 * 0.8 + 30) / (0.8**2 + 0.4**2 + 1 + 30)
    expected = 3 * -np.log(0.8 * 0.6) / 2 + dice
    np.testing.assert_allclose(RegionObjective((1, 2)).losses(outputs, allowed), [expected], rtol=1e-4)


def test_vessel_labels_flip_with_the_tile_and_masked_pixels_stay_black():
    images, targets = VesselObjective().augment(vessel_examples(), tf.constant(SEED))
    greys = images.numpy().mean(-1)
    vessels = targets.cover.numpy()[..., 0] == 1
    masks = targets.mask.numpy()[..., 0] == 1
    assert len({mask.tobytes() for mask in masks}) > 2
    for grey, vessel, mask in zip(greys, vessels, masks, strict=True):
        assert (mask.sum(), vessel.sum()) == (400, 60)
        assert not grey[~mask].any()
        assert grey[vessel].max() < grey[mask & ~vessel].min()


def test_other_tiles_fill_only_the_black_part_of_a_tile():
    tiles = vessel_examples().tiles.numpy()
    tiles[:, 1:] = (90, 90, 90, 0)
    _, targets = VesselObjective().augment(VesselExample(tf.constant(tiles)), tf.constant(SEED))
    assert np.median(targets.mask.numpy().sum((1, 2, 3))) == 32 * 32
    assert set(targets.cover.numpy().sum((1, 2, 3))) == {60}


def test_deep_supervision_scores_an_inner_layer_at_its_own_size():
    objective = VesselObjective(("encoder2_2",), dice_weight=0)
    network = Network("segnet", {"width": 0.03}).build()
    outputs = objective.model_for(network)(np.zeros((1, 32, 32, 3), np.float32))
    assert {name: output.shape[1:] for name, output in outputs.items()} == {
        "classes": (32, 32, 2),
        "inner1": (16, 16, 1),
    }

    cover = np.zeros((1, 32, 32, 1), np.float32)
    cover[:, ::2, ::2] = 1  # a quarter of each pixel of the inner layer
    outputs = {"classes": tf.fill((1, 32, 32, 2), 0.5), "inner1": tf.fill((1, 16, 16, 1), 0.1)}
    inner = -0.25 * np.log(0.1) - 0.75 * np.log(0.9)
    found = objective.losses(outputs, VesselTargets(tf.constant(cover), tf.ones_like(cover)))
    np.testing.assert_allclose(found, [np.log(2) + 0.1 * inner], rtol=3e-3)


def test_both_views_of_an_eye_are_mirrored_or_neither_and_the_gaze_follows():
    maps, gazes = DescriptorObjective((20, 30)).augment(map_pairs(), tf.constant(SEED))
    maps = maps.numpy()
    mirrored = maps[:, :, 15:].sum((1, 2, 3)) > maps[:, :, :15].sum((1, 2, 3))
    assert 0 < mirrored.sum() < 32
    assert mirrored[:16].tolist() == mirrored[16:].tolist()
    assert [GAZES[gaze] for gaze in gazes] == ["right" if flag else "left" for flag in mirrored[:16]] + ["up"] * 16


def test_the_descriptor_loss_pairs_the_two_halves_of_the_batch():
    outputs = {"descriptor": tf.constant([[1.0, 0], [0, 1], [1, 0], [0, 1]]), "gaze": tf.constant([[0.8, 0.2]] * 4)}
    found = DescriptorObjective((1, 1), temperature=0.5).losses(outputs, tf.constant([0, 1, 0, 0]))
    picking = np.log(1 + np.exp(-2))
    np.testing.assert_allclose(found, picking - 0.3 * np.log([0.8 * 0.8, 0.2 * 0.8]) / 2, rtol=1e-4)
