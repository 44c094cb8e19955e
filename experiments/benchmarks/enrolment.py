"""Whom an enrolment takes and refuses, and whether a calibration keeps its rate on other people.

FOLDER has the development close-ups, and `--infrared` the development infrared pictures.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations, compress, count, permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from experiments import real_data
from sclera_keras import Gallery
from sclera_keras.cli.console import show
from sclera_keras.datasets import read_labelled
from sclera_keras.datasets.synthetic import Identity, render
from sclera_keras.datasets.synthetic.dataset import captures_of, subject_and_side
from sclera_keras.errors import DoubtfulEnrolment, InputError
from sclera_keras.protection.keys import Key
from sclera_keras.recogniser.gallery.calibration import MIN_EYES
from sclera_keras.recogniser.gallery.identity import Likeness
from sclera_keras.traits import ReaderOptions, Sample, trait_named
from sclera_keras.traits.sclera.keys import keyed_key

_SEED = 41  # no preset was trained on it, and no limit chosen
_RENDERED_EYES = 60
_SIZE = (1200, 680)
_CALIBRATIONS = 40

Row = dict[str, object]


class Shot(NamedTuple):
    """A usable photograph."""

    person: str
    eye: str
    sample: Sample


class Galleries:
    """Makes empty galleries in a scratch `folder`."""

    def __init__(self, folder: str) -> None:
        self._paths = (Path(folder, f"{number}.db") for number in count())

    def new(self, trait: str, key: Key | None = None) -> Gallery:
        return Gallery.create(next(self._paths), trait, key)

    def take(self, key: Key | None, *enrolments: Sequence[Sample]) -> bool:
        """Whether a new gallery of the sclera stores each of the `enrolments` in turn, under one ID."""
        gallery = self.new("sclera", key)
        try:
            for samples in enrolments:
                gallery.enroll("id", *samples)
        except DoubtfulEnrolment:
            return False
        finally:
            Path(str(gallery.path)).unlink()
        return True


def _row(name: str, scheme: str, stored: Iterable[bool]) -> Row:
    outcomes = Counter(stored)
    return {"enrolment": name, "gallery": scheme, "stored": outcomes[True], "of": outcomes.total()}


def _shots(trait: str, labelled: Sequence[tuple[str, str, Path]]) -> list[Shot]:
    readings = trait_named(trait).sampler(ReaderOptions()).each([path for *_, path in labelled])
    pairs = zip(readings, labelled, strict=True)
    return [Shot(person, eye, reading.samples[0]) for reading, (person, eye, _) in pairs if reading.samples]


def _in_folder(trait: str, folder: Path) -> list[Shot]:
    return _shots(trait, [(each.subject, str(each.identity), each.path) for each in read_labelled(folder)])


def close_ups(galleries: Galleries, folder: Path) -> Iterator[Row]:
    """Real close-ups: every ordered pair of photographs, one enrolled and the other added."""
    shots = _in_folder("sclera", folder)
    owners = [(a, b) for a, b in permutations(shots, 2) if a.eye == b.eye]
    strangers = [(a, b) for a, b in permutations(shots, 2) if a.person != b.person]
    for scheme, key in {"plain": None, "keyed": keyed_key(bytes(range(32)))}.items():
        for name, pairs in {"the same eye added": owners, "a second person added": strangers}.items():
            yield _row(name, scheme, (galleries.take(key, [a.sample], [b.sample]) for a, b in pairs))
    for name, is_one_side in {
        "two people at once, one side": True,
        "two people at once, left and right": False,
    }.items():
        pairs = [(a, b) for a, b in strangers if a.person < b.person and (a.eye[-1] == b.eye[-1]) == is_one_side]
        yield _row(name, "plain", (galleries.take(None, [a.sample, b.sample]) for a, b in pairs))


def gazes(galleries: Galleries) -> Iterator[Row]:
    """Rendered eyes: a first enrolment of one photograph at each of the four gazes."""
    sampler = trait_named("sclera").sampler(ReaderOptions())
    enrolments = []
    for index in range(_RENDERED_EYES):
        identity = Identity.draw(_SEED, *subject_and_side(index))
        jpegs = [render(identity, capture).jpeg for _, capture in captures_of(_SEED, index, 1, _SIZE)]
        enrolments.append([sample for reading in sampler.each(jpegs) for sample in reading.samples])
    for scheme, key in {"plain": None, "keyed": keyed_key(bytes(range(32)))}.items():
        yield _row("four gazes at once", scheme, (galleries.take(key, samples) for samples in enrolments))


def skin(galleries: Galleries, trait: str, shots: Sequence[Shot]) -> Iterator[Row]:
    """Real photographs of the skin. Half of the people fit the key or calibrate, and the others are added in pairs."""
    people = sorted({shot.person for shot in shots})
    for scheme in ("plain", "keyed", "ksh"):
        outcomes: dict[bool, list[bool]] = {True: [], False: []}
        for fitted in (people[::2], people[1::2]):
            labelled: list[tuple[str, Any]] = [(shot.eye, shot.sample) for shot in shots if shot.person in fitted]
            gallery = galleries.new(trait, None if scheme == "plain" else Key.fit(scheme, labelled))
            if gallery.scorer().threshold is None:
                gallery.calibrate(labelled, far=0.001)
            scorer = gallery.scorer()
            likeness = Likeness.of(scorer)
            assert likeness
            others = [(shot, scorer.trait.probe(shot.sample)) for shot in shots if shot.person not in fitted]
            for (first, held), (second, added) in combinations(others, 2):
                if first.eye == second.eye or first.person != second.person:
                    outcomes[first.eye == second.eye].append(likeness.matches(added, [held.template], among=1))
        yield _row(f"{trait}: the same eye added", scheme, outcomes[True])
        yield _row(f"{trait}: a second person added", scheme, outcomes[False])


def calibration(galleries: Galleries, shots: Sequence[Shot]) -> Iterator[Row]:
    """Real infrared pictures: calibrate on the fewest people allowed, and count false matches among the others."""
    trait = trait_named("periocular")
    templates = [trait.encode(shot.sample) for shot in shots]
    scores = np.array([trait.scores(template, templates) for template in templates])
    people, eyes = np.array([shot.person for shot in shots]), np.array([shot.eye for shot in shots])
    rng = np.random.default_rng(0)
    for far in (0.05, 0.01, 0.001):
        rates = []
        for _ in range(_CALIBRATIONS):
            is_chosen = np.isin(people, rng.choice(np.unique(people), MIN_EYES // 2, replace=False))
            labelled = [(shot.eye, shot.sample) for shot in compress(shots, is_chosen)]
            try:
                threshold = galleries.new("periocular").calibrate(labelled, far).threshold
            except InputError:
                continue
            rates.append(np.mean(scores[np.outer(~is_chosen, ~is_chosen) & (eyes[:, None] < eyes)] >= threshold))
        yield {
            "rate asked": far,
            "refused": _CALIBRATIONS - len(rates),
            "kept the rate": int(np.sum(np.array(rates) <= far)),
            "of": len(rates),
            "median rate": float(np.median(rates)),
        }


def main() -> None:
    """Print a table for each part."""
    parts = ["close-ups", "gazes", "skin", "calibration"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--infrared", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        galleries = Galleries(scratch)
        infrared = _in_folder("periocular", options.infrared) if {"skin", "calibration"} & {*options.parts} else []
        for part in options.parts:
            if part == "close-ups":
                rows = close_ups(galleries, options.folder)
            elif part == "gazes":
                rows = gazes(galleries)
            elif part == "calibration":
                rows = calibration(galleries, infrared)
            else:
                faces = [(face.stem[:3], face.stem[:3], face) for face in real_data.london_faces("train")]
                aligned = skin(galleries, "periocular-aligned", _shots("periocular-aligned", faces))
                rows = chain(skin(galleries, "periocular", infrared), aligned)
            show(None, as_json=False, rows=list(rows))
            print(flush=True)


if __name__ == "__main__":
    main()
