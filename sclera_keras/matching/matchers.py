"""The ways to compare two eyes, by trait and name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.eye import Description
from sclera_keras.matching import features, geometric, keypoints
from sclera_keras.matching.fusion import Both, fuse
from sclera_keras.protection.bsif import Periocular
from sclera_keras.protection.distances import chi2

Sample = Description | Periocular | Both  # a photograph, read for the trait "sclera", "periocular" or "both"


@dataclass(frozen=True)
class Matcher:
    """`template` is worked out once for each sample. `scores` sets one template against many; higher is more alike."""

    template: Callable[[Any], Any]
    scores: Callable[[Any, Sequence[Any]], np.ndarray]
    needs_pictures: bool = False  # an `Eye`, where the others take a `Description`

    def score(self, first: Any, second: Any) -> float:
        """Of two templates."""
        return float(self.scores(first, [second])[0])


def _cosines(descriptor: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    return np.clip(np.stack(others) @ descriptor, -1, 1)


def _fused(template: tuple, others: Sequence[tuple]) -> np.ndarray:
    vessels, textures = zip(*others, strict=True)
    return fuse(GEOMETRIC.scores(template[0], vessels), -CHI2.scores(template[1], textures))


def _baseline(descriptor: keypoints.Descriptor) -> Matcher:
    return Matcher(lambda eye: descriptor.describe(eye.vessels), descriptor.scores, needs_pictures=True)


GEOMETRIC = Matcher(
    lambda eye: features.extract(eye.pattern),
    lambda one, others: np.array([geometric.score(one, other) for other in others]),
)
SCLERANET = Matcher(lambda eye: eye.descriptor, _cosines)
CHI2 = Matcher(lambda sample: sample.features, lambda one, others: 0 - chi2(one[None], np.stack(others))[0])
FUSED = Matcher(lambda both: (GEOMETRIC.template(both.eye), CHI2.template(both.periocular)), _fused)

# The first of each trait is its default.
MATCHERS = {
    "sclera": {"geometric": GEOMETRIC, "scleranet": SCLERANET}
    | {name: _baseline(descriptor) for name, descriptor in keypoints.DESCRIPTORS.items()},
    "periocular": {"chi2": CHI2},
    "both": {"geometric+chi2": FUSED},
}


def matcher_name(trait: str, name: str | None = None) -> str:
    """A key of `MATCHERS[trait]`: `name` once checked, or the default."""
    if trait == "both" and name in ("geometric", "chi2"):
        name = None
    if name is not None and name not in MATCHERS[trait]:
        raise InputError(f"no matcher {name!r} for the {trait} trait: expected {', '.join(MATCHERS[trait])}")
    return name or next(iter(MATCHERS[trait]))
