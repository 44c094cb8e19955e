import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from sclera_keras.protection import distances

histograms = arrays(np.float32, st.tuples(st.integers(1, 40), st.just(6)), elements=st.sampled_from([0, 0.125, 0.5, 3]))
packed = arrays(np.uint8, st.tuples(st.integers(1, 20), st.just(8)))


@given(histograms, histograms)
def test_chi2_agrees_with_scikit_learn(first, second):
    np.testing.assert_allclose(distances.chi2(first, second), -additive_chi2_kernel(first, second), atol=1e-5)


@given(packed, packed)
def test_agreement_and_search_agree_with_scipy(first, second):
    hamming = cdist(np.unpackbits(first, axis=1), np.unpackbits(second, axis=1), "hamming")
    np.testing.assert_allclose(distances.agreement(first, second), 1 - hamming)
    np.testing.assert_allclose(hamming[0, distances.nearest(first[0], second, 5)], np.sort(hamming[0])[:5])


def test_chi2_of_full_length_histograms_is_close_and_never_negative():
    rows = np.random.default_rng(0).dirichlet(np.full(2048, 0.3), (20, 5)).reshape(20, -1).astype(np.float32)
    found = distances.chi2(rows, rows)
    np.testing.assert_allclose(found, -additive_chi2_kernel(rows.astype(float)), atol=1e-5)
    assert found.min() >= 0
