import csv
import json
import shutil
import stat
import subprocess
from dataclasses import replace

import keras
import numpy as np
import pytest
from sklearn import metrics

from sclera_keras import KerasMethod, Pipeline, benchmark
from sclera_keras.datasets import read_dataset
from sclera_keras.datasets.synthetic.dataset import write_eye
from sclera_keras.datasets.synthetic.spectra import write_periocular_eye
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.pipeline.classical import VESSEL_METHODS

ODD_NAME = r"=1+1 <b>a|b</b> 50% & $x_1^2$ #{~\} [é] 眼"


@pytest.fixture(scope="module")
def eyes(tmp_path_factory):
    """One eye each of six subjects, three times."""
    folder = tmp_path_factory.mktemp("eyes")
    for index in range(0, 12, 2):
        write_eye(folder, index, seed=84, per_gaze=3, size=(640, 360), gazes=["straight"])
    return folder


@pytest.fixture(scope="module")
def spectra(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spectra")
    for index in range(24):
        write_periocular_eye(folder, index, seed=81, count=3, size=(120, 110))
    return folder


def one_layer(size=(None, None), scale=1.0):
    """Calls whatever is bright sclera."""
    layer = keras.layers.Conv2D(1, 1, activation="sigmoid")
    model = keras.Sequential([keras.Input((*size, 3)), layer], name="one_layer")
    layer.set_weights([np.full((1, 1, 3, 1), 0.02 * scale), np.array([-9.0])])
    return model


def thumbnail(image):
    return images.grey_square(image, 8).ravel() - image.mean()


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def report_in(out):
    return json.loads((out / "report.json").read_text("utf-8"))


def compiles(tex):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    done = subprocess.run(["pdflatex", "-halt-on-error", tex.name], cwd=tex.parent, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-1500:]


def test_a_users_model_stands_beside_robust_and_uss_with_scikit_learns_figures(run, eyes, robust, tmp_path):
    one_layer().save(tmp_path / "mine.keras")
    systems = ["--system", f"{tmp_path}/mine.keras:size=96x160", "--system", "robust", "--system", "USS=uss"]
    out = tmp_path / "out"
    printed = run("benchmark", "sclera", eyes, *systems, "--out", out, "--split", "all", "--json").json
    assert printed == report_in(out) and printed["is_rendered"] and printed["versions"]["keras"] == keras.__version__
    mine, shipped, _ = printed["systems"]
    assert (mine["input"], mine["parameters"]) == ("96×160, scaled 0-255", 4) and "as shipped" in shipped["origin"]

    row = printed["rows"][1]
    expected = []
    for record in read_dataset(eyes):
        predicted = np.round(255 * robust.probability(record.path, "sclera")) > round(255 * row["threshold"])
        truth = record.masks["sclera"].read()
        expected.append(metrics.precision_recall_fscore_support(truth.ravel(), predicted.ravel(), average="binary")[:3])
    for column, key in zip(np.transpose(expected), ("precision", "recall", "f1"), strict=True):
        assert (row[key]["value"], row[key]["std"]) == pytest.approx((column.mean(), column.std()))
        assert row[key]["interval"][0] < row[key]["value"] < row[key]["interval"][1]
        assert [float(each[key]) for each in rows_of(out / row["scores"])] == pytest.approx(column)
    difference = printed["differences"][0]
    assert difference["value"] == pytest.approx(printed["rows"][0]["f1"]["value"] - row["f1"]["value"])
    assert difference["clear"] and difference["interval"][1] < 0
    assert float(rows_of(out / "table.csv")[1]["f1"]) == row["f1"]["value"]
    curve = [float(point["f1"]) for point in rows_of(out / "precision_recall.csv") if point["system"] == "robust"]
    assert max(curve) == pytest.approx(row["f1"]["value"])

    text = (out / "report.md").read_text("utf-8")
    assert "rendered eyes" in text and "on SBVPI (Table 13.4)" in text and "0.949 ± 0.021" in text
    worst = min(rows_of(out / printed["rows"][0]["scores"]), key=lambda each: float(each["f1"]))["path"]
    assert f"<h3>{worst}</h3>" in (out / "report.html").read_text("utf-8")
    assert all((out / name).read_bytes().startswith(b"%PDF") for name in ("precision_recall.pdf", "examples.pdf"))
    assert stat.S_IMODE((out / ".cache").stat().st_mode) == 0o700
    compiles(out / "table.tex")


def test_a_stated_scaling_is_applied_and_printed(eyes, tmp_path):
    size = (48, 80)
    systems = {"levels": one_layer(size), "unit": KerasMethod(one_layer(size, scale=255), scaling="0-1")}
    report = benchmark("sclera", eyes, systems, tmp_path)
    assert report.figure("unit", "f1").value == pytest.approx(report.figure("levels", "f1").value, abs=1e-3)
    assert "48×80, scaled 0-1" in (tmp_path / "report.md").read_text("utf-8")
    assert report.figure("unit", "f1").interval is None and "too few subjects" in str(report)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_predictions_and_functions_are_systems_and_a_name_stays_text(eyes, tmp_path):
    records = read_dataset(eyes)
    for record in records[1:]:
        images.write_png(tmp_path / "predicted" / f"{record.path.stem}.png", record.masks["sclera"].read())
    systems = {ODD_NAME: tmp_path / "predicted", "never": lambda image: None}
    report = benchmark("sclera", eyes, systems, out := tmp_path / "out", split="all")
    assert [row.refused for row in report.findings.rows] == [1, 18]
    assert [report.figure(name, "f1").value for name in systems] == pytest.approx([17 / 18, 0])
    assert rows_of(out / "table.csv")[0]["system"] == f"'{ODD_NAME}" and report_in(out)["rows"][0]["system"] == ODD_NAME
    assert all("<b>" not in (out / name).read_text("utf-8") for name in ("report.md", "report.html"))
    assert len({line.count("|") for line in str(report).splitlines()}) == 1
    (out / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    compiles(out / "paper.tex")


def test_it_resumes_leaves_out_a_bad_file_for_all_and_notices_a_changed_one(eyes, tmp_path, monkeypatch):
    folder = shutil.copytree(eyes, tmp_path / "eyes")
    (folder / "1" / "1L_s_1.jpg").write_bytes(b"")
    skipped = []

    def again():
        benchmark("sclera", folder, ["robust"], tmp_path / "out", split="all", on_error=skipped.append)
        return report_in(tmp_path / "out")

    first = again()
    assert first["split"]["test"]["photographs"] == 17 and first["skipped"] == [str(skipped[0])]
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "probability", pytest.fail)
        assert again() == first
    images.write_png(folder / "2" / "2L_s_1_sclera.png", np.ones((360, 640), bool))
    assert again()["rows"][0]["f1"]["value"] < first["rows"][0]["f1"]["value"] - 0.02


def test_a_classical_method_is_tuned_on_the_split_and_a_network_goes_through_agt(eyes, robust, tmp_path, monkeypatch):
    monkeypatch.setitem(VESSEL_METHODS, "agt", replace(VESSEL_METHODS["agt"], choices={"side": (500,)}))
    report = benchmark("vessels", eyes, ["robust", "agt"], tmp_path)
    network, classical = report.findings.rows
    assert "tuned on the validation part" in report.findings.cards[1].origin
    assert (network.details["agt_window"], classical.details["agt_window"]) == (151, 0)
    assert 0.2 < classical.figures["f1"].value < network.figures["f1"].value


def check_against_scikit_learn(out, row):
    attempts = rows_of(out / row["scores"])
    found = []
    for repeat in sorted({each["repeat"] for each in attempts}):
        own = [each for each in attempts if each["repeat"] == repeat]
        labels, scores = np.transpose([(int(each["genuine"]), float(each["score"] or -1e9)) for each in own])
        fmr, rate, _ = metrics.roc_curve(labels, scores)
        found.append((np.interp(1, fmr + rate, fmr), metrics.roc_auc_score(labels, scores)))
    for key, column in zip(("eer", "auc"), np.transpose(found), strict=True):
        assert (row[key]["value"], row[key]["std"]) == pytest.approx((column.mean(), column.std()))
    assert len(found) == row["repeats"]


def test_geometric_stands_beside_scleranet_and_its_own_score_file(run, eyes, tmp_path):
    run("compare", eyes, "--csv", tmp_path / "pairs.csv")
    names = ["geometric", "scleranet", f"file={tmp_path}/pairs.csv", "robust:sift", "code"]
    systems = [word for name in names for word in ("--system", name)]
    report = run("benchmark", "recognition", eyes, *systems, "--out", tmp_path, "--split", "all", "--json").json
    geometric, scleranet, from_file, *_ = report["rows"]
    assert (report["protocol"]["genuine"], report["protocol"]["impostor"]) == (6 * 2, 6 * 15)
    assert geometric["eer"]["value"] < 0.1 and geometric["ver_at_0.001"]["value"] is None
    assert from_file["paired"] and from_file["eer_by_repeat"] == pytest.approx(geometric["eer_by_repeat"])
    for row in report["rows"]:
        check_against_scikit_learn(tmp_path, row)
    assert scleranet["eer"]["interval"] and len(report["differences"]) == 10
    assert all((tmp_path / f"{kind}.{suffix}").exists() for kind in ("roc", "det", "cmc") for suffix in ("pdf", "csv"))
    compiles(tmp_path / "table.tex")


@pytest.mark.filterwarnings("ignore:labels. the file names no photographs")
def test_refusals_count_as_rejections_and_every_kind_of_own_system_agrees(eyes, tmp_path):
    records = read_dataset(eyes)
    (tmp_path / "vectors").mkdir()
    for record in records:
        np.save(tmp_path / "vectors" / record.path.stem, thumbnail(images.read_image(record.path)))
    unwanted = [images.read_image(record.path) for record in records[:3]]
    (tmp_path / "labels.txt").write_text("1 0.9\n1 0.2\n-1 0.3\n-1 0.1\n")
    systems = {
        "function": thumbnail,
        "folder": tmp_path / "vectors",
        "choosy": lambda image: None if any(np.array_equal(image, each) for each in unwanted) else thumbnail(image),
        "model": keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Flatten()]),
        "labels": tmp_path / "labels.txt",
    }
    report = benchmark("recognition", eyes, systems, tmp_path / "out", split="all", apart=True, repeats=2)
    function, folder, choosy, model, labels = report.findings.rows
    assert report.findings.protocol["impostor"] == 5 * report.findings.protocol["genuine"] == 60
    assert folder.figures == function.figures and 0 < model.figures["auc"].value < 1
    assert (function.refused, choosy.refused) == (0, 3) and np.isinf(choosy.first_repeat.genuine).sum() == 2
    assert choosy.details["eer_where_none_refused"] == function.details["eer_where_none_refused"]
    check_against_scikit_learn(tmp_path / "out", report_in(tmp_path / "out")["rows"][2])
    assert labels.figures["auc"].value == 0.75 and "names no photographs" in report.findings.cards[4].warning
    assert "labels" not in {each.second for each in report.findings.differences}


