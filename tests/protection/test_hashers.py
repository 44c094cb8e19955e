import tracemalloc

import numpy as np
import pytest
from scipy import linalg, optimize
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from sclera_keras import InputError
from sclera_keras.metrics import Scores
from sclera_keras.protection import ksh, secret
from sclera_keras.protection.distances import agreement
from sclera_keras.protection.keyed import KeyedHasher
from sclera_keras.protection.ksh import KernelHasher, Residue, learn_projections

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
    assert hasher._repr_html_ is None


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
    with pytest.raises(InputError, match="got 0 of 0"):
        clone(hasher).fit(samples[:0], labels[:0])
    with pytest.raises(InputError, match="got 6 of 1"):
        clone(hasher).fit(samples, np.zeros(6))
    with pytest.raises(InputError, match="32 bytes"):
        clone(hasher).set_params(secret=b"short").fit_transform(samples, labels)
    with pytest.raises(NotFittedError):
        clone(hasher).transform(samples)


@pytest.mark.parametrize("hasher", HASHERS, ids=repr)
def test_four_samples_of_two_identities_are_enough(hasher):
    samples, labels = people(2, 2, seed=1)
    codes = clone(hasher).fit_transform(samples, labels)
    scores = agreement(codes, codes)
    assert scores[0, 2] > scores[0, 1]


@pytest.mark.parametrize("bits", [-8, 0, 7, 12])
def test_a_template_is_whole_bytes(bits):
    with pytest.raises(InputError, match="multiple of 8"):
        KeyedHasher(bits=bits).fit(*people(2, 2, seed=1))


def test_descriptors_of_another_length_are_refused():
    samples, labels = people(2, 2, seed=1)
    hasher = KeyedHasher(bits=8).fit(samples, labels)
    with pytest.raises(ValueError, match="expecting 96 features"):
        hasher.transform(samples[:, :1])


def test_with_no_secret_given_each_fit_gives_unrelated_templates():
    samples, labels = people(4, 2, seed=1)
    hasher = KeyedHasher()
    first = hasher.fit_transform(samples, labels)
    second = hasher.fit_transform(samples, labels)
    assert agreement(first, second).diagonal() == pytest.approx(0.5, abs=0.04)


def test_more_samples_than_a_chunk_are_each_hashed_once_and_in_order():
    samples, labels = people(250, 10, seed=1, length=8)
    hasher = KeyedHasher(bits=16, secret=SECRET).fit(samples, labels)
    bits = np.unpackbits(hasher.transform(samples), axis=1)
    assert (bits != (hasher.project(np.float32(samples)) > 0)).mean() < 1e-4


@pytest.mark.parametrize("directions", [3, 256])
def test_keyed_agrees_with_whitening_by_a_matrix_square_root(directions):
    samples, labels = people(9, 4, seed=1, length=12)
    samples = samples[:-2] - 12  # of either sign, and in classes of two sizes
    labels = labels[:-2]
    samples[:, 0] = 0  # a histogram's empty bin
    roots = np.sign(samples) * np.abs(samples) ** 0.5
    deviations = roots - [roots[labels == label].mean(0) for label in labels]
    variances, axes = linalg.eigh(deviations.T @ deviations, subset_by_index=[max(12 - directions, 0), 11])
    scatter = axes * variances @ axes.T
    whitening = linalg.inv(linalg.sqrtm(np.eye(12) + scatter / (0.1 * variances.mean())))
    hyperplanes = secret.signs(SECRET, "keyed hyperplanes", 4096 * 12).reshape(4096, 12)

    hasher = KeyedHasher(directions=directions, secret=SECRET).fit(samples, labels)
    expected = (roots - roots.mean(0)) @ whitening @ hyperplanes.T
    np.testing.assert_allclose(hasher.project(np.float32(samples)), expected, atol=1e-4)


