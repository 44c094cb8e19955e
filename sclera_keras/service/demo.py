"""Rendered eyes for `serve --demo`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.io.parallel import ordered_map
from sclera_keras.recogniser import Recogniser
from sclera_keras.service.settings import SampleEye

_SEED = 15
_SIZE = (900, 520)
_IRIS_WIDTH = 300
_ANN, _BEN = "sample-ann", "sample-ben"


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
    """Enrol one rendered eye with a `recogniser`, and return others that give each kind of answer."""
    jpegs = list(ordered_map(_photograph, [*_ENROLLED, *_OFFERED.values()]))
    recogniser.enroll(_ANN, *jpegs[: len(_ENROLLED)])
    return [SampleEye(*words, jpeg) for words, jpeg in zip(_OFFERED, jpegs[len(_ENROLLED) :], strict=True)]


def _photograph(shot: _Shot) -> bytes:
    capture = Capture.draw(np.random.default_rng([_SEED, shot.subject, shot.number]), "straight", _SIZE)
    capture = capture.with_pose(iris_width=_IRIS_WIDTH, centre=(_SIZE[0] / 2, _SIZE[1] / 2))
    if shot.defocus:
        capture = replace(capture, camera=replace(capture.camera, defocus=shot.defocus))
    return render(Identity.draw(_SEED, shot.subject), capture).jpeg
