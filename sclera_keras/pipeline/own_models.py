"""A user's Keras model as one stage of a preset."""

import hashlib
import importlib
import os
import re
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, Union

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.io.files import replacing
from sclera_keras.pipeline.presets import Network, Preset, Settings, shipped_presets
from sclera_keras.segmentation.settings import SIZE_SETTING

if TYPE_CHECKING:
    import keras

    from sclera_keras.models.layers import Tensor

# What is subtracted from levels of 0-255, and what they are then divided by.
SCALINGS: dict[str, tuple[Any, Any]] = {
    "0-255": (0.0, 1.0),
    "0-1": (0.0, 255.0),
    "-1-1": (127.5, 127.5),
    "imagenet": (np.array([123.675, 116.28, 103.53], np.float32), np.array([58.395, 57.12, 57.375], np.float32)),
}
GIVEN_SCALING = {"sclera": "0-255", "vessels": "0-255", "scleranet": "0-1"}  # as the cascade has each input
_FREE_SIZE = {"sclera": (384, 480), "vessels": (384, 480), "scleranet": (400, 400)}  # most networks can halve these
_WITH_OPTIONS = re.compile(r"(?P<file>.*\.keras)(:(?P<options>[^/\\]*))?", re.DOTALL)
_UNKNOWN_OBJECT = re.compile(r"Could not locate \w+ '([^']+)'")


@dataclass(frozen=True)
class KerasMethod:
    """A Keras model, and how it wants its input. As text it is `FILE.keras:size=192x256,scaling=0-1`.

    Attributes:
        model: The model, or its `.keras` file.
        input_size: Rows and columns, for a model that takes any. By default 384×480, and 400×400 for a descriptor.
        scaling: A key of `SCALINGS`. By default photographs are in 0-255, and vessel maps in 0-1.

    Raises:
        InputError: The scaling is unknown.
    """

    model: Union["keras.Model", str, os.PathLike[str]]
    input_size: tuple[int, int] | None = None
    scaling: str | None = None

    def __post_init__(self) -> None:
        if self.scaling not in (None, *SCALINGS):
            raise InputError(f"unknown scaling {self.scaling!r}: expected one of {', '.join(SCALINGS)}")

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Read its `text`. None if that names no `.keras` file.

        Raises:
            InputError: An option is unknown or malformed.
        """
        parts = _WITH_OPTIONS.fullmatch(text)
        if parts is None:
            return None
        method = cls(parts["file"])
        for option in filter(None, (parts["options"] or "").split(",")):
            if size := re.fullmatch(r"size=([1-9]\d{0,3})x([1-9]\d{0,3})", option):
                method = replace(method, input_size=(int(size[1]), int(size[2])))
            elif option.startswith("scaling="):
                method = replace(method, scaling=option.removeprefix("scaling="))
            else:
                raise InputError(f"{text}: expected size=ROWSxCOLUMNS or scaling={'|'.join(SCALINGS)}, not {option!r}")
        return method

    @property
    def name(self) -> str:
        """For messages."""
        return os.fspath(self.model) if isinstance(self.model, str | os.PathLike) else self.model.name

    def opened(self) -> "keras.Model":
        """The model itself. It raises as `load_model` does."""
        return load_model(Path(self.model)) if isinstance(self.model, str | os.PathLike) else self.model

    def input_shape(self, model: "keras.Model", free_size: tuple[int, int], channels: int) -> tuple[int, int, int]:
        """What the opened `model` is to be given: its own size, or else the stated one, or else `free_size`.

        Raises:
            InputError: It does not take one picture of so many `channels`, or not of the stated size.
        """
        shapes = input_shapes(model) or [(None, None, None, channels)]  # a subclass does not say
        if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][3] != channels:
            raise InputError(f"{self.name}: expected one input of (batch, rows, columns, {channels}), not {shapes}")
        wanted = self.input_size or free_size
        rows, columns = (own or given for own, given in zip(shapes[0][1:3], wanted, strict=True))
        if self.input_size and (rows, columns) != tuple(self.input_size):
            raise InputError(f"{self.name}: its input is fixed at {rows}x{columns}, so it takes no other size")
        return rows, columns, channels


@dataclass(frozen=True)
class OwnModel(Network):
    """A user's model. Its weights are listed for the fingerprint, and a preset's folder holds it as a `.keras` file.

    Attributes:
        model: It as the stage needs it: with the cascade's scaling in, and two classes or a descriptor out.
        original: It as it was given. The two share their weights.
    """

    foreign: ClassVar[bool] = True
    model: "keras.Model" = field(default=None, repr=False)
    original: "keras.Model" = field(default=None, repr=False)

    @classmethod
    def of(cls, stage: str, model: "keras.Model", shape: tuple[int, ...], scaling: str | None = None) -> Self:
        """Fit a `model` to a `stage`, for inputs of this `shape` and `scaling`.

        Raises:
            ValueError: Its outputs do not fit.
        """
        import keras

        arguments: dict[str, Any] = {"layers": [type(layer).__name__ for layer in model.layers]}
        inputs = scaled = keras.Input(shape)
        if scaling not in (None, GIVEN_SCALING[stage]):
            arguments["scaling"] = scaling
            scaled = rescaled(inputs * SCALINGS[GIVEN_SCALING[stage]][1], str(scaling))
        outputs = _heads(model, scaled) if stage == "scleranet" else _two_classes(model, scaled)
        arrays = {str(index): array for index, array in enumerate(model.get_weights())}
        return cls("keras", arguments, arrays, keras.Model(inputs, outputs), model)

    def build(self, **overrides: Any) -> "keras.Model":
        return self.model

    def copied(self, stage: str) -> Self:
        """With weights of its own, made under the present distribution strategy, for training this `stage`."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(Path(folder, "model.keras"))
            return self.holding(stage, load_model(Path(folder, "model.keras")))

    def holding(self, stage: str, model: "keras.Model") -> Self:
        """With another `model` for this `stage`, given the same inputs."""
        return self.of(stage, model, self.model.input_shape[1:], self.arguments.get("scaling"))

    def save(self, file: Path) -> None:
        """Write the `original` to a `.keras` `file`, whole or not at all."""
        with replacing(file) as draft:
            self.original.save(draft)


