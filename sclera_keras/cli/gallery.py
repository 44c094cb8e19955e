"""The `gallery` commands that act on a whole gallery: `create`, `rekey`, `upgrade`, `copy` and `restore`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sclera_keras.cli import auditing, console, options, people, recognising
from sclera_keras.errors import DoubtfulEnrolment

if TYPE_CHECKING:
    from sclera_keras.recogniser.gallery.stores import Location

_protect = click.option(
    "--protect",
    type=click.Choice(["sealed", "keyed", "ksh"]),
    help="sealed encrypts the templates. The other two hash them.",
)
_fit = click.option(
    "--fit",
    type=options.FOLDER,
    metavar="PATH",
    help="A labelled folder to fit the new key to. The sclera needs none.",
)


@click.group(
    commands=[people.import_folder, people.list_people, people.show, people.rename, people.unlock, people.remove]
)
def gallery() -> None:
    """Make a gallery, and look after it.

    A GALLERY is a file, or a postgresql:// URL.
    """


@gallery.command()
@options.gallery
@click.option("--trait", type=options.TRAIT, help="sclera by default, and periocular under keyed or ksh.")
@_protect
@click.option("--key", type=options.FILE, help="The key file to write. With no --fit, one that exists is used.")
@_fit
@options.filters
@auditing.log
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
    with auditing.recorded("created"):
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


@gallery.command()
@options.gallery
@click.argument("folder", metavar="[DIR]", type=options.FOLDER, required=False)
@click.option("--key", type=options.FILE, help="The new key file to write; or an existing one, not the present one.")
@click.option("--old-key", type=options.FILE, help="The present key of a protected gallery.")
@click.option("--force", is_flag=True, help="Go on where the photographs do not match, or the old key is lost.")
@click.option("--trait", type=options.TRAIT, help="A new trait for a protected gallery. By default it keeps its own.")
@_protect
@_fit
@options.preset
@options.runtime
@options.filters
@auditing.log
@options.as_json
def rekey(
    gallery: "Location",
    folder: Path | None,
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
    """Seal a gallery, or change its key or preset, whole or not at all.

    With no DIR, it seals a plain gallery (--protect sealed --key NEW), or moves a sealed one to a new key (--key NEW
    --old-key OLD).

    Any other change enrols every ID again from DIR, which has a sub-folder for each. Their photographs must match the
    old templates, and show each eye that those do. A hash's new key is fitted to DIR, unless --fit names another.
    """
    from sclera_keras.recogniser import Recogniser

    options.start_litert()
    open_preset = options.ReaderChoice(runtime=runtime).open_preset
    recogniser = Recogniser(gallery, old_key, preset=preset, filters=filters, open_pipeline=open_preset)
    with auditing.recorded("rekeyed"):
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
    console.show({"gallery": gallery, "eyes": rekeyed.id_count(), **people.settings_of(rekeyed)}, as_json)
    console.finish(forgiving_unusable=True)


@gallery.command()
@options.gallery
@recognising.sealed_key
@auditing.log
@options.as_json
def upgrade(gallery: "Location", key: Path | None, as_json: bool) -> None:
    """Bring a gallery to the newest format.

    It needs no key and no photograph, changes no decision, and happens whole or not at all. Earlier releases then
    refuse the file.
    """
    opened = recognising.open_gallery(gallery, key)
    with auditing.recorded("upgraded"):
        previous = opened.upgrade()
    result = {"gallery": gallery, "previous_format": previous, "format": opened.format(), "eyes": opened.id_count()}
    console.show(result, as_json)


@gallery.command()
@click.argument("source", metavar="FROM", type=options.GALLERY)
@click.argument("destination", metavar="TO", type=options.GALLERY)
@recognising.sealed_key
@auditing.log
@options.as_json
def copy(source: "Location", destination: "Location", key: Path | None, as_json: bool) -> None:
    """Copy a gallery to a new file or database, whole or not at all.

    It needs no key. The copy has the newest format.
    """
    with auditing.recorded("copied"):
        copied = recognising.open_gallery(source, key).copy_to(destination)
    console.show({"from": source, "gallery": destination, "eyes": copied.id_count()}, as_json)


@gallery.command()
@options.gallery
@click.argument("backup", type=options.GALLERY)
@click.option("--force", is_flag=True, help="Go on although people would return or be lost, or that cannot be told.")
@click.option("--key", type=options.FILE, help="Today's key file, which the gallery keeps.")
@click.option("--backup-key", type=options.FILE, help="The backup's key file, if it is not today's.")
@auditing.log
@options.as_json
def restore(
    gallery: "Location", backup: "Location", force: bool, key: Path | None, backup_key: Path | None, as_json: bool
) -> None:
    """Put back a copy, whole or not at all.

    The GALLERY keeps today's tokens, protection and threshold, and servers may go on running. Whoever would return
    from erasure or be lost is named. Without --force, nothing then changes and the status is 2.
    """
    from sclera_keras.recogniser.gallery import backups

    opened = recognising.open_gallery(gallery, key)
    refusal = None
    try:
        with auditing.recorded("restored") as record:
            differences = backups.restore(opened, backup, force=force, backup_key=backup_key)
            record["ids"] = list(dict.fromkeys(each.id for each in differences if each.id))
    except DoubtfulEnrolment as error:
        refusal, differences = error, list(error.warnings)
    for each in differences:
        if each.id or not refusal:  # a refusal tells the rest itself
            console.note(f"warning: {each.message}")
    if refusal:
        console.complain(refusal)
    result = {"gallery": gallery, "from": backup, "restored": not refusal}
    console.show(result | ({"warnings": [asdict(each) for each in differences]} if as_json else {}), as_json)
    console.finish()
