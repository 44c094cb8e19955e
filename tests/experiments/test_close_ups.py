"""The benchmark of real close-ups, on rendered stand-ins."""

import re
from pathlib import Path

import numpy as np
import pytest

from experiments.benchmarks.close_ups import __main__ as benchmark
from experiments.benchmarks.close_ups import conditions, unseen_marks
from experiments.benchmarks.close_ups.trials import CloseUps, row_of
from sclera_keras import Pipeline
from sclera_keras.eye import Iris


def test_the_command_counts_every_pair_once(robust, photographs, monkeypatch, capsys):
    monkeypatch.setattr(Pipeline, "from_preset", lambda name: robust)
    monkeypatch.setattr(conditions, "CORNERS", {"iris 30 px": conditions.camera(30)})
    benchmark.main([str(photographs), "--parts", "corners", "scleranet"])
    rows = {
        cells[0]: cells[1:5] for cells in (re.split(" {2,}", line) for line in capsys.readouterr().out.splitlines())
    }
    assert rows["as they are"] == ["9 of 9", "0.0", "9 of 9", "0 of 27"]
    assert rows["iris 30 px"] == ["0 of 9", "50.0", "0 of 9", "0 of 27"]
    assert rows["9"][0] == "27"


def test_a_stranger_who_gets_in_is_counted(robust, shoot):
    close_ups = CloseUps.of(robust, [shoot(0, 0).image, shoot(0, 1).image, shoot(1, 0).image], ["a", "b", "a"])
    row = row_of("mislabelled", close_ups.clean, close_ups.scores(close_ups.clean))
    assert (row["owners in"], row["strangers in"]) == ("0 of 1", "1 of 2")


def test_conditions_measure_from_the_iris():
    image, iris, rng = np.zeros((600, 1000, 3), np.uint8), Iris(500, 300, 105), np.random.default_rng(0)
    assert conditions.camera(105)(image, iris, rng).shape == (300, 500, 3)
    assert [cut(image, iris, rng).shape[1] for cut in conditions.CORNERS.values()] == pytest.approx([658, 658], abs=1)
    assert conditions.cut_close(1)(image, iris, rng).shape == (600, 210, 3)


def test_every_mark_shows_and_no_recipe_uses_the_unseen_ones():
    grey = np.full((340, 512, 3), 200, np.uint8)
    for name, mark in conditions.marks().items():
        assert (np.abs(mark(grey, None, None).astype(int) - grey).max(-1) > 8).mean() > 0.01, name
    recipes = (Path(unseen_marks.__file__).parents[2] / "presets").glob("*.py")
    assert not [path.name for path in recipes if "unseen_marks" in path.read_text("utf-8")]