def with_model(preset: Preset, stage: str, method: KerasMethod) -> Preset:
    """Put a `method` in one `stage` of a `preset`. A network of that preset or a shipped one keeps its settings.

    Raises:
        InputError: The model cannot be loaded, or its inputs or outputs do not fit the stage.
    """
    model = method.opened()
    shape = method.input_shape(model, _FREE_SIZE[stage], _channels_of(stage))
    if not (method.input_size or method.scaling) and (known := _as_known_network(preset, stage, model)):
        return known
    try:
        network = OwnModel.of(stage, model, shape, method.scaling)
        if stage != "scleranet":
            _check_probabilities(network.model)
        settings: dict[str, Any] = {SIZE_SETTING[stage]: shape[:2]}
        return preset.with_stage(stage, network, Settings(**settings))
    except ValueError as error:
        raise InputError(f"{method.name}: {_first_line(error)}") from None


def stored_model(file: Path, stage: str, settings: Settings, arguments: Mapping[str, Any]) -> OwnModel:
    """Open the `file` of a `stage` in a preset's folder, under that preset's `settings` and the stage's `arguments`."""
    shape = (*getattr(settings, SIZE_SETTING[stage]), _channels_of(stage))
    return OwnModel.of(stage, load_model(file), shape, arguments.get("scaling"))


def load_model(path: Path) -> "keras.Model":
    """Open the `.keras` file at `path`, running no code from it.

    Raises:
        InputError: It is none, holds code, or has a layer that nobody has registered.
    """
    import keras

    import sclera_keras.models  # noqa: F401 (registers our layers)

    if not zipfile.is_zipfile(path):
        raise InputError(f"{path}: {'not a .keras file' if path.exists() else 'no such file'}")
    try:
        return keras.saving.load_model(path.absolute(), compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError) as error:
        if unknown := _UNKNOWN_OBJECT.search(str(error)):
            raise InputError(
                f"{path}: Keras does not know its `{unknown[1]}`: give the module or .py file that defines it as "
                "--import, or in Python load the model yourself and pass that"
            ) from None
        raise InputError(f"{path}: Keras cannot load it safely: {_first_line(error)}") from None


def import_layers(source: str) -> None:
    """Run a module or a `.py` file, `source`, and let Keras find the layers and functions that it defines.

    Raises:
        InputError: It cannot be imported.
    """
    import keras

    is_file = source.endswith(".py")
    folder = str(Path(source).parent.absolute() if is_file else Path.cwd())
    sys.path.insert(0, folder)
    try:
        module = importlib.import_module(Path(source).stem if is_file else source)
    except Exception as error:  # the user's own code
        raise InputError(f"cannot import {source}: {type(error).__name__}: {_first_line(error)}") from None
    finally:
        sys.path.remove(folder)
    for name, value in vars(module).items():
        if callable(value) and getattr(value, "__module__", None) == module.__name__:
            keras.saving.get_custom_objects().setdefault(name, value)


