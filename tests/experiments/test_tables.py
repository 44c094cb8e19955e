import json
from dataclasses import replace

import pytest

from experiments.papers import periocular_tables
from experiments.papers.sclera_study import study
from experiments.papers.sclera_study.command import main
from sclera_keras.io import images
from sclera_keras.segmentation.classical import VESSEL_METHODS
from sclera_keras.synthetic.dataset import write_eye
from sclera_keras.synthetic.spectra import write_periocular_eye

TABLES = ["sclera", "vessels", "recognition"]


@pytest.fixture
def small_classical_methods(monkeypatch):
    """They would enlarge these small pictures, and then try every setting on them."""
    for name, method in VESSEL_METHODS.items():
        small = replace(method, settings={**method.settings, "side": 200}, choices={"side": (300,)})
        monkeypatch.setitem(VESSEL_METHODS, name, small)


@pytest.mark.usefixtures("small_classical_methods")
def test_a_tiny_study_fills_every_cell_of_the_three_tables_and_resumes(tmp_path, monkeypatch, capsys):
    """Every network has its full depth, and the vessel SegNet goes on from the shipped one."""
    for index in range(6):
        write_eye(tmp_path / "eyes", index, seed=80, per_gaze=2, size=(400, 240), gazes=["straight"])
    out = tmp_path / "out"
    arguments = [str(tmp_path / "eyes"), "--size", "tiny", "--out", str(out)]
    main(TABLES, arguments)

    report = (out / "report.md").read_text("utf-8")
    figures = (out / "report.json").read_text("utf-8")
    rows = [line[2:-2].split(" | ") for line in report.splitlines() if line.startswith("|")]
    assert len(rows) == (2 + 6) + (2 + 7) + (2 + 28)
    assert all(cell and "nan" not in cell for row in rows for cell in row)
    assert "**rendered eyes**" in report
    assert "0.949 / 0.949 / 0.949" in report  # the paper's SegNet
    assert json.loads(figures)["sclera"]["fast"]["mean"]["f1"] > 0.8
    assert images.read_image(out / "vessels_examples.jpg").std() > 20

    # A second run may neither train nor segment.
    monkeypatch.setattr(study.fit, "train", None)
    monkeypatch.setattr(study.Pipeline, "probability", None)
    (out / "report.json").unlink()
    main(TABLES, arguments)
    assert (out / "report.json").read_text("utf-8") == figures

    with pytest.raises(SystemExit):
        main(TABLES, [*arguments, "--seed", "1"])
    assert "a study of other photographs, size or seed" in capsys.readouterr().err


def test_the_periocular_tables_report_three_quarters_of_the_subjects_beside_the_paper(tmp_path, capsys):
    for index in range(8):
        write_periocular_eye(tmp_path / "eyes", index, seed=81, count=3, size=(120, 110))
    periocular_tables.main([str(tmp_path / "eyes"), "--out", str(tmp_path), "--enroll", "2"])

    printed = capsys.readouterr().out
    assert "36 photographs of 6 eyes" in printed
    assert "10.18" in printed  # the paper's EER across spectra
    measured = json.loads((tmp_path / "figures.json").read_text())["measured"]
    assert measured["visible"]["ksh"]["genuine"] == 12
