"""The periocular quality network's examples. Their labels are measured: what a fault does to two strangers' BSIF."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from experiments.presets import periocular_pictures as pictures
from experiments.presets.periocular_faults import FAULTS, Generator, spoil
from sclera_keras.io import images
from sclera_keras.protection.bsif import BITS, SIDE, Bsif
from sclera_keras.protection.quality_network import CAUSES

NO_CAUSE = -1
_FAULTS_PER_PAIR = 3
_RENDERED_SHARE = 0.35  # of the pairs
_PAIRS_PER_RENDERED_PAIR = 6
_NO_EYES_PER_PAIR = 2
_KINDS = [(CAUSES.index(cause), fault) for cause, faults in FAULTS.items() for fault in faults]


class Example(NamedTuple):
    """One picture, with its labels. `protection.quality.TextureQuality` defines the two measures."""

    grey: np.ndarray
    is_eye: bool = True
    shared_texture: float = 0.0
    convergence: float = 0.0
    cause: int = NO_CAUSE


def examples(pairs: int, seed: int) -> Iterator[Example]:
    """For each pair of eyes: two sound pictures, six spoilt ones and two of no eye, as `Bsif` reduces them."""
    rng = np.random.default_rng(seed)
    bsif = Bsif()
    faces = pictures.london_faces()
    scenes = pictures.scenes()
    # The two eyes of a pair are taken alike, as under one camera, so that all that parts them is who they are.
    renders = [
        [pictures.rendered_eye(2 * number + eye, np.random.default_rng([seed, 1, number])) for eye in range(2)]
        for number in range(1 + pairs // _PAIRS_PER_RENDERED_PAIR)
    ]
    for number in range(pairs):
        if rng.random() < _RENDERED_SHARE:
            is_blanked = rng.random() < 0.2
            pair = [pictures.varied(eye[is_blanked], rng) for eye in renders[rng.integers(len(renders))]]
        else:
            rows = rng.choice(len(faces), 2, replace=False)
            pair = [pictures.real_eye(faces[row], np.random.default_rng([seed, 2, number])) for row in rows]
        yield from _sound_and_spoilt(pair, bsif, rng)
        for _ in range(_NO_EYES_PER_PAIR):
            picture = pictures.no_eye(faces, scenes, rng)
            if rng.random() < 0.25:
                picture = spoil(picture, _KINDS[rng.integers(len(_KINDS))][1], int(rng.integers(2**31)), rng)
            yield Example(images.grey_square(picture, SIDE), is_eye=False)


def _sound_and_spoilt(pair: list[np.ndarray], bsif: Bsif, rng: Generator) -> Iterator[Example]:
    sound = [images.grey_square(picture, SIDE) for picture in pair]
    yield from map(Example, sound)
    # A blanked or burnt-out area says nothing of who it is, so a change to it alone is not held against a fault.
    textured = [cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((9, 9), np.uint8)) > 0 for grey in sound]

    def root_histograms(greys: list[np.ndarray]) -> np.ndarray:
        counts = [
            np.concatenate([np.bincount(codes[where], minlength=2**BITS) for codes in bsif.codes(grey)])
            for grey, where in zip(greys, textured, strict=True)
        ]
        return np.sqrt(counts) / SIDE

    before = root_histograms(sound)
    for kind in rng.choice(len(_KINDS), _FAULTS_PER_PAIR, replace=False):
        cause, fault = _KINDS[kind]
        seed = int(rng.integers(2**31))
        spoilt = [images.grey_square(spoil(picture, fault, seed, rng), SIDE) for picture in pair]
        after = root_histograms(spoilt)
        moves = after - before
        lengths = np.linalg.norm(moves, axis=1) + 1e-6
        # What a fault only reshuffles differs between the two eyes, and drops out of this product.
        cosine = moves[0] @ moves[1] / lengths.prod()
        convergence = 1 - np.sum(np.diff(after, axis=0) ** 2) / (np.sum(np.diff(before, axis=0) ** 2) + 1e-6)
        for grey, length in zip(spoilt, lengths, strict=True):
            yield Example(grey, True, cosine * length**2, convergence, cause)
