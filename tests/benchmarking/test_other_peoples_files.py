"""Masks, folders and score files as other tools write them."""

import numpy as np
import pytest
from PIL import Image
from scipy.special import ndtr, ndtri

from sclera_keras.benchmarking.reports import plots
from sclera_keras.datasets import read_dataset
from sclera_keras.datasets.synthetic.spectra import write_periocular_eye
from sclera_keras.io.images import read_mask, write_png
from sclera_keras.metrics import Scores

DISTANCE = np.hypot(*(np.indices((60, 80)) - 30))
CLASSES = np.select([DISTANCE < 6, DISTANCE < 14, DISTANCE < 26], [3, 2, 1]).astype(np.uint8)
SCLERA = CLASSES == 1
COLOURS = np.uint8([(0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255)])


def lay_out(folder, truth, stem="eye", masks="masks"):
    write_png(folder / "truth" / "images" / f"{stem}.png", np.random.default_rng(0).random((60, 80, 3)))
    write_png(folder / "truth" / masks / f"{stem}.png", truth)
    write_png(folder / "predicted" / f"{stem}_sclera.png", SCLERA)
    return ["evaluate", "masks", folder / "predicted", folder / "truth", "--json"]


@pytest.mark.parametrize(
    ("truth", "listed", "choice"),
    [
        (CLASSES, "0, 1, 2, 3", "1"),
        (CLASSES * 85, "0, 85, 170, 255", "85"),
        (np.where(np.indices(CLASSES.shape)[0] < 2, np.uint8(255), SCLERA), "0, 1, 255", "1"),
        (COLOURS[CLASSES], "#000000, #0000ff, #00ff00, #ff0000", "red"),
    ],
    ids=["numbers", "levels", "ignore", "colours"],
)
def test_a_mask_of_several_classes_lists_them_until_one_is_chosen(run, tmp_path, truth, listed, choice):
    command = lay_out(tmp_path, truth)
    assert f"({listed})" in run(*command, status=2).stderr
    assert listed in run("dataset", "check", tmp_path / "truth", status=2).stdout
    assert run(*command, "--class", choice).json["f1"] == 1
    run("dataset", "check", tmp_path / "truth", "--class", choice)


def test_a_prediction_of_class_numbers_is_not_read_as_a_faint_map(run, tmp_path):
    write_png(tmp_path / "numbers.png", CLASSES)
    command = ["evaluate", "masks", tmp_path / "numbers.png", tmp_path / "numbers.png", "--json"]
    assert run(*command, "--class", 2).json["f1"] == 1


@pytest.mark.parametrize("factor", [2, 4])
def test_soft_edges_are_no_classes(tmp_path, factor):
    Image.fromarray(SCLERA * np.uint8(255)).reduce(factor).save(tmp_path / "soft.png")
    assert read_mask(tmp_path / "soft.png").mean() == pytest.approx(SCLERA.mean(), abs=0.03)


@pytest.mark.parametrize(
    ("truth", "stem", "masks"), [(COLOURS[CLASSES], "1/1_1i_Ls_1", "Masks"), (SCLERA, "eye", "GT")]
)
def test_mobius_and_a_gt_folder_score_a_perfect_prediction_as_1(run, tmp_path, truth, stem, masks):
    figures = run(*lay_out(tmp_path, truth, stem, masks)).json
    assert (figures["f1"], figures["images"]) == (1, 1)
    assert run("dataset", "check", tmp_path / "truth", "--json").json["photographs"] == 1


def test_agt_finds_a_faint_vessel_beside_a_bright_haze(run, tmp_path):
    truth = np.indices((60, 400))[1] % 20 == 10
    write_png(tmp_path / "truth.png", truth)
    write_png(tmp_path / "map.png", np.linspace(0, 0.7, 400) + 0.3 * truth)
    command = ["evaluate", "masks", tmp_path / "map.png", tmp_path / "truth.png", "--part", "vessels", "--json"]
    assert run(*command).json["f1"] < 0.3 and run(*command, "--agt").json["f1"] == 1
    assert "odd" in run(*command, "--agt-window", 50, status=2).stderr


