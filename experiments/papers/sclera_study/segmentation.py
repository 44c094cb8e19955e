"""Tables 13.4 and 13.5: how well each method finds the sclera, and its vessels."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure

from experiments.papers.sclera_study.report import NAMES, Section
from experiments.papers.sclera_study.study import OURS, Arrays, Maps, Study
from sclera_keras import metrics
from sclera_keras.cli.console import progress
from sclera_keras.datasets import Record
from sclera_keras.evaluation.published import ROT_SCLERA, ROT_VESSELS
from sclera_keras.io import images
from sclera_keras.io.parallel import ordered_map
from sclera_keras.reports import plots
from sclera_keras.segmentation.image_ops import above_local_mean
from sclera_keras.segmentation.window import Box

_TABLES = {"sclera": ("Table 13.4: the sclera", ROT_SCLERA), "vessels": ("Table 13.5: the vessels", ROT_VESSELS)}
_NOTE = (
    "Mean ± standard deviation over {} test photographs, at the threshold Δ with the best F1 on them, as in the paper. "
    "Beside it: a 95 % interval from resampling subjects, F1 at the Δ that is best on validation, and F1 and IoU with "
    "all pixels pooled. The paper's times are on a GPU, for 3000×1700 photographs."
)


def table(study: Study, part: str) -> Section:
    """`part` is "sclera" or "vessels"."""
    (title, published), tested = _TABLES[part], study.scored("test", part)
    figures, curves, examples = {}, {}, {}
    for method in (*published, OURS):
        maps = Maps(study, part, method)
        found = study.kept(maps.key, lambda maps=maps: _measured(study, part, maps))  # type: ignore[misc]
        figures[method], curves[NAMES[method]] = _figures(found, tested), found["test"]
        if part == "vessels" and maps.preset.networks[part].classical:
            figures[method]["settings"] = dict(maps.preset.networks[part].arguments)
        examples[NAMES[method]] = [_cut_map(maps, part, r) > figures[method]["threshold"] for r in _shown(tested)]

    figure, (axes,) = plots.panels(1)
    plots.draw_precision_recall(axes, curves, title)
    pictures = {f"{part}_curves.png": figure, f"{part}_examples.jpg": _examples(_shown(tested), part, examples)}
    rows = [_row(method, own, published.get(method)) for method, own in figures.items()]
    return Section(part, title, _NOTE.format(len(tested)), rows, figures, pictures)


def _cut_map(maps: Maps, part: str, record: Record) -> np.ndarray:
    """What a threshold is put to: a vessel network's map goes through AGT first."""
    found = maps[record]
    if part == "sclera" or not found.any():
        return found
    box = Box.around_mask(found > 0, margin=1)
    return box.paste(above_local_mean(box.cut(found), maps.preset.settings.agt_window)).numpy()


def _measured(study: Study, part: str, maps: Maps) -> Arrays:
    def curve(record: Record) -> np.ndarray:
        return metrics.overlaps_by_threshold(_cut_map(maps, part, record), record.masks[part].read())

    found = {"seconds": np.array(maps.seconds(study.scored("test", part)))}
    for name in ("validation", "test"):
        records = study.scored(name, part)
        found[name] = np.stack(list(progress(ordered_map(curve, records), len(records), f"Scoring {maps.key}")))
    return found


def _figures(found: Arrays, tested: Sequence[Record]) -> dict[str, Any]:
    best, validated = (metrics.best_threshold(found[name]) for name in ("test", "validation"))
    f1 = metrics.mask_figures(found["test"][:, best])[:, 2]
    return metrics.summarise_masks(found["test"][:, best]) | {
        "f1_interval": metrics.mean_interval(f1, [record.subject for record in tested]),
        "threshold": float(metrics.THRESHOLDS[best]),
        "validation_threshold": float(metrics.THRESHOLDS[validated]),
        "f1_at_validation_threshold": metrics.summarise_masks(found["test"][:, validated])["mean"]["f1"],
        "seconds": float(found["seconds"]),
    }


def _row(method: str, own: dict[str, Any], paper: Sequence[float] | None) -> dict[str, str]:
    mean, interval = own["mean"], own["f1_interval"]
    return {
        "Method": NAMES[method],
        "Precision": f"{mean['precision']:.3f}",
        "Recall": f"{mean['recall']:.3f}",
        "F1": f"{mean['f1']:.3f} ± {own['std']['f1']:.3f}",
        "Interval": "{:.3f}–{:.3f}".format(*interval) if interval else "too few subjects",
        "Δ from validation": f"{own['f1_at_validation_threshold']:.3f}",
        "Pooled F1 / IoU": "{f1:.3f} / {iou:.3f}".format(**own["pooled"]),
        "s/image": f"{own['seconds']:.2f}",
        "Paper, SBVPI: P / R / F1, s": "{:.3f} / {:.3f} / {:.3f} ± {:.3f}, {:g}".format(*paper)
        if paper
        else "not in it",
    }


def _shown(tested: Sequence[Record]) -> list[Record]:
    return [tested[0], tested[len(tested) // 2], tested[-1]]


def _examples(records: Sequence[Record], part: str, found: dict[str, list[np.ndarray]]) -> Figure:
    columns = {
        "Photograph": [images.read_image(record.path) for record in records],
        "Truth": [record.masks[part].read() for record in records],
        **found,
    }
    figure = Figure(figsize=(1.6 * len(columns), 3.2), layout="constrained")
    for column, (title, pictures) in zip(figure.subplots(3, len(columns)).T, columns.items(), strict=True):
        column[0].set_title(title, fontsize=8)
        for axes, picture in zip(column, pictures, strict=True):
            levels = picture * np.uint8(255) if picture.dtype == bool else picture
            size = (320, round(320 * levels.shape[0] / levels.shape[1]))
            axes.imshow(cv2.resize(levels, size, interpolation=cv2.INTER_AREA), cmap="gray", vmin=0, vmax=255)
            axes.set_axis_off()
    return figure