def test_a_projection_of_exactly_zero_is_a_clear_bit():
    hasher = KeyedHasher(bits=64).fit([[1], [1], [9], [9]], [0, 0, 1, 1])
    assert not hasher.transform([[4]]).any()


def test_keyed_keeps_no_more_axes_than_the_samples_can_show():
    assert KeyedHasher().fit(*people(5, 3, seed=1)).axes_.shape == (15 - 5, 96)


@pytest.mark.parametrize("copies", [1, 2])
def test_with_no_variation_to_damp_keyed_bits_differ_by_the_angle_over_pi(copies):
    """The law of random hyperplanes, at the full 4,096 bits."""
    samples, labels = people(6, 1, seed=1)
    hasher = KeyedHasher(secret=SECRET).fit(np.tile(samples, (copies, 1)), np.tile(labels, copies))
    centred = np.sqrt(samples) - np.sqrt(samples).mean(0)
    angles = np.arccos(1 - cdist(centred, centred, "cosine"))
    codes = hasher.transform(samples)
    assert codes.shape == (6, 4096 // 8)
    np.testing.assert_allclose(1 - agreement(codes, codes), angles / np.pi, atol=0.03)


PLAIN_DISTANCES = {
    "chi2": lambda a, b, cuts: np.sum((a - b) ** 2 / (a + b + 1e-30)),
    "euclidean": lambda a, b, cuts: np.sum((a - b) ** 2),
    "hamming": lambda a, b, cuts: np.sum((a > cuts) != (b > cuts)),
}


@pytest.mark.parametrize("kernel", PLAIN_DISTANCES)
def test_ksh_projects_the_centred_exponential_kernel_to_its_anchors(kernel):
    samples, labels = people(6, 3, seed=1)
    samples[:, :20] = 0  # a histogram's empty bins
    hasher = KernelHasher(bits=8, anchors=10, kernel=kernel, steps=0, secret=SECRET).fit(samples, labels)
    distances = cdist(samples, hasher.anchors_, PLAIN_DISTANCES[kernel], cuts=samples.mean(0))
    values = np.exp(-distances / (2 * distances.mean()))
    centred = values - values.mean(0)
    projected = hasher.project(np.float32(samples))
    np.testing.assert_allclose(projected, centred @ hasher.projections_, atol=0.02)

    learned = centred @ learn_projections(centred, labels, bits=8, steps=0)
    in_keyed_order = learned[:, secret.permutation(SECRET, "ksh bit order", 8)]
    np.testing.assert_allclose(abs(projected), abs(in_keyed_order), atol=0.02)  # an eigenvector has either sign


def test_ksh_takes_chi2_unless_a_value_is_negative():
    samples, labels = people(3, 2, seed=1)
    samples[0, 0] = 0
    hasher = KernelHasher(bits=8).fit(samples, labels)
    assert hasher.kernel_ == "chi2"
    samples[0, 0] = -1e-6
    with pytest.raises(InputError, match="no negative value"):
        hasher.transform(samples)
    assert hasher.fit(samples, labels).kernel_ == "euclidean"


def test_ksh_refuses_an_unknown_kernel_and_samples_that_are_all_alike():
    samples, labels = people(3, 2, seed=1)
    with pytest.raises(InputError, match="unknown kernel 'cosine'"):
        KernelHasher(kernel="cosine").fit(samples, labels)
    with pytest.raises(InputError, match="all alike"):
        KernelHasher().fit(np.tile(samples[0], (6, 1)), labels)


def test_ksh_copes_with_tiny_values_and_repeated_anchors():
    samples, labels = people(4, 2, seed=1)
    samples /= 1e4
    hasher = KernelHasher(bits=16, secret=SECRET).fit(np.tile(samples, (2, 1)), np.tile(labels, 2))
    nearby = samples * np.random.default_rng(0).normal(1, 0.01, samples.shape)
    assert eer(agreement(hasher.transform(samples), hasher.transform(nearby)), labels, labels) == 0


def test_the_residue_is_the_matrix_written_out():
    rng = np.random.default_rng(0)
    labels = np.array([0, 1, 1, 2, 0, 1, 2])
    residue = Residue(labels, bits=3)
    matrix = 3 * np.where(np.equal.outer(labels, labels), 1, -1)
    for code in rng.choice([-1, 1], (3, 7)):
        residue.subtract(code)
        matrix -= np.outer(code, code)
        np.testing.assert_array_equal(residue @ np.eye(7), matrix)
        np.testing.assert_array_equal(residue @ code, matrix @ code)


def test_smoothing_gains_about_as_much_as_scipys_optimiser_and_never_loses():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(12), 6)
    similar = np.where(np.equal.outer(labels, labels), 1.0, -1.0)

    def gain(a, kernel):
        return np.sign(kernel @ a) @ similar @ np.sign(kernel @ a)

    def smoothed_loss(a, kernel):
        y = np.tanh(kernel @ a / 2)
        return -y @ similar @ y

    ours = []
    scipys = []
    for _ in range(12):
        kernel = rng.normal(size=(12, 8))[labels] + rng.normal(size=(72, 8))
        kernel -= kernel.mean(0)
        relaxed = learn_projections(kernel, labels, bits=1, steps=0)[:, 0]
        smoothed = learn_projections(kernel, labels, bits=1, steps=500)[:, 0]
        optimised = optimize.minimize(smoothed_loss, relaxed, args=(kernel,), method="L-BFGS-B").x
        ours.append(gain(smoothed, kernel) - gain(relaxed, kernel))
        scipys.append(max(gain(optimised, kernel) - gain(relaxed, kernel), 0))
    assert min(ours) >= 0
    assert sum(ours) > 0.8 * sum(scipys) > 0


