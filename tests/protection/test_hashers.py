import stat
import tracemalloc

import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from sclera_keras import InputError
from sclera_keras.io.files import read_arrays, write_arrays
from sclera_keras.metrics import Scores
from sclera_keras.protection import secret
from sclera_keras.protection.bsif import Periocular
from sclera_keras.protection.distances import agreement
from sclera_keras.protection.keyed import KeyedHasher
from sclera_keras.protection.keys import Key
from sclera_keras.protection.ksh import KernelHasher, learn_projections

SECRET, OTHER_SECRET = bytes(range(32)), bytes(range(1, 33))
HASHERS = [KernelHasher(bits=64, secret=SECRET), KeyedHasher(bits=512, secret=SECRET)]


def people(count, each, seed, length=96):
    """Descriptors in which a few ways of varying, shared by everyone, drown the differences between people."""
    nuisance = np.random.default_rng(0).normal(size=(3, length))
    rng, labels = np.random.default_rng(seed), np.tile(np.arange(count), each)
    samples = rng.normal(size=(count, length))[labels] + rng.normal(0, 0.3, (len(labels), length))
    return (12 + samples + rng.normal(0, 0.9, (len(labels), 3)) @ nuisance).clip(0), labels


def eer(scores, first, second):
    same = np.equal.outer(first, second)
    return Scores(scores[same], scores[~same]).eer


