import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sclera_keras import InputError
from sclera_keras.benchmarking.protocols.score_files import read_one_kind, read_scores
from sclera_keras.io import images, tables
from sclera_keras.metrics import Scores, Trials

PAIRS = [
    ("reference", "probe", "score"),
    ("eyes/Pérez/1.jpg", "eyes/Pérez/2.jpg", "0.75"),
    ("eyes/Pérez/1.jpg", "eyes/007/1.jpg", "-0.25"),
    ("eyes/Pérez/2.jpg", "eyes/007/1.jpg", ""),
    ("eyes/7/1.jpg", "eyes/007/1.jpg", "1.5e-01"),
]
LABELLED = [("1", "0.75"), ("-1", "-0.25"), ("-1", "NaN"), ("-1", "1.5e-01")]


def lines(rows, mark=",", end="\n", cell=str):
    return "".join(mark.join(map(cell, row)) + end for row in rows)


def decimal_comma(cell):
    return cell if "/" in cell else cell.replace(".", ",")


AS_SAVED = {
    "clean": lambda rows: lines(rows).encode(),
    "Excel UTF-8": lambda rows: lines(rows, end="\r\n").encode("utf-8-sig"),
    "Excel Unicode text": lambda rows: lines(rows, "\t", "\r\n").encode("utf-16"),
    "Windows-1252": lambda rows: lines(rows, end="\r\n").encode("cp1252"),
    "German Excel": lambda rows: lines(rows, ";", "\r\n", decimal_comma).encode(),
    "quoted": lambda rows: lines(rows, cell=lambda cell: f'"{decimal_comma(cell)}"').encode(),
    "old Mac": lambda rows: lines(rows, end="\r").encode(),
    "empty rows and columns": lambda rows: (lines(rows, end=",,\n\n") + ",,,\n").encode(),
    "a title": lambda rows: ("Scores of March\n\n" + lines(rows)).encode(),
    "Windows paths": lambda rows: lines(rows).replace("/", "\\").encode(),
}


@pytest.mark.parametrize("rows", [PAIRS, LABELLED, [("Label", "Score"), *LABELLED]], ids=["pairs", "bob", "headed"])
@pytest.mark.parametrize("saved", AS_SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, rows, saved):
    (tmp_path / "scores.csv").write_bytes(AS_SAVED[saved](rows))
    found = read_scores(tmp_path / "scores.csv")
    scores = found.scores if isinstance(found, Trials) else found
    np.testing.assert_array_equal([*scores.genuine, *scores.impostor], [0.75, -0.25, np.nan, 0.15])
    assert len(scores.genuine) == 1


@given(
    st.lists(st.tuples(st.booleans(), st.floats(allow_nan=False)), min_size=1, max_size=20), st.sampled_from(" \t,;")
)
def test_any_scores_come_back_exactly(tmp_path_factory, rows, mark):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text(lines([(1 if genuine else -1, score) for genuine, score in rows], mark))
    found = read_scores(path, distance=True)
    assert found.genuine.tolist() == [-score for genuine, score in rows if genuine]
    assert found.impostor.tolist() == [-score for genuine, score in rows if not genuine]


@given(st.binary(max_size=60) | st.text('01-.,; \t\n"ex', max_size=40).map(str.encode))
def test_any_bytes_give_scores_or_one_line_that_names_the_file(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "bytes.txt").write_bytes(content)
    for read in (read_scores, read_one_kind):
        try:
            assert isinstance(read(path), Scores | np.ndarray)
        except InputError as error:
            assert str(error).startswith(str(path)) and "\n" not in str(error)


def test_bobs_four_columns_compare_the_claimed_eye_with_the_true_one(tmp_path):
    (tmp_path / "s").write_text("007 007 a.jpg 3\n007 7 b.jpg 2\n")
    found = read_scores(tmp_path / "s")
    assert (found.genuine.tolist(), found.impostor.tolist()) == ([3], [2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no scores"),
        ("1 0.5\n2 0.1\n", "line 2: the label is '2'"),
        ("1 0.5\n-1 high\n", "line 2: 'high' is not a plain number"),
        ("0.5\n0.1\n", "--genuine or --impostor"),
        ("reference,probe,score\na/1.jpg,a/2.jpg,0,5\n", "line 2: 4 cells under 3 columns"),
        ("reference,probe,score\n1.jpg,2.jpg,0.5\n", "cannot tell whose eye 1.jpg is"),
        ("scheme,reference,probe,score\nksh,a/1,b/1,1\nkeyed,a/1,b/1,1\n", "--scheme: the file has keyed, ksh"),
        ("PK\x03\x04\x14\0\x06\0", "save it as CSV"),
    ],
)
def test_a_faulty_file_is_named_with_its_cause(run, tmp_path, content, message):
    (tmp_path / "scores.csv").write_text(content)
    assert message in run("evaluate", "scores", tmp_path / "scores.csv", status=2).stderr


def test_a_lone_column_with_decimal_commas_is_not_guessed_at(tmp_path):
    (tmp_path / "s").write_text("0,5\n1,25\n")
    with pytest.raises(InputError, match="one number or two"):
        read_one_kind(tmp_path / "s")


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "s").open("wb") as file:
        file.truncate(tables.MAX_MEGABYTES * 10**6 + 1)
    with pytest.raises(InputError, match="over the limit"):
        read_scores(tmp_path / "s")


def test_evaluate_scores_reads_what_compare_wrote_and_plots_it(run, photographs, tmp_path):
    run("compare", photographs, "--csv", tmp_path / "s.csv")
    figures = run("evaluate", "scores", tmp_path / "s.csv", "--plot", tmp_path / "curves.png", "--json").json
    assert [figures[name] for name in ("eer", "auc", "rank1", "genuine", "impostor")] == [0, 1, 1, 9, 27]
    assert images.read_image(tmp_path / "curves.png").std() > 10
    as_distances = run("evaluate", "scores", tmp_path / "s.csv", "--distance")
    assert "not measurable" in as_distances.stdout and "try without --distance" in as_distances.stderr
