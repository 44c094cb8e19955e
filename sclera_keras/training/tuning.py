"""Choosing a classical vessel method's settings on labelled photographs."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.io.parallel import Progress, each_file, ordered_map, silently
from sclera_keras.metrics import THRESHOLDS, best_threshold, mask_figures, overlaps_by_threshold
from sclera_keras.pipeline import Pipeline
from sclera_keras.pipeline.methods import with_classical
from sclera_keras.pipeline.presets import Preset
from sclera_keras.segmentation.classical import VESSEL_METHODS
from sclera_keras.training.runs import check_writable, labelled_for, reraise

MOST_PHOTOGRAPHS = 24
Labelled = tuple[np.ndarray, np.ndarray, np.ndarray]  # a photograph, its sclera and its vessels


@dataclass(frozen=True)
class Tuned:
    """The settings and threshold with the best mean F1, and that F1."""

    settings: dict[str, Any]
    threshold: float
    f1: float


def tune(name: str, examples: Sequence[Labelled], progress: Progress = silently) -> Tuned:
    """Goes through the settings in turn, keeping the best of each one's choices."""
    method = VESSEL_METHODS[name]

    @cache
    def tried(chosen: tuple) -> Tuned:
        def curve(example: Labelled) -> np.ndarray:
            return overlaps_by_threshold(method(*example[:2], **dict(chosen)), example[2])

        curves = np.stack(list(ordered_map(curve, examples)))
        place = best_threshold(curves)
        # Half a level up, since the curves are of rounded maps.
        threshold = round(float(THRESHOLDS[place]) + 0.5 / 255, 4)
        return Tuned(dict(chosen), threshold, float(mask_figures(curves[:, place])[:, 2].mean()))

    best = tried(tuple(method.settings.items()))
    trials = [(setting, value) for setting, values in method.choices.items() for value in values]
    for setting, value in progress(trials, len(trials), f"Tuning {name}"):
        best = max(best, tried(tuple((best.settings | {setting: value}).items())), key=lambda tuned: tuned.f1)
    return best


def adopt(
    stage: str,
    name: str,
    records: Sequence[Record],
    out: str | os.PathLike[str],
    *,
    preset: str | os.PathLike[str] = "segnet",
    photographs: int = MOST_PHOTOGRAPHS,
    progress: Progress = silently,
    on_error: Callable[[InputError], None] = reraise,
) -> dict[str, Any]:
    """Write a preset whose `stage` is a classical method. A vessel method is tuned on some `photographs` first."""
    out, start, outcome = check_writable(Path(out)), Preset.load(preset), {"stage": stage, "method": name}
    if stage == "sclera":
        adopted = with_classical(start, stage, name)
    else:
        labelled = labelled_for(stage, records)
        chosen = [labelled[index] for index in np.random.default_rng(0).permutation(len(labelled))[:photographs]]
        examples = _read(chosen, start, on_error)
        tuned = tune(name, examples, progress)
        adopted = with_classical(start, stage, name, tuned.threshold, **tuned.settings)
        outcome |= {"photographs": len(examples), **tuned.settings, "threshold": tuned.threshold, "f1": tuned.f1}  # type: ignore[dict-item]
    replace(adopted, name=out.resolve().name).save(out)
    return outcome | {"fingerprint": adopted.fingerprint}


def _read(records: Sequence[Record], preset: Preset, on_error: Callable[[InputError], None]) -> list[Labelled]:
    finder = None if all("sclera" in record.masks for record in records) else Pipeline(preset)

    def read(record: Record) -> Labelled:
        image = images.read_image(record.path)
        sclera = finder(image).sclera if finder else record.read_mask("sclera", image.shape)
        return image, sclera, record.read_mask("vessels", image.shape)

    examples = []
    for result in each_file(read, records):
        on_error(result) if isinstance(result, InputError) else examples.append(result)
    if not examples:
        raise InputError(f"none of the {len(records)} photographs could be read with its masks")
    return examples
