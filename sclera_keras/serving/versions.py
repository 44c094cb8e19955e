"""A folder of numbered versions, as TF Serving watches it, and the preset that each was made from."""

import json
from pathlib import Path

import tensorflow as tf

from sclera_keras.errors import InputError
from sclera_keras.pipeline.presets import DEFAULT_PRESET, Preset, shipped_presets, shipped_reader_of, templates_match
from sclera_keras.serving.sessions import served_from

_NOTE = Path("assets.extra", "sclera_keras.json")  # TF Serving passes over files there that it does not know
_NOTE_FORMAT = 1


def latest_version(out: Path) -> int | None:
    """The highest version in the folder `out`, or None if it has none or does not exist."""
    return max((int(path.name) for path in out.glob("*") if path.name.isdecimal()), default=None)


def note_preset(folder: Path, preset: Preset) -> None:
    """Record in a version's `folder` which `preset` it holds."""
    note = {"format": _NOTE_FORMAT, "preset": preset.name, "fingerprint": preset.fingerprint}
    (folder / _NOTE).parent.mkdir(exist_ok=True)
    (folder / _NOTE).write_text(json.dumps(note, indent=2) + "\n")


def preset_to_keep(out: Path) -> str:
    """The preset for an export that names none: that of the latest version, since a live server will swap to it.

    An empty folder gets the default, and a retired preset the one that reads its galleries. If the preset was never a
    shipped one, only the user knows where it is.
    """
    version = latest_version(out)
    if version is None:
        return DEFAULT_PRESET
    folder = out / str(version)
    if not (folder / _NOTE).exists():
        return shipped_reader_of(_served_fingerprint(folder)) or DEFAULT_PRESET
    try:
        note = json.loads((folder / _NOTE).read_bytes())
        name = str(note["preset"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / _NOTE} is damaged: name the preset to export (--preset)") from None
    if shipped := name if name in shipped_presets() else shipped_reader_of(str(note.get("fingerprint"))):
        return shipped
    raise InputError(f"{folder} holds the preset {name!r}: name its folder, or another preset (--preset)")


def check_swap(out: Path, fingerprint: str, was_named: bool) -> str:
    """Return a warning if a new version with this `fingerprint` would change the preset that `out` serves.

    If galleries would then refuse the server, it raises `InputError`, unless the user named the new preset.
    """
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
    is_compatible = templates_match(served, fingerprint)
    if not (is_compatible or was_named):
        raise InputError(
            f"nothing was exported: {folder} holds other weights ({served}), and their galleries would refuse the new "
            "version. Give the options that it was exported with, or --preset to replace it"
        )
    return (
        f"version {version} holds another preset ({served}). TF Serving swaps to the highest version, so running "
        f"clients must restart, and galleries of that preset {'can still use' if is_compatible else 'will refuse'} it. "
        "To go back, delete the new version"
    )


def _served_fingerprint(folder: Path) -> str:
    """Ask a version for its fingerprint. It is empty for a single network, or a folder that holds no model."""
    try:
        with served_from(folder) as run:
            return str(run({"image_bytes": [b""]})["fingerprint"][0].decode())
    except (OSError, RuntimeError, KeyError, tf.errors.OpError):
        return ""
