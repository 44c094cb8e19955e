import json
from dataclasses import replace

import pytest

from experiments.papers import periocular_tables
from experiments.papers.sclera_tables import study
from experiments.papers.sclera_tables.__main__ import main
from sclera_keras import Pipeline
from sclera_keras.datasets.synthetic.dataset import write_eye
from sclera_keras.datasets.synthetic.spectra import write_periocular_eye
from sclera_keras.pipeline.classical import VESSEL_METHODS
from sclera_keras.pipeline.presets import Preset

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
    main(arguments)

    def reports():
        return {name: json.loads((out / name / "report.json").read_text("utf-8")) for name in TABLES}

    first = reports()
    assert [len(report["rows"]) for report in first.values()] == [6, 7, 28]
    assert all(row["eer"]["std"] is not None and not row["refused"] for row in first["recognition"]["rows"])
    assert first["sclera"]["rows"][-1]["f1"]["value"] > 0.8
    assert first["sclera"]["is_rendered"]
    tested = [set(report["split"]["test"]["subjects"]) for report in first.values()]
    assert tested[1] <= tested[0] < tested[2]
    cascade = Preset.load(out / "presets" / "scleranet-lambda1").settings
    assert cascade.sclera_threshold != 0.5
    assert cascade.augmentation_crop == 0.01

    # A second run may neither train nor segment.
    monkeypatch.setattr(study.fit, "train", None)
    monkeypatch.setattr(Pipeline, "__init__", None)
    main(arguments)
    assert reports() == first

    with pytest.raises(SystemExit):
        main([*arguments, "--seed", "1"])
    assert "a study of other photographs, size or seed" in capsys.readouterr().err


def test_the_periocular_tables_report_three_quarters_of_the_subjects_beside_the_paper(tmp_path, capsys):
    for index in range(8):
        write_periocular_eye(tmp_path / "eyes", index, seed=81, count=3, size=(120, 110))
    periocular_tables.main([str(tmp_path / "eyes"), "--out", str(tmp_path), "--enroll", "2", "--bits", "16"])

    assert "ksh, Hamming kernel" in capsys.readouterr().out
    report = json.loads((tmp_path / "report.json").read_text("utf-8"))
    assert report["protocol"]["eyes"] == 6
    assert report["rows"][1]["genuine"] == 12
