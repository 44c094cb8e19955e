import csv
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sclera_keras.datasets import read_dataset
from sclera_keras.io import images


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_demo_runs_as_a_program_in_silence_and_tells_eyes_apart(tmp_path):
    done = subprocess.run([sys.executable, "-m", "sclera_keras", "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    scores = {
        kind: [float(line.split()[3]) for line in done.stdout.splitlines() if kind in line]
        for kind in ("genuine", "impostor")
    }
    assert len(scores["genuine"]) == 3 and min(scores["genuine"]) > 2 * max(scores["impostor"])
    assert images.read_image(tmp_path / "demo" / "demo.png").std() > 20


def test_segment_keeps_folders_and_names_and_does_the_rest_of_a_batch_with_bad_files(
    run, robust, photographs, tmp_path
):
    source, out, original = tmp_path / "in", tmp_path / "out", photographs / "ann" / "0.jpg"
    (source / "Pérez").mkdir(parents=True)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(original).rotate(90, expand=True).save(source / "Pérez" / "眼 1.JPG", exif=exif, quality=95)
    shutil.copy(original, source / "a.jpg")
    images.write_png(source / "a.png", np.zeros((30, 40, 3), np.uint8))
    (source / "cut.jpg").write_bytes(original.read_bytes()[:3000])
    (source / "._a.jpg").write_bytes(b"clutter")

    result = run("segment", source, tmp_path / "gone.jpg", "--out", out, "--json", status=2)
    assert [Path(line.split(": ")[1]).name for line in result.stderr.splitlines()] == ["cut.jpg", "gone.jpg"]
    assert [row["usable"] for row in result.json["photographs"]] == [True, True, False]
    expected = {
        f"{stem}_{part}.png" for stem in ("a_jpg", "a_png", "Pérez/眼 1") for part in ("sclera", "vessels", "overlay")
    }
    assert {path.relative_to(out).as_posix() for path in out.rglob("*.png")} == expected

    eye = robust(original)
    np.testing.assert_array_equal(Image.open(out / "a_jpg_sclera.png"), 255 * eye.sclera)
    np.testing.assert_array_equal(Image.open(out / "a_jpg_vessels.png"), np.round(255 * eye.vessels))
    assert (images.read_mask(out / "Pérez" / "眼 1_sclera.png") != eye.sclera).mean() < 0.005


def test_segment_replaces_its_own_masks_but_never_a_users(run, sbvpi, tmp_path):
    for name in ("1L_s_1.jpg", "1L_s_1_sclera.png", "1R_s_1.jpg"):
        shutil.copy(sbvpi / "1" / name, tmp_path)
    for _ in range(2):
        (complaint,) = run("segment", tmp_path, "--out", tmp_path, status=2).stderr.splitlines()
        assert "1L_s_1_sclera.png: a mask that `segment` did not write" in complaint
    assert (tmp_path / "1L_s_1_sclera.png").read_bytes() == (sbvpi / "1" / "1L_s_1_sclera.png").read_bytes()


@pytest.mark.parametrize("options", [[], ["--trait", "both"]], ids=str)
def test_compare_scores_every_pair_and_puts_genuine_ones_on_top(run, photographs, tmp_path, options):
    run("compare", photographs, "--csv", tmp_path / "scores.csv", *options)
    rows = sorted(rows_of(tmp_path / "scores.csv"), key=lambda row: -float(row["score"]))
    assert list(rows[0]) == ["reference", "probe", "score"] and len(rows) == 36
    assert all(Path(row["reference"]).parent == Path(row["probe"]).parent for row in rows[:9])


@pytest.mark.parametrize("matcher", ["geometric", "scleranet"])
def test_compare_agrees_with_python_and_leaves_unusable_scores_empty(
    run, robust, photographs, tmp_path, monkeypatch, matcher
):
    monkeypatch.chdir(tmp_path)
    pair = [photographs / "ann" / "0.jpg", photographs / "ann" / "1.jpg"]
    images.write_png(Path("=1+1.png"), np.zeros((99, 99, 3), np.uint8))
    result = run(
        "compare", "=1+1.png", *pair, "--matcher", matcher, "--csv", "s.csv", "--draw", "drawn", "--json", status=3
    )
    assert "=1+1.png: the photograph is too dark" in result.stderr
    expected = robust.compare(*map(robust, pair), matcher)
    assert [row["score"] for row in result.json["pairs"]] == [None, None, pytest.approx(expected, rel=1e-3)]
    assert [(row["reference"], row["score"]) for row in rows_of(Path("s.csv"))][:2] == [("./=1+1.png", "")] * 2
    assert images.read_image("drawn/1_0_1.png").shape == (512, 1536, 3)
    run("compare", "=1+1.png", "gone.png", *pair, status=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--matcher", "best"], "no matcher 'best'"),
        (["--preset", "nowhere"], "not a preset"),
        (["--trait", "periocular", "--matcher", "geometric"], "expected chi2"),
    ],
)
def test_compare_names_a_bad_option(run, photographs, options, message):
    assert message in run("compare", photographs, *options, status=2).stderr