def test_smoothing_descends_the_papers_loss_along_its_true_gradient(monkeypatch):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(8), 5)
    kernel = rng.normal(size=(8, 10))[labels] + rng.normal(size=(40, 10))
    kernel -= kernel.mean(0)
    losses = []

    def inspect_and_stay(loss_and_gradient, start, steps):
        loss, gradient = loss_and_gradient(start)
        by_differences = optimize.approx_fprime(start.astype(float), lambda a: loss_and_gradient(a)[0], 1e-3)
        np.testing.assert_allclose(gradient, by_differences, atol=0.01 * np.linalg.norm(gradient))
        losses.append(loss)
        return start

    monkeypatch.setattr(ksh, "_nesterov", inspect_and_stay)
    projections = learn_projections(kernel, labels, bits=3, steps=500)
    residue = 3 * np.where(np.equal.outer(labels, labels), 1.0, -1.0)
    for a, loss in zip(projections.T, losses, strict=True):
        y = np.tanh(kernel @ a / 2)
        assert loss == pytest.approx(-y @ residue @ y, rel=1e-4)
        residue -= np.outer(np.sign(kernel @ a), np.sign(kernel @ a))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_descent_meets_nesterovs_bound_on_a_narrow_bowl(scale):
    curvatures = scale * np.geomspace(1e-3, 1, 8)
    start = np.ones(8)

    def bowl(point):
        return float(curvatures @ point**2 / 2), curvatures * point

    # 2·L·‖start − minimum‖² / (steps + 1)², where backtracking may overrate L by a factor of 2.
    bound = 4 * curvatures.max() * (start @ start) / 101**2
    assert bowl(ksh._nesterov(bowl, start, steps=100))[0] < bound


def test_the_descent_stops_at_a_minimum_or_once_the_loss_is_flat():
    visited = []

    def raised_bowl(point):
        visited.append(point)
        return 1000 + float(point @ (point * [1, 3])), point * [2, 6]

    assert ksh._nesterov(raised_bowl, np.zeros(2), steps=500).tolist() == [0, 0]
    assert len(visited) == 1
    assert np.abs(ksh._nesterov(raised_bowl, np.array([30.0, 20.0]), steps=500)).max() < 1
    assert len(visited) < 40
