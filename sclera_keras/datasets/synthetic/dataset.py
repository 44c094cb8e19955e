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
_CAPTURE_STREAM = 1  # ends a generator's seed, to part these draws from others with the same numbers


def is_rendered(folder: Path) -> bool:
    """Tell a rendered dataset from SBVPI, whose file names it has. A report must not take one for the other.

    Args:
        folder: A dataset's root.

    Returns:
        Whether `write_eye` wrote there.
    """
    return (folder / _MARKER).exists()


def subject_and_side(index: int) -> tuple[int, str]:
    """Say whose eye a number stands for.

    Args:
        index: From 0: the left, then the right, of subjects 1, 2 and so on.

    Returns:
        The subject, and "L" or "R".
    """
    return index // 2 + 1, "LR"[index % 2]


def captures_of(
    seed: int, index: int, per_gaze: int, size: tuple[int, int] = FRAME, harsh: bool = False, draw: Shoot = Capture.draw
) -> Iterator[tuple[str, Capture]]:
    """Draw the captures of one eye.

    Args:
        seed: The dataset's.
        index: The eye, as for `subject_and_side`.
        per_gaze: How many at each of `GAZES`. Asking for more leaves the earlier ones as they were.
        size: The frame's (width, height), in pixels.
        harsh: As for `Capture.draw`.
        draw: Gives each capture.

    Yields:
        A file's stem, such as "1L_s_2", and its capture.
    """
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
    """Write one eye's photographs as `<subject>/<stem>.jpg`, each with its `_sclera`, `_iris` and `_vessels` mask.

    Args:
        folder: The dataset's root, which is made if need be.
        index: The eye, as for `subject_and_side`.
        seed: The dataset's.
        per_gaze: How many photographs at each gaze.
        size: Their (width, height), in pixels.
        harsh: As for `Capture.draw`.
        cast: Gives the identity.
        gazes: Which of `GAZES` to write. Leaving one out does not change the others.
        draw: Gives each capture. `lifelike.capture` goes with the `cast` `lifelike.identity`.
        mark: Goes on every photograph, and on no mask.

    Raises:
        OSError: The folder cannot be made.
        WriteError: A file cannot be written.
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
