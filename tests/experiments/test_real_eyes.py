"""The benchmark of real strangers, on rendered stand-ins."""

import re

import numpy as np

from experiments.benchmarks.close_ups import conditions
from experiments.benchmarks.real_eyes import __main__ as benchmark
from experiments.benchmarks.real_eyes.pairs import PAIR, Trial
from experiments.benchmarks.real_eyes.sets import UNCHANGED, EyeSet, Photograph
from sclera_keras.metrics.thresholds import Threshold


def test_the_command_counts_refusals_as_misses_and_a_misfiled_eye_as_a_stranger(
    photographs, tmp_path, monkeypatch, capsys
):
    files = {"ann/0": "ann", "ann/1": "ann", "ann/2": "misfiled", "bob/0": "bob"}
    labelled = [Photograph(photographs / f"{name}.jpg", eye, eye == "bob") for name, eye in files.items()]
    changes = {UNCHANGED: conditions.unchanged, "tiny": conditions.camera(30)}
    monkeypatch.setattr(benchmark, "eye_sets", lambda folder: [EyeSet("close-ups", labelled, changes)])
    monkeypatch.setattr(benchmark, "cores", lambda: 1)
    benchmark.main([str(photographs), "--work", str(tmp_path), "--clean-enrolment"])
    lines = [re.split(" {2,}", line) for line in capsys.readouterr().out.splitlines()]
    trials = {cells[1]: [cells[2], cells[3], cells[5], cells[7]] for cells in lines if cells[0] == "close-ups"}
    assert trials == {
        "unchanged": ["4 of 4", "1 of 1", "2", "2 of 5"],
        "tiny": ["0 of 4", "0 of 1", "0", "0 of 0"],
        "tiny, probe alone": ["0 of 4", "0 of 2", "0", "0 of 0"],
    }
    groups = {cells[0]: cells[1:3] for cells in lines}
    assert [groups[name] for name in ("all", "one", "neither")] == [["3", "2 of 5"], ["3", "0 of 3"], ["2", "2 of 2"]]


def test_a_match_any_way_up_must_clear_two_more_steps():
    pairs = np.array([(0, 1, 14, 20), (0, 1, 3, 22), (0, 1, np.nan, np.nan)], PAIR)
    scores = Trial("", "", False, [], 0, pairs).attempt_scores(Threshold(15, 3.5))
    np.testing.assert_allclose(scores, [14, 15, np.nan])
