"""A user's own pairs, impostors and groups, against plain loops over the same scores."""

import csv
from itertools import combinations, product

import numpy as np
import pytest
from sklearn import metrics

from sclera_keras import InputError, benchmark
from sclera_keras.io import images

both_tasks = pytest.mark.parametrize("task", ["recognition", "periocular"])
EYES, PEOPLE, NUMBERS = np.arange(48) // 4, np.arange(48) // 8, np.arange(48) % 4


def measured(study, task="recognition", system=None, **options):
    systems = {"mine": system or study.folder_of_vectors}
    return benchmark(task, study.manifest, systems, study.manifest.parent / "out", **options)


def listing(study, *lines, encoding="utf-8"):
    (file := study.manifest.with_name("pairs.csv")).write_text("\n".join(lines), encoding)
    return file


def check(figures, counts, study, pairs):
    labels, scores = zip(*((EYES[a] == EYES[b], study.cosines[a, b]) for a, b in pairs), strict=True)
    fmr, rate, _ = metrics.roc_curve(labels, scores)
    assert (counts["genuine"], counts["impostor"]) == (sum(labels), len(labels) - sum(labels))
    assert figures["eer"].value == pytest.approx(np.interp(1, fmr + rate, fmr))
    assert figures["auc"].value == pytest.approx(metrics.roc_auc_score(labels, scores))


@both_tasks
@pytest.mark.parametrize("impostors", ["all", "other-people"])
@pytest.mark.usefixtures("unwritten")
def test_all_pairs_count_once_and_rank_both_ways(study, task, impostors):
    (row,) = measured(study, task, split="all", pairs="all", impostors=impostors).findings.rows
    is_met = np.equal.outer(EYES, EYES) | np.not_equal.outer(PEOPLE, PEOPLE) | (impostors == "all")
    check(row.figures, row.details, study, [pair for pair in combinations(range(48), 2) if is_met[pair]])
    nearest = np.where(is_met & ~np.eye(48, dtype=bool), study.cosines, -2).argmax(axis=1)
    assert row.figures["rank1"].value == pytest.approx(np.mean(EYES[nearest] == EYES))


@both_tasks
@pytest.mark.usefixtures("unwritten")
def test_the_papers_protocols_can_leave_out_a_persons_other_eye(study, task):
    options = {"split": "all", "enroll": 1, "repeats": 1}
    (everyone,), (others,) = (
        measured(study, task, impostors=each, **options).findings.rows for each in ("all", "other-people")
    )
    assert others.details["genuine"] == everyone.details["genuine"] == 36
    assert others.details["impostor"] * 11 == everyone.details["impostor"] * 10
    assert others.figures["eer"].value < everyone.figures["eer"].value


@both_tasks
@pytest.mark.usefixtures("unwritten")
def test_a_list_of_pairs_is_measured_as_it_stands_however_it_names_them(study, task):
    pairs = [(a, b) for a, b in product(range(40), repeat=2) if a != b and (3 * a + b) % 7 == 0]
    paths = [row["path"] for row in study.rows]
    spellings = [
        paths,
        [path.replace("/", "\\") for path in paths],
        [str(study.manifest.parent / path) for path in paths],
        [path.rpartition("/")[2].removesuffix(".png") for path in paths],
    ]
    lines = [f"{spellings[a % 4][b]};{spellings[b % 4][a]};{int(EYES[a] == EYES[b]):.0E}" for a, b in pairs]
    report = measured(study, task, pairs=listing(study, "Probe;Reference;Label", *lines, encoding="utf-16"))
    (row,) = report.findings.rows
    check(row.figures, row.details, study, pairs)
    assert report.setup.split["test"]["photographs"] == 40
    assert row.figures["rank1"].value is None


