"""`evaluate` and `benchmark` give the same figures on the same data."""

import csv
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras import benchmark
from sclera_keras.benchmarking.protocols import periocular
from sclera_keras.datasets import Record
from sclera_keras.datasets.synthetic.spectra import write_periocular_eye
from sclera_keras.errors import InputError
from sclera_keras.io import images

SAME_CONDITIONS = {"visible": "visible", "infrared": "infrared", "across spectra": "infrared enrols, visible probes"}
SAME_SYSTEMS = {"unprotected": "chi2", "ksh": "ksh-chi2", "keyed": "keyed"}


@pytest.fixture(scope="module")
def spectra(tmp_path_factory):
    """Six eyes, three times in each spectrum. One eye's first visible photograph is black, and another's is cut off."""
    folder = tmp_path_factory.mktemp("spectra")
    for index in range(6):
        write_periocular_eye(folder, index, seed=83, count=3, size=(120, 110))
    images.write_png(folder / "L" / "001" / "VW" / "1.png", np.zeros((110, 120, 3), np.uint8))
    (folder / "L" / "002" / "VW" / "1.png").write_bytes(b"")
    return folder


@pytest.mark.parametrize("refusals", [False, True])
def test_both_commands_give_the_same_periocular_figures(run, spectra, tmp_path, refusals):
    options = ["--enroll", 1, "--seed", 3, "--json", *["--refusals"] * refusals]
    evaluated = run("evaluate", "protection", spectra, "--csv", tmp_path / "scores.csv", *options, status=2).json
    systems = [word for name in SAME_SYSTEMS.values() for word in ("--system", name)]
    options += ["--split", "all", "--repeats", 1, "--out", tmp_path]
    report = run("benchmark", "periocular", spectra, *systems, *options, status=2).json
    rows = {(row["condition"], row["system"]): row for row in report["rows"]}

    for condition, same_condition in SAME_CONDITIONS.items():
        for scheme, same_system in SAME_SYSTEMS.items():
            ours, theirs = evaluated["measured"][condition][scheme], rows[same_condition, same_system]
            assert ours["eer"] == theirs["eer"]["value"]
            for key in ("genuine", "impostor", "refused", "eer_where_none_refused"):
                assert ours.get(key) == theirs.get(key)
    visible = evaluated["measured"]["visible"]["unprotected"]
    assert (visible["genuine"], visible["refused"]) == (6 * 2 - 1, refusals)
    assert visible["eer"] > visible["eer_where_none_refused"] if refusals else "eer_where_none_refused" not in visible

    with (tmp_path / "scores.csv").open(newline="") as file:
        unscored = {Path(row["reference"]) for row in csv.DictReader(file) if not row["score"]}
    assert unscored == ({spectra / "L" / "001" / "VW" / "1.png"} if refusals else set())


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["visible", "infrared"]), st.booleans()), max_size=20)
)
def test_an_eyes_first_photographs_enrol_whichever_are_refused(extra):
    shots = [*extra, *[(eye, spectrum, False) for eye in "abc" * 3 for spectrum in ("visible", "infrared")]]
    records = [Record(Path(str(n)), "plain", eye, eye, None, spectrum) for n, (eye, spectrum, _) in enumerate(shots)]
    is_refused = np.array([refused for _, _, refused in shots])
    (condition,) = periocular.conditions(records, 2, {"across": periocular.ACROSS})
    scores = condition.refusing(is_refused).scores(np.subtract.outer, np.arange(len(shots)))

    earlier = [[shot[:2] for shot in shots[:index]].count(shots[index][:2]) for index in range(len(shots))]
    enrolled = [n for n, record in enumerate(records) if record.spectrum == "infrared" and earlier[n] < 2]
    probes = [n for n, record in enumerate(records) if record.spectrum == "visible" and earlier[n] >= 2]
    expected = [[np.nan if is_refused[[p, e]].any() else p - e for e in enrolled] for p in probes]
    np.testing.assert_array_equal(scores, expected)


@pytest.fixture
def masks(tmp_path):
    """Photographs that are all called `José`, with true vessels, and noisy predictions whose names are decomposed."""
    rng = np.random.default_rng(0)
    for folder in ("1", "2", "3", "4", "5", "5/again"):
        truth = np.indices((40, 60))[1] % 10 == rng.integers(10)
        images.write_png(tmp_path / "truth" / folder / "Jos\u00e9.png", rng.random((40, 60, 3)))
        images.write_png(tmp_path / "truth" / folder / "Jos\u00e9_vessels.png", truth)
        images.write_png(tmp_path / "predicted" / folder / "Jose\u0301.png", 0.3 * truth + 0.6 * rng.random((40, 60)))
    return tmp_path / "predicted", tmp_path / "truth"


def test_both_commands_pair_the_same_masks_and_give_the_same_figures(run, masks, tmp_path):
    predicted, truth = masks
    options = ["--system", predicted, "--split", "all", "--out", tmp_path / "out", "--json"]
    (row,) = run("benchmark", "vessels", truth, *options).json["rows"]
    options = ["--part", "vessels", "--agt", "--threshold", row["threshold"], "--json"]
    evaluated = run("evaluate", "masks", predicted, truth, *options).json

    assert (evaluated["images"], row["refused"]) == (6, 0)
    assert 0.5 < evaluated["f1"] < 0.9
    for key in ("precision", "recall", "f1", "iou"):
        assert (evaluated[key], evaluated["std"][key]) == pytest.approx((row[key]["value"], row[key]["std"]))
    assert (evaluated["pooled"], evaluated["best_threshold"]) == (row["pooled"], row["threshold"])
    assert evaluated["f1_interval"] == pytest.approx(row["f1"]["interval"])


def test_one_prediction_is_not_scored_against_every_mask_of_its_name(run, masks):
    predicted, truth = masks
    for folder in "2345":
        shutil.rmtree(predicted / folder)
    result = run("evaluate", "masks", predicted, truth, "--part", "vessels", "--json", status=2)
    assert result.json["images"] == 1
    assert result.stderr.count("no predictions") == 5


def test_an_unreadable_photograph_leaves_no_thread_behind(spectra, tmp_path):
    before = set(threading.enumerate())
    with pytest.raises(InputError, match=r"1\.png") as held:  # its traceback would keep an open pool alive
        benchmark("periocular", spectra, ["chi2"], tmp_path, split="all")
    assert set(threading.enumerate()) <= before, held


@pytest.mark.usefixtures("unwritten")
def test_by_default_an_eye_is_turned_upright_and_a_picture_with_none_is_scored(run, shoot, tmp_path):
    for subject, number in np.ndindex(6, 2):
        pixels = np.rot90(shoot(subject, number).image, (subject, number) == (0, 1)) * np.uint8(
            (subject, number) != (1, 0)
        )
        images.write_png(tmp_path / "eyes" / f"eye{subject}" / f"{number}.png", pixels)
    systems = ["geometric", "code", "scleranet"]
    report = benchmark("recognition", tmp_path / "eyes", systems, tmp_path, split="all", pairs="all")
    assert all(np.isfinite(row.first_repeat.genuine).all() and not row.refused for row in report.findings.rows)
    turned, black, *_ = report.findings.rows[0].first_repeat.genuine
    assert black <= report.findings.rows[0].first_repeat.impostor.max() < turned

    command = ["evaluate", "protection", tmp_path / "eyes", "--trait", "sclera", "--enroll", 1, "--json"]
    for figures in run(*command).json["measured"]["vessels"].values():
        assert figures["refused"] == 0
        assert {key for key, value in figures.items() if value is None} <= {"gmr_at_0.01%", "new_people_eer"}
