import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest

from sclera_keras.datasets import read_dataset
from sclera_keras.datasets.synthetic.spectra import write_periocular_eye
from sclera_keras.io import images
from sclera_keras.metrics import Scores


def test_from_enrolment_to_removal(run, photographs, tmp_path):
    gallery, black = tmp_path / "eyes.db", tmp_path / "black.png"
    ann, bob, cy = (sorted((photographs / name).iterdir()) for name in ("ann", "bob", "cy"))
    images.write_png(black, np.zeros((99, 99, 3), np.uint8))
    run("enroll", gallery, "007", black, status=3)
    assert not gallery.exists()
    enrolled = run("enroll", gallery, "007", ann[0], black, ann[1], "--json", status=3)
    assert (enrolled.json["enrolled"], enrolled.json["refused"]) == (2, [str(black)])
    run("enroll", gallery, "a'; --", bob[0])
    assert run("gallery", "list", gallery, "--json").json["eyes"] == [
        {"id": "007", "photographs": 2},
        {"id": "a'; --", "photographs": 1},
    ]

    decision = run("verify", gallery, "007", ann[2], "--json").json
    assert decision["match"] is True and decision["score"] >= decision["threshold"]
    assert run("verify", gallery, "007", cy[0], "--json", status=1).json["match"] is False
    run("verify", gallery, "007", ann[2], "--threshold", 999, status=1)
    (best,) = run("identify", gallery, bob[1], "--top", 1, "--json").json["candidates"]
    assert (best["id"], best["match"]) == ("a'; --", True)
    run("identify", gallery, cy[0], status=1)
    assert (
        "too dark"
        in run("verify", gallery, "007", black, status=3).stderr + run("identify", gallery, black, status=3).stdout
    )
    assert "no eye is enrolled as '7'" in run("verify", gallery, "7", black, status=2).stderr

    threshold = run("calibrate", gallery, photographs, "--far", 1e-9, "--json").json["threshold"]
    assert run("verify", gallery, "007", ann[2], "--json").json["threshold"] == threshold != decision["threshold"]
    assert "at least 24 eyes" in run("calibrate", gallery, photographs, "--far", 0.001, status=2).stderr
    run("gallery", "remove", gallery, "007")
    run("verify", gallery, "007", ann[2], status=2)


def test_json_is_printed_for_a_refused_or_unreadable_photograph_too(run, photographs, tmp_path):
    gallery = tmp_path / "eyes.db"
    images.write_png(tmp_path / "black.png", np.zeros((99, 99, 3), np.uint8))
    (tmp_path / "empty.jpg").touch()
    run("enroll", gallery, "ann", photographs / "ann" / "0.jpg")
    for command, no_match in [
        (["verify", gallery, "ann"], {"match": False, "score": None}),
        (["identify", gallery], {"candidates": []}),
    ]:
        usual = run(*command, photographs / "ann" / "1.jpg", "--json").json
        for name, status, reason in [("black.png", 3, "too_dark"), ("empty.jpg", 2, "unreadable")]:
            done = run(*command, tmp_path / name, "--json", status=status)
            assert done.json.keys() == usual.keys() and done.json.items() >= no_match.items()
            assert done.json["reason"] == reason and done.json["advice"] in done.stderr
            assert run(*command, tmp_path / name, status=status).stdout == ""


def test_a_gallery_refuses_another_preset_until_it_is_rekeyed_and_then_remembers_it(run, photographs, tmp_path):
    gallery, probe = tmp_path / "eyes.db", photographs / "ann" / "0.jpg"
    run("enroll", gallery, "ann", probe, "--preset", "segnet")
    assert "preset segnet" in run("verify", gallery, "ann", probe, "--preset", "robust", status=2).stderr
    run("gallery", "rekey", gallery, photographs, "--preset", "robust")
    run("verify", gallery, "ann", probe)


@pytest.fixture(scope="module")
def cross_eyed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cross_eyed")
    for index in range(12):
        write_periocular_eye(folder, index, seed=79, count=4, size=(180, 160))
    return folder


def test_synth_pairs_visible_with_infrared_and_blanks_the_opening(run, tmp_path):
    run("synth", "--out", tmp_path, "--layout", "cross-eyed", "--identities", 1, "--size", 180, 160)
    assert [(record.identity, record.spectrum) for record in read_dataset(tmp_path)] == [("001L", "infrared")] * 8 + [
        ("001L", "visible")
    ] * 8
    visible, infrared = (images.read_image(tmp_path / "L" / "001" / name / "1.png") for name in ("VW", "NIR"))
    assert np.ptp(visible, axis=-1).mean() > 10 and not np.ptp(infrared, axis=-1).any()
    blanks = [~picture.any(-1) for picture in (visible, infrared)]
    assert (blanks[0] & blanks[1]).sum() > 0.8 * blanks[0].sum() > 500


