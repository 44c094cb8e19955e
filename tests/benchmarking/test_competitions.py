"""The scoring of the Sclera Segmentation Benchmarking Competitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics

from sclera_keras import InputError, benchmark
from sclera_keras.io import images
from sclera_keras.metrics import Overlap, overlaps_by_threshold
from sclera_keras.metrics.ssbc import Entry, figures_2020, figures_2025

# What evaluate_predictions.py of the 2025 starter kit (dariant/SSBC_2025, 607a78a) prints for `write_entry`'s files.
STARTER_KIT = {
    "f1": 0.4615284073,
    "iou": 0.3537303645,
    "f1_opt": 0.5630246773,
    "precision_opt": 0.5143491733,
    "recall_opt": 0.8548144439,
}


def write_entry(folder):
    """Eight images of different sizes. One has no sclera, one a blank map, and one a map that is upside down."""
    for number in range(8):
        rows, columns = np.indices((30 + 3 * number, 40))
        distance = np.hypot(rows - 14, columns - 18)
        truth = distance < (6 + number) * (number != 5)
        texture = (rows * 37 + columns * 101 + rows * columns * (number + 3)) % 90
        levels = np.clip(150 + 14 * number - 13 * np.hypot(rows - 16, columns - 19) + texture, 0, 255).astype(np.uint8)
        levels = {6: 0 * levels, 7: 255 - levels}.get(number, levels)
        images.write_png(folder / "truth" / "Images" / f"{number}.png", np.dstack([texture.astype(np.uint8)] * 3))
        images.write_png(folder / "truth" / "Masks" / f"{number}.png", truth)
        images.write_png(folder / "entry" / "Predictions" / f"{number}.png", levels)
        images.write_png(folder / "entry" / "Binarised" / f"{number}.png", levels > 100 + 150 * (number == 5))
    return folder / "entry", folder / "truth"


def test_both_commands_give_the_starter_kits_figures(run, tmp_path):
    entry, truth = write_entry(tmp_path)
    evaluated = run("evaluate", "masks", entry, truth, "--scoring", "ssbc2025", "--json").json
    options = ["--system", entry, "--split", "all", "--scoring", "ssbc2025", "--out", tmp_path / "out", "--json"]
    (row,) = run("benchmark", "sclera", truth, *options).json["rows"]

    assert {key: evaluated[key] for key in STARTER_KIT} == pytest.approx(STARTER_KIT, abs=1e-9)
    assert {key: row[key]["value"] for key in STARTER_KIT} == pytest.approx(STARTER_KIT, abs=1e-9)
    assert "As in SSBC 2025" in (tmp_path / "out" / "table.tex").read_text("utf-8")


def test_a_map_with_no_binary_mask_is_cut_at_a_half_and_pooled(tmp_path):
    entry, truth = write_entry(tmp_path)
    report = benchmark("sclera", truth, {"maps": entry / "Predictions"}, tmp_path, split="all", scoring="ssbc2020")
    true, grey = (
        np.concatenate([images.read_grey(file).ravel() for file in sorted(folder.iterdir())])
        for folder in (truth / "Masks", entry / "Predictions")
    )
    figure = report.figure("maps", "f1")
    assert figure.value == pytest.approx(metrics.f1_score(true > 0, grey > 127))
    assert figure.interval[0] < figure.value < figure.interval[1]
    with pytest.raises(InputError, match="the sclera alone"):
        benchmark("recognition", truth.parent, ["geometric"], tmp_path, scoring="ssbc2020")


def entry_of(levels, truths):
    masks = [Overlap.of(*pair) for pair in zip(levels > 99, truths, strict=True)]
    maps = [overlaps_by_threshold(*pair) for pair in zip(levels / 255, truths, strict=True)]
    return Entry(np.array(masks), np.array(maps), np.full(len(levels), levels.shape[1]))


def curve_of(truth, levels):
    """scikit-learn's, with each recall once, at its best precision."""
    precision, recall, _ = metrics.precision_recall_curve(truth, levels)
    recalls = np.unique(recall)
    precisions = np.array([precision[recall == each].max() for each in recalls])
    return recalls, precisions, 2 * recalls * precisions / (recalls + precisions)


@given(
    arrays(np.uint8, (3, 12), elements=st.sampled_from([0, 1, 99, 100, 200, 255])),
    arrays(bool, (3, 12)).map(lambda truths: np.c_[truths[:, 2:], [[True, False]] * 3]),
)
def test_both_years_agree_with_scikit_learn(levels, truths):
    entry = entry_of(levels, truths)
    by_image = figures_2025(entry)
    assert by_image["f1_opt"] == pytest.approx([curve_of(*pair)[2].max() for pair in zip(truths, levels, strict=True)])

    times = np.array([2, 0, 1])
    truth, grey = (np.repeat(each, times, axis=0).ravel() for each in (truths, levels))
    recalls, precisions, f1s = curve_of(truth, grey)
    pooled = figures_2020(entry.pooled(times[None]))
    assert pooled["f1"] == pytest.approx([metrics.f1_score(truth, grey > 99)])
    assert pooled["mean_iou"] == pytest.approx([metrics.jaccard_score(truth, grey > 99, average="macro")])
    assert pooled["f1_opt"] == pytest.approx([f1s.max()])
    assert pooled["auc"] == pytest.approx([metrics.auc(recalls, precisions)])
