"""The demo's experiment: a few rendered eyes, read and compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.eye import Eye
from sclera_keras.io.parallel import Progress, ordered_map, silently
from sclera_keras.pipeline import EyeReader

_EYE_LETTERS = "ABC"
_SHOTS_PER_EYE = 2
_CAPTURE_STREAM = 7  # ends the seed of each capture; another number gives other photographs
_MATCHER_NAMES = ("geometric", "scleranet")


@dataclass(frozen=True)
class Shot:
    """One rendered photograph.

    Attributes:
        name: Its eye's letter and a number, such as "A1".
        image: RGB uint8 (rows, columns, 3).
        eye: What was found in it.
    """

    name: str
    image: np.ndarray
    eye: Eye


class ShotPair(NamedTuple):
    """Two shots, compared.

    Attributes:
        reference: The name of the earlier.
        probe: The name of the later.
        genuine: Whether they show one eye.
        scores: By the matcher's name. Higher is more alike, and NaN means that a shot is unusable.
    """

    reference: str
    probe: str
    genuine: bool
    scores: dict[str, float]


def take_shots(reader: EyeReader, seed: int = 0, progress: Progress = silently) -> list[Shot]:
    """Render and read two photographs each of three eyes that look ahead.

    Args:
        reader: A pipeline, or a served one.
        seed: Chooses the eyes and their photographs.
        progress: Told of each photograph.

    Returns:
        The shots A1, A2, B1, B2, C1 and C2.
    """

    def shoot(index: int) -> Shot:
        subject, number = divmod(index, _SHOTS_PER_EYE)
        rng = np.random.default_rng([seed, subject, number, _CAPTURE_STREAM])
        image = render(Identity.draw(seed, subject), Capture.draw(rng, "straight")).image
        return Shot(f"{_EYE_LETTERS[subject]}{number + 1}", image, reader(image))

    count = len(_EYE_LETTERS) * _SHOTS_PER_EYE
    return list(progress(ordered_map(shoot, range(count)), count, "Rendering and reading eyes"))


def compare_shots(reader: EyeReader, shots: Sequence[Shot]) -> list[ShotPair]:
    """Score every pair of shots with the geometric matcher and with ScleraNET.

    Args:
        reader: The one that read them.
        shots: From `take_shots`.

    Returns:
        Each pair once, in the order of `itertools.combinations`.
    """
    pairs = []
    for reference, probe in combinations(shots, 2):
        genuine = reference.name[0] == probe.name[0]
        scores = {matcher: reader.compare(reference.eye, probe.eye, matcher) for matcher in _MATCHER_NAMES}
        pairs.append(ShotPair(reference.name, probe.name, genuine, scores))
    return pairs
