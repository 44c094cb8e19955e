"""Rendered datasets on disk, in SBVPI's layout."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import numpy as np

from sclera_keras.eye import GAZES
from sclera_keras.io import images
from sclera_keras.io.files import replacing
from sclera_keras.synthetic.capture import FRAME, Capture
from sclera_keras.synthetic.identity import Identity
from sclera_keras.synthetic.render import render

Cast = Callable[[int, int, str], Identity]  # from a seed, a subject and a side


_MARKER = ".rendered"


def is_rendered(folder: Path) -> bool:
    """Whether `write_eye` wrote there. Its files have SBVPI's names, and a report must not take them for SBVPI."""
    return (folder / _MARKER).exists()


def subject_and_side(index: int) -> tuple[int, str]:
    """Eyes are numbered from 0: the left, then the right, of subjects 1, 2 and so on."""
    return index // 2 + 1, "LR"[index % 2]


def captures_of(
    seed: int, index: int, per_gaze: int, size: tuple[int, int] = FRAME, harsh: bool = False
) -> Iterator[tuple[str, Capture]]:
    """The captures of one eye, each with its file's stem. Asking for more leaves the earlier ones as they were."""
    subject, side = subject_and_side(index)
    for number in range(1, per_gaze + 1):
        for place, gaze in enumerate(GAZES):
            rng = np.random.default_rng([seed, index, place, number, 1])
            yield f"{subject}{side}_{gaze[0]}_{number}", Capture.draw(rng, gaze, size, harsh)


def write_eye(
    folder: Path,
    index: int,
    seed: int = 0,
    per_gaze: int = 4,
    size: tuple[int, int] = FRAME,
    harsh: bool = False,
    cast: Cast = Identity.draw,
    gazes: Collection[str] = GAZES,
) -> None:
    """Write one eye's photographs, each with its `_sclera`, `_iris` and `_vessels` mask."""
    subject, side = subject_and_side(index)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    identity, folder = cast(seed, subject, side), folder / str(subject)
    for stem, capture in captures_of(seed, index, per_gaze, size, harsh):
        if capture.gaze not in gazes:
            continue
        rendering = render(identity, capture)
        for part, mask in (("sclera", rendering.sclera), ("iris", rendering.iris), ("vessels", rendering.vessels)):
            images.write_png(folder / f"{stem}_{part}.png", mask)
        with replacing(folder / f"{stem}.jpg", durable=False) as draft:
            draft.write_bytes(rendering.jpeg)
