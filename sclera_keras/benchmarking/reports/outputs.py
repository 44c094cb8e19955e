"""The files that `find` and `segment` write."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import numpy as np

from sclera_keras.benchmarking.reports.pictures import overlay
from sclera_keras.datasets.search import Found
from sclera_keras.errors import InputError
from sclera_keras.eye import Description, Eye
from sclera_keras.io import images
from sclera_keras.pipeline import EyeReader, Pipeline
from sclera_keras.pipeline.finder.frames import stills_of
from sclera_keras.pipeline.finding import level_eye


def output_stems(photographs: Sequence[Found]) -> list[Path]:
    """Name each photograph's results, so that none overwrites another even where a file system ignores case.

    A stem is the relative path with no suffix. Those that would be equal gain their suffix (`a_jpg`), then a number.
    """
    plain_stems = [found.relative.with_suffix("") for found in photographs]
    uses = Counter(_caseless(stem) for stem in plain_stems)
    taken = set(uses)
    stems = []
    for found, stem in zip(photographs, plain_stems, strict=True):
        if uses[_caseless(stem)] > 1:
            stem = _first_free(f"{stem}_{found.path.suffix[1:]}", taken)
            taken.add(_caseless(stem))
        stems.append(stem)
    return stems


def _first_free(name: str, taken: set[str]) -> Path:
    stem = Path(name)
    number = 1
    while _caseless(stem) in taken:
        number += 1
        stem = Path(f"{name}_{number}")
    return stem


def _caseless(stem: Path) -> str:
    return str(stem).casefold()


def find_to_files(reader: EyeReader, source: Path, stem: Path | None) -> list[tuple[Description, Path | None]]:
    """Find each eye in a photograph or video. Given a `stem`, write it cut out and level as `<stem>_eye<n>.png`."""
    (still,) = stills_of(source, most=1)
    eyes = [eye for eye in reader.read_eyes(still) if eye.was_found]
    if stem is None or not eyes:
        return [(eye, None) for eye in eyes]
    pixels = images.pixels_of(still)
    files = [Path(f"{stem}_eye{number}.png") for number in range(1, len(eyes) + 1)]
    for eye, file in zip(eyes, files, strict=True):
        images.write_png(file, level_eye(pixels, eye))
    return list(zip(eyes, files, strict=True))


def segment_to_files(reader: EyeReader, photograph: Path, stem: Path) -> Eye:
    """Write `<stem>_overlay.png`, `<stem>_sclera.png` and `<stem>_vessels.png` of all eyes, and return the best."""
    overlay_path = Path(f"{stem}_overlay.png")
    sclera_path = Path(f"{stem}_sclera.png")
    vessels_path = Path(f"{stem}_vessels.png")
    # Our own masks always have an overlay beside them. One without is someone's labelling.
    for path in (sclera_path, vessels_path):
        if path.exists() and not overlay_path.exists():
            raise InputError(f"{path}: a mask that `segment` did not write is in the way; choose another --out")
    image = images.read_image(photograph)
    eyes = [eye for eye in reader.read_eyes(photograph, pictures=True) if isinstance(eye, Eye)]
    for eye in eyes:
        image = overlay(image, eye)
    images.write_png(overlay_path, image)
    images.write_png(sclera_path, reduce(np.logical_or, (eye.sclera for eye in eyes)))
    images.write_png(vessels_path, reduce(np.maximum, (eye.vessels for eye in eyes)))
    return eyes[0]


def flat_stems(photographs: Sequence[Found]) -> list[Path]:
    """The bare stem of each photograph, by which a competition knows it. Two that are equal are an error."""
    first_with: dict[str, Path] = {}
    for path, _ in photographs:
        if (first := first_with.setdefault(path.stem.casefold(), path)) is not path:
            raise InputError(f"{first} and {path} would have the same name in SSBC's flat folders: rename one")
    return [Path(path.stem) for path, _ in photographs]


def segment_for_ssbc(pipeline: Pipeline, photograph: Path, out: Path, stem: Path) -> None:
    """Write the sclera as the SSBC competitions take it: `Predictions/<stem>.png` and `Binarised/<stem>.png`."""
    probability = pipeline.probability(photograph, "sclera")
    images.write_png(out / "Predictions" / f"{stem}.png", probability)
    images.write_png(out / "Binarised" / f"{stem}.png", probability > pipeline.preset.settings.sclera_threshold)
