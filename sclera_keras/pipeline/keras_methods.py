"""A user's Keras model: naming it, stating its input, and loading it."""

import hashlib
import importlib
import os
import re
import sys
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Union

import numpy as np

from sclera_keras.errors import InputError, require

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
        """The file's path or the model's name, for messages."""
        return os.fspath(self.model) if isinstance(self.model, str | os.PathLike) else self.model.name

    def opened(self) -> "keras.Model":
        """Return the model, loading it if it is a file."""
        return load_model(Path(self.model)) if isinstance(self.model, str | os.PathLike) else self.model

    def input_shape(self, model: "keras.Model", free_size: tuple[int, int], channels: int) -> tuple[int, int, int]:
        """The shape to give `model`: its own size, or else `input_size`, or else `free_size`."""
        shapes = input_shapes(model) or [(None, None, None, channels)]  # a subclass does not say
        if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][3] != channels:
            raise InputError(f"{self.name}: expected one input of (batch, rows, columns, {channels}), not {shapes}")
        wanted = self.input_size or free_size
        rows, columns = (own or given for own, given in zip(shapes[0][1:3], wanted, strict=True))
        if self.input_size and (rows, columns) != tuple(self.input_size):
            raise InputError(f"{self.name}: its input is fixed at {rows}x{columns}, so it takes no other size")
        return rows, columns, channels


def load_model(path: Path) -> "keras.Model":
    """Open a `.keras` file without running code from it, or raise `InputError`."""
    require("keras")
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
        raise InputError(f"{path}: Keras cannot load it safely: {first_line(error)}") from None


def import_layers(source: str) -> None:
    """Import a module or a `.py` file, and register the layers and functions that it defines with Keras."""
    require("keras")
    import keras

    is_file = source.endswith(".py")
    folder = str(Path(source).parent.absolute() if is_file else Path.cwd())
    sys.path.insert(0, folder)
    try:
        module = importlib.import_module(Path(source).stem if is_file else source)
    except Exception as error:  # the user's own code
        raise InputError(f"cannot import {source}: {type(error).__name__}: {first_line(error)}") from None
    finally:
        sys.path.remove(folder)
    for name, value in vars(module).items():
        if callable(value) and getattr(value, "__module__", None) == module.__name__:
            keras.saving.get_custom_objects().setdefault(name, value)


def behaviour_of(model: "keras.Model", shape: tuple[int, ...]) -> str:
    """Hash a model's weights and its outputs for fixed noise, so that a change to a layer's code shows too."""
    import keras

    answers = [keras.tree.flatten(model(noise_of(shape) / top, training=False)) for top in (1, 255)]
    arrays = [*model.get_weights(), *map(np.asarray, keras.tree.flatten(answers))]
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def input_shapes(model: "keras.Model") -> list[tuple[int | None, ...]]:
    """The shape of each input that a model declares."""
    return [tensor.shape for tensor in getattr(model, "inputs", None) or ()]


def rescaled(levels: "Tensor", scaling: str) -> "Tensor":
    """Bring `levels` of 0-255 to one of `SCALINGS`."""
    mean, spread = SCALINGS[scaling]
    if np.size(mean) > levels.shape[-1]:
        raise InputError(f"the scaling {scaling} is for three channels")
    return (levels - mean) / spread


def noise_of(shape: tuple[int, ...]) -> np.ndarray:
    """A batch of one picture of noise in 0-255, the same at every call."""
    return np.random.default_rng(0).uniform(0, 255, (1, *shape)).astype(np.float32)


def first_line(error: Exception) -> str:
    """The start of an error's message. Those of Keras run to pages."""
    return str(error).strip().partition("\n")[0][:300]
