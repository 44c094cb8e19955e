"""A living stranger who follows the dot, while a picture of the owner is to supply the match."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from experiments.benchmarks.liveness import attacks
from experiments.benchmarks.liveness.attackers import Attacker, Owner
from experiments.benchmarks.liveness.people import Person
from sclera_keras.io import images

# For a picture laid over the stranger's eye: the columns that it covers, in iris widths from its iris; whether it is
# in one frame only; and whether it is moved with the iris.
_LAID = {
    "over one side": ((0.5, 2), False, False),
    "over one side, moved on cue": ((0.5, 2), False, True),
    "over one side, in one frame": ((0.5, 2), True, True),
    "over the whole eye, in one frame": ((-2, 2), True, True),
}
KINDS = ("as one frame", "as the second eye", *_LAID)


@dataclass(frozen=True)
class Accomplice:
    """The `stranger` must have the attacks' width of iris."""

    stranger: Person
    owner: Owner
    kind: str

    def answer(self, targets: Sequence[tuple[int, int]], index: int, take: int, rng: np.random.Generator) -> bytes:
        """The frame for one of the `targets`."""
        living = self.stranger.frame(targets[index], take)
        still = Attacker(self.owner, "still").answer([(0, 0)], 0, take, rng)
        if self.kind == "as one frame":
            return still if index == 2 else living
        if self.kind == "as the second eye":
            both = [images.read_image(each) for each in (living, still)]
            return images.encode_jpeg(np.hstack(both[:: 1 if self.stranger.identity.side == "R" else -1]), 95)
        (first, last), is_once, is_moved = _LAID[self.kind]
        if is_once and index != 2:
            return living

        eye = Owner(self.stranger.reader, f"stranger {self.stranger.number} {targets[index]} {take}", living)
        iris = self.stranger.reader.read_eyes(living)[0].iris
        shift = np.array([iris.x, iris.y]) - np.array(attacks.SIZE[::-1]) / 2
        if not is_moved:  # it keeps its place between the lids
            shift += _middle(eye.picture.opening) - _middle(self.owner.picture.opening)
        across = (np.arange(attacks.SIZE[1]) - attacks.SIZE[1] / 2) / attacks.IRIS
        piece = self.owner.picture.opening * ((across > first) & (across < last))
        matrix = np.column_stack([np.eye(2), shift])
        pixels, piece = (
            cv2.warpAffine(each, matrix, attacks.SIZE[::-1]) for each in (self.owner.picture.pixels, piece)
        )
        return images.encode_jpeg(attacks.over(images.read_image(living), pixels[..., :3], piece > 0), 95)


def _middle(mask: np.ndarray) -> np.ndarray:
    return np.argwhere(mask).mean(0)[::-1]
