"""The files that `segment` writes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sclera_keras.datasets.search import Found
from sclera_keras.errors import InputError
from sclera_keras.eye import Eye
from sclera_keras.io import images
from sclera_keras.pipeline import EyeReader, Pipeline
from sclera_keras.reports.pictures import overlay


def output_stems(photographs: Sequence[Found]) -> list[Path]:
    """Name each photograph's results, so that none overwrites another even where a file system ignores case.

    Args:
        photographs: From `find_photographs`.

    Returns:
        For each, its relative path with no suffix. Those that would share one gain their suffix (`a_jpg`, `a_png`),
        and then a number.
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


def segment_to_files(reader: EyeReader, photograph: Path, stem: Path) -> Eye:
    """Read a photograph, and write `<stem>_overlay.png`, `<stem>_sclera.png` and `<stem>_vessels.png`.

    Args:
        reader: A pipeline, or a served one.
        photograph: The image file.
        stem: Where the results go. Its folder is made.

    Returns:
        What was found.

    Raises:
        InputError: The photograph cannot be read, or someone's own mask is in the way.
        WriteError: A file cannot be written.
        ServerError: A served reader gave no answer.
    """
    overlay_path = Path(f"{stem}_overlay.png")
    sclera_path = Path(f"{stem}_sclera.png")
    vessels_path = Path(f"{stem}_vessels.png")
    # Our own masks always have an overlay beside them. One without is someone's labelling.
    for path in (sclera_path, vessels_path):
        if path.exists() and not overlay_path.exists():
            raise InputError(f"{path}: a mask that `segment` did not write is in the way; choose another --out")
    image = images.read_image(photograph)
    eye = reader(image if isinstance(reader, Pipeline) else photograph)  # a server is sent the file, which is smaller
    images.write_png(overlay_path, overlay(image, eye))
    images.write_png(sclera_path, eye.sclera)
    images.write_png(vessels_path, eye.vessels)
    return eye


def segment_for_ssbc(pipeline: Pipeline, photograph: Path, out: Path, stem: Path) -> None:
    """Write the sclera as the SSBC competitions take it: `Predictions/<stem>.png` and `Binarised/<stem>.png`.

    Args:
        pipeline: A local one, since a server gives no probabilities.
        photograph: The image file.
        out: The folder that holds those two.
        stem: From `output_stems`.

    Raises:
        InputError: The photograph cannot be read.
        WriteError: A file cannot be written.
    """
    probability = pipeline.probability(photograph, "sclera")
    images.write_png(out / "Predictions" / f"{stem}.png", probability)
    images.write_png(out / "Binarised" / f"{stem}.png", probability > pipeline.preset.settings.sclera_threshold)
