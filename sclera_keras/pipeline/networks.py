"""Taking a preset's network out as a Keras model, and putting one back."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sclera_keras.errors import InputError
from sclera_keras.pipeline.graph.own_models import OwnModel
from sclera_keras.pipeline.methods import Method, with_method
from sclera_keras.pipeline.presets import DEFAULT_PRESET, Preset, check_stage, check_writable

if TYPE_CHECKING:
    import keras


def get_network(stage: str, preset: str | os.PathLike[str] = DEFAULT_PRESET) -> "keras.Model":
    """Get one stage of a preset as a plain Keras model, with its trained weights.

    Args:
        stage: `sclera`, `vessels` or `scleranet`.
        preset: A shipped preset's name, or a folder.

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
    network = Preset.load(preset).networks[check_stage(stage)]
    if network.classical:
        raise InputError(f"{preset}: its {stage} stage is {network.architecture}, which is no network")
    return network.original if isinstance(network, OwnModel) else network.build()


def put_network(
    stage: str, model: Method, out: str | os.PathLike[str], preset: str | os.PathLike[str] = DEFAULT_PRESET
) -> Preset:
    """Write a preset that has a Keras model as one stage.

    A model from `get_network` keeps the settings that it was trained for, fine-tuned or not.

    Args:
        stage: `sclera`, `vessels` or `scleranet`.
        model: A Keras model, its `.keras` file, or a `KerasMethod` that also states its input.
        out: The new preset's folder, which `--preset` and `Pipeline.from_preset` accept.
        preset: Supplies the other stages.

    Returns:
        The new preset. Its `convert` makes it quick, if all of its networks are this package's own.

    Raises:
        InputError: The model does not fit the stage, or `out` is a shipped preset.
    """
    changed = with_method(Preset.load(preset), check_stage(stage), model)
    folder = check_writable(Path(out))
    changed = replace(changed, name=folder.resolve().name)
    changed.save(folder)
    return replace(changed, folder=folder)
