import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras.datasets import Record, read_dataset, read_labelled
from sclera_keras.datasets.paper_splits import paper_split
from sclera_keras.datasets.records import MaskFile
from sclera_keras.errors import InputError
from sclera_keras.io.images import write_png

ROWS = [
    ["Path", "Subject", "Eye", "Gaze", "Spectrum", "Sclera", "sclera_class"],
    ["a/é 1.png", "007", "left", "Straight", "NIR", "a/m.png", "2"],
    ["a\\2,b.png", "zoë", "", "", "", "", ""],
]


@pytest.fixture
def folder(tmp_path):
    for name in ("é 1.png", "2,b.png", "m.png"):
        write_png(tmp_path / "a" / name, np.arange(4, dtype=np.uint8).reshape(2, 2))
    return tmp_path


def saved(folder, rows=ROWS, delimiter=",", encoding="utf-8", ending="\n"):
    cells = [[f'"{cell}"' if delimiter in cell else cell for cell in row] for row in rows]
    (folder / "list.csv").write_bytes("".join(delimiter.join(row) + ending for row in cells).encode(encoding))
    return folder / "list.csv"


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_manifest_reads_the_same_however_it_was_saved(folder, delimiter, encoding, ending):
    first, second = read_dataset(saved(folder, ROWS, delimiter, encoding, ending))
    assert first == Record(folder / "a" / "é 1.png", "manifest", "007", "007L", "straight", "infrared")
    assert second == Record(folder / "a" / "2,b.png", "manifest", "zoë") and not second.masks
    assert first.masks["sclera"].read().tolist() == [[False, False], [True, False]]


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        (["a/none.png", "1"], "line 4: no such file"),
        (["./a/é 1.png", "1"], "listed twice"),
        (["a/m.png", ""], "needs a path and a subject"),
        (["a/m.png", "1", "L", "down"], "the gaze is 'down'"),
        (["a/m.png", "1", "L", "", "thermal"], "the spectrum is 'thermal'"),
    ],
)
def test_a_bad_row_is_named(folder, row, complaint):
    with pytest.raises(InputError, match=complaint):
        read_dataset(saved(folder, [*ROWS, row]))


def test_another_encoding_and_a_missing_eye_are_named(folder):
    with pytest.raises(InputError, match="UTF-8"):
        read_dataset(saved(folder, encoding="cp1252"))
    with pytest.raises(InputError, match="give it an `eye`"):
        read_labelled(saved(folder))


def test_commands_take_a_manifest(run, sbvpi, tmp_path):
    rows = [[str(each.path), each.subject, str(each.masks["sclera"].path)] for each in read_dataset(sbvpi)]
    manifest = saved(tmp_path, [["path", "subject", "mask"], *rows])
    assert run("dataset", "check", manifest, "--json").json["masks"] == {"sclera": 24}
    run("dataset", "split", manifest, "--task", "sclera", "--out", tmp_path / "split.csv")
    options = ["--system", "robust", "--split", tmp_path / "split.csv", "--out", tmp_path / "out", "--json"]
    assert run("benchmark", "sclera", manifest, *options).json["split"]["test"]["photographs"] == 8


def like_sbvpi(tmp_path, subjects=55, each=17):
    def record(subject, side, number):
        parts = ["sclera", "vessels"] if subject % 3 == 0 and number < 3 else ["sclera"]
        masks = dict.fromkeys(parts, MaskFile(tmp_path))
        return Record(tmp_path / f"{subject}{side}{number}", "SBVPI", str(subject), f"{subject}{side}", masks=masks)

    return [record(subject, side, number) for subject in range(subjects) for side in "LR" for number in range(each)]


@pytest.mark.parametrize(
    ("task", "published"),
    [("sclera", (985, 175, 698)), ("vessels", (78, 20, 32)), ("recognition", (730, 313, 815))],
)
def test_each_task_has_the_papers_proportions(tmp_path, task, published):
    sizes = np.array([*map(len, paper_split(task, like_sbvpi(tmp_path)))])
    assert sizes / sizes.sum() == pytest.approx(np.divide(published, sum(published)), abs=0.025)


def test_the_periocular_split_is_10_20_90(tmp_path):
    split = paper_split("periocular", like_sbvpi(tmp_path, subjects=120, each=1))
    assert [len({record.subject for record in part}) for part in split] == [10, 20, 90]


@given(subjects=st.integers(7, 40), seed=st.integers(0, 99))
def test_no_test_subject_is_learned_from_and_the_tasks_test_sets_nest(tmp_path_factory, subjects, seed):
    records = like_sbvpi(tmp_path_factory.getbasetemp(), subjects, each=3)
    tested = []
    for task in ("vessels", "sclera", "recognition"):
        training, validation, test = ({each.subject for each in part} for part in paper_split(task, records, seed))
        assert test and test.isdisjoint(training | validation) and validation <= training
        tested.append(test)
    assert tested[0] <= tested[1] <= tested[2]
