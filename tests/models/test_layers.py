import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sclera_keras import models
from sclera_keras.models.layers import EvenStrength, LocalContrast


def pool_and_unpool(x):
    maxima, indices = models.MaxPoolWithIndices()(x)
    return maxima, models.MaxUnpool()([maxima, indices, x])


def with_tensorflows_argmax(x):
    maxima, places = tf.nn.max_pool_with_argmax(x, 2, 2, "SAME", include_batch_in_index=True)
    flat = tf.scatter_nd(tf.reshape(places, [-1, 1]), tf.reshape(maxima, [-1]), [tf.size(x, tf.int64)])
    return maxima, tf.reshape(flat, tf.shape(x))


@pytest.mark.parametrize("size", [(5, 7), (301, 201), (360, 480)])
def test_values_and_gradients_agree_with_tensorflows_argmax_pooling(size):
    rng = np.random.default_rng(0)
    x, weights = (tf.constant(rng.normal(size=(2, *size, 3)), tf.float32) for _ in range(2))
    results = []
    for method in (pool_and_unpool, with_tensorflows_argmax):
        with tf.GradientTape() as tape:
            tape.watch(x)
            maxima, restored = method(x)
            loss = tf.reduce_sum(restored * weights) + tf.reduce_sum(maxima**2)
        results.append((maxima, restored, tape.gradient(loss, x)))
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@given(arrays(np.float32, st.tuples(st.integers(1, 6), st.integers(1, 6)), elements=st.sampled_from([-2, -1, 1, 2])))
def test_each_window_restores_its_first_maximum_and_nothing_else(plane):
    expected = np.zeros_like(plane)
    for top in range(0, plane.shape[0], 2):
        for left in range(0, plane.shape[1], 2):
            window = plane[top : top + 2, left : left + 2]
            row, column = np.unravel_index(window.argmax(), window.shape)
            expected[top + row, left + column] = window.max()
    np.testing.assert_array_equal(pool_and_unpool(tf.constant(plane[None, ..., None]))[1][0, ..., 0], expected)


def test_a_window_of_equal_values_restores_one_and_gets_one_gradient():
    x = tf.ones((1, 2, 2, 1))
    with tf.GradientTape() as tape:
        tape.watch(x)
        _, restored = pool_and_unpool(x)
    assert np.count_nonzero(restored) == np.count_nonzero(tape.gradient(restored, x)) == 1


@pytest.mark.parametrize(("policy", "jit"), [("float32", True), ("mixed_float16", True), ("mixed_bfloat16", False)])
def test_a_training_step_runs_under_xla_and_in_mixed_precision(policy, jit):
    keras.config.set_dtype_policy(policy)
    try:
        model = models.segnet(width=1 / 32)
        model.compile(
            keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy", jit_compile=jit, auto_scale_loss=False
        )
    finally:
        keras.config.set_dtype_policy("float32")
    rng, kernel = np.random.default_rng(0), model.get_layer("encoder1_1_conv").kernel
    before = kernel.numpy()
    loss = model.train_on_batch(rng.uniform(0, 255, (2, 45, 37, 3)), rng.integers(2, size=(2, 45, 37)))
    assert model.jit_compile is jit
    assert np.isfinite(loss) and np.isfinite(kernel.numpy()).all() and (kernel.numpy() != before).any()


def test_local_contrast_ignores_exposure_and_brings_out_three_grey_levels():
    picture = np.full((1, 32, 32, 3), 200, np.float32)
    picture[:, :, 16, 1:] -= 3
    bright, dim = (np.asarray(LocalContrast()(gain * (picture + 8) - 8))[0, 16] for gain in (1, 0.4))
    np.testing.assert_allclose(bright[:, 3:], dim[:, 3:], atol=1e-3)
    assert bright[16, 3] < -0.25 and bright[16, 4] > 0.25 and np.abs(bright[2, 3:]).max() < 1e-3


def test_even_strength_gives_a_faint_map_and_a_clear_one_alike_and_leaves_an_empty_one_empty():
    clear = np.random.default_rng(0).random((20, 30, 1), np.float32) ** 4
    evened = np.asarray(EvenStrength()(np.stack([clear, clear / 5, 0 * clear])))
    np.testing.assert_allclose(evened[:2], [np.log1p(clear / np.sqrt(np.mean(clear**2)))] * 2, atol=2e-3)
    assert not evened[2].any()
