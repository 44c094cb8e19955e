"""Each loss and the schedule, against its formula written out plainly."""

import math

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from sclera_keras.models.losses import dice_loss
from sclera_keras.training import losses
from sclera_keras.training.optimizers import AdamW


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_partial_label_costs_the_probability_outside_its_classes():
    probabilities = np.float32([[[[0.1, 0.2, 0.3, 0.4]] * 3]])
    allowed = np.float32([[[[0, 1, 0, 0], [1, 0, 0, 1], [1, 1, 1, 1]]]])
    expected = -(math.log(0.2) + math.log(0.5) + math.log(1)) / 3
    np.testing.assert_allclose(losses.partial_label_cross_entropy(probabilities, allowed), [expected], rtol=1e-4)


def test_dice_loss_is_one_less_each_pictures_own_f1():
    found = np.zeros((3, 20, 20), np.float32)
    truth = np.zeros((3, 20, 20), np.float32)
    found[0, :10] = 1
    truth[0, 5:10] = 1  # precision 1/2, recall 1
    found[1] = 0.5
    truth[1] = 1
    np.testing.assert_allclose(dice_loss(found[:2], truth[:2], smoothing=0), [1 - 2 / 3, 1 - 400 / 500], 1e-5)
    np.testing.assert_allclose(dice_loss(found, truth), [1 - 230 / 330, 1 - 430 / 530, 0], 1e-5)


def test_masked_cross_entropy_is_the_mean_over_the_batchs_unmasked_pixels(rng):
    probabilities, truth = rng.uniform(0.05, 0.95, (2, 3, 30, 30, 1)).astype(np.float32)
    mask = rng.random(truth.shape) < np.reshape([0.9, 0.2, 0], (3, 1, 1, 1))
    by_pixel = -truth * np.log(probabilities) - (1 - truth) * np.log(1 - probabilities)
    found = losses.masked_binary_cross_entropy(probabilities, truth, mask.astype(np.float32)).numpy()
    assert found.mean() == pytest.approx(by_pixel[mask].mean(), rel=2e-3)
    assert found[2] == 0


def test_info_nce_picks_the_partner_by_cosine_in_both_directions(rng):
    first, second = rng.normal(size=(2, 5, 8)).astype(np.float32)
    cosines = np.array([[a @ b / np.linalg.norm(a) / np.linalg.norm(b) for b in second] for a in first])
    forward = np.diag(softmax(cosines / 0.2, axis=1))
    backward = np.diag(softmax(cosines / 0.2, axis=0))
    np.testing.assert_allclose(losses.info_nce(first, 7 * second, 0.2), -np.log(forward * backward) / 2, rtol=1e-4)


@pytest.mark.parametrize("shares", [[1 / 4, 2 / 4, 3 / 4, 1, 3 / 4, 1 / 4], [1, 3 / 4, 1 / 4]])
def test_adamw_warms_up_follows_a_cosine_clips_and_decays_apart_from_the_gradient(rng, shares):
    weights = rng.normal(size=3)
    variable = tf.Variable(weights, dtype=tf.float32)
    optimizer = AdamW(0.1, warm_up_steps=shares.index(1), weight_decay=0.5, max_gradient_norm=2).build(len(shares))
    mean = np.zeros(3)
    square = np.zeros(3)
    for step, length in enumerate([1, 50, 0.5, 9, 1, 1][: len(shares)]):
        direction = rng.normal(size=3)
        direction /= np.linalg.norm(direction)
        optimizer.apply([tf.constant(length * direction, tf.float32)], [variable])

        gradient = min(length, 2) * direction
        rate = 0.1 * shares[step]
        mean = 0.9 * mean + 0.1 * gradient
        square = 0.999 * square + 0.001 * gradient**2
        update = mean / (1 - 0.9 ** (step + 1)) / np.sqrt(square / (1 - 0.999 ** (step + 1)))
        weights = weights - rate * (0.5 * weights + update)
        np.testing.assert_allclose(variable.numpy(), weights, atol=1e-4)
