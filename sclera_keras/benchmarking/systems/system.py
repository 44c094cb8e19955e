"""What a user may put forward, and what a report says of it."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sclera_keras.errors import InputError
from sclera_keras.pipeline.keras_methods import KerasMethod
from sclera_keras.pipeline.presets import Preset

_NAMED = re.compile(r"(?P<name>[^=]+)=(?P<method>.+)", re.DOTALL)


@dataclass(frozen=True)
class System:
    """One row of a benchmark.

    Attributes:
        method: A preset or its name or folder; a method's name; a Keras model, its `.keras` file or a `KerasMethod`; a
            folder of predictions; a score file; or a function. That takes an RGB uint8 photograph to a map in 0-1 of
            the same size, or to a vector that is compared by cosine, or to None for a refusal.
        name: For the report. By default, the method's.
        variant: For recognition, a matcher. For periocular, a hash: `ksh`, `ksh-KERNEL` or `keyed`. For a score file,
            `distance`. As text it follows the method, as in `segnet:sift`.
        note: How it was trained or tuned, in place of what the report can find out.
    """

    method: Any
    name: str = ""
    variant: str = ""
    note: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a `text` of `[NAME=]METHOD`. An `=` in an existing path, or in a model's options, names nothing."""
        named = _NAMED.fullmatch(text)
        if named and not os.path.exists(text) and ".keras:" not in named["name"]:
            return cls(named["method"], named["name"])
        return cls(text)

    def split_variant(self, variants: Iterable[str]) -> "System":
        """With one of these `variants` taken off the end of a method that is text."""
        if isinstance(self.method, str):
            method, _, variant = self.method.rpartition(":")
            if method and variant in variants:
                return System(method, self.name, variant, self.note)
        return self

    @property
    def path(self) -> Path | None:
        """The method as a path, if it is text or one."""
        return Path(self.method) if isinstance(self.method, str | os.PathLike) else None

    @property
    def method_name(self) -> str:
        """The method, in a few words."""
        method = self.method
        if isinstance(method, str | os.PathLike):
            return os.fspath(method)
        if isinstance(method, Preset | KerasMethod):
            return method.name
        return getattr(method, "__name__", None) or getattr(method, "name", type(method).__name__)


@dataclass(frozen=True)
class Card:
    """What a report says of a system."""

    name: str
    method: str
    origin: str  # whether it is as shipped, trained or tuned, or the user's own
    parameters: int | None = None  # the number of its weights, where that is known
    input: str = ""  # the size and scaling that its network was given
    warning: str = ""  # what makes its figures unfit to compare

    @classmethod
    def of(cls, system: System, origin: str, **facts: Any) -> Self:
        """For a `system`. Its own note takes the place of the `origin`."""
        method = ":".join(filter(None, (system.method_name, system.variant)))
        return cls(system.name, method, system.note or origin, **facts)


def named_systems(given: Iterable[Any] | Mapping[str, Any]) -> list[System]:
    """Turn whatever was `given` into `System`s, each with a different name."""
    pairs = given.items() if isinstance(given, Mapping) else (("", each) for each in given)
    systems: list[System] = []
    for name, each in pairs:
        is_text = isinstance(each, str) and not name
        system = each if isinstance(each, System) else System.parse(each) if is_text else System(each)
        name = name or system.name or ":".join(filter(None, (_short(system.method_name), system.variant)))
        if any(name == other.name for other in systems):
            raise InputError(f"two systems are named {name!r}: give one as NAME=METHOD")
        systems.append(System(system.method, name, system.variant, system.note))
    if not systems:
        raise InputError("give at least one system")
    return systems


def is_keras_model(method: object) -> bool:
    """Whether a `method` is one, with no need to import Keras."""
    return any(kind.__name__ == "Model" and kind.__module__.startswith("keras") for kind in type(method).__mro__)


def _short(method: str) -> str:
    return re.sub(r"\.keras$", "", Path(method).name) or method
