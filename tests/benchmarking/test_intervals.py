"""Simulated studies whose truth is known. Of 300, a 95 % interval misses about 15, and seldom over 24."""

import numpy as np
import pytest
from scipy import stats

from sclera_keras.metrics import Scores, Trials, mean_interval
from sclera_keras.metrics.intervals import Resampling
from sclera_keras.metrics.scores import equal_error_rate, verification_rate_at

STUDIES = 300


def coverage(truth, interval_of, studies=STUDIES):
    intervals = np.array([interval_of(np.random.default_rng([5, study])) for study in range(studies)])
    return np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1]))


def trials_of(rng, subjects, separation=2.0):
    """Each subject has a gift of its own for matching, and for being mistaken for others."""
    eyes = np.repeat(np.arange(subjects), 4)
    references, probes = np.triu_indices(len(eyes), 1)
    gift, likeness = rng.normal(0, 0.6, (2, subjects))
    first, second = eyes[references], eyes[probes]
    shared = np.where(first == second, separation + gift[first], (likeness[first] + likeness[second]) / np.sqrt(2))
    return Trials(rng.normal(shared, 0.8), references, probes, [*map(str, eyes)], [*map(str, eyes)])


@pytest.mark.parametrize("subjects", [5, 10, 30])
def test_the_interval_of_a_mean_f1_covers_it(subjects):
    def interval_of(rng):
        f1s = rng.beta(*(40 * np.array([own := rng.beta(17, 3, subjects), 1 - own])), (6, subjects))
        return mean_interval(f1s.ravel(), np.tile(np.arange(subjects), 6))

    assert 0.91 <= coverage(0.85, interval_of) <= 0.985


@pytest.mark.parametrize(("subjects", "separation"), [(5, 2), (10, 2), (25, 2), (10, 4)])
def test_the_interval_of_an_eer_covers_it(subjects, separation):
    truth = stats.norm.cdf(-separation / 2)
    assert coverage(truth, lambda rng: trials_of(rng, subjects, separation).eer_interval(), 200) >= 0.92


def test_a_paired_difference_is_covered_and_is_far_narrower_than_either_figure():
    widths = []

    def interval_of(rng):
        subjects = np.repeat(np.arange(8), 5)
        first = rng.normal(0.8, 0.05, 8)[subjects] + rng.normal(0, 0.01, 40)
        second = first - 0.01 + rng.normal(0, 0.005, 8)[subjects]
        resampling = Resampling(subjects)
        interval = resampling.interval(np.mean(first - second), resampling.means(first) - resampling.means(second))
        widths.append(np.ptp(interval) / np.ptp(mean_interval(first, subjects)))
        return interval

    assert 0.92 <= coverage(0.01, interval_of) <= 0.985 and np.median(widths) < 0.2


def test_a_means_interval_is_students_where_each_subject_has_one_photograph():
    values = np.random.default_rng(0).normal(5, 2, 7)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values, range(7)) == pytest.approx(expected, abs=0.06 * np.ptp(expected))


def test_too_few_subjects_get_none_and_no_errors_is_no_certainty():
    rng = np.random.default_rng(0)
    assert trials_of(rng, 4).eer_interval() is None and mean_interval(np.ones(4), [*"abcd"]) is None
    photographs = 10 * 4
    expected = stats.binomtest(0, photographs).proportion_ci()
    assert trials_of(rng, 10, separation=50).eer_interval() == pytest.approx(expected)


def test_a_resampled_curve_is_that_of_the_scores_repeated():
    trials = trials_of(np.random.default_rng(1), 6)
    trials.values[:] = trials.values.round(1)
    trials.values[::7] = -np.inf
    resampling = Resampling(trials.subjects)
    for draws, (fmr, rate), _ in zip(resampling.draws, trials.resampled_rocs(resampling), range(10), strict=False):
        first, second = (resampling.numbers[side] for side in (trials.references, trials.probes))
        times = np.where(first == second, draws[first], draws[first] * draws[second])
        plain = Scores(*(np.repeat(trials.values[kind], times[kind]) for kind in (first == second, first != second)))
        found = equal_error_rate(fmr, rate), np.trapezoid(rate, fmr), verification_rate_at(0.1, fmr, rate)
        assert found == pytest.approx((plain.eer, plain.auc, plain.verification_rate(0.1)))
