from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras import InputError
from sclera_keras.datasets import Record, find_photographs, read_dataset, splits
from sclera_keras.io import images


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def test_clutter_and_masks_are_passed_over(tmp_path):
    make(tmp_path, "10.jpg", "2.JPG", "2_sclera.png", "2_vessels.jpg", "deep/er/left_iris.jpg", "Masks/2.png")
    make(tmp_path, ".DS_Store", "._2.JPG", "Thumbs.db", "README.md", ".cache/3.jpg", "__MACOSX/2.JPG")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    found = find_photographs([tmp_path, tmp_path / "10.jpg"])
    assert [photograph.relative.as_posix() for photograph in found] == ["2.JPG", "10.jpg", "deep/er/left_iris.jpg"]


def test_a_folder_with_no_photographs_is_named(tmp_path):
    with pytest.raises(InputError, match="no photographs in"):
        find_photographs([make(tmp_path, "notes.txt")])


@pytest.mark.parametrize(
    ("name", "masks", "expected"),
    [
        ("7/7L_u_2.jpg", ["7/7L_u_2_sclera.png"], ("SBVPI", "7", "7L", "up", "visible")),
        ("Images/3/3_2n_Rl_bad.jpg", ["Masks/3/3_2n_Rl_bad.png"], ("MOBIUS", "3", "3R", "left", "visible")),
        ("L/004/NIR/anything.png", [], ("Cross-Eyed", "004", "004L", None, "infrared")),
        ("R/004/VW/1.png", [], ("Cross-Eyed", "004", "004R", None, "visible")),
        ("Infrared Images/001/001_L/Img_001_L_1.bmp", [], ("UTIRIS", "001", "001L", None, "infrared")),
        ("RGB Images/001/IMG_001_R_1.JPG", [], ("UTIRIS", "001", "001R", None, "visible")),
        ("a.jpg", ["a_sclera.png"], ("plain", "a", None, None, "visible")),
        ("images/a.jpg", ["masks/a.png"], ("plain", "a", None, None, "visible")),
        ("ann/left/a.b.jpg", ["ann/left/a.b_mask.png"], ("plain", "ann", "ann/left", None, "visible")),
    ],
)
def test_layouts_are_recognised_without_a_flag(tmp_path, name, masks, expected):
    (record,) = read_dataset(make(tmp_path, name, *masks))
    assert (record.layout, record.subject, record.identity, record.gaze, record.spectrum) == expected
    assert [record.masks["sclera"].path] == [tmp_path / masks[0]] if masks else not record.masks


def test_mobius_masks_hold_three_parts_in_three_colours(tmp_path):
    make(tmp_path, "Images/1/1_1i_Ls_1.jpg")
    images.write_png(tmp_path / "Masks/1/1_1i_Ls_1.png", np.eye(3, dtype=np.uint8)[None] * 255)
    (record,) = read_dataset(tmp_path)
    assert [record.read_mask(part, (1, 3))[0].tolist().index(True) for part in ("sclera", "iris", "pupil")] == [0, 1, 2]
    with pytest.raises(InputError, match="the mask is 3x1, but its photograph is 9x4"):
        record.read_mask("sclera", (4, 9, 3))


def records_of(subjects):
    return [Record(Path(f"{n}.jpg"), "plain", str(subject), str(subject)) for n, subject in enumerate(subjects)]


@given(st.lists(st.integers(0, 9)).filter(lambda s: len(set(s)) > 1), st.floats(0, 1), st.integers(0, 99))
def test_held_out_subjects_are_never_trained_on(subjects, share, seed):
    records = records_of(subjects)
    kept, held = splits.hold_out_subjects(records, share, seed)
    assert kept and held and len(kept) + len(held) == len(records) and set(kept + held) == set(records)
    assert not {record.subject for record in kept} & {record.subject for record in held}
    assert (kept, held) == splits.hold_out_subjects(records, share, seed)


def test_holding_out_photographs_keeps_every_eye_in_training():
    kept, held = splits.hold_out_photographs(records_of([0] * 10 + [1] * 2 + [2]), 0.3, seed=0)
    assert [record.identity for record in held] == ["0", "0", "0", "1"]
    assert {record.identity for record in kept} == {"0", "1", "2"}
