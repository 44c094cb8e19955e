"""A preset: three networks and the settings that they were trained for, kept in one folder."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sclera_keras.errors import DamagedFile, InputError, check_format, require
from sclera_keras.io.files import read_arrays, replacing
from sclera_keras.io.weights import WEIGHTS
from sclera_keras.pipeline.graph.own_models import stored_model
from sclera_keras.pipeline.limits import Limits
from sclera_keras.pipeline.settings import MAX_SIDE, STAGE_SETTINGS, Settings
from sclera_keras.pipeline.stored_network import Network

FORMAT = 2
DEFAULT_PRESET = "robust"
STAGES = ("sclera", "vessels", "scleranet")
MANIFEST = "preset.json"
_MAX_WIDTH = 16  # times the paper's
_NAME_DIGITS = 12  # of its digest, in a weights file's name
# Raise the number when the stages' signatures change. Older files are then ignored, and TensorFlow is used.
_LITERT_NAME = "stages1-{fingerprint}.tflite"


@dataclass(frozen=True)
class Preset:
    """Everything that decides what `Eye` a photograph gives.

    Attributes:
        name: For people. It is not part of the fingerprint.
        settings: The sizes and thresholds that the networks were trained for.
        networks: One for each of `STAGES`.
        limits: Which photographs it refuses. They change no template, so they are not part of the fingerprint.
        matches: The fingerprints of other presets whose vessel templates were measured to match its own.
        is_judged: Whether a `Pipeline` also refuses what the default preset refuses, or sees a mark on.
        folder: Where it was loaded from, if it was.
    """

    name: str
    settings: Settings
    networks: Mapping[str, Network]
    limits: Limits = field(default_factory=Limits)
    matches: tuple[str, ...] = ()
    folder: Path | None = field(default=None, compare=False, repr=False)
    is_judged: bool = False

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any weight or setting. Eyes are compared only under equal fingerprints, or by `matches`."""
        # Settings at their default are left out, so that adding one later changes no fingerprint.
        defaults = asdict(Settings())
        chosen = {key: value for key, value in asdict(self.settings).items() if value != defaults[key]}
        digest = hashlib.sha256(json.dumps([chosen, self._architectures()], sort_keys=True).encode())
        for stage in STAGES:
            digest.update(self.networks[stage].digest.encode())
        return digest.hexdigest()[:16]

    @property
    def is_convertible(self) -> bool:
        """Whether LiteRT could run it: every stage is one of our networks, and there is no run-time augmentation."""
        are_ours = all(network.arrays and not network.foreign for network in self.networks.values())
        return are_ours and not self.settings.augmented_copies

    @property
    def litert_file(self) -> Path | None:
        """Its LiteRT file, if its folder has one for exactly these weights and settings."""
        file = self.folder and self.folder / _LITERT_NAME.format(fingerprint=self.fingerprint)
        return file if file and file.is_file() else None

    @classmethod
    def load(cls, source: str | os.PathLike[str] = DEFAULT_PRESET) -> "Preset":
        """Open a shipped preset by name, or a folder of any format. It raises `InputError` or a subclass."""
        is_shipped = isinstance(source, str) and source in shipped_presets()
        folder = shipped_presets()[str(source)] if is_shipped else Path(source)
        read = _copy_of_shipped_arrays if is_shipped else read_arrays
        if not (folder / MANIFEST).is_file():
            if isinstance(source, str) and (WEIGHTS / source / "sclera.json").is_file():
                raise InputError(f"{source}: a sclera network, not a preset: give it as --sclera, or sclera= in Python")
            raise InputError(f"{source}: not a preset ({', '.join(shipped_presets())}, or a folder with {MANIFEST})")
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            check_format(source, "preset", manifest["format"], FORMAT)
            networks = {stage: Network(**manifest["networks"][stage]) for stage in STAGES}
            settings = Settings(**manifest["settings"])
            for stage, network in networks.items():
                if stage not in manifest["weights"] and network.classical:
                    continue
                file = folder / Path(manifest["weights"][stage]).name
                if file.suffix == ".keras":
                    networks[stage] = stored_model(file, stage, settings, network.arguments)
                else:
                    _check_sizes(network.arguments)
                    networks[stage] = replace(network, arrays=read(file))
            # Format 1 has neither limits nor matches.
            limits = Limits(**manifest.get("limits", {}))
            matches = tuple(manifest.get("matches", ()))
            return cls(manifest["name"], settings, networks, limits, matches, folder, bool(manifest.get("is_judged")))
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise DamagedFile(f"{folder / MANIFEST}: the preset is damaged ({type(error).__name__}: {error})") from None

    def save(self, folder: Path) -> None:
        """Write a folder that `load` accepts, with a copy of any `litert_file`.

        Weights are named by their hash and the manifest is written last, so a preset there is replaced in one step.
        """
        weights = {
            stage: f"{stage}-{network.digest[:_NAME_DIGITS]}.{'keras' if network.foreign else 'npz'}"
            for stage, network in self.networks.items()
            if not network.classical
        }
        for stage, name in weights.items():
            self.networks[stage].save(folder / name)
        litert_file = folder / _LITERT_NAME.format(fingerprint=self.fingerprint)
        if self.litert_file:
            with replacing(litert_file) as draft:
                draft.write_bytes(self.litert_file.read_bytes())
        manifest = {
            "format": FORMAT,
            "name": self.name,
            "settings": asdict(self.settings),
            "limits": asdict(self.limits),
            "is_judged": self.is_judged,
            "matches": self.matches,
            "networks": self._architectures(),
            "weights": weights,
        }
        with replacing(folder / MANIFEST) as draft:
            draft.write_text(json.dumps(manifest, indent=2) + "\n")
        for stage in STAGES:
            for file in folder.glob(f"{stage}-{'[0-9a-f]' * _NAME_DIGITS}.*"):
                if file.suffix in (".npz", ".keras") and file.name != weights.get(stage):
                    file.unlink()
        for file in set(folder.glob(_LITERT_NAME.format(fingerprint="*"))) - {litert_file}:
            file.unlink()

    def convert(self, int8: bool = False) -> Path:
        """Write its `litert_file` and return it. This loads TensorFlow, and takes some seconds.

        With `int8`, the sclera and vessel networks run about twice as fast. Check that your figures still hold.
        """
        if not (self.folder and self.is_convertible):
            raise InputError("only a preset of networks alone, loaded from its folder, can be converted")
        require("tensorflow")
        from sclera_keras.pipeline.graph.conversion import convert_stages

        file = self.folder / _LITERT_NAME.format(fingerprint=self.fingerprint)
        content = convert_stages(self.networks, self.settings, int8)
        with replacing(file) as draft:
            draft.write_bytes(content)
        return file

    def with_stage(self, stage: str, network: Network, settings: Settings) -> "Preset":
        """Replace one stage's network and settings. The result is unmeasured, so it `matches` no other preset."""
        own = replace(self.settings, **{name: getattr(settings, name) for name in STAGE_SETTINGS[stage]})
        limits = self.limits
        if stage == "sclera" and network.architecture != self.networks[stage].architecture:
            limits = replace(limits, min_certainty=Limits.min_certainty)
        return replace(self, settings=own, networks={**self.networks, stage: network}, limits=limits, matches=())

    def _architectures(self) -> dict[str, dict[str, Any]]:
        return {
            stage: {"architecture": network.architecture, "arguments": dict(network.arguments)}
            for stage, network in self.networks.items()
        }


