"""A folder of numbered versions, as TF Serving watches it, and the preset that each was made from."""

import json
from pathlib import Path

import tensorflow as tf

from sclera_keras.errors import InputError
from sclera_keras.pipeline.presets import DEFAULT_PRESET, Preset, shipped_preset_with, shipped_presets, templates_match
from sclera_keras.serving.sessions import served_from

_NOTE = Path("assets.extra", "sclera_keras.json")  # TF Serving passes over files there that it does not know
_NOTE_FORMAT = 1
_FIRST_DEFAULT = "fast"  # the first release wrote no note


def latest_version(out: Path) -> int | None:
    """The highest version in the folder `out`, or None if it has none or does not exist."""
    return max((int(path.name) for path in out.glob("*") if path.name.isdecimal()), default=None)


def note_preset(folder: Path, preset: Preset) -> None:
    """Record in a version's `folder` which `preset` it holds."""
    note = {"format": _NOTE_FORMAT, "preset": preset.name, "fingerprint": preset.fingerprint}
    (folder / _NOTE).parent.mkdir(exist_ok=True)
    (folder / _NOTE).write_text(json.dumps(note, indent=2) + "\n")


def preset_to_keep(out: Path) -> str:
    """Choose the preset for an export that names none. A live server swaps to it, so it is the one that is there.

    Args:
        out: The folder of versions.

    Returns:
        The name of the latest version's preset, or of the default one if there is no version.

    Raises:
        InputError: That preset is not a shipped one, so only the caller knows where it is.
    """
    version = latest_version(out)
    if version is None:
        return DEFAULT_PRESET
    folder = out / str(version)
    if not (folder / _NOTE).exists():
        return shipped_preset_with(_served_fingerprint(folder)) or _FIRST_DEFAULT
    try:
        name = str(json.loads((folder / _NOTE).read_bytes())["preset"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / _NOTE} is damaged: name the preset to export (--preset)") from None
    if name not in shipped_presets():
        raise InputError(f"{folder} holds the preset {name!r}: name its folder, or another preset (--preset)")
    return name


def warning_for(out: Path, fingerprint: str) -> str:
    """What a new version with this `fingerprint` would do to those who use the folder `out`. Empty if nothing."""
    version = latest_version(out)
    if version is None:
        return ""
    folder = out / str(version)
    try:
        served = str(json.loads((folder / _NOTE).read_bytes())["fingerprint"])
    except (OSError, ValueError, KeyError, TypeError):
        served = _served_fingerprint(folder)
    if served in ("", fingerprint):
        return ""
    galleries = "can still use it" if templates_match(served, fingerprint) else "will refuse it"
    return (
        f"version {version} holds another preset ({served}). TF Serving swaps to the highest version, so running "
        f"clients must restart, and galleries of that preset {galleries}. To go back, delete the new version"
    )


def _served_fingerprint(folder: Path) -> str:
    """Empty for a model of one network, or a folder that holds no model."""
    try:
        with served_from(folder) as run:
            return str(run({"image_bytes": [b""]})["fingerprint"][0].decode())
    except (OSError, RuntimeError, KeyError, tf.errors.OpError):
        return ""
