"""Putting another method in one stage of a preset: a classical one, another preset's, or a user's Keras model."""

import os
from typing import TYPE_CHECKING, Any, Union

from sclera_keras.errors import InputError
from sclera_keras.pipeline.classical import SCLERA_METHODS, VESSEL_METHODS
from sclera_keras.pipeline.graph.own_models import OwnModel as OwnModel
from sclera_keras.pipeline.graph.own_models import with_model
from sclera_keras.pipeline.keras_methods import KerasMethod
from sclera_keras.pipeline.presets import Network, Preset, Settings, is_preset, shipped_presets

if TYPE_CHECKING:
    import keras

Method = Union[str, os.PathLike[str], KerasMethod, "keras.Model"]
CLASSICAL = {"sclera": tuple(SCLERA_METHODS), "vessels": tuple(VESSEL_METHODS), "scleranet": ()}
# The networks of Table 13.4. SegNet alone has shipped weights.
SCLERA_NETWORKS = {
    "segnet": Network("segnet"),
    "unet": Network("unet"),
    "refinenet50": Network("refinenet", {"depth": 50}),
    "refinenet101": Network("refinenet", {"depth": 101}),
}


def with_method(preset: Preset, stage: str, method: Method) -> Preset:
    """Replace one stage of a preset, together with the settings that go with that stage.

    Args:
        preset: It is left as it is.
        stage: One of `STAGES`.
        method: A classical method's name, a preset's name or folder, or what `keras_method_of` takes.

    Returns:
        A new preset, with another fingerprint.

    Raises:
        InputError: The method is unknown, or the model's inputs or outputs do not fit the stage.
    """
    if own := keras_method_of(method):
        return with_model(preset, stage, own)
    assert isinstance(method, str | os.PathLike)
    if method in CLASSICAL[stage]:
        return with_classical(preset, stage, str(method))
    if is_preset(method):
        other = Preset.load(method)
        return preset.with_stage(stage, other.networks[stage], other.settings)
    if stage == "sclera" and method in SCLERA_NETWORKS:
        raise InputError(f"no weights ship for {method}: run `train sclera --method {method}`, and name its folder")
    names = ", ".join([*CLASSICAL[stage], *shipped_presets()])
    raise InputError(f"{method}: not a method for {stage}: expected {names}, a preset's folder or a .keras file")


def keras_method_of(method: Method) -> KerasMethod | None:
    """A `method` that is a Keras model, its `.keras` file with any options, or a `KerasMethod`. None for any other."""
    if isinstance(method, str | os.PathLike):
        return KerasMethod.parse(os.fspath(method))
    return method if isinstance(method, KerasMethod) else KerasMethod(method)


def with_classical(preset: Preset, stage: str, name: str, threshold: float | None = None, **settings: Any) -> Preset:
    """Replace one stage of a preset with a classical method.

    Args:
        preset: It is left as it is.
        stage: `sclera` or `vessels`.
        name: One of `CLASSICAL[stage]`.
        threshold: Where a vessel method's map is cut into a mask, in place of the shipped value.
        **settings: In place of some of a vessel method's shipped ones.

    Returns:
        A new preset.
    """
    if stage == "sclera":
        return preset.with_stage(stage, Network(name), Settings())
    method = VESSEL_METHODS[name]
    cut = Settings(agt_window=0, agt_offset=method.threshold if threshold is None else threshold)
    return preset.with_stage(stage, Network(name, {**method.settings, **settings}), cut)
