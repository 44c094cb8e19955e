"""Figures are plain dictionaries, which programs subscript by these keys."""

import numpy as np
import pytest

from sclera_keras.benchmarking.figures import masks, scores
from sclera_keras.benchmarking.reports.scores import in_words
from sclera_keras.metrics import Scores, overlaps_by_threshold


def test_the_figures_of_masks_are_taken_at_the_threshold(tmp_path):
    truth = np.array([True, True, False, False])
    curve = overlaps_by_threshold(np.array([1.0, 0.4, 0.2, 0.0]), truth)
    figures = masks.figures_of({tmp_path / "1L_s_1_sclera.png": curve}, 0.5, tmp_path)

    assert list(figures) == [
        "precision",
        "recall",
        "f1",
        "iou",
        "std",
        "pooled",
        "images",
        "f1_interval",
        "best_threshold",
    ]
    assert [figures[name] for name in ("precision", "recall", "f1", "iou")] == pytest.approx([1, 1 / 2, 2 / 3, 1 / 2])
    assert figures["best_threshold"] == pytest.approx(0.2)


def test_the_figures_of_distances_count_errors_at_a_distance():
    genuine = np.array([1.0, 2.0, 6.0, np.nan])
    impostor = np.array([3.0, 4.0, 7.0, 8.0])
    figures = scores.figures_of(Scores(-genuine, -impostor), rates=(0.25, 0.01), threshold=4, distance=True)

    assert (figures["threshold"], figures["false_matches"], figures["misses"]) == (4, 2, 1)
    assert (figures["genuine"], figures["impostor"], figures["failures_to_acquire"]) == (3, 4, 1)
    assert figures["verification_rate"] == {"0.25": pytest.approx(2 / 3), "0.01": None}
    assert "rank1" not in figures
    assert in_words(figures)["verified at 1 % false accepts"] == "not measurable"
