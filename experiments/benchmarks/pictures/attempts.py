"""Real close-ups through a gallery: any way up, as video, and two to a picture. An eye enrols its first photograph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.pictures import footage
from sclera_keras import Pipeline, Recogniser
from sclera_keras.datasets import read_labelled
from sclera_keras.io import images
from sclera_keras.io.images import Photograph
from sclera_keras.traits import ReaderOptions, trait_named


class Door:
    """Galleries of a folder's close-ups, whose names give subject and side, and the photographs left to try."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.scratch = scratch
        self.pipeline = Pipeline.from_preset()
        self.files: dict[tuple[str, str], list[Path]] = defaultdict(list)  # by subject, and L or R
        for record in read_labelled(folder):
            self.files[record.subject, str(record.identity)[-1]].append(record.path)
        self.subjects = sorted({subject for subject, _ in self.files})
        self._sampler = trait_named("sclera").sampler(ReaderOptions(pipeline=self.pipeline))

    @cached_property
    def by_eye(self) -> Recogniser:
        """An ID for each eye, so that a person's other eye is a stranger too."""
        return self.enrolled("eyes.db", self.pipeline)

    @cached_property
    def by_person(self) -> Recogniser:
        """An ID for each subject."""
        door = Recogniser(self.scratch / "people.db", pipeline=self.pipeline)
        for (subject, _), files in self.files.items():
            door.enroll(subject, files[0], force=True)  # one eye at a time
        return door

    def enrolled(self, name: str, pipeline: Pipeline) -> Recogniser:
        """A gallery of this `name` with an ID for each eye, as this `pipeline` reads it."""
        door = Recogniser(self.scratch / name, pipeline=pipeline)
        for eye, files in self.files.items():
            door.enroll("".join(eye), files[0])
        return door

    def probes(self, most: int | None = None) -> Iterator[tuple[str, np.ndarray]]:
        """Up to `most` of each eye's other photographs, after its ID."""
        for eye, files in self.files.items():
            yield from (("".join(eye), images.read_image(file)) for file in files[1:][:most])

    def row(self, name: str, door: Recogniser, attempts: Iterable[tuple[str, Photograph]]) -> Row:
        """Try each of the `attempts`, which follow their owner's ID, against every ID of a `door`. Give it a `name`."""
        outcomes: dict[bool, list[bool]] = {True: [], False: []}  # by whether it is the owner
        closest = -np.inf
        for owner, attempt in attempts:
            (reading,) = self._sampler.each([attempt])
            for eye_id in door.gallery.ids():
                decision = door.gallery.verify_attempt(eye_id, reading.samples) if reading.samples else None
                outcomes[eye_id == owner].append(bool(decision))
                if decision is not None and eye_id != owner:
                    closest = max(closest, decision.score - decision.threshold)
        owners, strangers = (f"{sum(outcomes[each])} of {len(outcomes[each])}" for each in (True, False))
        return {"attempt": name, "owners in": owners, "strangers in": strangers, "nearest miss": f"{-closest:.1f}"}


def any_way_up(door: Door) -> Iterator[Row]:
    """Real close-ups in each orientation, and at any tilt."""
    probes = list(door.probes())
    for name in footage.orientations(probes[0][1]):
        yield door.row(name, door.by_eye, ((owner, footage.orientations(image)[name]) for owner, image in probes))
    rng = np.random.default_rng(0)
    tilted = [(owner, footage.tilting(image, rng.uniform(0, 360)).of(image)) for owner, image in probes]
    yield door.row("any tilt", door.by_eye, tilted)
    yield door.row("any tilt, mirrored", door.by_eye, ((owner, image[:, ::-1]) for owner, image in tilted))


def several(door: Door) -> Iterator[Row]:
    """Real close-ups as shaky clips with eight sharp frames, and both eyes of a subject in one picture."""
    clips = (
        (owner, footage.shaky_clip(door.scratch / "clip.mp4", image, seed))
        for seed, (owner, image) in enumerate(door.probes(most=1))
    )
    yield door.row("a shaky clip", door.by_eye, clips)
    pairs = [
        (subject, footage.two_eyes(*map(images.read_image, files)))
        for subject in door.subjects
        for files in zip(door.files[subject, "R"][1:], door.files[subject, "L"][1:], strict=False)
    ]
    yield door.row("two eyes, both enrolled", door.by_person, pairs)
    yield door.row("the same, mirrored", door.by_person, ((owner, image[:, ::-1]) for owner, image in pairs))