def test_periocular_has_both_directions_several_keys_and_settings_from_other_subjects(run, spectra, tmp_path):
    options = ["--enroll", 2, "--repeats", 2, "--bits", 16, "--bits", 32, "--anchors", 8, "--no-refusals", "--json"]
    systems = ["--system", "chi2", "--system", "ksh", "--system", "ksh-chi2"]
    report = run("benchmark", "periocular", spectra, *systems, "--out", tmp_path, *options).json
    assert [len(part["subjects"]) for part in report["split"].values()] == [1, 2, 9]
    conditions = ["visible", "infrared", "infrared enrols, visible probes", "visible enrols, infrared probes"]
    assert [row["condition"] for row in report["rows"][::3]] == conditions
    bare, hamming, chi2 = report["rows"][:3]
    assert (bare["genuine"], bare["impostor"], bare["repeats"]) == (18 * 2, 18 * 17 * 2, 1)
    assert (hamming["kernel"], chi2["kernel"]) == ("hamming", "chi2") and hamming["bits"] in (16, 32)
    assert len(set(hamming["eer_by_repeat"])) == 2 and "validation_eer" in hamming
    for row in report["rows"]:
        check_against_scikit_learn(tmp_path, row)
    assert "0.1018" in (tmp_path / "report.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("task", "systems", "complaint"),
    [
        ("sclera", ["robust", "robust"], "two systems are named"),
        ("sclera", ["refinenet101"], "no weights ship"),
        ("sclera", ["mine.keras:size=big"], "expected size=ROWSxCOLUMNS"),
        ("sclera", [lambda image: image[..., 0]], "not all within 0 to 1"),
        ("sclera", [lambda image: np.zeros((4, 4))], "has the shape"),
        ("recognition", ["sfit"], "expected geometric"),
        ("periocular", ["chi2"], "lower --enroll"),
        ("iris", ["robust"], "unknown task"),
    ],
)
def test_what_cannot_be_run_is_refused_with_its_cause(eyes, tmp_path, task, systems, complaint):
    with pytest.raises(InputError, match=complaint):
        benchmark(task, eyes, systems, tmp_path)
    assert not (tmp_path / "report.json").exists()
