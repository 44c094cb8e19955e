"""Rendered datasets on disk, in SBVPI's layout."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from sclera_keras.datasets.synthetic.capture import FRAME, Capture
from sclera_keras.datasets.synthetic.identity import Identity
from sclera_keras.datasets.synthetic.marks import Mark
from sclera_keras.datasets.synthetic.render import Rendering, render
from sclera_keras.eye import GAZES
from sclera_keras.io import images
from sclera_keras.io.files import replacing

Cast = Callable[[int, int, str], Identity]  # who is photographed, from a seed, a subject and a side
Shoot = Callable[[np.random.Generator, str, tuple[int, int], bool], Capture]  # as `Capture.draw`

_MARKED_JPEG_QUALITY = 95
_MARKER = ".rendered"
_CAPTURE_STREAM = 1  # ends a generator's seed, so that these draws differ from others with the same numbers


def is_rendered(folder: Path) -> bool:
    """Whether `write_eye` wrote there. Its files have SBVPI's names, and a report must not take them for SBVPI's."""
    return (folder / _MARKER).exists()


def subject_and_side(index: int) -> tuple[int, str]:
    """Eyes are numbered from 0: the "L" and then the "R" of subjects 1, 2 and so on."""
    return index // 2 + 1, "LR"[index % 2]


def captures_of(
    seed: int, index: int, per_gaze: int, size: tuple[int, int] = FRAME, harsh: bool = False, draw: Shoot = Capture.draw
) -> Iterator[tuple[str, Capture]]:
    """Each file stem, such as "1L_s_2", and capture of eye `index`. A larger `per_gaze` keeps the earlier ones."""
    subject, side = subject_and_side(index)
    for number in range(1, per_gaze + 1):
        for gaze_index, gaze in enumerate(GAZES):
            rng = np.random.default_rng([seed, index, gaze_index, number, _CAPTURE_STREAM])
            stem = f"{subject}{side}_{gaze[0]}_{number}"
            yield stem, draw(rng, gaze, size, harsh)


def write_eye(
    folder: Path,
    index: int,
    seed: int = 0,
    per_gaze: int = 4,
    size: tuple[int, int] = FRAME,
    harsh: bool = False,
    cast: Cast = Identity.draw,
    gazes: Collection[str] = GAZES,
    draw: Shoot = Capture.draw,
    mark: Mark | None = None,
) -> None:
    """Write eye `index` as `<subject>/<stem>.jpg`, each photograph with its `_sclera`, `_iris` and `_vessels` mask.

    `cast` gives the identity, and `draw` each capture. Leaving out one of the `gazes` does not change the others. A
    `mark` goes on every photograph, and on no mask.
    """
    subject, side = subject_and_side(index)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    identity = cast(seed, subject, side)
    for stem, capture in captures_of(seed, index, per_gaze, size, harsh, draw):
        if capture.gaze in gazes:
            rendering = render(identity, capture)
            if mark:
                jpeg = images.encode_jpeg(mark.apply(rendering.image), _MARKED_JPEG_QUALITY)
                rendering = replace(rendering, jpeg=jpeg)
            _write_rendering(rendering, folder / str(subject), stem)


def _write_rendering(rendering: Rendering, folder: Path, stem: str) -> None:
    images.write_png(folder / f"{stem}_sclera.png", rendering.sclera)
    images.write_png(folder / f"{stem}_iris.png", rendering.iris)
    images.write_png(folder / f"{stem}_vessels.png", rendering.vessels)
    with replacing(folder / f"{stem}.jpg", durable=False) as draft:
        draft.write_bytes(rendering.jpeg)
