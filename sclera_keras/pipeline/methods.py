"""Putting another method in one stage of a preset: a classical one, another preset's, or a user's Keras model."""

import os
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Union

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.pipeline.presets import MANIFEST, Network, Preset, Settings, shipped_presets
from sclera_keras.segmentation.classical import SCLERA_METHODS, VESSEL_METHODS

if TYPE_CHECKING:
    import keras

Method = Union[str, os.PathLike[str], "keras.Model"]
CLASSICAL = {"sclera": tuple(SCLERA_METHODS), "vessels": tuple(VESSEL_METHODS), "scleranet": ()}
# The networks of Table 13.4. SegNet alone has shipped weights.
SCLERA_NETWORKS = {
    "segnet": Network("segnet"),
    "unet": Network("unet"),
    "refinenet50": Network("refinenet", {"depth": 50}),
    "refinenet101": Network("refinenet", {"depth": 101}),
}
_SIZE_SETTING = {"sclera": "sclera_size", "vessels": "patch_size", "scleranet": "map_size"}
_FREE_SIZE = {"sclera": (384, 480), "vessels": (384, 480), "scleranet": (400, 400)}  # most networks can halve these


@dataclass(frozen=True)
class OwnModel(Network):
    """A user's model. Its weights are listed for the fingerprint alone: a preset's folder cannot hold it."""

    foreign: ClassVar[bool] = True
    model: "keras.Model" = field(default=None, repr=False)

    def build(self, **overrides: Any) -> "keras.Model":
        return self.model


def with_method(preset: Preset, stage: str, method: Method) -> Preset:
    """Replace one stage of a preset, together with the settings that go with that stage.

    Args:
        preset: It is left as it is.
        stage: One of `STAGES`.
        method: A classical method's name, a preset's name or folder, or a Keras model or its `.keras` file.

    Returns:
        A new preset, with another fingerprint.

    Raises:
        InputError: The method is unknown, or the model's inputs or outputs do not fit the stage.
    """
    if not isinstance(method, str | os.PathLike):
        return _with_model(preset, stage, method, method.name)
    if method in CLASSICAL[stage]:
        return with_classical(preset, stage, str(method))
    if Path(method).suffix == ".keras":
        return _with_model(preset, stage, _loaded(Path(method)), str(method))
    if method in shipped_presets() or (Path(method) / MANIFEST).is_file():
        other = Preset.load(method)
        return preset.with_stage(stage, other.networks[stage], other.settings)
    if stage == "sclera" and method in SCLERA_NETWORKS:
        raise InputError(f"no weights ship for {method}: run `train sclera --method {method}`, and name its folder")
    names = ", ".join([*CLASSICAL[stage], *shipped_presets()])
    raise InputError(f"{method}: not a method for {stage}: expected {names}, a preset's folder or a .keras file")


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


def _loaded(path: Path) -> "keras.Model":
    import keras

    import sclera_keras.models  # noqa: F401 (registers our layers)

    if not zipfile.is_zipfile(path):
        raise InputError(f"{path}: {'not a .keras file' if path.exists() else 'no such file'}")
    try:
        return keras.saving.load_model(path.absolute(), compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError) as error:
        raise InputError(f"{path}: Keras cannot load it safely: {_first_line(error)}") from None


def _with_model(preset: Preset, stage: str, model: "keras.Model", name: str) -> Preset:
    import keras

    is_descriptor = stage == "scleranet"
    channels = 1 if is_descriptor else 3
    shapes = [tensor.shape for tensor in getattr(model, "inputs", ())]
    if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][3] != channels:
        raise InputError(f"{name}: a {stage} model takes one input of (batch, rows, columns, {channels}), not {shapes}")
    size = tuple(own or free for own, free in zip(shapes[0][1:3], _FREE_SIZE[stage], strict=True))
    inputs = keras.Input((*size, channels))
    try:
        adapted = keras.Model(inputs, _heads(model, inputs) if is_descriptor else _two_classes(model, inputs))
    except ValueError as error:
        raise InputError(f"{name}: {_first_line(error)}") from None
    arrays = {str(index): array for index, array in enumerate(model.get_weights())}
    network = OwnModel("keras", {"layers": [type(layer).__name__ for layer in model.layers]}, arrays, adapted)
    settings: dict[str, Any] = {_SIZE_SETTING[stage]: size}
    return preset.with_stage(stage, network, Settings(**settings))


def _heads(model: "keras.Model", maps: "keras.KerasTensor") -> dict[str, "keras.KerasTensor"]:
    """A ScleraNET's descriptor and gaze, or whatever one vector another model gives."""
    import keras

    named = {layer.name: layer for layer in model.layers if layer.name in ("descriptor", "gaze")}
    if "descriptor" in named:
        return keras.Model(model.inputs[0], {name: layer.output for name, layer in named.items()})(maps)
    if len(model.outputs) != 1:
        raise ValueError("a descriptor model gives one output, or has a layer named 'descriptor'")
    return {"descriptor": keras.layers.Flatten()(keras.tree.flatten(model(maps))[0])}


def _two_classes(model: "keras.Model", images: "keras.KerasTensor") -> "keras.KerasTensor":
    """The probabilities of the background and of the stage's class, from a sigmoid or any softmax."""
    import keras

    found, *others = keras.tree.flatten(model(images))
    if others or found.shape[1:3] != images.shape[1:3] or len(found.shape) != 4:
        raise ValueError(f"expected one output of (batch, rows, columns, classes) at the input's size: {found.shape}")
    noise = np.random.default_rng(0).uniform(0, 255, (1, *images.shape[1:])).astype(np.float32)
    trial = np.asarray(keras.tree.flatten(model(noise, training=False))[0])
    if not ((trial >= 0) & (trial <= 1.001)).all():
        raise ValueError("expected probabilities from 0 to 1: end the model in a sigmoid or a softmax")
    wanted = found if found.shape[3] == 1 else found[..., 1:2]
    return keras.ops.cast(keras.ops.concatenate([1 - wanted, wanted], -1), "float32")


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]