@pytest.mark.parametrize(
    "pattern", ["{subject}/{side}/{spectrum}", "{spectrum}/{subject}/{side}", "{side}/{subject}/{spectrum}"]
)
def test_a_folder_for_each_spectrum_is_no_other_eye(tmp_path, pattern):
    for subject, side, spectrum in np.ndindex(2, 2, 2):
        folder = pattern.format(subject=subject + 1, side="LR"[side], spectrum=("nir", "vis")[spectrum])
        write_png(tmp_path / folder / "1.png", SCLERA)
    records = read_dataset(tmp_path)
    assert [len({getattr(each, name) for each in records}) for name in ("subject", "identity", "spectrum")] == [2, 4, 2]


def test_each_condition_of_a_protection_file_has_its_own_figures(run, tmp_path):
    for index in range(6):
        write_periocular_eye(tmp_path / "eyes", index, seed=83, count=3, size=(120, 110))
    options = ["--enroll", 2, "--csv", tmp_path / "scores.csv", "--json"]
    measured = run("evaluate", "protection", tmp_path / "eyes", *options).json["measured"]
    command = ["evaluate", "scores", tmp_path / "scores.csv", "--scheme", "ksh"]
    found = run(*command, "--json").json["conditions"]
    assert {name: each["eer"] for name, each in found.items()} == {name: measured[name]["ksh"]["eer"] for name in found}
    assert len(found) == 3 and "across spectra" in run(*command).stdout
    assert run(*command, "--condition", "infrared", "--json").json == found["infrared"]


@pytest.mark.parametrize(
    "header",
    [
        "probe_template_id,probe_subject_id,bio_ref_template_id,bio_ref_subject_id,score",
        "score,bio_ref_subject_id,probe_key,probe_template_id,probe_subject_id,bio_ref_template_id",
    ],
)
def test_bob_bios_columns_are_found_by_name(run, tmp_path, header):
    rows = []
    for probe, subject in np.ndindex(4, 4):
        score = [0.9, 0.8, 0.7, 0.1][probe] if probe == subject else 0.2 + probe / 100 + subject / 1000
        cells = {"probe_subject_id": f"s{probe}", "bio_ref_subject_id": f"s{subject}", "score": str(score)}
        rows.append(",".join(cells.get(name, "7") for name in header.split(",")))
    (file := tmp_path / "scores.csv").write_text("\n".join([header, *rows]))
    figures = run("evaluate", "scores", file, "--json").json
    assert (figures["eer"], figures["genuine"]) == (0.25, 4)
    file.write_text("\n".join(["a,b,c,d,score", "1,2,3,4,0.5"]))
    assert "cannot tell which columns" in run("evaluate", "scores", file, status=2).stderr


def test_a_det_curve_stops_at_one_error():
    bell = ndtri((np.arange(50) + 0.5) / 50)
    _, (axes,) = plots.panels(1)
    plots.draw_det(axes, {"few": Scores(bell + 2, bell)})
    assert ndtr(axes.lines[0].get_xydata().min(axis=0)) == pytest.approx([0.02, 0.02])
    assert ndtr([axes.get_xlim()[0], axes.get_ylim()[0]]) == pytest.approx([0.02, 0.02])


def test_a_long_legend_covers_no_curve_and_shrinks_no_plot():
    boxes = []
    for count in (1, 10):
        figure, (axes,) = plots.panels(1)
        plots.draw_cmc(axes, {f"system {number}": np.linspace(0.1 * number, 1, 9) for number in range(count)})
        figure.draw_without_rendering()
        boxes.append(axes.get_window_extent())
    legend = axes.get_legend().get_window_extent()
    assert 0 <= legend.y0 < legend.y1 < axes.xaxis.label.get_window_extent().y0
    assert boxes[1].size == pytest.approx(boxes[0].size, rel=0.05)


def test_ssbcs_folders_are_flat_and_a_clash_writes_nothing(run, sbvpi, photographs, tmp_path):
    assert "the same name" in run("segment", photographs, "--layout", "ssbc", "--out", tmp_path / "a", status=2).stderr
    assert not (tmp_path / "a").exists()
    run("segment", sbvpi, "--layout", "ssbc", "--out", tmp_path)
    assert len(list(tmp_path.glob("Binarised/*.png"))) == len(list(tmp_path.glob("Predictions/*"))) == 24
