"""Tiles for the scanner and crops for the inspector, cut afresh from the `scenes` at every step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from experiments import real_data
from experiments.finder import scenes
from experiments.finder.mining import false_proposals, runnable
from experiments.finder.objectives import InspectionExample, ScanExample
from sclera_keras.errors import InputError
from sclera_keras.io.cutting import Cut, turn
from sclera_keras.io.files import read_arrays
from sclera_keras.pipeline.finder.outputs import CROP_IRIS, CROP_SIDE, SCAN_IRIS, SCAN_STRIDE
from sclera_keras.training.material import Arrays, ExampleReader, Workspace

_TILE_SIDE = 80
_SCAN_SIZES = 0.72  # an iris within this of `SCAN_IRIS`, in logarithms, must be found
_SCAN_TOLERANCE = 1.25  # and one beyond this must not
_DECOY_SHARE = 0.3  # of the examples from a scene that has an eye
_PROPOSED_DECOYS = 0.7  # of the inspector's. The others are dark spots.
_CLOSE_UP_TILES = 0.25
_CLOSE_UP_CROPS = 0.6
_FILLED = 254  # in the fourth channel: inside the frame, but showing nothing of the scene
_OVERLAP = 1.0  # iris widths: a decoy that is nearer than this to an iris of about its size is that iris


class _Scene(NamedTuple):
    image: np.ndarray  # RGB, and a fourth channel of 255
    eyes: np.ndarray
    decoys: np.ndarray


Cutter = Callable[[_Scene, np.random.Generator], tuple]


@dataclass(frozen=True)
class FinderMaterial:
    """One kind of scene, cut for one of the two networks. It is a `sclera_keras.training.material.Material`.

    Attributes:
        network: Whose examples it gives.
        kind: The name of a function in `scenes`.
        part: The London subjects whose faces or skin it shows.
        first: The number of the first scene.
    """

    network: Literal["scanner", "inspector"]
    kind: Literal["london_face", "macro", "rendered_eye", "no_eye"]
    part: real_data.TrainingPart = "train"
    first: int = 0

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        if count is None:
            raise InputError("scenes have no end: give their pool a count")
        makers: dict[str, Callable[[int], Arrays]] = {
            "london_face": partial(scenes.london_face, real_data.london_faces(self.part)),
            "macro": partial(scenes.macro, real_data.macros("train")),
            "rendered_eye": partial(scenes.rendered_eye, [crop for crop, _ in real_data.london(self.part)]),
            "no_eye": scenes.no_eye,
        }
        numbers = range(self.first, self.first + count)
        files = workspace.files(f"finder-{self.kind}-{self.part}", numbers, makers[self.kind])
        if self.network == "scanner":
            return _Reader(files, _scan_example)
        if self.kind == "macro":  # it is all eye, so the scanner has nothing in it to mistake
            return _Reader(files, _inspection_example)
        scanner = workspace.networks["scanner"]
        mine = partial(false_proposals, runnable(scanner), dict(zip(numbers, files, strict=True)))
        name = f"finder-{self.kind}-{self.part}-proposals-{scanner.digest[:12]}"
        return _Reader(files, _inspection_example, workspace.files(name, numbers, mine, parallel=False))


@dataclass(frozen=True)
class _Reader:
    files: Sequence[Path]
    cutter: Cutter
    proposals: Sequence[Path] = ()

    def __len__(self) -> int:
        return len(self.files)

    def read(self, index: int, rng: np.random.Generator) -> tuple:
        scene = _scene_in(self.files[index])
        if self.proposals and rng.random() < _PROPOSED_DECOYS:
            proposed = _proposals_in(self.proposals[index])
            if len(proposed):  # the likelier, the more often
                chances = 1 / (1 + np.exp(-proposed[:, 3].astype(float)))
                scene = scene._replace(decoys=proposed[rng.choice(len(proposed), 1, p=chances / chances.sum()), :3])
        return self.cutter(scene, rng)


@cache
def _proposals_in(file: Path) -> np.ndarray:
    return read_arrays(file)["proposals"]


@cache  # about 3 GB in all. Reading a scene would take longer than learning from it.
def _scene_in(file: Path) -> _Scene:
    arrays = read_arrays(file)
    decoys = arrays["decoys"]
    for x, y, radius, *_ in arrays["eyes"]:
        is_near = np.hypot(decoys[:, 0] - x, decoys[:, 1] - y) < 2 * _OVERLAP * np.maximum(radius, decoys[:, 2])
        decoys = decoys[~is_near]
    return _Scene(cv2.cvtColor(arrays["image"], cv2.COLOR_RGB2RGBA), arrays["eyes"], decoys)


def _scan_example(scene: _Scene, rng: np.random.Generator) -> ScanExample:
    (x, y, radius, *_), is_eye = _subject(scene, rng)
    step = 2 * radius / SCAN_IRIS * np.exp(rng.uniform(-_SCAN_SIZES, _SCAN_SIZES)) * turn(_tilt(rng))
    centre = complex(x, y) + step * _TILE_SIDE * complex(*rng.uniform(-0.42, 0.42, 2))
    cut = Cut(centre, step, (_TILE_SIDE, _TILE_SIDE))
    picture = cut.of(scene.image)
    if rng.random() < _CLOSE_UP_TILES:
        _frame(picture, cut, complex(x, y), radius, scene.eyes[0, 3] if is_eye else rng.uniform(0, 360), rng)

    cells = _TILE_SIDE // SCAN_STRIDE
    cell_centres = np.arange(cells) + 0.5 + 1j * (np.arange(cells)[:, None] + 0.5)
    targets = np.zeros((cells, cells, 5), np.float32)
    targets[..., -1] = 1
    for x, y, radius, *_ in scene.eyes:
        place = cut.from_picture(complex(x, y))
        size = np.log(2 * radius / abs(step) / SCAN_IRIS)
        offsets = place / SCAN_STRIDE - cell_centres
        if abs(size) < _SCAN_TOLERANCE:
            spread = max(1, radius / abs(step) / SCAN_STRIDE)
            targets[..., -1] *= (1 - np.exp(-0.5 * np.abs(offsets / spread) ** 2)) ** 2
        is_inside = min(place.real, place.imag) >= 0 and max(place.real, place.imag) < _TILE_SIDE
        if is_inside and abs(size) <= _SCAN_SIZES and picture[int(place.imag), int(place.real), 3] > _FILLED:
            cell = int(place.imag) // SCAN_STRIDE, int(place.real) // SCAN_STRIDE
            targets[cell] = (1, offsets[cell].real, offsets[cell].imag, size, 0)
    if rng.random() < 0.5:
        return ScanExample(picture[:, ::-1], targets[:, ::-1] * np.array([1, -1, 1, 1, 1], np.float32))
    return ScanExample(picture, targets)


def _inspection_example(scene: _Scene, rng: np.random.Generator) -> InspectionExample:
    (x, y, radius, *pose), is_eye = _subject(scene, rng)
    eye_tilt, is_left = pose if is_eye else (0, 0)
    # A first look is as rough as a proposal, and at any tilt. A second is nearly centred, and level or upside down.
    is_first_look = rng.random() < 0.5
    error = rng.normal(0, (0.22, 0.22, 0.35) if is_first_look else (0.08, 0.08, 0.1))
    tilt = _tilt(rng) if is_first_look else rng.normal(0, 10) + 180 * (rng.random() < 0.25)
    step = 2 * radius / CROP_IRIS * np.exp(-error[2]) * turn(eye_tilt - tilt)
    cut = Cut(complex(x, y) - step * CROP_IRIS * complex(*error[:2]), step, (CROP_SIDE, CROP_SIDE))
    picture = cut.of(scene.image)
    if rng.random() < _CLOSE_UP_CROPS:
        _frame(picture, cut, complex(x, y), radius, eye_tilt, rng)

    if rng.random() < 0.5:
        picture = picture[:, ::-1]
        error[0], tilt, is_left = -error[0], -tilt, 1 - is_left
    direction, axis = turn(tilt), turn(2 * tilt)
    targets = [1, *error, direction.real, direction.imag, axis.real, axis.imag, is_left]
    return InspectionExample(picture, np.array(targets, np.float32) * np.float32(is_eye))


def _subject(scene: _Scene, rng: np.random.Generator) -> tuple[list[float], bool]:
    """A row of the eyes or of the decoys, and whether it is an eye."""
    is_eye = bool(len(scene.eyes)) and (not len(scene.decoys) or rng.random() > _DECOY_SHARE)
    rows = scene.eyes if is_eye else scene.decoys
    return rows[rng.integers(len(rows))].tolist(), is_eye


def _tilt(rng: np.random.Generator) -> float:
    """Half of all pictures are near a multiple of 90°, and most of those upright."""
    return rng.uniform(0, 360) if rng.random() < 0.5 else rng.normal(0, 10) + 90 * rng.choice([0, 0, 0, 1, 2, 3])


def _frame(
    picture: np.ndarray, cut: Cut, subject: complex, radius: float, tilt: float, rng: np.random.Generator
) -> None:
    """Blank what a close-up of the subject would leave out of the `cut`. Its frame may cross the iris itself."""
    left, right = radius * np.exp(rng.triangular(np.log(1.1), np.log(2.1), np.log(6), 2))
    top, bottom = radius * np.exp(rng.triangular(np.log(0.8), np.log(1.3), np.log(4), 2))
    lean = turn(tilt + rng.normal(0, 10))
    corners = subject + lean * np.array([-left - 1j * top, right - 1j * top, right + 1j * bottom, -left + 1j * bottom])
    in_cut = np.array([cut.from_picture(corner) for corner in corners])
    inside = np.zeros(cut.size, np.uint8)
    cv2.fillConvexPoly(inside, np.column_stack([in_cut.real, in_cut.imag]).astype(np.int32), (1,))
    grey = rng.integers(256)  # an editor fills the corners of a picture that it has turned
    picture[inside == 0] = 0 if rng.random() < 0.75 else (grey, grey, grey, _FILLED)