@pytest.mark.parametrize("scheme", ["ksh", "keyed"])
def test_a_protected_gallery_from_creation_to_a_new_key(run, cross_eyed, tmp_path, scheme):
    gallery, old, new, probe = (
        tmp_path / "eyes.db",
        tmp_path / "old.key",
        tmp_path / "new.key",
        cross_eyed / "L/001/VW/4.png",
    )
    run("gallery", "create", gallery, "--protect", scheme, "--key", old, "--fit", cross_eyed)
    assert (
        "never overwritten"
        in run(
            "gallery", "create", tmp_path / "b.db", "--protect", scheme, "--key", old, "--fit", cross_eyed, status=2
        ).stderr
    )
    for eye_id, eye in [("001L", "L/001"), ("../x", "L/002")]:
        run("enroll", gallery, eye_id, cross_eyed / eye / "VW", "--key", old)
    run("verify", gallery, "001L", probe, "--key", old)
    run("verify", gallery, "../x", probe, "--key", old, status=1)
    assert "key is missing" in run("verify", gallery, "001L", probe, status=2).stderr
    assert "new.key: no such key file" in run("identify", gallery, probe, "--key", new, status=2).stderr

    keys = ["--old-key", old, "--key", new]
    assert "'../x'" in run("gallery", "rekey", gallery, cross_eyed, *keys, status=2).stderr
    assert not new.exists()
    photographs = shutil.copytree(cross_eyed, tmp_path / "photographs")
    shutil.move(photographs / "L/002/VW", photographs / "%2E%2E%2Fx")
    run("gallery", "rekey", gallery, photographs, *keys)
    assert "wrong key" in run("verify", gallery, "001L", probe, "--key", old, status=2).stderr
    assert run("identify", gallery, probe, "--key", new, "--json").json["candidates"][0]["id"] == "001L"


def test_evaluate_protection_reports_what_its_score_file_holds(run, cross_eyed, tmp_path):
    files = ["--csv", tmp_path / "scores.csv", "--plot", tmp_path / "det.png"]
    measured = run("evaluate", "protection", cross_eyed, "--enroll", 2, "--json", *files).json["measured"]
    assert list(measured) == ["visible", "infrared", "across spectra", "across, fitted on both"]
    with (tmp_path / "scores.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["scheme", "reference", "probe", "score", "condition"] and len(rows) == 3 * 3 * 24 * 24
    for scheme, figures in measured["across spectra"].items():
        across = [
            row for row in rows if row["scheme"] == scheme and "/NIR/" in row["reference"] and "/VW/" in row["probe"]
        ]
        same = np.array([row["reference"].split("/NIR/")[0] == row["probe"].split("/VW/")[0] for row in across])
        scores = np.array([float(row["score"]) for row in across])
        assert Scores(scores[same], scores[~same]).eer == pytest.approx(figures["eer"])
        assert figures["gmr_at_0.01%"] is None
    assert measured["across, fitted on both"]["keyed"]["eer"] < measured["across spectra"]["unprotected"]["eer"]
    assert measured["visible"]["keyed"]["key_holder_accepted"] == 1
    assert images.read_image(tmp_path / "det.png").std() > 10
    assert "more than 4 to probe" in run("evaluate", "protection", cross_eyed, status=2).stderr


def test_help_evaluation_and_the_periocular_trait_never_load_tensorflow(cross_eyed, tmp_path):
    eye, gallery, key = cross_eyed / "L" / "001" / "VW", tmp_path / "eyes.db", tmp_path / "k"
    few = shutil.copytree(cross_eyed / "L", tmp_path / "few" / "L", ignore=shutil.ignore_patterns("NIR"))
    commands = [
        ["--help"],
        ["compare", eye, "--trait", "periocular"],
        ["evaluate", "masks", eye, eye],
        ["evaluate", "protection", few, "--enroll", 3],
        ["gallery", "create", gallery, "--protect", "ksh", "--key", key, "--fit", few],
        ["enroll", gallery, "x", eye, "--key", key],
    ]
    script = (
        "import sys; sys.modules['tensorflow'] = sys.modules['keras'] = None\n"
        "from sclera_keras.cli import main\n"
        f"for command in {[list(map(str, command)) for command in commands]}:\n"
        "    assert not main(command, standalone_mode=False), command"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