@pytest.mark.parametrize("hasher", HASHERS, ids=repr)
def test_fitting_beats_plain_distance_on_a_closed_set(hasher):
    samples, labels = people(20, 8, seed=1)
    codes = clone(hasher).fit(samples[:80], labels[:80]).transform(samples)
    assert codes.dtype == np.uint8 and codes.shape == (160, hasher.bits // 8)
    plain = eer(-cdist(samples[:80], samples[80:]), labels[:80], labels[80:])
    assert eer(agreement(codes[:80], codes[80:]), labels[:80], labels[80:]) < plain / 2


def test_keyed_helps_newcomers_too_and_keeps_no_sample():
    (known, labels), (new, new_labels) = people(20, 4, seed=1), people(20, 2, seed=2)
    hasher = KeyedHasher(bits=512, secret=SECRET).fit(known, labels)
    codes = hasher.transform(new)
    assert eer(agreement(codes[:20], codes[20:]), new_labels[:20], new_labels[20:]) < 0.02
    assert eer(-cdist(new[:20], new[20:]), new_labels[:20], new_labels[20:]) > 0.1
    assert cdist(np.vstack([hasher.mean_, hasher.axes_]) ** 2, known).min() > 5


@pytest.mark.parametrize("hasher", HASHERS, ids=repr)
def test_the_secret_decides_the_templates_and_is_never_shown(hasher):
    samples, labels = people(20, 4, seed=1)
    first, again, other = (
        clone(hasher).set_params(secret=key).fit_transform(samples, labels) for key in (SECRET, SECRET, OTHER_SECRET)
    )
    np.testing.assert_array_equal(first, again)
    assert eer(agreement(first, other), labels, labels) == pytest.approx(0.5, abs=0.12)
    assert "secret" not in repr(hasher) + str(hasher._repr_mimebundle_())


def test_spectral_relaxation_agrees_with_the_equations_written_out():
    rng, labels, bits = np.random.default_rng(0), np.repeat(np.arange(8), 5), 6
    kernel = rng.normal(size=(8, 10))[labels] + rng.normal(size=(40, 10))
    kernel -= kernel.mean(0)
    similar = np.where(np.equal.outer(labels, labels), 1.0, -1.0)
    residue = bits * similar
    for ours in learn_projections(kernel, labels, bits, steps=0).T:
        a = linalg.eigh(kernel.T @ residue @ kernel, kernel.T @ kernel)[1][:, -1] * np.sqrt(40)
        np.testing.assert_allclose(ours * np.sign(ours @ a), a, atol=2e-3)
        residue -= np.outer(np.sign(kernel @ a), np.sign(kernel @ a))

    def misfit(steps):
        codes = np.sign(kernel @ learn_projections(kernel, labels, 32, steps))
        return np.linalg.norm(codes @ codes.T / 32 - similar)

    assert misfit(steps=500) < misfit(steps=0)


def test_anchors_come_from_as_many_users_as_they_can():
    samples, labels = people(30, 4, seed=1)
    hasher = KernelHasher(bits=8, anchors=40, secret=SECRET).fit(samples, labels)
    chosen = cdist(hasher.anchors_, samples).argmin(1)
    assert len(set(chosen)) == 40 and set(np.bincount(labels[chosen])) == {1, 2}


@pytest.mark.parametrize("kernel", ["auto", "euclidean", "hamming"])
def test_ksh_takes_descriptors_of_either_sign(kernel):
    labels = np.tile(np.arange(6), 4)
    samples = np.random.default_rng(0).normal(size=(6, 512))[labels] + np.random.default_rng(1).normal(
        0, 0.5, (24, 512)
    )
    codes = KernelHasher(bits=32, kernel=kernel, secret=SECRET).fit(samples[:18], labels[:18]).transform(samples)
    assert eer(agreement(codes[:18], codes[18:]), labels[:18], labels[18:]) == 0


def test_twenty_thousand_samples_need_no_square_matrix():
    samples, labels = people(2000, 10, seed=1, length=32)
    tracemalloc.start()
    KernelHasher(bits=8, steps=5, secret=SECRET).fit(samples, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 / 2  # half of what even one byte for each pair would take


@pytest.mark.parametrize("hasher", HASHERS, ids=repr)
def test_too_little_to_fit_is_a_clear_error(hasher):
    samples, labels = people(3, 2, seed=1)
    with pytest.raises(InputError, match="got 3 of 3"):
        clone(hasher).fit(samples[:3], labels[:3])
    with pytest.raises(InputError, match="got 6 of 1"):
        clone(hasher).fit(samples, np.zeros(6))
    with pytest.raises(InputError, match="32 bytes"):
        clone(hasher).set_params(secret=b"short").fit_transform(samples, labels)
    with pytest.raises(NotFittedError):
        clone(hasher).transform(samples)


def test_the_stream_is_what_openssl_gives():
    # printf purpose | openssl mac -digest sha256 -macopt hexkey:0001...1f -binary HMAC | openssl dgst -shake256
    assert secret.stream(SECRET, "purpose", 16).hex() == "40207dca6b5e214952bb55a283d6b30e"
    assert secret.signs(SECRET, "purpose", 8).tolist() == [2 * int(bit) - 1 for bit in f"{0x40:08b}"]


@pytest.fixture(params=["ksh", "keyed"])
def key(request):
    samples, labels = people(8, 3, seed=1)
    return Key.fit(
        request.param,
        [(str(label), Periocular(np.float32(row), "f")) for label, row in zip(labels, samples, strict=True)],
    )


def test_a_saved_key_is_private_gives_the_same_templates_and_is_never_overwritten(key, tmp_path):
    path, sample = tmp_path / "site.key", Periocular(np.float32(people(1, 1, seed=5)[0][0]), "f")
    key.save(path)
    loaded = Key.load(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and list(tmp_path.iterdir()) == [path]
    assert (loaded.fingerprint, loaded.threshold) == (key.fingerprint, key.threshold)
    np.testing.assert_array_equal(loaded.protect(sample), key.protect(sample))
    with pytest.raises(InputError, match="never overwritten"):
        key.save(path)
    with pytest.raises(InputError, match="BSIF filters"):
        loaded.protect(Periocular(sample.features, "other filters"))


def test_a_damaged_newer_or_pickled_key_is_refused(key, tmp_path):
    key.save(tmp_path / "good")
    (tmp_path / "cut").write_bytes((tmp_path / "good").read_bytes()[:-200])
    write_arrays(tmp_path / "newer", read_arrays(tmp_path / "good") | {"header": np.array('{"format": 2}')})
    np.savez(tmp_path / "pickled.npz", header=np.array([print]))
    for name, message in [
        ("cut", "damaged"),
        ("newer", "needs a newer"),
        ("pickled.npz", "not a key"),
        ("none", "no such key"),
    ]:
        with pytest.raises(InputError, match=message):
            Key.load(tmp_path / name)
