"""Tables 13.4 and 13.5: how well each method finds the sclera, and its vessels."""

from collections.abc import Sequence
from functools import partial
from typing import NotRequired

import numpy as np

from experiments.papers.sclera_study.report import NAMES, NOT_PUBLISHED, Section, interval_cell
from experiments.papers.sclera_study.study import SHIPPED, Arrays, Maps, Stage, Study
from sclera_keras import metrics
from sclera_keras.cli.console import progress
from sclera_keras.datasets import Record
from sclera_keras.evaluation.published import ROT_SCLERA, ROT_VESSELS, SegmentationRow
from sclera_keras.io import images
from sclera_keras.io.parallel import ordered_map
from sclera_keras.metrics.masks import F1, MaskSummary
from sclera_keras.metrics.trials import Interval
from sclera_keras.reports import plots
from sclera_keras.segmentation.image_ops import above_local_mean
from sclera_keras.segmentation.window import Box

_TITLES = {"sclera": "Table 13.4: the sclera", "vessels": "Table 13.5: the vessels"}
_PUBLISHED = {"sclera": ROT_SCLERA, "vessels": ROT_VESSELS}
_NOTE = (
    "Mean ± standard deviation over {} test photographs, at the threshold Δ with the best F1 on them, as in the paper. "
    "Beside it: a 95 % interval from resampling subjects, F1 at the Δ that is best on validation, and F1 and IoU with "
    "all pixels pooled. The paper's times are on a GPU, for 3000×1700 photographs."
)


class SegmentationFigures(MaskSummary):
    """One method's `MaskSummary` on the test photographs, as `report.json` holds it.

    Attributes:
        f1_interval: The 95 % interval of the mean F1. None with fewer than three subjects.
        threshold: The one with the best F1 on the test photographs, at which the summary is taken.
        validation_threshold: The one with the best F1 on the validation photographs.
        f1_at_validation_threshold: The mean F1 on the test photographs there.
        seconds: For one photograph.
        settings: Only for a classical vessel method: those that tuning chose.
    """

    f1_interval: Interval | None
    threshold: float
    validation_threshold: float
    f1_at_validation_threshold: float
    seconds: float
    settings: NotRequired[dict[str, object]]


def table(study: Study, stage: Stage) -> Section:
    """Score every method of the paper's table, and the shipped preset.

    Args:
        study: It trains and tunes whatever it has not yet.
        stage: "sclera" for Table 13.4, or "vessels" for Table 13.5.

    Returns:
        The table, with precision-recall curves and some example masks.

    Raises:
        InputError: A part of the split has no mask of that stage, or a method cannot be trained.
    """
    published = _PUBLISHED[stage]
    tested = study.for_segmentation("test", stage)
    shown = [tested[0], tested[len(tested) // 2], tested[-1]]
    figures = {}
    curves = {}
    examples = {
        "Photograph": [images.read_image(record.path) for record in shown],
        "Truth": [record.masks[stage].read() for record in shown],
    }
    for method in (*published, SHIPPED):
        maps = Maps(study, stage, method)
        measured = study.cached(maps.cache_name, partial(_measure, study, maps))
        figures[method] = _figures(measured, tested)
        network = maps.preset.networks[stage]
        if stage == "vessels" and network.classical:
            figures[method]["settings"] = dict(network.arguments)
        curves[NAMES[method]] = measured["test"]
        threshold = figures[method]["threshold"]
        examples[NAMES[method]] = [_map_to_threshold(maps, record) > threshold for record in shown]

    curves_plot, (axes,) = plots.panels(1)
    plots.draw_precision_recall(axes, curves, _TITLES[stage])
    return Section(
        key=stage,
        title=_TITLES[stage],
        note=_NOTE.format(len(tested)),
        rows=[_row(method, figures[method], published.get(method)) for method in figures],
        figures=figures,
        pictures={f"{stage}_curves.png": curves_plot, f"{stage}_examples.jpg": plots.picture_grid(examples)},
    )


def _map_to_threshold(maps: Maps, record: Record) -> np.ndarray:
    """What a threshold is put to: a vessel map goes through adaptive Gaussian thresholding (AGT) first."""
    probability = maps[record]
    if maps.stage == "sclera" or not probability.any():
        return probability
    box = Box.around_mask(probability > 0, margin=1)
    contrast = above_local_mean(box.cut(probability), maps.preset.settings.agt_window)
    return box.paste(contrast).numpy()


def _measure(study: Study, maps: Maps) -> Arrays:
    """The `seconds` for one photograph, and the curves (photographs, 256, 3) of `validation` and of `test`."""

    def curve(record: Record) -> np.ndarray:
        truth = record.masks[maps.stage].read()
        return metrics.overlaps_by_threshold(_map_to_threshold(maps, record), truth)

    seconds = maps.seconds(study.for_segmentation("test", maps.stage))
    measured = {"seconds": np.array(seconds)}
    for part in ("validation", "test"):
        records = study.for_segmentation(part, maps.stage)
        curves = progress(ordered_map(curve, records), len(records), f"Scoring {maps.cache_name}")
        measured[part] = np.stack(list(curves))
    return measured


def _figures(measured: Arrays, tested: Sequence[Record]) -> SegmentationFigures:
    test_level = metrics.best_threshold(measured["test"])
    validation_level = metrics.best_threshold(measured["validation"])
    overlaps = measured["test"][:, test_level]
    at_validation_level = metrics.summarise_masks(measured["test"][:, validation_level])
    subjects = [record.subject for record in tested]
    return SegmentationFigures(
        **metrics.summarise_masks(overlaps),
        f1_interval=metrics.mean_interval(metrics.mask_figures(overlaps)[:, F1], subjects),
        threshold=float(metrics.THRESHOLDS[test_level]),
        validation_threshold=float(metrics.THRESHOLDS[validation_level]),
        f1_at_validation_threshold=at_validation_level["mean"]["f1"],
        seconds=float(measured["seconds"]),
    )


def _row(method: str, figures: SegmentationFigures, published: SegmentationRow | None) -> dict[str, str]:
    mean = figures["mean"]
    pooled = figures["pooled"]
    return {
        "Method": NAMES[method],
        "Precision": f"{mean['precision']:.3f}",
        "Recall": f"{mean['recall']:.3f}",
        "F1": f"{mean['f1']:.3f} ± {figures['std']['f1']:.3f}",
        "Interval": interval_cell(figures["f1_interval"]),
        "Δ from validation": f"{figures['f1_at_validation_threshold']:.3f}",
        "Pooled F1 / IoU": f"{pooled['f1']:.3f} / {pooled['iou']:.3f}",
        "s/image": f"{figures['seconds']:.2f}",
        "Paper, SBVPI: P / R / F1, s": _published_cell(published),
    }


def _published_cell(row: SegmentationRow | None) -> str:
    if row is None:
        return NOT_PUBLISHED
    return f"{row.precision:.3f} / {row.recall:.3f} / {row.f1:.3f} ± {row.f1_std:.3f}, {row.seconds:g}"
