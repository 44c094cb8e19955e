import numpy as np
import pytest
from scipy.io import savemat
from skimage import data

from sclera_keras import InputError, UnusablePhotograph
from sclera_keras.protection import filters
from sclera_keras.protection.bsif import Bsif, Periocular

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
    with pytest.raises(UnusablePhotograph, match="blank") as refusal:
        Bsif()(np.full((200, 300, 3), 9, np.uint8)).require_usable()
    assert refusal.value.reason == refusal.value.code == "blank"
    assert "photograph the eye" in refusal.value.advice


@pytest.mark.parametrize(("step", "blank"), [(2, True), (3, False)])
def test_a_picture_is_blank_below_a_deviation_of_one_and_a_half_levels(step, blank):
    grey = np.full((128, 128), 100, np.uint8)
    grey[64:] += step
    assert Bsif()(grey).blank is blank


def test_the_faintest_texture_gets_the_codes_of_a_strong_one():
    speckles = np.random.default_rng(0).integers(0, 2, (128, 128), np.uint8)
    bsif = Bsif()
    assert (bsif.codes(200 + speckles) != bsif.codes(255 * speckles)).mean() < 0.02


def test_a_picture_that_lacks_some_codes_has_histograms_of_the_full_length():
    histograms = Bsif().histograms(np.zeros((128, 128), np.uint8)).reshape(5, 2048)
    assert histograms[:, 0].tolist() == [1] * 5


def test_a_filters_offset_and_gain_change_no_code():
    shifted = Bsif([1e-4 * (bank + 1) for bank in filters.shipped_banks()])
    assert (shifted.codes(GREY) != Bsif().codes(GREY)).mean() < 1e-3


def test_printing_a_sample_shows_none_of_its_features():
    assert repr(Periocular(np.ones(4), "filters")) == "Periocular(fingerprint='filters', blank=False)"


def test_the_shipped_filters_keep_the_fingerprint_that_galleries_hold():
    assert Bsif().fingerprint == Bsif(filters.shipped_banks()).fingerprint == "278c855aa1afe8ac"


def test_learned_filters_sum_to_zero_and_give_uncorrelated_responses():
    picture = data.grass() / 255
    bank = filters.learn_bank(np.split(picture, 2), size=7, patches=5000).reshape(49, 11)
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
    savemat(tmp_path / "ICAtextureFilters_15x15_11bit.mat", {"ICAtextureFilters": banks[0]})
    with pytest.raises(InputError, match=r"15x15_11bit\.mat: expected filters of shape"):
        Bsif(tmp_path)
    (tmp_path / "ICAtextureFilters_13x13_11bit.mat").write_text("a web page")
    with pytest.raises(InputError, match=r"13x13_11bit\.mat: not a MATLAB file"):
        Bsif(tmp_path)
