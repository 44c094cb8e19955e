"""One stage of a preset: an architecture and its weights."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sclera_keras.errors import InputError, require
from sclera_keras.io.files import write_arrays

if TYPE_CHECKING:
    import keras


@dataclass(frozen=True)
class Network:
    """One stage of a preset.

    Attributes:
        architecture: The name of a builder in `sclera_keras.models`, or of a classical method.
        arguments: The builder's arguments, or the method's settings.
        arrays: The weights by name. A classical or untrained stage has none.
    """

    foreign: ClassVar[bool] = False  # a user's own model: see `own_models.OwnModel`
    architecture: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)

    @cached_property
    def digest(self) -> str:
        """A hash of the weights."""
        digest = hashlib.sha256()
        for name, array in sorted(self.arrays.items()):
            digest.update(name.encode() + array.tobytes())
        return digest.hexdigest()

    @property
    def parameters(self) -> int:
        """The number of its weights."""
        return sum(array.size for array in self.arrays.values())

    @property
    def classical(self) -> bool:
        """Whether it is one of `pipeline.classical`, which have no weights."""
        if self.arrays:
            return False
        from sclera_keras.pipeline.classical import SCLERA_METHODS, VESSEL_METHODS

        return self.architecture in SCLERA_METHODS | VESSEL_METHODS

    def build(self, **overrides: Any) -> "keras.Model":
        """Make a new Keras model that holds these weights. `overrides` replace some of the `arguments`."""
        require("keras")
        from sclera_keras.models import ARCHITECTURES, storage

        if self.architecture not in ARCHITECTURES:
            raise InputError(f"unknown architecture {self.architecture!r}: expected one of {', '.join(ARCHITECTURES)}")
        try:
            model = ARCHITECTURES[self.architecture](**{**self.arguments, **overrides})
        except (TypeError, ValueError) as error:
            raise InputError(f"cannot build {self.architecture}: {error}") from None
        if self.arrays:
            storage.set_arrays(model, self.arrays)
        return model

    def with_weights_of(self, model: "keras.Model", half: bool = False) -> "Network":
        """Return this network with the weights of `model`. With `half`, kernels are kept in float16."""
        from sclera_keras.models import storage

        return replace(self, arrays=storage.get_arrays(model, half))

    def save(self, file: Path) -> None:
        """Write its weights, whole or not at all."""
        write_arrays(file, self.arrays)
