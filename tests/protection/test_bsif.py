import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io import savemat
from scipy.spatial.distance import cdist
from skimage import data
from sklearn.metrics.pairwise import additive_chi2_kernel

from sclera_keras import InputError, UnusablePhotograph
from sclera_keras.protection import distances, filters
from sclera_keras.protection.bsif import Bsif

GREY = data.gravel()[:128, :128]


def literal_codes(grey, bank):
    """Correlate tap by tap with wrap-around edges; the first filter is the highest bit."""
    codes, reach = np.zeros(grey.shape, int), len(bank) // 2
    for taps in np.moveaxis(bank.astype(float), -1, 0):
        response = sum(
            tap * np.roll(grey, (reach - row, reach - column), (0, 1)) for (row, column), tap in np.ndenumerate(taps)
        )
        codes = 2 * codes + (response > 0)
    return codes


def test_codes_and_histograms_agree_with_a_literal_version():
    bsif = Bsif()
    literal = np.stack([literal_codes(GREY, bank) for bank in bsif.banks])
    assert (bsif.codes(GREY) != literal).mean() < 1e-3
    expected = np.concatenate([np.histogram(codes, np.arange(2049), density=True)[0] for codes in literal])
    features = bsif(GREY).features
    assert features.shape == (10_240,) and np.abs(features - expected).sum() < 0.01


@pytest.mark.parametrize("level", [0, 77, 255])
def test_a_flat_area_gets_code_zero_whatever_its_level(level):
    grey = GREY.copy()
    grey[30:90, 30:90] = level
    assert not Bsif().codes(grey)[:, 40:80, 40:80].any()


def test_a_blank_picture_is_unusable():
    with pytest.raises(UnusablePhotograph, match="blank"):
        Bsif()(np.full((200, 300, 3), 9, np.uint8)).require_usable()


def test_learned_filters_sum_to_zero_and_give_uncorrelated_responses():
    picture = data.grass() / 255
    bank = filters.learn_bank([picture], size=7, patches=5000).reshape(49, 11)
    patches = np.lib.stride_tricks.sliding_window_view(picture, (7, 7))[::5, ::5].reshape(-1, 49)
    np.testing.assert_allclose(bank.sum(0), 0, atol=1e-8)
    np.testing.assert_allclose(np.corrcoef((patches @ bank).T), np.eye(11), atol=0.1)


def test_the_authors_mat_files_are_read_from_a_folder(tmp_path):
    banks = [-bank for bank in filters.shipped_banks()]
    with pytest.raises(InputError, match=r"9x9_11bit\.mat: no such file"):
        Bsif(tmp_path)
    for bank in banks:
        savemat(tmp_path / f"ICAtextureFilters_{len(bank)}x{len(bank)}_11bit.mat", {"ICAtextureFilters": bank})
    theirs = Bsif(tmp_path)
    assert theirs.fingerprint != Bsif().fingerprint
    assert (theirs.codes(GREY) == 2047 - Bsif().codes(GREY)).mean() > 0.999
    (tmp_path / "ICAtextureFilters_13x13_11bit.mat").write_text("a web page")
    with pytest.raises(InputError, match=r"13x13_11bit\.mat: not a MATLAB file"):
        Bsif(tmp_path)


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