def test_synth_is_seeded_writes_sbvpis_layout_and_overwrites_nothing(run, tmp_path):
    for name in ("a", "b"):
        run("synth", "--out", tmp_path / name, "--identities", 3, "--per-gaze", 1, "--size", 160, 96)
    records = read_dataset(tmp_path / "a")
    assert len(records) == 12 and {record.identity for record in records} == {"1L", "1R", "2L"}
    assert set(records[0].masks) == {"sclera", "iris", "vessels"}
    assert (tmp_path / "a/2/2L_u_1.jpg").read_bytes() == (tmp_path / "b/2/2L_u_1.jpg").read_bytes()
    assert "already holds images" in run("synth", "--out", tmp_path / "a", status=2).stderr


def test_evaluate_masks_gives_known_figures_and_names_what_it_cannot_score(run, tmp_path):
    truth = np.arange(100).reshape(10, 10)
    for name, mask in {
        "truth/1/a_sclera": truth < 40,
        "ours/a_sclera": (truth >= 10) & (truth < 60),
        "ours/a_vessels": truth < 0,
    }.items():
        images.write_png(tmp_path / f"{name}.png", mask)
    figures = run("evaluate", "masks", tmp_path / "ours", tmp_path / "truth", "--json").json
    assert [figures[name] for name in ("precision", "recall", "f1", "iou")] == pytest.approx([0.6, 0.75, 2 / 3, 0.5])

    for name, mask in {
        "truth/b_sclera": truth < 9,
        "truth/c_sclera": truth < 9,
        "ours/c_sclera": truth[:5] < 9,
    }.items():
        images.write_png(tmp_path / f"{name}.png", mask)
    result = run("evaluate", "masks", tmp_path / "ours", tmp_path / "truth", "--json", status=2)
    assert result.json["images"] == 1
    assert "b_sclera.png: no predictions" in result.stderr and "c_sclera.png: the prediction is 10x5" in result.stderr


def test_segment_writes_ssbcs_layout_and_evaluate_masks_reads_it(run, robust, sbvpi, tmp_path):
    run("segment", sbvpi / "1", "--out", tmp_path, "--layout", "ssbc")
    binary, grey = (np.asarray(Image.open(tmp_path / name / "1L_s_1.png")) for name in ("Binarised", "Predictions"))
    np.testing.assert_array_equal(binary, 255 * robust(sbvpi / "1" / "1L_s_1.jpg").sclera)
    assert len(np.unique(grey)) > 100 and ((grey > 127) != (binary > 0)).mean() < 1e-4
    figures = run("evaluate", "masks", tmp_path, sbvpi / "1", "--plot", tmp_path / "curve.svg", "--json").json
    assert figures["images"] == 8 and figures["pooled"]["f1"] > 0.85 and (tmp_path / "curve.svg").exists()
