import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras import InputError
from sclera_keras.datasets import Record, read_dataset
from sclera_keras.datasets.layouts import record_of
from sclera_keras.datasets.split_files import Split
from sclera_keras.io import images


def test_check_counts_a_clean_dataset_and_names_every_problem_of_a_spoilt_one(run, sbvpi, tmp_path):
    found = run("dataset", "check", sbvpi, "--json").json
    assert [found[name] for name in ("layout", "photographs", "subjects", "eyes", "problems")] == [
        "SBVPI",
        24,
        3,
        6,
        [],
    ]

    folder = shutil.copytree(sbvpi / "1", tmp_path / "1")
    images.write_png(folder / "1L_l_1_sclera.png", np.ones((9, 9), bool))
    images.write_png(folder / "1L_r_1_vessels.png", np.zeros((360, 640), bool))
    for mask in folder.glob("1L_s_1_*.png"):
        mask.unlink()
    (folder / "1L_u_1.jpg").write_bytes(b"")
    shutil.copy(folder / "1R_l_1.jpg", folder / "1R_r_1.jpg")
    (folder / "1R_u_1.jpg").unlink()
    problems = "\n".join(run("dataset", "check", tmp_path, "--json", status=2).json["problems"])
    for expected in [
        "1L_l_1_sclera.png: the mask is 9x9",
        "1L_r_1_vessels.png: the vessels mask is empty",
        "1L_s_1.jpg: the photograph has no mask",
        "1L_u_1.jpg: the file is empty",
        "1R_r_1.jpg: the same picture as",
        "1R_u_1_sclera.png: the mask has no photograph",
    ]:
        assert expected in problems


@given(st.integers(1, 999), st.sampled_from("LR"), st.sampled_from(["left", "right", "straight", "up"]), st.booleans())
def test_any_name_of_sbvpi_or_mobius_gives_its_eye_and_gaze(subject, side, gaze, mobius):
    record = record_of(Path(f"{subject}_2n_{side}{gaze[0]}_1.jpg" if mobius else f"{subject}{side}_{gaze[0]}_12.JPG"))
    assert (record.subject, record.identity, record.gaze) == (str(subject), f"{subject}{side}", gaze)


names = st.text("aé眼=+-@#,;\"' 07", min_size=1, max_size=5)


@given(st.lists(names, min_size=3, max_size=12, unique=True), st.integers(0, 99))
def test_a_split_keeps_subjects_whole_and_comes_back_from_its_file(tmp_path_factory, subjects, seed):
    root = tmp_path_factory.getbasetemp()
    records = [Record(root / subject / f"{n}.jpg", "plain", subject) for subject in subjects for n in range(2)]
    split = Split.draw(records, seed)
    assert all(split) and sorted(name for part in split for name in {r.subject for r in part}) == sorted(subjects)
    split.write(root / "split.csv", root)
    assert Split.read(root / "split.csv", root, records) == split
    assert not any(row[0][0] in "=+-@" for row in csv.reader((root / "split.csv").read_text("utf-8").splitlines()))


def test_a_split_reads_as_windows_saves_it_and_refuses_a_test_subject_in_training(run, sbvpi, tmp_path):
    file, records = tmp_path / "split.csv", read_dataset(sbvpi)
    run("dataset", "split", sbvpi, "--out", file, "--seed", 3)
    assert "the file exists" in run("dataset", "split", sbvpi, "--out", file, status=2).stderr
    text = file.read_text()
    file.write_text(text.replace(",", ";").replace("/", "\\").replace("path", "Path"), "utf-16", newline="\r\n")
    assert Split.read(file, sbvpi, records) == Split.draw(records, 3)

    for spoilt, message in [
        (text.replace(",test", ",training", 1), "is a test subject"),
        (text.replace(",test", ",exam", 1), "the part is 'exam'"),
        (text + "9/9L_s_1.jpg,test\n", "line 26: no photograph 9/9L_s_1.jpg"),
    ]:
        file.write_text(spoilt)
        with pytest.raises(InputError, match=message):
            Split.read(file, sbvpi, records)
