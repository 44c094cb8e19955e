import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hadamard

from sclera_keras.protection.distances import nearest_to_any
from sclera_keras.protection.keyed import RotationHasher
from sclera_keras.protection.ksh import KernelHasher
from sclera_keras.protection.rotation import Rotation
from sclera_keras.protection.secret import signs

SECRET = bytes(range(32))


@pytest.mark.parametrize(("length", "block", "bits"), [(16, 16, 16), (17, 64, 128), (200, 256, 600)])
def test_it_is_three_rounds_of_signs_and_scipys_hadamard_matrix(length, block, bits):
    flips = signs(SECRET, "test", 3 * block * -(-bits // block)).reshape(3, -1, block)
    h = hadamard(block) / np.sqrt(block)
    dense = np.vstack([(h * c) @ (h * b) @ (h * a) for a, b, c in flips.swapaxes(0, 1)])[:bits, :length]
    samples = np.random.default_rng(0).normal(size=(5, length)).astype(np.float32)
    rotation = Rotation(SECRET, "test", length, bits)
    np.testing.assert_allclose(rotation.project(samples), samples @ dense.T, atol=1e-5)
    np.testing.assert_allclose(rotation.estimate(rotation.hash(samples)), np.sign(samples @ dense.T) @ dense, atol=1e-4)


@given(st.floats(0, np.pi), st.integers(1, 3000))
def test_bits_differ_by_the_angle_even_between_sparse_samples_and_by_chance_between_keys(angle, place):
    samples = np.zeros((2, 3001), np.float32)
    samples[0, 0], samples[1, 0], samples[1, place] = 1, np.cos(angle), np.sin(angle)
    ours, theirs = (RotationHasher(secret=secret).for_length(3001).transform(samples) for secret in (SECRET, bytes(32)))
    assert np.unpackbits(ours[0] ^ ours[1]).mean() == pytest.approx(angle / np.pi, abs=0.03)
    assert np.unpackbits(ours ^ theirs).mean() == pytest.approx(0.5, abs=0.03)


@given(st.integers(1, 300), st.integers(1, 5), st.integers(1, 40))
def test_a_search_by_several_queries_finds_the_templates_closest_to_any(size, queries, count):
    rng = np.random.default_rng(size)
    templates, asked = (rng.integers(256, size=(rows, 16), dtype=np.uint8) for rows in (size, queries))
    distances = np.unpackbits(templates[:, None] ^ asked, axis=2).sum(2).min(1)
    found = nearest_to_any(asked, templates, count)
    assert len(set(found)) == len(found) and distances[found].tolist() == sorted(distances)[:count]


@pytest.mark.parametrize("photographs", [24, 100])
def test_two_ksh_keys_of_a_small_set_have_other_anchors_and_other_bits(photographs):
    rng = np.random.default_rng(0)
    eyes = np.arange(photographs) // 2
    samples = rng.random((photographs, 60))[eyes] + 0.5 * rng.random((photographs, 60))
    old, new = (KernelHasher(bits=64, secret=secret).fit(samples, eyes) for secret in (SECRET, bytes(32)))
    assert len({*map(bytes, old.anchors_)} - {*map(bytes, new.anchors_)}) > 0
    newcomers = 1.5 * rng.random((400, 60), np.float32)
    likeness = np.abs(np.sign(old.project(newcomers)).T @ np.sign(new.project(newcomers))) / 400
    assert np.median(likeness.max(1)) < 0.8  # of an old bit to the likest new one, either way round: it was 1
