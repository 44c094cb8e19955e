import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics as reference

from sclera_keras import InputError
from sclera_keras.metrics import (
    Overlap,
    Scores,
    Trials,
    mask_figures,
    mean_interval,
    overlaps_by_threshold,
    summarise_masks,
)

masks = arrays(bool, 12).filter(np.any)
whole_scores = arrays(float, st.integers(1, 12), elements=st.integers(0, 5))


@given(masks, masks)
def test_mask_figures_agree_with_scikit_learn(predicted, truth):
    theirs = [reference.precision_score, reference.recall_score, reference.f1_score, reference.jaccard_score]
    np.testing.assert_allclose(mask_figures(Overlap.of(predicted, truth)), [f(truth, predicted) for f in theirs])


def test_empty_masks_agree_only_with_each_other():
    np.testing.assert_array_equal(mask_figures([(0, 0, 0), (0, 5, 0), (0, 0, 5)]), [[1] * 4, [0] * 4, [0] * 4])


def test_the_mean_weighs_images_and_pooling_weighs_pixels():
    summary = summarise_masks([Overlap(90, 0, 0), Overlap(0, 10, 10)])
    assert (summary["mean"]["f1"], summary["std"]["f1"], summary["pooled"]["f1"]) == (0.5, 0.5, 0.9)


@given(whole_scores, whole_scores)
def test_auc_is_the_chance_that_a_genuine_score_wins_and_order_is_irrelevant(genuine, impostor):
    scores, wins = Scores(genuine, impostor), np.sign(genuine[:, None] - impostor)
    assert scores.auc == pytest.approx((wins.mean() + 1) / 2)
    assert scores.eer == Scores(genuine[::-1], impostor[::-1]).eer
    assert scores.eer == pytest.approx(1 - Scores(impostor, genuine).eer)


@pytest.mark.parametrize(
    ("genuine", "impostor", "eer"), [([1, 1], [1, 1, 1], 0.5), ([2, 3], [0, 1], 0), ([1, 3, 4, 5], [0, 0, 0, 2], 0.25)]
)
def test_known_equal_error_rates(genuine, impostor, eer):
    assert Scores(np.array(genuine), np.array(impostor)).eer == pytest.approx(eer)


def test_two_normal_distributions_give_the_textbook_rates():
    rng = np.random.default_rng(0)
    scores = Scores(rng.normal(2, 1, 50_000), rng.normal(0, 1, 50_000))
    assert scores.eer == pytest.approx(0.1587, abs=0.004)
    assert scores.verification_rate(0.01) == pytest.approx(0.372, abs=0.015)


def test_a_rate_from_too_few_impostors_is_not_measurable():
    assert Scores(np.ones(5), np.zeros(9_999)).verification_rate(1e-4) is None
    assert Scores(np.ones(5), np.zeros(10_000)).verification_rate(1e-4) == 1


def test_failures_to_acquire_are_counted_and_can_be_held_against_us():
    scores = Scores(np.array([5, 5, 5, np.nan]), np.array([0, 0, 0, 0.0]))
    assert (scores.failures, scores.eer, scores.failures_rejected().eer) == (1, 0, 0.25)
    with pytest.raises(InputError, match="0 genuine"):
        _ = Scores(np.array([np.nan]), np.zeros(3)).eer


@given(arrays(np.uint8, 30), arrays(bool, 30), st.integers(0, 255))
def test_a_curve_holds_the_overlap_at_every_threshold(levels, truth, threshold):
    assert tuple(overlaps_by_threshold(levels / 255, truth)[threshold]) == Overlap.of(levels > threshold, truth)


def every_pair(subjects, seed=0, shared=0.0):
    """Three photographs each. `shared` is the spread of how well each subject matches."""
    rng, eyes = np.random.default_rng(seed), np.repeat(np.arange(subjects), 3)
    references, probes = np.nonzero(~np.eye(len(eyes), dtype=bool))
    own = (2 + rng.normal(0, shared, subjects))[eyes[probes]] * (eyes[references] == eyes[probes])
    return Trials(rng.normal(own), references, probes, list(map(str, eyes)), list(map(str, eyes)))


def test_the_cmc_agrees_with_scikit_learns_top_k_accuracy():
    trials, best = every_pair(8), np.full((24, 8), -np.inf)
    np.maximum.at(best, (trials.probes, trials.references // 3), trials.values)
    expected = [reference.top_k_accuracy_score(np.arange(24) // 3, best, k=k) for k in range(1, 8)]
    assert trials.cmc().tolist() == pytest.approx([*expected, 1]) and expected[0] < 1


def test_intervals_hold_the_true_figure_and_are_as_wide_as_subjects_make_them():
    (low, high), unequal = every_pair(40).eer_interval(), every_pair(40, shared=3).eer_interval()
    assert low < 0.1587 < high and np.ptp(unequal) > 1.5 * (high - low)
    assert every_pair(2).eer_interval() is None

    means = np.random.default_rng(0).normal(size=50)
    interval = mean_interval(np.repeat(means, 20), np.repeat(np.arange(50), 20))
    assert np.ptp(interval) == pytest.approx(2 * 1.96 * means.std() / 50**0.5, rel=0.15)
