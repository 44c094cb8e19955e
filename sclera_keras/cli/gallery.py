"""`gallery create`, `list`, `remove`, `rekey`, `upgrade` and `copy`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sclera_keras.cli import console, options

if TYPE_CHECKING:
    from sclera_keras.recogniser.gallery.stores import Location

_protect = click.option("--protect", type=click.Choice(["ksh", "keyed"]), help="Hold revocable bits only.")
_fit = click.option(
    "--fit",
    type=options.FOLDER,
    metavar="PATH",
    help="A labelled folder to fit the new key to. The sclera needs none.",
)


@click.group()
def gallery() -> None:
    """Make a gallery, and look after it.

    A GALLERY is a file, or a postgresql:// URL.
    """


@gallery.command()
@options.gallery
@click.option("--trait", type=options.TRAIT, help="sclera by default, and periocular for a protected gallery.")
@_protect
@click.option("--key", type=options.FILE, help="The key file to write. With no --fit, one that exists is used.")
@_fit
@options.filters
@options.as_json
def create(
    gallery: "Location",
    trait: str | None,
    protect: str | None,
    key: Path | None,
    fit: Path | None,
    filters: Path | None,
    as_json: bool,
) -> None:
    """Make an empty gallery."""
    from sclera_keras.recogniser import Recogniser

    is_new_key = key and not key.exists()
    options.start_litert()
    recogniser = Recogniser.create(
        gallery,
        trait,
        protect=protect,
        key=key,
        fit=fit,
        filters=filters,
        progress=console.progress,
        on_error=console.complain,
    )
    about_key = {"new_key": is_new_key} if key else {}
    console.show({"gallery": gallery, **recogniser.gallery.settings(), **about_key}, as_json)
    console.finish(forgiving_unusable=True)


@gallery.command("list")
@options.gallery
@click.option("--key", type=options.FILE, hidden=True, expose_value=False)  # not needed, and harmless
@options.as_json
def list_eyes(gallery: "Location", as_json: bool) -> None:
    """List the enrolled IDs."""
    from sclera_keras.recogniser.gallery import Gallery
    from sclera_keras.recogniser.gallery.ids import look_alikes, spelt_out

    opened = Gallery(gallery)
    counts = opened.ids()
    for alike in look_alikes(counts):
        console.note(f"warning: {spelt_out(alike)} look the same, and are different IDs")
    eyes = [{"id": eye_id, "photographs": count} for eye_id, count in counts.items()]
    console.show({"eyes": eyes, "settings": opened.settings(), "format": opened.format()}, as_json, eyes)


@gallery.command()
@options.gallery
@options.eye_id
@click.option("--key", type=options.FILE, hidden=True, expose_value=False)
@options.as_json
def remove(gallery: "Location", eye_id: str, as_json: bool) -> None:
    """Erase an ID."""
    from sclera_keras.recogniser.gallery import Gallery

    console.show({"id": eye_id, "photographs_erased": Gallery(gallery).remove(eye_id)}, as_json)


@gallery.command()
@options.gallery
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--key", type=options.FILE, help="The new key file to write; or an existing one, not the present one.")
@click.option("--old-key", type=options.FILE, help="The present key of a protected gallery, to check who is who.")
@click.option("--force", is_flag=True, help="Go on where the photographs do not match, or the old key is lost.")
@click.option("--trait", type=options.TRAIT, help="A new trait for a protected gallery. By default it keeps its own.")
@_protect
@_fit
@options.preset
@options.runtime
@options.filters
@options.as_json
def rekey(
    gallery: "Location",
    folder: Path,
    key: Path | None,
    old_key: Path | None,
    force: bool,
    trait: str | None,
    protect: str | None,
    fit: Path | None,
    preset: str | None,
    runtime: str | None,
    filters: Path | None,
    as_json: bool,
) -> None:
    """Enrol every ID again, under a new key or preset.

    DIR has a sub-folder for each ID, and a new key is fitted to it unless --fit names another. Each ID's
    photographs must match its old templates, and show each eye that those do. Otherwise nothing changes.
    """
    from sclera_keras.recogniser import Recogniser

    options.start_litert()
    open_preset = options.ReaderChoice(runtime=runtime).open_preset
    recogniser = Recogniser(gallery, old_key, preset=preset, filters=filters, open_pipeline=open_preset)
    recogniser.rekey(
        folder,
        key=key,
        protect=protect,
        trait=trait,
        fit=fit,
        force=force,
        progress=console.progress,
        on_error=console.complain,
    )
    rekeyed = recogniser.gallery
    console.show({"gallery": gallery, "eyes": rekeyed.id_count(), **rekeyed.settings()}, as_json)
    console.finish(forgiving_unusable=True)


@gallery.command()
@options.gallery
@click.option("--key", type=options.FILE, hidden=True, expose_value=False)
@options.as_json
def upgrade(gallery: "Location", as_json: bool) -> None:
    """Bring a gallery to the newest format.

    It needs no key and no photograph, changes no decision, and happens whole or not at all. Earlier releases then
    refuse the file.
    """
    from sclera_keras.recogniser.gallery import Gallery

    opened = Gallery(gallery)
    previous = opened.upgrade()
    result = {"gallery": gallery, "previous_format": previous, "format": opened.format(), "eyes": opened.id_count()}
    console.show(result, as_json)


@gallery.command()
@click.argument("source", metavar="FROM", type=options.GALLERY)
@click.argument("destination", metavar="TO", type=options.GALLERY)
@options.as_json
def copy(source: "Location", destination: "Location", as_json: bool) -> None:
    """Copy a gallery to a new file or database, whole or not at all.

    It needs no key. The copy has the newest format.
    """
    from sclera_keras.recogniser.gallery import Gallery

    copied = Gallery(source).copy_to(destination)
    console.show({"from": source, "gallery": destination, "eyes": copied.id_count()}, as_json)
