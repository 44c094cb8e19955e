"""`enroll`, `verify`, `identify` and `calibrate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sclera_keras.cli import batches, console, options
from sclera_keras.cli.samples import Sampler, open_sampler
from sclera_keras.errors import InputError

if TYPE_CHECKING:
    from sclera_keras.gallery import Gallery


_threshold = click.option(
    "--threshold", type=float, callback=options.check_number, help="In place of the gallery's own."
)
_image = click.argument("image", type=options.FILE)


def _gallery_options(command: Callable[..., None]) -> Callable[..., None]:
    """What `_open` takes."""
    trait = click.option("--trait", type=options.TRAIT, help="The gallery's own by default; sclera for a new one.")
    key = click.option("--key", type=options.FILE, help="The key file of a protected gallery.")
    preset = click.option("--preset", metavar="NAME|DIR", help="The gallery's own by default; fast for a new one.")
    return trait(key(preset(options.filters(options.server(options.as_json(command))))))


def _open(
    path: Path,
    trait: str | None,
    key: Path | None,
    preset: str | None,
    filters: Path | None,
    server: str | None,
    timeout: float,
    may_be_new: bool = False,
) -> tuple["Gallery", Sampler]:
    """The gallery, and a sampler that reads photographs as its own were read."""
    from sclera_keras.gallery import Gallery

    gallery = Gallery(path, options.load_key(key))
    new = may_be_new and not gallery.exists()
    settings: dict[str, Any] = {"trait": "periocular" if key else trait or "sclera"} if new else gallery.settings()
    if trait not in (None, settings["trait"]):
        raise InputError(f"{path}: this gallery's trait is {settings['trait']}, not {trait}")
    if not new:
        gallery.check()
    choice = options.ReaderChoice(
        preset or (None if server else settings.get("preset")), server=server, timeout=timeout
    )
    sampler = open_sampler(settings["trait"], choice, filters or settings.get("filters"))
    if not new:
        gallery.check(sampler.fingerprint)
    return gallery, sampler


@click.command()
@options.gallery
@options.eye_id
@options.paths
@_gallery_options
def enroll(gallery: Path, eye_id: str, paths: tuple[Path, ...], as_json: bool, **how: Any) -> None:
    """Add photographs of one eye.

    Makes a plain gallery if there is none. The usable photographs are kept, and the others named.
    """
    from sclera_keras.datasets import find_photographs
    from sclera_keras.gallery import check_id

    check_id(eye_id)
    photographs = [found.path for found in find_photographs(paths)]
    batches.require_an_image(photographs)
    opened, sampler = _open(gallery, **how, may_be_new=True)
    usable = {path: sample for path, sample in sampler.each(photographs) if sample}
    held = opened.enroll(eye_id, *usable.values(), source=sampler.source) if usable else None
    refused = [path for path in photographs if path not in usable]
    result = {
        "id": eye_id,
        "enrolled": len(usable),
        "photographs_held": held,
        "refused": refused if as_json else len(refused),
    }
    console.show(result, as_json)
    console.finish()


@click.command()
@options.gallery
@options.eye_id
@_image
@_threshold
@_gallery_options
def verify(gallery: Path, eye_id: str, image: Path, threshold: float | None, as_json: bool, **how: Any) -> None:
    """Say whether a photograph shows the eye enrolled as ID."""
    batches.require_an_image([image])
    opened, sampler = _open(gallery, **how)
    opened.check(eye_id=eye_id)
    decision = opened.verify(eye_id, sampler.one(image), threshold)
    console.show({"id": eye_id, **decision._asdict()}, as_json)
    console.finish(0 if decision.match else console.NO_MATCH)


@click.command()
@options.gallery
@_image
@click.option("--top", type=click.IntRange(1), default=5, metavar="K", help="How many candidates to list.")
@_threshold
@_gallery_options
def identify(gallery: Path, image: Path, top: int, threshold: float | None, as_json: bool, **how: Any) -> None:
    """List the enrolled eyes that a photograph is most like.

    The threshold rises with the size of the gallery.
    """
    batches.require_an_image([image])
    opened, sampler = _open(gallery, **how)
    threshold = opened.threshold(len(opened.ids())) if threshold is None else threshold
    candidates = [candidate._asdict() for candidate in opened.identify(sampler.one(image), top, threshold)]
    console.show({"candidates": candidates, "threshold": threshold}, as_json, candidates)
    console.finish(0 if any(candidate["match"] for candidate in candidates) else console.NO_MATCH)


@click.command()
@options.gallery
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--far", type=options.SHARE, required=True, metavar="RATE", help="False matches to allow, such as 0.001.")
@_gallery_options
def calibrate(gallery: Path, folder: Path, far: float, as_json: bool, **how: Any) -> None:
    """Set the gallery's threshold from a labelled folder.

    DIR has a sub-folder for each eye, or a known dataset's names. Its photographs are not enrolled.
    """
    opened, sampler = _open(gallery, **how)
    console.show(opened.calibrate(sampler.labelled(folder), far, console.progress)._asdict(), as_json)
    console.finish(forgiving_unusable=True)