def behaviour_of(model: "keras.Model", shape: tuple[int, ...]) -> str:
    """A digest of a `model`'s weights and of its answers to noise of this `shape`. A layer's code is in the latter."""
    import keras

    answers = [keras.tree.flatten(model(_noise(shape) / top, training=False)) for top in (1, 255)]
    arrays = [*model.get_weights(), *map(np.asarray, keras.tree.flatten(answers))]
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def input_shapes(model: "keras.Model") -> list[tuple[int | None, ...]]:
    """Of each input that a `model` declares."""
    return [tensor.shape for tensor in getattr(model, "inputs", None) or ()]


def rescaled(levels: "Tensor", scaling: str) -> "Tensor":
    """Bring `levels` of 0-255 to a `scaling`.

    Raises:
        InputError: It is for colour, and they are grey.
    """
    mean, spread = SCALINGS[scaling]
    if np.size(mean) > levels.shape[-1]:
        raise InputError(f"the scaling {scaling} is for three channels")
    return (levels - mean) / spread


def _as_known_network(preset: Preset, stage: str, model: "keras.Model") -> Preset | None:
    """A `.keras` file has no room for settings, so our networks are known again by what they compute."""
    import keras

    from sclera_keras.models import storage

    arrays = {name: array for name, array in storage.get_arrays(model).items() if not name.startswith("identity.")}

    def has_shapes(owner: Preset) -> bool:
        stored = owner.networks[stage].arrays
        return bool(arrays) and all(name in stored and stored[name].shape == arrays[name].shape for name in arrays)

    def has_weights(owner: Preset) -> bool:
        return all(np.array_equal(owner.networks[stage].arrays[name], arrays[name]) for name in arrays)

    owners = filter(has_shapes, (preset, *map(Preset.load, shipped_presets())))
    for owner in sorted(owners, key=has_weights, reverse=True):
        network = owner.networks[stage] if has_weights(owner) else replace(owner.networks[stage], arrays=arrays)
        ours = network.build()
        if input_shapes(ours) != input_shapes(model):
            continue
        theirs = model
        if stage == "scleranet":
            ours, theirs = (keras.Model(each.inputs[0], each.get_layer("descriptor").output) for each in (ours, model))
        noise = (
            _noise((96, 96, 3) if stage != "scleranet" else ours.input_shape[1:]) / SCALINGS[GIVEN_SCALING[stage]][1]
        )
        expected, found = (keras.tree.flatten(each(noise, training=False)) for each in (ours, theirs))
        if [each.shape for each in found] == [expected[0].shape] and np.allclose(found[0], expected[0], atol=0.02):
            return preset if network is preset.networks[stage] else preset.with_stage(stage, network, owner.settings)
    return None


def _channels_of(stage: str) -> int:
    return 1 if stage == "scleranet" else 3


def _heads(model: "keras.Model", maps: "keras.KerasTensor") -> dict[str, "keras.KerasTensor"]:
    """A ScleraNET's descriptor and gaze, or whatever one vector another model gives."""
    import keras

    named = {layer.name: layer for layer in model.layers if layer.name in ("descriptor", "gaze")}
    if "descriptor" in named and input_shapes(model):
        return keras.Model(model.inputs[0], {name: layer.output for name, layer in named.items()})(maps)
    vector, *others = keras.tree.flatten(model(maps))
    if others:
        raise ValueError("a descriptor model gives one output, or has a layer named 'descriptor'")
    return {"descriptor": keras.layers.Flatten(dtype="float32")(vector)}


def _two_classes(model: "keras.Model", images: "keras.KerasTensor") -> "keras.KerasTensor":
    """The probabilities of the background and of the stage's class, from a sigmoid or any softmax."""
    import keras

    found, *others = keras.tree.flatten(model(images))
    if others or found.shape[1:3] != images.shape[1:3] or len(found.shape) != 4:
        raise ValueError(f"expected one output of (batch, rows, columns, classes) at the input's size: {found.shape}")
    wanted = found if found.shape[3] == 1 else found[..., 1:2]
    return keras.ops.cast(keras.ops.concatenate([1 - wanted, wanted], -1), "float32")


def _check_probabilities(adapted: "keras.Model") -> None:
    trial = np.asarray(adapted(_noise(adapted.input_shape[1:]), training=False))[..., 1]
    if not ((trial >= 0) & (trial <= 1.001)).all():
        raise ValueError("expected probabilities from 0 to 1: end the model in a sigmoid or a softmax")


def _noise(shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(0).uniform(0, 255, (1, *shape)).astype(np.float32)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]
