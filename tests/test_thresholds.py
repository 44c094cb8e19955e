import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sclera_keras import Gallery, InputError
from sclera_keras.metrics.thresholds import DEFAULT_PAIR_FAR, Threshold, check_rate, fit_threshold
from sclera_keras.protection.bsif import Periocular

# Impostor scores whose every rate is known: a tenth as many lie beyond each further 2·ln 10.
IMPOSTOR = stats.expon(loc=3, scale=2)


def ideal_scores(count):
    """The distribution's quantiles, shuffled."""
    return np.random.default_rng(0).permutation(IMPOSTOR.ppf((np.arange(count) + 0.5) / count))


def test_the_default_rate_is_one_in_ten_thousand_against_three_photographs():
    false_match_rate = 1 - (1 - DEFAULT_PAIR_FAR) ** 3
    assert false_match_rate == pytest.approx(0.0001, rel=0.01)


@pytest.mark.parametrize(("eyes", "value"), [(0, 15), (1, 15), (10, 18.5), (10_000, 29)])
def test_a_threshold_rises_by_one_step_for_ten_times_the_eyes(eyes, value):
    assert Threshold(15, 3.5).among(eyes) == pytest.approx(value)


@pytest.mark.parametrize("eyes", [1, 2, 30, 10_000])
def test_a_search_errs_as_seldom_as_one_verification(eyes):
    threshold = fit_threshold(ideal_scores(20_000), far=0.01)
    any_false_match = 1 - IMPOSTOR.cdf(threshold.among(eyes)) ** eyes
    assert any_false_match == pytest.approx(0.01, rel=0.03)


@pytest.mark.parametrize("far", [1e-4, 1e-6])
def test_a_rate_too_low_to_see_is_reached_by_extending_the_tail(far):
    threshold = fit_threshold(ideal_scores(2000), far)
    assert far / 2.5 < IMPOSTOR.sf(threshold.value) <= far


@pytest.mark.parametrize(("count", "tail"), [(4, 4), (50, 10), (109, 10), (1000, 100)])
def test_the_slope_is_scipys_exponential_fit_to_the_top_tenth_or_the_top_ten(count, tail):
    scores = np.random.default_rng(count).normal(size=count)
    _, scale = stats.expon.fit(sorted(scores)[-tail:])
    assert fit_threshold(scores, 0.3).per_decade == pytest.approx(scale * math.log(10))


@given(st.lists(st.integers(-3, 6), min_size=2, max_size=80), st.data())
def test_a_threshold_is_the_lowest_that_lets_no_more_through_even_with_ties(scores, data):
    allowed = data.draw(st.integers(1, len(scores) - 1))
    scores = np.array(scores, float)
    value = fit_threshold(scores, allowed / len(scores)).value
    assert (scores >= value).sum() <= allowed < (scores >= value - 1e-9).sum()


def test_rounding_costs_no_false_match_that_is_allowed():
    assert 49 * (1 / 49) < 1
    assert 47 < fit_threshold(np.arange(49.0), 1 / 49).value < 47.001


@pytest.mark.parametrize(
    ("given_threshold", "expected"),
    [((0.6, 0.01), (0.6, 0.01)), ((0.6, 0.3), (0.6, 0.08)), ((1.2, 0.3), (1, 0))],
    ids=["in reach", "too steep", "too high"],
)
def test_a_bounded_score_can_still_match_in_a_search_of_ten_thousand(given_threshold, expected):
    threshold = Threshold(*given_threshold).within(top=1)
    assert threshold == pytest.approx(expected)
    assert threshold.among(10_000) <= 1


def test_an_unbounded_score_leaves_a_threshold_alone():
    assert Threshold(15, 3.5).within(math.inf) == (15, 3.5)


@pytest.mark.parametrize("far", [0, 1, -0.1, 1.5, math.nan])
def test_a_rate_is_a_share(far):
    with pytest.raises(InputError, match="between 0 and 1"):
        check_rate(far)


def texture(seed):
    """Histograms that are unrelated to any other seed's."""
    return Periocular(np.random.default_rng(seed).random(10_240, np.float32) / 1024, "filters")


@pytest.mark.parametrize("photographs", [1, 4])
def test_a_calibrated_gallery_keeps_its_rate_however_many_comparisons_an_attempt_makes(tmp_path, photographs):
    gallery = Gallery.create(tmp_path / "eyes.db", "periocular")
    for eye in range(10):
        gallery.enroll(str(eye), *[texture([1, eye, number]) for number in range(photographs)])
    gallery.calibrate([(str(number // 2), texture([2, number])) for number in range(60)], far=0.1)

    strangers = [texture([3, number]) for number in range(100)]
    verified = [gallery.verify(str(number % 10), stranger).match for number, stranger in enumerate(strangers)]
    identified = [gallery.identify(stranger)[0].match for stranger in strangers]
    # With no allowance, four photographs would give about 0.3, and ten eyes about 0.6.
    assert 0.02 < np.mean(verified) < 0.2
    assert np.mean(identified) < 0.2
