"""`gallery create`, `list`, `remove`, `rekey` and `upgrade`."""

from pathlib import Path

import click

from sclera_keras.cli import console, options

_protect = click.option("--protect", type=click.Choice(["ksh", "keyed"]), help="Hold revocable periocular bits only.")
_fit = click.option("--fit", type=options.FOLDER, metavar="PATH", help="A labelled folder to fit the new key to.")


@click.group()
def gallery() -> None:
    """Make a gallery, and look after it."""


@gallery.command()
@options.gallery
@click.option("--trait", type=options.TRAIT, help="sclera by default, and periocular for a protected gallery.")
@_protect
@click.option("--key", type=options.FILE, help="The key file to write. With no --fit, an existing one to use.")
@_fit
@options.filters
@options.as_json
def create(
    gallery: Path,
    trait: str | None,
    protect: str | None,
    key: Path | None,
    fit: Path | None,
    filters: Path | None,
    as_json: bool,
) -> None:
    """Make an empty gallery."""
    from sclera_keras.recogniser import Recogniser

    if fit:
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
    console.show({"gallery": gallery, **recogniser.gallery.settings()}, as_json)
    console.finish(forgiving_unusable=True)


@gallery.command("list")
@options.gallery
@click.option("--key", type=options.FILE, hidden=True, expose_value=False)  # not needed, and harmless
@options.as_json
def list_eyes(gallery: Path, as_json: bool) -> None:
    """List the enrolled eyes."""
    from sclera_keras.gallery import Gallery

    opened = Gallery(gallery)
    eyes = [{"id": eye_id, "photographs": count} for eye_id, count in opened.ids().items()]
    console.show({"eyes": eyes, "settings": opened.settings(), "format": opened.format()}, as_json, eyes)


@gallery.command()
@options.gallery
@options.eye_id
@click.option("--key", type=options.FILE, hidden=True, expose_value=False)
@options.as_json
def remove(gallery: Path, eye_id: str, as_json: bool) -> None:
    """Erase an eye."""
    from sclera_keras.gallery import Gallery

    console.show({"id": eye_id, "photographs_erased": Gallery(gallery).remove(eye_id)}, as_json)


@gallery.command()
@options.gallery
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--key", type=options.FILE, help="The new key file to write; or an existing one, not the present one.")
@_protect
@_fit
@options.preset
@options.runtime
@options.filters
@options.as_json
def rekey(
    gallery: Path,
    folder: Path,
    key: Path | None,
    protect: str | None,
    fit: Path | None,
    preset: str | None,
    runtime: str | None,
    filters: Path | None,
    as_json: bool,
) -> None:
    """Enrol every eye again, under a new key or preset.

    DIR has a sub-folder for each ID, and a new key is fitted to it unless --fit names another. If any eye has no usable
    photograph, nothing changes.
    """
    from sclera_keras.recogniser import Recogniser

    options.start_litert()
    open_preset = options.ReaderChoice(runtime=runtime).open_preset
    recogniser = Recogniser(gallery, preset=preset, filters=filters, open_pipeline=open_preset)
    recogniser.rekey(folder, key=key, protect=protect, fit=fit, progress=console.progress, on_error=console.complain)
    rekeyed = recogniser.gallery
    console.show({"gallery": gallery, "eyes": len(rekeyed.ids()), **rekeyed.settings()}, as_json)
    console.finish(forgiving_unusable=True)


@gallery.command()
@options.gallery
@click.option("--key", type=options.FILE, hidden=True, expose_value=False)
@options.as_json
def upgrade(gallery: Path, as_json: bool) -> None:
    """Bring a gallery to the newest format.

    It needs no key and no photograph, changes no decision, and happens whole or not at all. Earlier releases then
    refuse the file.
    """
    from sclera_keras.gallery import Gallery

    opened = Gallery(gallery)
    previous = opened.upgrade()
    result = {"gallery": gallery, "previous_format": previous, "format": opened.format(), "eyes": len(opened.ids())}
    console.show(result, as_json)
