"""Rendered people who answer challenges, from a pool of frames for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from experiments.benchmarks.liveness.remembering import RememberingReader
from sclera_keras.datasets.synthetic import Identity, lifelike
from sclera_keras.datasets.synthetic.living import Sitting

BLINKS = 0.03  # of all frames, retakes too
LAGS = 0.03
_SEED = 47  # no preset was trained on it
_ENROLLED_AT = ((-1, 0), (1, 0), (0, 1))
_ENROLLED_IRIS = 140


@dataclass(frozen=True)
class Person:
    """One `lifelike` eye in one sitting. People from 0 to 159 set the check's limits, and later ones measure it."""

    reader: RememberingReader
    number: int
    iris_width: int
    visit: int = 0
    is_plain: bool = False  # the renderer's ordinary eye, whose vessels are redder

    @cached_property
    def identity(self) -> Identity:
        draw = Identity.draw if self.is_plain else lifelike.identity
        return draw(_SEED, self.number, "LR"[self.number % 2])

    @cached_property
    def sitting(self) -> Sitting:
        size = 5 * self.iris_width, round(3.5 * self.iris_width)
        return Sitting.draw(np.random.default_rng([_SEED, self.number, self.visit]), size, self.iris_width)

    def frame(self, target: Sequence[float], take: int = 0, opening: float = 1.0) -> bytes:
        """A JPEG of the eye on a `target`. Each `take` has its own movement of the head, and noise."""
        key = [self.number, self.visit, self.iris_width, take, *(round(10 * (each + 1)) for each in (*target, opening))]
        rng = np.random.default_rng(key)
        name = f"plain {key}" if self.is_plain else str(key)
        return self.reader.kept(name, lambda: self.sitting.look(self.identity, target, rng, opening).jpeg)

    def answer(self, targets: Sequence[tuple[int, int]], index: int, take: int, rng: np.random.Generator) -> bytes:
        """The frame for one of the `targets`, which a blink or lag may spoil."""
        luck = rng.random()
        if luck < BLINKS:
            return self.frame((0, 0), opening=rng.choice([0.1, 0.45]))
        if luck < BLINKS + LAGS:
            return self.frame(targets[index - 1] if index else (0, 0))
        return self.frame(targets[index], take)

    def enrolment(self) -> list[bytes]:
        """Three frames from another day, under another camera and light."""
        earlier = Person(self.reader, self.number, _ENROLLED_IRIS, visit=1, is_plain=self.is_plain)
        return [earlier.frame(target) for target in _ENROLLED_AT]
