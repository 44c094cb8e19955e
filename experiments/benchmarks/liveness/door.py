"""A gallery that is asked challenges with seeded paths."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Protocol

import numpy as np

from sclera_keras import Recogniser
from sclera_keras.pipeline import EyeReader
from sclera_keras.recogniser import Verification
from sclera_keras.recogniser.gallery.challenges import Challenges, Target
from sclera_keras.recogniser.liveness.paths import draw_targets


class Answerer(Protocol):
    def answer(self, targets: Sequence[Target], index: int, take: int, rng: np.random.Generator) -> bytes:
        """The frame for one of the `targets`. `take` is 1 where it is asked for again."""


class Door:
    """The gallery is new, in a `scratch` folder."""

    def __init__(self, scratch: Path, reader: EyeReader, trait: str = "sclera") -> None:
        self.recogniser = Recogniser.create(scratch / "door.db", trait, open_pipeline=lambda preset: reader)
        self._challenges = Challenges(self.recogniser.gallery.path)

    def attempt(self, eye_id: str, answerer: Answerer, seed: str) -> tuple[list[Verification], list[bytes]]:
        """Answer one challenge, with a second go if it is offered. It gives each answer, and the last frames."""
        random = Random(seed)
        challenge = self._challenges.issue(draw_targets(random))
        rng = np.random.default_rng(random.getrandbits(32))
        frames = [b""] * len(challenge.targets)
        answers: list[Verification] = []
        wanted: Sequence[int] = range(len(frames))
        while wanted:
            for index in wanted:
                frames[index] = answerer.answer(challenge.targets, index, len(answers), rng)
            answers.append(self.recogniser.verify(eye_id, *frames, challenge=challenge.id, discreet=True))
            if answers[-1].reason == "not_live" and "expired" in answers[-1].advice:
                return self.attempt(eye_id, answerer, seed)  # making the frames took too long, and now they are kept
            wanted = answers[-1].retake
        return answers, frames