def test_gallery_and_probes_are_broken_down_by_any_column(run, study, tmp_path):
    roles = [
        f"{row['path']},{'Probe' if number else 'gallery'}" for row, number in zip(study.rows, NUMBERS, strict=True)
    ]
    options = [
        "--pairs",
        listing(study, "path,role", *roles),
        "--by",
        "DEVICE",
        "--by",
        "eye",
        "--out",
        tmp_path / "out",
    ]
    assert (
        "By device"
        in run("benchmark", "recognition", study.manifest, "--system", study.folder_of_vectors, *options).stdout
    )
    with (tmp_path / "out" / "by.csv").open(newline="") as file:
        written = {each["value"]: each for each in csv.DictReader(file)}
    assert list(written) == ["'=Reflex", "phone", "", "left", "right"]
    assert all("By eye" in (tmp_path / "out" / name).read_text("utf-8") for name in ("report.md", "table.tex"))

    report = measured(study, pairs=options[1], by="device")
    (row,) = report.findings.rows
    pairs = list(product(np.flatnonzero(NUMBERS == 0), np.flatnonzero(NUMBERS > 0)))
    check(row.figures, row.details, study, pairs)
    threshold = row.first_repeat.eer_threshold
    for subset, number in zip(row.subsets, (2, 1, 3), strict=True):
        own = [(a, b) for a, b in pairs if NUMBERS[b] == number]
        check(subset.figures, subset.counts, study, own)
        missed = [study.cosines[a, b] < threshold for a, b in own if EYES[a] == EYES[b]]
        assert subset.figures["fnmr"].value == pytest.approx(np.mean(missed))
        assert subset.figures["eer"].interval
    assert float(written["phone"]["eer"]) == row.subsets[1].figures["eer"].value


@pytest.mark.usefixtures("unwritten")
def test_one_subjects_group_has_no_interval(study):
    (row,) = measured(study, split="all", pairs="all", by="subject").findings.rows
    first = row.subsets[0]
    check(first.figures, first.counts, study, [pair for pair in combinations(range(48), 2) if 0 in PEOPLE[[*pair]]])
    assert first.figures["eer"].interval is None


@pytest.mark.usefixtures("unwritten")
def test_masks_are_broken_down_at_the_wholes_threshold(study, tmp_path):
    truth = np.indices((16, 16))[0] < 8
    for row in study.rows:
        images.write_png(tmp_path / row["path"].replace(".png", "_sclera.png"), truth)
        found = truth & (np.indices((16, 16))[1] < (16 if row["eye"] == "L" else 8))
        images.write_png(tmp_path / "predicted" / row["path"], found)
    report = benchmark("sclera", tmp_path / "eyes", [tmp_path / "predicted"], tmp_path / "out", split="all", by="eye")
    subsets = report.findings.rows[0].subsets
    assert {each.value: each.figures["f1"].value for each in subsets} == pytest.approx({"left": 1, "right": 2 / 3})
    assert subsets[0].counts == {"subjects": 6, "photographs": 24}


@pytest.mark.usefixtures("unwritten")
def test_a_hash_is_never_fitted_to_a_probe(study):
    hashed = f"{study.folder_of_vectors}:keyed"
    with pytest.raises(InputError, match="none may also probe"):
        measured(study, "periocular", hashed, split="all", pairs="all")
    roles = [
        f"{row['path']},{['gallery', 'probe'][number // 2]}" for row, number in zip(study.rows, NUMBERS, strict=True)
    ]
    listed = measured(study, "periocular", hashed, pairs=listing(study, "path,role", *roles), repeats=1)
    assert listed.figure("mine", "eer") == measured(
        study, "periocular", hashed, split="all", enroll=2, repeats=1
    ).figure("mine", "eer", "visible")


@both_tasks
@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        (["1L_s_1 1L_s_2"], "expected a header row"),
        (["reference,probe"], "it makes no pair"),
        (["reference,probe", "1L_s_1,2/1L_s_2.png"], "line 2: no photograph '2/1L_s_2.png'"),
        (["reference,probe", "1L_s_1,1L_s_1.png"], "paired with itself"),
        (["reference,probe,label", "1L_s_1,1R_s_1,1"], "the eyes are 1L and 1R"),
        (["reference,probe", "1L_s_1,1L_s_2"], "and an impostor one"),
        (["path,role", "1L_s_1,query"], "expected gallery or probe"),
    ],
)
def test_a_list_that_cannot_be_measured_is_refused_with_its_cause(study, task, lines, complaint):
    with pytest.raises(InputError, match=complaint):
        measured(study, task, pairs=listing(study, *lines))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"by": "skin tone"}, "'skin tone': they have .*device"),
        ({"impostors": "others"}, "expected one of all, other-people"),
        ({"pairs": "all", "apart": True}, "replaces the paper's protocol"),
    ],
)
def test_an_option_that_cannot_be_met_is_refused(study, options, complaint):
    with pytest.raises(InputError, match=complaint):
        measured(study, **options)
