"""The presets that earlier releases shipped. Their weights are gone, and galleries still record their fingerprints."""

import json
from dataclasses import dataclass

from sclera_keras.io.weights import WEIGHTS
from sclera_keras.pipeline.presets import Preset
from sclera_keras.pipeline.settings import Settings
from sclera_keras.pipeline.stored_network import Network


@dataclass(frozen=True)
class _RetiredNetwork(Network):
    weights_digest: str = ""

    @property
    def digest(self) -> str:  # type: ignore[override]
        return self.weights_digest


def retired_presets() -> list[Preset]:
    """They cannot run. They give the fingerprint that they had, with any stage or setting changed too."""
    return [
        Preset(
            each["name"],
            Settings(**each["settings"]),
            {stage: _RetiredNetwork(**network) for stage, network in each["networks"].items()},
        )
        for each in json.loads((WEIGHTS / "retired.json").read_bytes())
    ]
