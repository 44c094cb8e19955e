import json
from dataclasses import replace
from importlib import import_module

import pytest
from matplotlib.figure import Figure

from experiments.papers import periocular_tables
from experiments.papers.sclera_study import study
from experiments.papers.sclera_study.command import main
from sclera_keras.io import images
from sclera_keras.models import resnet
from sclera_keras.pipeline import presets
from sclera_keras.segmentation.classical import VESSEL_METHODS
from sclera_keras.synthetic.dataset import write_eye
from sclera_keras.synthetic.spectra import write_periocular_eye


@pytest.fixture
def tinier(tiny_preset, monkeypatch):
    """Tracing deep networks takes minutes, and the classical methods would enlarge these small pictures."""
    start = presets.shipped_presets() | {"segnet": tiny_preset}
    monkeypatch.setattr(presets, "shipped_presets", lambda: start)
    monkeypatch.setattr(import_module("sclera_keras.models.segnet"), "_VGG16_DEPTHS", (1,) * 5)
    monkeypatch.setattr(resnet, "_UNITS", {50: (1, 1, 1, 1), 101: (1, 1, 2, 1)})
    refinenet = import_module("sclera_keras.models.refinenet")
    monkeypatch.setattr(refinenet, "_residual_units", lambda x, count, name: x)
    monkeypatch.setattr(refinenet, "_POOLING_BLOCKS", 1)
    for name, method in VESSEL_METHODS.items():
        small = replace(method, settings={**method.settings, "side": 200}, choices={"side": (300,)})
        monkeypatch.setitem(VESSEL_METHODS, name, small)


def test_a_tiny_study_fills_every_cell_of_the_three_tables_and_resumes(tinier, tmp_path, monkeypatch, capsys):
    for index in range(6):
        write_eye(tmp_path / "eyes", index, seed=80, per_gaze=2, size=(400, 240), gazes=["straight"])
    arguments, tables = [str(tmp_path / "eyes"), "--size", "tiny", "--out"], ["sclera", "vessels", "recognition"]
    main(tables, [*arguments, str(tmp_path / "out")])

    report, figures = ((tmp_path / "out" / name).read_text("utf-8") for name in ("report.md", "report.json"))
    rows = [line.strip("| ").split(" | ") for line in report.splitlines() if line.startswith("|")]
    assert len(rows) == (2 + 6) + (2 + 7) + (2 + 28) and all(all(row) and "nan" not in "".join(row) for row in rows)
    assert "**rendered eyes**" in report and "0.949 / 0.949 / 0.949" in report
    assert json.loads(figures)["sclera"]["fast"]["mean"]["f1"] > 0.8
    assert images.read_image(tmp_path / "out" / "vessels_examples.jpg").std() > 20

    monkeypatch.setattr(study.fit, "train", None)
    monkeypatch.setattr(study.Pipeline, "probability", None)
    monkeypatch.setattr(Figure, "savefig", lambda *arguments, **options: None)  # drawn once is enough
    main(tables, [*arguments, str(tmp_path / "out")])
    assert (tmp_path / "out" / "report.json").read_text() == figures
    with pytest.raises(SystemExit):
        main(tables, [*arguments, str(tmp_path / "out"), "--seed", "1"])
    assert "a study of other photographs, size or seed" in capsys.readouterr().err


def test_the_periocular_tables_report_three_quarters_of_the_subjects_beside_the_paper(short_hashes, tmp_path, capsys):
    for index in range(8):
        write_periocular_eye(tmp_path / "eyes", index, seed=81, count=3, size=(120, 110))
    periocular_tables.main([str(tmp_path / "eyes"), "--out", str(tmp_path), "--enroll", "2"])
    assert "36 photographs of 6 eyes" in (printed := capsys.readouterr().out) and "10.18" in printed
    assert json.loads((tmp_path / "figures.json").read_text())["measured"]["visible"]["ksh"]["genuine"] == 12
