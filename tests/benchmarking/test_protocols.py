from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from experiments.benchmarks.recognition import one_against_one
from sclera_keras.benchmarking.figures.linkage import across_keys, d_sys
from sclera_keras.benchmarking.protocols.recognition import draw_attempts
from sclera_keras.benchmarking.reports.outputs import output_stems
from sclera_keras.datasets import Record
from sclera_keras.datasets.search import Found
from sclera_keras.eye import GAZES

RECORDS = [
    Record(Path(f"{eye}{gaze}{number}"), "SBVPI", str(eye), str(eye), gaze)
    for eye in range(5)
    for gaze in GAZES
    for number in range(3)
]


def test_the_papers_protocol_counts_attempts_and_takes_the_best_of_four_gazes():
    attempts = draw_attempts(RECORDS, templates=2)
    gazes = np.array([record.gaze for record in RECORDS])
    scores = attempts.trials(np.where(np.equal.outer(gazes, gazes), 1.0, np.nan)).scores
    assert not attempts.pairs().diagonal().any()
    assert (len(scores.genuine), len(scores.impostor)) == (2 * (60 - 5 * 4), 2 * 60 * 4)
    assert {*scores.genuine, *scores.impostor} == {1}


def test_one_against_one_keeps_the_wanted_gazes():
    scores = one_against_one(RECORDS, lambda a, b: RECORDS[a].gaze == RECORDS[b].gaze, {"up"}, 50)
    assert (len(scores.genuine), len(scores.impostor)) == (5 * 3, 50)
    assert scores.impostor.all()


def test_d_sys_agrees_with_the_integral_for_two_normal_distributions():
    s = np.linspace(-6, 8, 5000)
    ratio = norm.pdf(s, 1.5) / norm.pdf(s)
    expected = np.trapezoid(norm.pdf(s, 1.5) * np.maximum(2 * ratio / (1 + ratio) - 1, 0), s)
    mated, other = np.random.default_rng(0).normal(size=(2, 200_000))
    assert d_sys(mated + 1.5, other) == pytest.approx(expected, abs=0.01)
    assert d_sys(mated + 50, other) == pytest.approx(1)
    assert d_sys(mated, other) < 0.01


def test_linkage_tells_a_real_change_of_key_from_none_and_sees_structure_survive_it():
    rng, eyes = np.random.default_rng(0), np.repeat(np.arange(40), 3)
    bits = (rng.random((40, 256)) < 0.5)[eyes] ^ (rng.random((120, 256)) < 0.1)
    old, shuffled = np.packbits(bits, axis=1), np.packbits(bits[:, rng.permutation(256)], axis=1)
    unchanged, changed = across_keys(old, old, eyes, rng), across_keys(old, shuffled, eyes, rng)
    assert unchanged["d_sys"] > 0.99
    assert unchanged["old_against_new_eer"] == 0
    assert changed["d_sys"] < changed["d_sys_floor"] + 0.1
    assert changed["old_against_new_eer"] > 0.35
    assert changed["structure_correlation"] == pytest.approx(1)


@given(
    st.lists(st.sampled_from(["a.jpg", "a.png", "A.JPG", "a_jpg.png", "a_jpg_2.png", "b/a.jpg", "c.1.jpg"]), min_size=1)
)
def test_no_two_photographs_share_an_output(names):
    stems = output_stems([Found(Path(str(index), name), Path(name)) for index, name in enumerate(names)])
    assert len({str(stem).casefold() for stem in stems}) == len(names)
    assert [stem.parent for stem in stems] == [Path(name).parent for name in names]
