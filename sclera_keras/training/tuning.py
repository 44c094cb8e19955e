"""Choosing a classical vessel method's settings, or the sclera's threshold, on labelled photographs."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.io.parallel import Progress, ordered_map, silently
from sclera_keras.metrics import THRESHOLDS, best_threshold, mask_figures, overlaps_by_threshold
from sclera_keras.pipeline import Pipeline
from sclera_keras.pipeline.classical import VESSEL_METHODS
from sclera_keras.pipeline.methods import with_classical
from sclera_keras.pipeline.presets import Preset, check_writable
from sclera_keras.training.parts import inherit_splits, labelled_for
from sclera_keras.training.runs import read_each, reraise

MAX_PHOTOGRAPHS = 24  # they are held in memory, and every trial filters them all
_F1 = 2  # its column in `mask_figures`

# A photograph, its sclera mask and its vessel mask.
Labelled = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Tuned:
    """A method's best settings, the threshold for its map, and the mean F1 that they gave."""

    settings: dict[str, float]
    threshold: float
    f1: float


def tune(name: str, examples: Sequence[Labelled], progress: Progress = silently) -> Tuned:
    """Go through the settings of a method of `VESSEL_METHODS` in turn, keeping the value with the best mean F1."""
    method = VESSEL_METHODS[name]

    @cache
    def trial(**settings: float) -> Tuned:
        def overlaps(example: Labelled) -> np.ndarray:
            image, sclera, vessels = example
            return overlaps_by_threshold(method(image, sclera, **settings), vessels)

        curves = np.stack(list(ordered_map(overlaps, examples)))
        index = best_threshold(curves)
        f1 = mask_figures(curves[:, index])[:, _F1].mean()
        return Tuned(settings, _threshold_at(index), float(f1))

    best = trial(**method.settings)
    changes = [{setting: value} for setting, values in method.choices.items() for value in values]
    for change in progress(changes, len(changes), f"Tuning {name}"):
        tried = trial(**(best.settings | change))
        if tried.f1 > best.f1:
            best = tried
    return best


def best_sclera_threshold(network: Callable[[np.ndarray], Any], examples: Iterable[tuple]) -> float:
    """Δ of eq. 13.1: the threshold at which a sclera `network` has the best mean F1 on (input, classes) pairs."""
    curves = [
        overlaps_by_threshold(np.asarray(network(image[None]))[0, ..., 1], classes == 1) for image, classes in examples
    ]
    return _threshold_at(min(best_threshold(np.stack(curves)), len(THRESHOLDS) - 2))


def _threshold_at(index: int) -> float:
    """Half a level up, since the curves are of rounded maps."""
    return round(float(THRESHOLDS[index]) + 0.5 / 255, 4)


def adopt(
    stage: str,
    name: str,
    records: Sequence[Record],
    out: str | os.PathLike[str],
    *,
    preset: str | os.PathLike[str] = "segnet",
    photographs: int = MAX_PHOTOGRAPHS,
    predicted_masks: bool = False,
    progress: Progress = silently,
    on_error: Callable[[InputError], None] = reraise,
) -> dict[str, str | float]:
    """Write `preset` to `out` with the classical method `name` for one stage, and return what `train --json` prints.

    A vessel method is first tuned on some of the `records`, at most `photographs`. That happens inside the true sclera
    or, with `predicted_masks`, inside the one that the preset finds, as in the paper.
    """
    out = check_writable(Path(out))
    start = Preset.load(preset)
    outcome: dict[str, str | float] = {"stage": stage, "method": name}
    if stage == "sclera":
        adopted = with_classical(start, stage, name)
    else:
        labelled = labelled_for(stage, records)
        order = np.random.default_rng(0).permutation(len(labelled))
        examples = _read([labelled[index] for index in order[:photographs]], start, predicted_masks, on_error)
        tuned = tune(name, examples, progress)
        adopted = with_classical(start, stage, name, tuned.threshold, **tuned.settings)
        outcome.update({"photographs": len(examples), **tuned.settings, "threshold": tuned.threshold, "f1": tuned.f1})
    replace(adopted, name=out.resolve().name).save(out)
    inherit_splits(start, stage, out)
    outcome["fingerprint"] = adopted.fingerprint
    return outcome


def _read(
    records: Sequence[Record], preset: Preset, predicted_masks: bool, on_error: Callable[[InputError], None]
) -> list[Labelled]:
    """The preset finds every sclera, unless all the photographs have a mask of it."""
    takes_truth = not predicted_masks and all("sclera" in record.masks for record in records)
    pipeline = None if takes_truth else Pipeline(preset)

    def read(record: Record) -> Labelled:
        image = images.read_image(record.path)
        if pipeline:
            sclera = pipeline.probability(image, "sclera") > preset.settings.sclera_threshold
        else:
            sclera = record.read_mask("sclera", image.shape)
        return image, sclera, record.read_mask("vessels", image.shape)

    examples = read_each(read, records, "Reading", silently, on_error)
    if not examples:
        raise InputError(f"none of the {len(records)} photographs could be read with its masks")
    return examples
