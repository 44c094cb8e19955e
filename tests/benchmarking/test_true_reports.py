"""What a report says, or leaves unsaid, must not mislead."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from experiments import real_data
from sclera_keras import Pipeline, benchmark
from sclera_keras.benchmarking.reports import plots
from sclera_keras.benchmarking.systems import shipped
from sclera_keras.datasets import read_dataset
from sclera_keras.datasets.paper_splits import split_of
from sclera_keras.errors import InputWarning
from sclera_keras.io import images
from sclera_keras.metrics import Scores, Trials, best_threshold, mask_figures, overlaps_by_threshold, precision_recall
from sclera_keras.metrics.filing import misfiled
from sclera_keras.metrics.repeats import Repeats
from sclera_keras.metrics.scores import equal_error_rate
from sclera_keras.pipeline.presets import STAGES, shipped_presets
from sclera_keras.pipeline.shipped_networks import shipped_networks


@pytest.fixture
def like_london(tmp_path, monkeypatch):
    """Named as two of London's training subjects are, one of its validation subjects and one of its test subjects."""
    monkeypatch.setattr(Pipeline, "probability", lambda *_: np.linspace(0, 1, 64).reshape(8, 8))
    for subject in ("001", "115", "120", "126"):
        images.write_png(tmp_path / "eyes" / f"{subject}L_s_1.png", np.random.default_rng(0).random((8, 8, 3)))
        images.write_png(tmp_path / "eyes" / f"{subject}L_s_1_sclera.png", np.arange(64).reshape(8, 8) > 15)
    return tmp_path / "eyes"


@pytest.mark.usefixtures("unwritten")
def test_a_shipped_network_says_what_it_learned_from_and_warns_of_its_own_subjects(like_london, tmp_path):
    names = [*shipped_presets(), *shipped_networks("sclera")]
    with pytest.warns(InputWarning, match="learned from 2 of the test subjects, and was validated on 1 of"):
        report = benchmark("sclera", like_london, [*names, "uss"], tmp_path, split="all")
    *networks, classical = report.findings.cards
    assert all("London" in card.origin and card.warning for card in networks)
    assert (classical.origin, classical.warning) == ("it does not learn", "")

    (like_london / ".rendered").touch()
    assert benchmark("sclera", like_london, ["robust"], tmp_path, split="all").warnings == []


def test_every_shipped_network_has_its_sources_with_the_split_that_trained_it():
    networks = {(name, stage) for stage in STAGES for name in (*shipped_presets(), *shipped_networks(stage))}
    assert networks <= set(shipped.SOURCES)
    assert shipped.LONDON[2:] == (real_data.LONDON_SUBJECTS["train"], real_data.LONDON_SUBJECTS["validation"])
    assert shipped.MACROS.trained == real_data.MACRO_NUMBERS["train"]
    assert shipped.CHASE.trained.stop == real_data.CHASE_SUBJECTS["train"].stop


def test_the_table_shows_the_threshold_and_every_spread(like_london, tmp_path):
    (like_london / ".rendered").touch()
    table = benchmark("sclera", like_london, ["robust"], tmp_path, split="all").table
    cells = dict(zip(table.headings, table.rows[0], strict=True))
    assert 15 / 63 <= float(cells["Δ"]) < 16 / 63
    assert cells["Precision"] == cells["Recall"] == cells["F1"] == "1.000 ± 0.000"
    assert (tmp_path / "table.csv").read_text().splitlines()[0].endswith("threshold,validation_threshold")


@pytest.mark.usefixtures("unwritten")
def test_the_seed_leaves_the_split_as_training_has_it(study, tmp_path):
    tested = [record.subject for record in split_of("recognition", study.manifest).test]
    assert tested != [record.subject for record in split_of("recognition", study.manifest, seed=1).test]
    report = benchmark("recognition", study.manifest, [study.folder_of_vectors], tmp_path, seed=1)
    assert set(report.setup.split["test"]["subjects"]) == set(tested)


def test_misnamed_files_are_left_out_and_named(run, study, tmp_path):
    for name in ("stray.png", "1/1L_s_1 copy.png"):
        shutil.copy(tmp_path / "eyes" / "1" / "1L_s_1.png", tmp_path / "eyes" / name)
    options = ["--system", study.folder_of_vectors, "--split", "all", "--out", tmp_path / "out", "--json"]
    result = run("benchmark", "recognition", tmp_path / "eyes", *options)
    assert (result.json["protocol"]["eyes"], result.json["unlabelled"]) == (12, ["1/1L_s_1 copy.png", "stray.png"])
    for text in (result.stderr, (tmp_path / "out" / "report.md").read_text("utf-8")):
        assert "1/1L_s_1 copy.png, stray.png" in text


@pytest.mark.parametrize(
    ("grey", "colour", "spectra"),
    [
        (["Img_001_L_1.png"], ["IMG_001_L_2.png"], ["visible", "infrared"]),
        (["IMG_001_L_1.png"], [], ["infrared"]),
        (["RGB Images/001/IMG_001_L_1.png"], [], ["visible"]),
        (["ann/1.png", "ann/2.png"], [], ["unknown", "unknown"]),
        (["ann/1.png"], ["ann/2.png"], ["visible", "visible"]),
    ],
)
def test_grey_photographs_are_not_called_visible_unless_something_says_so(tmp_path, grey, colour, spectra):
    pixels = np.random.default_rng(0).random((8, 8, 3))
    for name in grey + colour:
        images.write_png(tmp_path / name, pixels[..., [0, 0, 0]] if name in grey else pixels)
    assert [record.spectrum for record in read_dataset(tmp_path)] == spectra


