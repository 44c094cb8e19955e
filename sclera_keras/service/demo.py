"""Rendered eyes for `serve --demo`."""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.datasets.synthetic.living import Sitting
from sclera_keras.io.parallel import ordered_map
from sclera_keras.recogniser import Recogniser
from sclera_keras.service.settings import SampleEye

_SEED = 15
_SIZE = (900, 520)
_IRIS_WIDTH = 300
_ANN, _BEN = "sample-ann", "sample-ben"
_LIVING_SIZE = (720, 480)
_LIVING_IRIS_WIDTH = 160


class _Shot(NamedTuple):
    subject: int
    number: int
    defocus: float | None = None  # in iris widths


_ENROLLED = [_Shot(0, number) for number in range(3)]
_OFFERED = {  # name, label, use and ID
    ("same", "The same eye", "verify", _ANN): _Shot(0, 3),
    ("stranger", "A stranger", "verify", _ANN): _Shot(1, 0),
    ("blurred", "Out of focus", "verify", _ANN): _Shot(0, 4, defocus=0.04),
    ("new", "A new person", "enroll", _BEN): _Shot(1, 1),
    ("again", "Someone enrolled", "enroll", "sample-cy"): _Shot(0, 5),
}


def prepare_demo(recogniser: Recogniser) -> list[SampleEye]:
    """Enrol one rendered eye with a `recogniser`, and return others that give each kind of answer.

    The `living` ones are the enrolled eye at each gaze, which the page plays in place of a camera.
    """
    jpegs = list(ordered_map(_photograph, [*_ENROLLED, *_OFFERED.values()]))
    recogniser.enroll(_ANN, *jpegs[: len(_ENROLLED)])
    stills = [SampleEye(*words, jpeg) for words, jpeg in zip(_OFFERED, jpegs[len(_ENROLLED) :], strict=True)]
    return [*stills, *ordered_map(_gaze, list(product((-1, 0, 1), (-1, 0, 1))))]


def _photograph(shot: _Shot) -> bytes:
    capture = Capture.draw(np.random.default_rng([_SEED, shot.subject, shot.number]), "straight", _SIZE)
    capture = capture.with_pose(iris_width=_IRIS_WIDTH, centre=(_SIZE[0] / 2, _SIZE[1] / 2))
    if shot.defocus:
        capture = replace(capture, camera=replace(capture.camera, defocus=shot.defocus))
    return render(Identity.draw(_SEED, shot.subject), capture).jpeg


def _gaze(target: tuple[int, int]) -> SampleEye:
    sitting = Sitting.steady(np.random.default_rng(_SEED), _LIVING_SIZE, _LIVING_IRIS_WIDTH)
    column, row = (step + 1 for step in target)
    frame = sitting.look(Identity.draw(_SEED, 0), target, np.random.default_rng([_SEED, column, row]))
    return SampleEye(f"gaze-{column}{row}", "A living eye", "living", _ANN, frame.jpeg, target)
