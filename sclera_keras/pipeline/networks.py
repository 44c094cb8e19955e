"""Taking a preset's network out as a Keras model, and putting one back."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sclera_keras.errors import InputError, InputWarning
from sclera_keras.metrics.masks import MAX_LEVEL, best_threshold, overlaps_by_threshold
from sclera_keras.pipeline.agt import above_local_mean
from sclera_keras.pipeline.graph.own_models import OwnModel
from sclera_keras.pipeline.methods import Method, with_method
from sclera_keras.pipeline.presets import DEFAULT_PRESET, Preset, check_stage, check_writable
from sclera_keras.pipeline.shipped_networks import preset_holding

if TYPE_CHECKING:
    import keras

_THRESHOLD_SETTING = {"sclera": "sclera_threshold", "vessels": "agt_offset"}


def get_network(stage: str, preset: str | os.PathLike[str] = DEFAULT_PRESET) -> "keras.Model":
    """Get one stage of a preset as a plain Keras model, with its trained weights.

    Args:
        stage: `sclera`, `vessels` or `scleranet`.
        preset: A shipped preset's name, or a folder. For `sclera` also `unet` or `refinenet`, which ship alone.

    Returns:
        A new model. The first two take RGB in 0-255, and give class probabilities of which class 1 is wanted.
        What a vessel network says off the sclera means nothing: the cascade clears it.
        ScleraNET takes a vessel map in 0-1, and gives `descriptor` and `gaze`.

    Raises:
        InputError: The stage or the preset is unknown, or that stage is a classical method.

    Example:
        >>> model = get_network("sclera")
        >>> put_network("sclera", model, "mine/")
    """
    network = preset_holding(check_stage(stage), preset).networks[stage]
    if network.classical:
        raise InputError(f"{preset}: its {stage} stage is {network.architecture}, which is no network")
    return network.original if isinstance(network, OwnModel) else network.build()


def put_network(
    stage: str,
    model: Method,
    out: str | os.PathLike[str],
    preset: str | os.PathLike[str] = DEFAULT_PRESET,
    *,
    threshold: float | None = None,
    validation: Iterable[tuple[Any, Any]] | None = None,
) -> Preset:
    """Write a preset that has a Keras model as one stage.

    A model from `get_network` keeps the settings that it was trained for, fine-tuned or not. Any other sclera model
    needs a `threshold` or `validation`: with neither it gets 0.5, and an `InputWarning` says so.

    Args:
        stage: `sclera`, `vessels` or `scleranet`.
        model: A Keras model, its `.keras` file, or a `KerasMethod` that also states its input.
        out: The new preset's folder, which `--preset` and `Pipeline.from_preset` accept.
        preset: Supplies the other stages.
        threshold: Δ, as `benchmark` reports it: the probability above which a pixel is sclera, or how far a vessel's
            must exceed the mean around it.
        validation: Batches of (inputs, targets), as `dataset` gives them. Δ is then the one with their best mean F1.

    Returns:
        The new preset. Its `convert` makes it quick, if all of its networks are this package's own.

    Raises:
        InputError: The model does not fit the stage, `threshold` or `validation` does not fit the model, or `out` is a
            shipped preset.

    Example:
        >>> put_network("sclera", model, "mine/", validation=dataset("SBVPI/", "sclera", "validation", size=(96, 128)))
    """
    if threshold is not None and validation is not None:
        raise InputError("give `threshold`, or `validation` to find it on, but not both")
    if check_stage(stage) not in _THRESHOLD_SETTING and (threshold is not None or validation is not None):
        raise InputError(f"{stage} makes no mask, so it takes neither `threshold` nor `validation`")
    if threshold is not None and not 0 <= threshold < 1:
        raise InputError(f"`threshold` must be from 0 to below 1, got {threshold}")

    changed = with_method(preset_holding(stage, preset), stage, model)
    if validation is not None:
        threshold = _best_threshold(changed, stage, validation)
    if threshold is not None:
        cut: dict[str, Any] = {_THRESHOLD_SETTING[stage]: float(threshold)}
        changed = replace(changed, settings=replace(changed.settings, **cut))
    elif stage == "sclera" and changed.networks[stage].foreign:
        advice = "give `validation=` to find its best, or the Δ that `benchmark` found as `threshold=`"
        message = (
            f"the sclera's threshold is {changed.settings.sclera_threshold}, which may not suit this model: {advice}"
        )
        warnings.warn(message, InputWarning, stacklevel=2)
    folder = check_writable(Path(out))
    changed = replace(changed, name=folder.resolve().name)
    changed.save(folder)
    return replace(changed, folder=folder)


def _best_threshold(preset: Preset, stage: str, batches: Iterable[tuple[Any, Any]]) -> float:
    """The Δ at which the network of a stage has its best mean F1."""
    if isinstance(batches, str | os.PathLike):
        raise InputError(f'`validation` takes batches, such as dataset({str(batches)!r}, "{stage}", "validation")')
    if preset.networks[stage].classical:
        raise InputError("`validation` is for a network: `train` tunes a classical method")
    network = preset.networks[stage].build()
    window = preset.settings.agt_window if stage == "vessels" else 0
    curves = []
    for inputs, targets in batches:
        size = tuple(inputs.shape[1:3])
        if network.input_shape[1:3] not in (size, (None, None)):
            raise InputError(f"the preset runs this model at {network.input_shape[1:3]}, and `validation` is at {size}")
        maps = np.asarray(network(inputs, training=False))[..., 1]
        for probability, classes in zip(maps, np.reshape(targets, maps.shape), strict=True):
            curves.append(overlaps_by_threshold(above_local_mean(probability, window), classes == 1))
    if not curves:
        raise InputError("`validation` has no examples")
    level = min(best_threshold(np.stack(curves)), MAX_LEVEL - 1)
    return round((level + 0.5) / MAX_LEVEL, 4)  # half a level up, since the curves are of rounded maps