@pytest.mark.usefixtures("unwritten")
def test_a_manifest_of_grey_photographs_has_a_condition_of_its_own(study, tmp_path):
    for row in study.rows:
        images.write_png(tmp_path / row["path"], np.eye(8))
    report = benchmark("periocular", study.manifest, [study.folder_of_vectors], tmp_path, enroll=2)
    assert [row.condition for row in report.findings.rows] == ["unknown spectrum"]


whole_scores = arrays(float, st.integers(1, 12), elements=st.sampled_from([-np.inf, 0, 1, 2, 3, 4]))


@given(st.lists(st.builds(Scores, whole_scores, whole_scores), min_size=1, max_size=5))
def test_the_mean_curve_has_the_mean_eer_and_auc(each):
    fmr, rate, _ = Repeats(each).roc
    assert equal_error_rate(fmr, rate) == pytest.approx(np.mean([scores.eer for scores in each]))
    assert np.trapezoid(rate, fmr) == pytest.approx(np.mean([scores.auc for scores in each]))


def test_every_legend_gives_the_tables_figure(study, tmp_path, monkeypatch):
    legends = []
    monkeypatch.setattr(plots, "save", lambda figure, path, dpi: (legends.extend(figure.axes), path.touch()))
    report = benchmark("recognition", study.manifest, {"mine": study.folder_of_vectors}, tmp_path, split="all")
    eer, auc, rank1 = (report.figure("mine", key) for key in ("eer", "auc", "rank1"))
    assert eer.std > 0.005
    assert {axes.get_legend().texts[0].get_text() for axes in legends} == {
        f"mine (EER {100 * eer.value:.1f} %)",
        f"mine (AUC {auc.value:.3f})",
        f"mine (rank 1: {rank1.value:.3f})",
    }


def test_one_weak_map_does_not_cut_the_curve_short_and_the_zoom_holds_the_best_f1():
    ramp = np.linspace(0, 1, 200)
    counts = np.array([overlaps_by_threshold(ramp * strength, ramp > 0.7) for strength in [0.1] + [1] * 9])
    best = mask_figures(counts[:, best_threshold(counts)]).mean(axis=0)
    recall, precision, _ = precision_recall(counts)
    assert (best[1], best[0]) in zip(recall, precision, strict=True)
    assert recall.min() < 0.02

    _, (axes,) = plots.panels(1)
    plots.draw_precision_recall_zoomed(axes, {"weak": counts}, "")
    assert 0.8 < axes.get_xlim()[0] < best[1] < axes.get_xlim()[1]


def all_pairs(seed, separation, eyes=20, each=4):
    """Some eyes are alike, as real ones are."""
    rng, shown = np.random.default_rng(seed), np.repeat(np.arange(eyes), each)
    first, second = np.triu_indices(len(shown), 1)
    likeness = rng.normal(0, 0.6, (eyes, eyes))[shown[first], shown[second]]
    values = rng.normal(likeness + separation * (shown[first] == shown[second]), 0.8)
    return Trials(values, first, second, [*map(str, shown)], [*map(str, shown)])


@given(st.integers(0, 99), st.integers(1, 30))
def test_a_system_with_errors_has_an_interval_that_ends_above_that_of_none(seed, errors):
    perfect = all_pairs(seed, 50, eyes=10)
    values = perfect.values.copy()
    values[np.random.default_rng(seed).choice(np.flatnonzero(perfect.is_genuine), errors, replace=False)] = -9
    assert 0 < perfect.eer_interval()[1] < replace(perfect, values=values).eer_interval()[1]


def test_misfiled_photographs_are_found_and_few_sound_sets_are_doubted():
    for seed in range(10):
        trials = all_pairs(seed, 12)
        labels = ["1", *trials.eyes[1:40], "3", *trials.eyes[41:]]
        found = dict(misfiled(replace(trials, eyes=labels)))
        assert {odd: other // 4 for odd, other in found.items()} == {0: 0, 40: 10}
    assert sum(bool(misfiled(all_pairs(seed, gap))) for seed in range(25) for gap in (1, 3, 6, 12)) <= 1


def test_the_ties_of_a_short_hash_are_no_sign_of_misfiling():
    trials = all_pairs(0, 0, eyes=6, each=2)
    values = np.where(trials.is_genuine, 0.8, 0.5)
    values[np.flatnonzero(~trials.is_genuine)[[0, 20, 40]]] = 0.81, 0.56, 0.56
    assert misfiled(replace(trials, values=values)) == []


def test_both_commands_name_an_eye_that_is_filed_as_the_other(run, study, tmp_path):
    rng = np.random.default_rng(0)
    eyes = rng.normal(size=(12, 400))
    for index, file in enumerate(sorted(study.folder_of_vectors.iterdir())):
        np.save(file, eyes[0 if file.stem == "1R_s_4" else index // 4] + rng.normal(0, 0.3, 400))
    options = ["--system", study.folder_of_vectors, "--split", "all", "--pairs", "all", "--out", tmp_path / "out"]
    named = "1/1R_s_4.png (the same eye as 1/1L_s_"
    assert named in run("benchmark", "recognition", tmp_path / "eyes", *options).stderr
    assert named in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert named in run("evaluate", "scores", tmp_path / "out" / "scores" / "vectors.csv").stderr
