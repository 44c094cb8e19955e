"""Where `segment` puts its pictures."""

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
    """A relative path with no suffix for each photograph, all different even where a file system ignores case.

    Photographs that would share one gain their suffix (`a_jpg`, `a_png`), and then a number.
    """
    wanted = Counter(str(found.relative.with_suffix("")).casefold() for found in photographs)
    taken, stems = set(wanted), []
    for found in photographs:
        stem = found.relative.with_suffix("")
        if wanted[str(stem).casefold()] > 1:
            base, number = f"{stem}_{found.path.suffix[1:]}", 1
            stem = Path(base)
            while str(stem).casefold() in taken:
                number += 1
                stem = Path(f"{base}_{number}")
            taken.add(str(stem).casefold())
        stems.append(stem)
    return stems


def segment_to_files(reader: EyeReader, photograph: Path, stem: Path) -> Eye:
    """Write `<stem>_overlay.png`, `<stem>_sclera.png` and `<stem>_vessels.png`."""
    overlay_path, *mask_paths = (Path(f"{stem}_{part}.png") for part in ("overlay", "sclera", "vessels"))
    # Our own masks always have an overlay beside them. One without is someone's labelling.
    for path in mask_paths:
        if path.exists() and not overlay_path.exists():
            raise InputError(f"{path}: a mask that `segment` did not write is in the way; choose another --out")
    image = images.read_image(photograph)
    eye = reader(image if isinstance(reader, Pipeline) else photograph)  # a server is sent the file, which is smaller
    for path, pixels in zip((overlay_path, *mask_paths), (overlay(image, eye), eye.sclera, eye.vessels), strict=True):
        images.write_png(path, pixels)
    return eye


def segment_for_ssbc(pipeline: Pipeline, photograph: Path, out: Path, stem: Path) -> None:
    """Write the sclera as the SSBC competitions take it: `Predictions/<stem>.png` and `Binarised/<stem>.png`."""
    probability = pipeline.probability(photograph, "sclera")
    images.write_png(out / "Predictions" / f"{stem}.png", probability)
    images.write_png(out / "Binarised" / f"{stem}.png", probability > pipeline.preset.settings.sclera_threshold)
