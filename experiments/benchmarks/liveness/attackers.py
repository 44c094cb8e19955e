"""Attackers who answer challenges, from a pool of frames for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np

from experiments.benchmarks.liveness import attacks
from experiments.benchmarks.liveness.attacks import Picture, Plan
from experiments.benchmarks.liveness.remembering import RememberingReader
from sclera_keras.datasets.synthetic import Identity, Vessels, living
from sclera_keras.io import images


@dataclass(frozen=True)
class Owner:
    """The one `photograph` that an attacker has."""

    reader: RememberingReader
    name: str
    photograph: bytes

    @cached_property
    def picture(self) -> Picture:
        def read() -> Picture:
            return Picture.of(images.read_image(self.photograph), self.reader.pipeline(self.photograph))

        return self.reader.kept(f"{self.name} picture", read)

    @cached_property
    def behind(self) -> np.ndarray:
        """The attacker's own face, which shows beyond the picture's edges."""

        def render() -> np.ndarray:
            identity = Identity.draw(48, crc32(self.name.encode()), vessels=Vessels.none())
            return living.follow(identity, [(0, 0)], np.random.default_rng(0))[0].image

        return self.reader.kept(f"{self.name} behind", render)


@dataclass(frozen=True)
class Attacker:
    """Makes one `kind` of attack with an owner's picture."""

    owner: Owner
    kind: str

    def answer(self, targets: Sequence[tuple[int, int]], index: int, take: int, rng: np.random.Generator) -> bytes:
        """The frame for one of the `targets`."""
        name = f"{self.owner.name} {self.kind}"
        x, y = targets[index]

        def make() -> bytes:
            plan = Plan(*np.random.default_rng(crc32(name.encode())).random(2).tolist())
            shown = attacks.ALL[self.kind](self.owner.picture, -complex(x, y), plan)
            return attacks.filmed(shown, self.owner.behind, np.random.default_rng([x + 1, y + 1, take]))

        return self.owner.reader.kept(f"{name} {x} {y} {take}", make)
