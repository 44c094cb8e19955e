"""The trait `periocular-aligned` on real whole faces: neutral against smiling, each moved, turned and rescaled."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from experiments import real_data
from experiments.benchmarks.close_ups.trials import Row
from sclera_keras.datasets.synthetic.degradation import Degradation
from sclera_keras.io import images
from sclera_keras.io.cutting import Cut, turn
from sclera_keras.metrics import Scores
from sclera_keras.metrics.thresholds import DEFAULT_PAIR_FAR, Threshold, fit_threshold
from sclera_keras.protection.bsif import Periocular
from sclera_keras.protection.keys import HASHERS, Key
from sclera_keras.traits import ReaderOptions, Trait, trait_named

TRAIT = trait_named("periocular-aligned")
_COPIES = 3  # of each test photograph
Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


class Shot(NamedTuple):
    """One copy of a photograph, as read."""

    subject: str
    is_smiling: bool
    sample: Periocular


def moved(face: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """By up to a tenth of its side, turned by up to 30°, and at 0.6 to 1.2 times its size."""
    side = len(face)
    step = turn(rng.uniform(-30, 30)) / rng.uniform(0.6, 1.2)
    centre = side * complex(*rng.uniform(0.4, 0.6, 2))
    return Cut(centre, step, (round(side / abs(step)),) * 2).of(face, cv2.BORDER_REPLICATE)


def from_any_camera(face: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`moved`, with another exposure and white balance, through a camera of its own."""
    gains = np.float32(rng.uniform(0.5, 1.2) * rng.uniform(0.9, 1.1, 3))
    return Degradation.draw(rng, zoom=1).apply(np.clip(moved(face, rng) * gains, 0, 255), rng)


def shots(part: str, change: Change, copies: int) -> list[Shot]:
    """Read so many `copies` of each face of one `part` of the London subjects, each after its own `change`."""
    sampler = TRAIT.sampler(ReaderOptions())
    read = []
    for path in real_data.london_faces(part):
        face = images.read_image(path)
        for copy in range(copies):
            rng = np.random.default_rng([*map(int, path.stem.split("_")), copy])
            read.append(Shot(path.stem[:3], path.stem.endswith("08"), sampler.frame(change(face, rng)).samples[0]))
    return read


def scores_of(trait: Trait[Periocular], read: Sequence[Shot]) -> Scores:
    """Each neutral shot against each smiling one, by `trait`. A refused one gives NaN."""
    usable = [shot for shot in read if not shot.sample.fault]
    templates = {id(shot): trait.encode(shot.sample) for shot in usable}
    genuine: list[float] = []
    impostor: list[float] = []
    for neutral, smiling in product(read, read):
        if smiling.is_smiling and not neutral.is_smiling:
            pair = [templates.get(id(shot)) for shot in (neutral, smiling)]
            score = trait.scores(pair[0], [pair[1]])[0] if pair[0] and pair[1] else np.nan
            (genuine if neutral.subject == smiling.subject else impostor).append(score)
    return Scores(np.array(genuine), np.array(impostor))


def aligned(part: str) -> Iterator[Row]:
    """Measure on one `part` of the London subjects. Keys, and the threshold to ship, come from the training part."""
    training = shots("train", from_any_camera, copies=1) + shots("train", moved, copies=1)
    labelled = [(shot.subject, shot.sample) for shot in training]
    assert TRAIT.protection
    traits = {"plain": TRAIT} | {scheme: TRAIT.protection.under(Key.fit(scheme, labelled)) for scheme in HASHERS}
    strangers = scores_of(TRAIT, training).impostor
    print(f"For the training subjects: {fit_threshold(strangers[~np.isnan(strangers)], DEFAULT_PAIR_FAR)}\n")
    for change in (moved, from_any_camera):
        read = shots(part, change, _COPIES)
        for name, trait in traits.items():
            assert isinstance(trait.default_threshold, Threshold)
            scores = scores_of(trait, read).failures_rejected()
            owners, strangers = (each >= trait.default_threshold.value for each in (scores.genuine, scores.impostor))
            yield {
                "faces": change.__name__.replace("_", " "),
                "gallery": name,
                "usable": f"{sum(not shot.sample.fault for shot in read)} of {len(read)}",
                "EER %": f"{100 * scores.eer:.1f}",
                "owners in": f"{owners.sum()} of {len(owners)}",
                "strangers in": f"{strangers.sum()} of {len(strangers)}",
            }