def check_stage(stage: str) -> str:
    """Return `stage`, or raise `InputError` if it is none of `STAGES`."""
    if stage not in STAGES:
        raise InputError(f"unknown stage {stage!r}: expected one of {', '.join(STAGES)}")
    return stage


def check_writable(out: Path) -> Path:
    """Make the folder for a new preset and return it. A shipped preset's folder is refused."""
    if out.resolve() in [folder.resolve() for folder in shipped_presets().values()]:
        raise InputError(f"{out}: this is a shipped preset; choose another folder")
    out.mkdir(parents=True, exist_ok=True)
    return out


def shipped_presets() -> dict[str, Path]:
    """The folders of the presets installed with the package, by name."""
    return {manifest.parent.name: manifest.parent for manifest in sorted(WEIGHTS.glob(f"*/{MANIFEST}"))}


def is_preset(source: str | os.PathLike[str]) -> bool:
    """Whether `source` is a shipped preset's name, or a folder with a manifest."""
    return source in shipped_presets() or (Path(source) / MANIFEST).is_file()


def has_litert_file(source: str) -> bool:
    """Whether a preset has been converted. This avoids opening one that would load Keras to no purpose."""
    folder = shipped_presets().get(source, Path(source))
    is_converted = any(folder.glob(_LITERT_NAME.format(fingerprint="*")))
    may_load_keras = any(folder.glob("*.keras"))
    return (is_converted or not may_load_keras) and Preset.load(source).litert_file is not None


def shipped_reader_of(fingerprint: str) -> str | None:
    """The name of the shipped preset that has this `fingerprint` or `matches` it, if there is one."""
    default_first = sorted(shipped_presets(), key=lambda name: name != DEFAULT_PRESET)
    return next((name for name in default_first if fingerprint in _fingerprints_read_by(name)), None)


def templates_match(first: str, second: str) -> bool:
    """Whether templates of two fingerprints compare: they are equal, or one shipped preset reads both."""
    return first == second or shipped_reader_of(first) == (shipped_reader_of(second) or "")


def _check_sizes(arguments: Mapping[str, Any]) -> None:
    """A network is built before its weights are checked, so an absurd size would take all the memory."""
    for name, value in arguments.items():
        limit = _MAX_WIDTH if name == "width" else MAX_SIDE
        if any(
            isinstance(each, int | float) and each > limit for each in (value if isinstance(value, list) else [value])
        ):
            raise ValueError(f"`{name}` is over {limit}")


def _copy_of_shipped_arrays(file: Path) -> dict[str, np.ndarray]:
    """One command asks for a shipped preset several times, and a copy is far quicker than the file."""
    return {name: array.copy() for name, array in _shipped_arrays(file).items()}


_shipped_arrays = cache(read_arrays)


@cache
def _fingerprints_read_by(name: str) -> tuple[str, ...]:
    preset = Preset.load(name)
    return (preset.fingerprint, *preset.matches)
