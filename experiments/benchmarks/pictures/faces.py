"""The finder on real whole faces, against the London set's own iris points."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from experiments import real_data
from experiments.benchmarks.close_ups import pictures
from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.pictures.footage import tilting
from experiments.finder.scenes import backdrop_of
from sclera_keras.datasets.synthetic.degradation import Degradation
from sclera_keras.io import images, video
from sclera_keras.io.cutting import Cut
from sclera_keras.pipeline.finder import find_people

_TOLERANCE = 1 / 3  # of the iris's width
_LARGE = (3000, 4000)
_FRAMES_APART = 5


@dataclass(frozen=True)
class Face:
    """A photograph, and the truth about it.

    Attributes:
        image: RGB uint8 (rows, columns, 3).
        centres: Of the `right` and the `left` iris, as x + iy.
        width: Of an iris.
    """

    image: np.ndarray
    centres: dict[str, complex]
    width: float

    @classmethod
    def of(cls, path: Path) -> "Face":
        """One of `real_data.london_faces`."""
        irises = real_data.london_irises(path)
        centres = {side: complex(iris.x, iris.y) for side, iris in irises.items()}
        return cls(images.read_image(path), centres, sum(iris.radius for iris in irises.values()))

    @property
    def darkness(self) -> float:
        """Of its skin: the negated median grey of the nose and cheeks."""
        right, left = self.centres["right"], self.centres["left"]
        cheeks = Cut((right + left) / 2 + 0.4j * (left - right), (left - right) / 100, (20, 120))
        return -float(np.median(cheeks.of(self.image)))

    def through(self, cut: Cut, border: int = cv2.BORDER_CONSTANT) -> "Face":
        """What a `cut` shows of it."""
        centres = {side: cut.from_picture(centre) for side, centre in self.centres.items()}
        return Face(cut.of(self.image, border), centres, self.width / abs(cut.step))

    def is_found(self) -> tuple[bool, int]:
        """Whether the nearest person has both its eyes, each with its side; and how many other eyes were found."""
        people = find_people(self.image)
        nearest = people[0] if people else ()
        right = sum(abs(eye.centre - self.centres.get(eye.side, np.inf)) < _TOLERANCE * self.width for eye in nearest)
        return right == 2, sum(map(len, people)) - min(len(nearest), 2)


Change = Callable[[Face, np.random.Generator], Face]


def _turned(degrees: float | None, zoom: float, face: Face, rng: np.random.Generator) -> Face:
    return face.through(tilting(face.image, rng.uniform(0, 360) if degrees is None else degrees, zoom))


def _relit(gains: tuple[float, ...], noise: float, face: Face, rng: np.random.Generator) -> Face:
    lit = np.clip(face.image * np.array(gains, np.float32), 0, 255).astype(np.uint8)
    return replace(face, image=Degradation(noise=noise, grain=0.6, jpeg_quality=85).apply(lit, rng))


def _lit_from_one_side(face: Face, rng: np.random.Generator) -> Face:
    columns = np.arange(face.image.shape[1])
    gains = np.interp(columns, [face.centres["right"].real, face.centres["left"].real], rng.permutation([0.25, 1.2]))
    return replace(face, image=np.clip(face.image * gains[:, None], 0, 255).astype(np.uint8))


def _out_of_focus(face: Face, rng: np.random.Generator) -> Face:
    return replace(face, image=Degradation(blur=3, noise=3, jpeg_quality=60).apply(face.image, rng))


@cache
def _rooms() -> list[np.ndarray]:
    return list(pictures.scenes())


def _in_another_room(face: Face, rng: np.random.Generator) -> Face:
    room = cv2.resize(_rooms()[rng.integers(len(_rooms()))], face.image.shape[1::-1])
    wall = cv2.resize(backdrop_of(cv2.resize(face.image, None, fx=0.5, fy=0.5)), face.image.shape[1::-1])
    return replace(face, image=cv2.blendLinear(room, face.image, wall, 1 - wall))


def _far_off(face: Face, rng: np.random.Generator) -> Face:
    step = face.width / 20
    centre = face.centres["left"] + step * complex(rng.uniform(-1500, 1500), rng.uniform(-1000, 1000))
    return face.through(Cut(centre, step, _LARGE), cv2.BORDER_REPLICATE)


def _eyes_alone(face: Face, rng: np.random.Generator) -> Face:
    right, left = face.centres["right"], face.centres["left"]
    return face.through(Cut((right + left) / 2, abs(left - right) / 1000, (700, 1800)))


CHANGES: dict[str, Change] = {
    "upright": partial(_turned, 0, 1),
    "upright, half size": partial(_turned, 0, 0.5),
    "sideways": partial(_turned, 90, 1),
    "sideways, half size": partial(_turned, -90, 0.5),
    "upside down": partial(_turned, 180, 1),
    "at any tilt": partial(_turned, None, 0.75),
    "a fifth of the light, with noise": partial(_relit, (0.2, 0.2, 0.2), 4),
    "overexposed": partial(_relit, (1.8, 1.8, 1.8), 0),
    "warm light": partial(_relit, (1.2, 0.9, 0.5), 2),
    "lit from one side": _lit_from_one_side,
    "out of focus": _out_of_focus,
    "in another room": _in_another_room,
    "an iris of 20 px in 12 megapixels": _far_off,
    "both eyes fill the frame": _eyes_alone,
}


def london(part: str) -> Iterator[Row]:
    """Count the faces of one `part` of the London subjects that are found, under each of `CHANGES` and by skin tone."""
    faces = [Face.of(path) for path in real_data.london_faces(part)]
    outcomes = []
    for name, change in CHANGES.items():
        outcomes.append([change(face, np.random.default_rng(seed)).is_found() for seed, face in enumerate(faces)])
        yield _row(name, outcomes[-1])
    thirds = np.array_split(np.argsort([face.darkness for face in faces]), 3)
    for name, third in zip(("lightest", "middle", "darkest"), thirds, strict=True):
        yield _row(f"all of these, {name} third", [each[index] for each in outcomes for index in third])


def others() -> Iterator[Row]:
    """The selfies, and pictures with no eye."""
    selfies = [find_people(images.read_image(path)) for path in sorted(real_data.root().glob("faces/tilted/*.jpg"))]
    yield _row("tilted selfies", [(bool(people) and len(people[0]) == 2, len(people[1:])) for people in selfies])
    frames = list(video.read_frames(real_data.root() / "video" / "bottles.mp4"))[::_FRAMES_APART]
    for name, group in {"bottles": [frame[..., ::-1] for frame in frames], "no eye": list(pictures.no_eyes())}.items():
        eyes = sum(len(person) for picture in group for person in find_people(picture))
        yield {"pictures": f"{name}, {len(group)} pictures", "both eyes found": "", "false eyes": eyes}


def _row(name: str, outcomes: Sequence[tuple[bool, int]]) -> Row:
    found, false_eyes = np.sum(outcomes, axis=0)
    return {"pictures": name, "both eyes found": f"{found} of {len(outcomes)}", "false eyes": int(false_eyes)}
