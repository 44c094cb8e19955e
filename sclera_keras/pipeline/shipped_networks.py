"""The trained networks that ship alone, outside any preset: UNet and RefineNet-50 of Table 13.4."""

import json
import os
from dataclasses import replace
from pathlib import Path

from sclera_keras.io.files import read_arrays, replacing
from sclera_keras.io.weights import WEIGHTS
from sclera_keras.pipeline.presets import Preset, is_preset
from sclera_keras.pipeline.settings import STAGE_SETTINGS, Settings
from sclera_keras.pipeline.stored_network import Network


def shipped_networks(stage: str) -> dict[str, Path]:
    """The folders of those for a stage, by name."""
    return {file.parent.name: file.parent for file in sorted(WEIGHTS.glob(f"*/{stage}.json"))}


def preset_holding(stage: str, source: str | os.PathLike[str]) -> Preset:
    """Open a preset or, for the name of a shipped network, the default preset with that network as its `stage`.

    A user's own preset in a folder of the same name comes first.
    """
    if source in shipped_networks(stage) and not is_preset(source):
        network, settings = read_network(shipped_networks(stage)[str(source)], stage)
        # With no class for the iris, it may take a cup and saucer for an eye.
        return replace(Preset.load().with_stage(stage, network, settings), is_judged=True)
    return Preset.load(source)


def read_network(folder: Path, stage: str) -> tuple[Network, Settings]:
    """Read what `write_network` wrote."""
    manifest = json.loads((folder / f"{stage}.json").read_bytes())
    network = Network(manifest["architecture"], manifest["arguments"], read_arrays(folder / f"{stage}.npz"))
    return network, Settings(**manifest["settings"])


def write_network(folder: Path, stage: str, network: Network, settings: Settings) -> None:
    """Write a network, with the settings of its stage."""
    own = {name: getattr(settings, name) for name in STAGE_SETTINGS[stage]}
    manifest = {"architecture": network.architecture, "arguments": dict(network.arguments), "settings": own}
    network.save(folder / f"{stage}.npz")
    with replacing(folder / f"{stage}.json") as draft:
        draft.write_text(json.dumps(manifest, indent=2) + "\n")
