"""A preset: three networks and the settings that they were trained for, kept in one folder."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.files import read_arrays, replacing, write_arrays

if TYPE_CHECKING:
    import keras

FORMAT = 1
DEFAULT_PRESET = "fast"
STAGES = ("sclera", "vessels", "scleranet")
MANIFEST = "preset.json"


@dataclass(frozen=True)
class Settings:
    """How photographs are fed to the networks. The defaults are the paper's; sizes are (rows, columns)."""

    sclera_size: tuple[int, int] = (360, 480)
    sclera_threshold: float = 0.5  # Δ of eq. 13.1
    second_look: bool = False  # run the sclera network again, mirrored, on the surroundings of the iris, and average
    # "patches": vessels are traced at the photograph's own resolution, and ScleraNET sees the whole map.
    # "window": both work on a window around the iris, at a scale set by it.
    tracing: str = "patches"
    patch_size: tuple[int, int] = (360, 480)
    map_size: tuple[int, int] = (400, 400)  # ScleraNET's input
    augmented_copies: int = 0  # for the run-time augmentation; 0 turns it off
    augmentation_seed: int = 0
    agt_window: int = 151
    agt_offset: float = 0.2

    def __post_init__(self) -> None:
        if self.tracing not in ("patches", "window"):
            raise ValueError(f"`tracing` must be 'patches' or 'window', got {self.tracing!r}")
        for name in ("sclera_size", "patch_size", "map_size"):
            rows, columns = getattr(self, name)
            object.__setattr__(self, name, (int(rows), int(columns)))


@dataclass(frozen=True)
class Network:
    """A builder in `sclera_keras.models`, its arguments, and its weights (none before training)."""

    architecture: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)

    def build(self, **overrides: Any) -> "keras.Model":
        """A new Keras model that holds these weights."""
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
        """This network as `model` has trained it."""
        from sclera_keras.models import storage

        return replace(self, arrays=storage.get_arrays(model, half))


@dataclass(frozen=True)
class Preset:
    """Everything that decides what `Eye` a photograph gives."""

    name: str
    settings: Settings
    networks: Mapping[str, Network]  # by stage

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any weight or setting. Eyes are compared only under equal fingerprints."""
        # Settings at their default are left out, so that adding one later changes no fingerprint.
        defaults = asdict(Settings())
        chosen = {key: value for key, value in asdict(self.settings).items() if value != defaults[key]}
        digest = hashlib.sha256(json.dumps([chosen, self._architectures()], sort_keys=True).encode())
        for stage in STAGES:
            for name, array in sorted(self.networks[stage].arrays.items()):
                digest.update(name.encode() + array.tobytes())
        return digest.hexdigest()[:16]

    @classmethod
    def load(cls, source: str | os.PathLike[str] = DEFAULT_PRESET) -> "Preset":
        """A shipped preset by name, or a folder that `train` wrote."""
        folder = shipped_presets().get(source, Path(source)) if isinstance(source, str) else Path(source)
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{source}: not a preset ({', '.join(shipped_presets())}, or a folder with {MANIFEST})")
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] != FORMAT:
                raise InputError(f"{source}: preset format {manifest['format']} needs a newer sclera_keras")
            networks = {
                stage: Network(**manifest["networks"][stage], arrays=read_arrays(folder / f"{stage}.npz"))
                for stage in STAGES
            }
            return cls(manifest["name"], Settings(**manifest["settings"]), networks)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{folder / MANIFEST}: the preset is damaged ({type(error).__name__}: {error})") from None

    def save(self, folder: Path) -> None:
        """Write a folder that `load` accepts. The manifest comes last, so a half-written folder is no preset."""
        for stage, network in self.networks.items():
            write_arrays(folder / f"{stage}.npz", network.arrays)
        manifest = {"format": FORMAT, "name": self.name, "settings": asdict(self.settings)}
        with replacing(folder / MANIFEST) as draft:
            draft.write_text(json.dumps(manifest | {"networks": self._architectures()}, indent=2) + "\n")

    def _architectures(self) -> dict[str, dict[str, Any]]:
        return {
            stage: {"architecture": network.architecture, "arguments": dict(network.arguments)}
            for stage, network in self.networks.items()
        }


def shipped_presets() -> dict[str, Path]:
    """The folders of the presets installed with the package, by name."""
    root = Path(str(resources.files("sclera_keras.weights")))
    return {manifest.parent.name: manifest.parent for manifest in sorted(root.glob(f"*/{MANIFEST}"))}
