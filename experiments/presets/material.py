"""The rendered training material, made once and kept in a work folder that both presets share.

`python -m experiments.presets.material KIND --work DIR` renders one kind ahead of time.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Memory

from experiments.presets import map_material, region_material, vessel_material
from experiments.presets.workers import TRACED_MAP_SEED, VESSEL_SEED


@dataclass(frozen=True)
class Material:
    """`amount` scales every kind. Each `spell` of training gets new identities."""

    work: Path
    amount: float = 1.0
    spell: int = 0
    traced_eyes: int = 1600

    def _count(self, full: int) -> int:
        return max(4, round(full * self.amount))

    def regions(self) -> np.ndarray:
        return self._memory.cache(region_material.rendered_regions)(self._count(9000), self.spell * 10**5)

    def close_ups(self) -> list[vessel_material.CloseUp]:
        return self._memory.cache(vessel_material.close_ups)(VESSEL_SEED, self._count(800), self.spell * 10**5)

    def close_ups_to_trace(self) -> list[vessel_material.CloseUp]:
        return self._memory.cache(vessel_material.close_ups)(TRACED_MAP_SEED, self.traced_eyes)

    def true_maps(self) -> map_material.Maps:
        return self._memory.cache(map_material.true_maps)(self._count(16000), self.spell * 10**5)

    @property
    def _memory(self) -> Memory:
        return Memory(self.work / "material", verbose=0)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options that choose the material."""
    parser.add_argument("--work", type=Path, required=True, help="folder for the material and the trained weights")
    parser.add_argument("--amount", type=float, default=1.0, help="share of the full material, which is about 20 GB")
    parser.add_argument("--spell", type=int, default=0, help="1 and up go on from the weights so far, on new eyes")
    parser.add_argument("--traced-eyes", type=int, default=1600, help="eyes whose maps the vessel network makes")


def from_options(options: argparse.Namespace) -> Material:
    """What `add_arguments` chose."""
    return Material(options.work, options.amount, options.spell, options.traced_eyes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["regions", "close_ups", "close_ups_to_trace", "true_maps"])
    add_arguments(parser)
    options = parser.parse_args()
    getattr(from_options(options), options.kind)()
