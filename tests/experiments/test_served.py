"""The benchmark of the export, on rendered stand-ins."""

import re

from experiments.benchmarks.close_ups import conditions
from experiments.benchmarks.real_eyes.sets import UNCHANGED, EyeSet, Photograph
from experiments.benchmarks.served import __main__ as benchmark


def test_an_export_verifies_without_this_package_and_a_misfiled_eye_counts_as_a_stranger(
    exported, photographs, tmp_path, monkeypatch, capsys
):
    files = {"ann/0": "ann", "ann/1": "ann", "ann/2": "misfiled", "bob/0": "bob"}
    labelled = [Photograph(photographs / f"{name}.jpg", eye) for name, eye in files.items()]
    changes = {UNCHANGED: conditions.unchanged, "tiny": conditions.camera(30)}
    monkeypatch.setattr(benchmark, "eye_sets", lambda folder: [EyeSet("close-ups", labelled, changes)])
    monkeypatch.setenv("SCLERA_KERAS_DATA", str(tmp_path))
    benchmark.main([str(photographs), "--model", str(exported), "--changes", "upside down", "--work", str(tmp_path)])
    counts = [re.findall(r"\d+ of \d+", line) for line in capsys.readouterr().out.splitlines()]
    unchanged, refused = ["4 of 4", "2 of 2", "4 of 10"], ["0 of 4", "0 of 2", "0 of 0"]
    assert counts == [[], unchanged, ["0 of 4", "0 of 2", "0 of 10"], [], unchanged, refused, refused, ["4 of 10"]]
