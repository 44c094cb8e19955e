"""`gallery import`, `list`, `show`, `rename`, `unlock` and `remove`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sclera_keras.cli import auditing, console, options, recognising
from sclera_keras.errors import InputError

if TYPE_CHECKING:
    from sclera_keras.recogniser import Enrolment
    from sclera_keras.recogniser.gallery import Gallery
    from sclera_keras.recogniser.gallery.stores import Location


@click.command("import")
@options.gallery
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--strict", is_flag=True, help="Also leave out whoever has only poor photographs.")
@recognising.gallery_options
@auditing.log
@options.as_json
def import_folder(gallery: "Location", folder: Path, strict: bool, as_json: bool, **how: Any) -> None:
    """Enrol a sub-folder of DIR for each ID.

    Makes a plain gallery if there is none. Whoever `enroll` would refuse is left out and listed, and the status is
    then 2. Give the same command again to resume.
    """
    from sclera_keras.recogniser.importing import import_people

    recogniser = recognising.open_recogniser(gallery, **how)

    def enroll(eye_id: str, *photographs: Path, **choices: Any) -> "Enrolment":
        return recognising.enroll_aloud(recogniser, eye_id, *photographs, **choices)

    done = import_people(
        enroll, recogniser.gallery, folder, strict=strict, progress=console.progress, on_error=console.complain
    )
    result = {
        "enrolled": [each.id for each in done.enrolled],
        "unchanged": done.unchanged,
        "left_out": [asdict(each) for each in done.left_out],
        "refused": [refusal.photograph for each in done.enrolled for refusal in each.refused],
    }
    console.show(result if as_json else {name: len(each) for name, each in result.items()}, as_json)
    if not as_json:
        console.show(None, as_json, [{"left out": each.path, "reason": each.reason} for each in done.left_out])
    console.finish(forgiving_unusable=True)


@click.command("list")
@options.gallery
@recognising.sealed_key
@options.as_json
def list_people(gallery: "Location", key: Path | None, as_json: bool) -> None:
    """List the enrolled IDs."""
    from sclera_keras.recogniser.gallery.ids import look_alikes, spelt_out

    opened = recognising.open_gallery(gallery, key)
    counts = opened.ids()
    for alike in look_alikes(counts):
        console.note(f"warning: {spelt_out(alike)} look the same, and are different IDs")
    eyes = [{"id": eye_id, "photographs": count} for eye_id, count in counts.items()]
    console.show({"eyes": eyes, "settings": settings_of(opened), "format": opened.format()}, as_json, eyes)


def settings_of(gallery: "Gallery") -> dict[str, Any]:
    """As commands print them: without the tokens' hashes."""
    return {name: value for name, value in gallery.settings().items() if name != "tokens"}


@click.command()
@options.gallery
@options.eye_id
@click.option("--out", type=options.FILE, help="Export all that is held of the person to this new JSON file.")
@recognising.sealed_key
@auditing.log
@options.as_json
def show(gallery: "Location", eye_id: str, out: Path | None, key: Path | None, as_json: bool) -> None:
    """List an ID's templates, with their dates and sides."""
    from sclera_keras.io.files import replacing

    if out and out.exists():
        raise InputError(f"{out}: the file exists, and an export replaces none")
    opened = recognising.open_gallery(gallery, key)
    templates = [each._asdict() for each in opened.show(eye_id)]
    if out:
        with auditing.recorded("exported", id=eye_id), replacing(out, secret=True) as draft:
            draft.write_text(json.dumps(opened.export(eye_id), indent=2) + "\n")
    console.show({"id": eye_id, "templates": templates}, as_json, templates)


@click.command()
@options.gallery
@click.argument("old")
@click.argument("new")
@click.option("--force", is_flag=True, help="Merge even if it is not clear that they are one person.")
@recognising.key
@auditing.log
@options.as_json
def rename(gallery: "Location", old: str, new: str, force: bool, key: Path | None, as_json: bool) -> None:
    """Give a person a new ID.

    If NEW is enrolled, the two are merged. If they may be different people, nothing changes and the status is 2.
    """
    with auditing.recorded("renamed", id=old, new_id=new):
        held = recognising.open_gallery(gallery, key).rename(old, new, force=force)
    console.show({"id": new, "photographs_held": held}, as_json)


@click.command()
@options.gallery
@options.eye_id
@recognising.sealed_key
@auditing.log
@options.as_json
def unlock(gallery: "Location", eye_id: str, key: Path | None, as_json: bool) -> None:
    """Clear an ID's failed attempts, so that it may be tried at once."""
    with auditing.recorded("unlocked", id=eye_id):
        recognising.open_gallery(gallery, key).unlock(eye_id)
    console.show({"id": eye_id, "unlocked": True}, as_json)


@click.command()
@options.gallery
@options.eye_id
@click.option("--template", type=click.IntRange(1, 2**63 - 1), metavar="NUMBER", help="Only this one, as `show` lists.")
@recognising.sealed_key
@auditing.log
@options.as_json
def remove(gallery: "Location", eye_id: str, template: int | None, key: Path | None, as_json: bool) -> None:
    """Erase an ID, or one of its templates."""
    with auditing.recorded("removed", id=eye_id, template=template):
        erased = recognising.open_gallery(gallery, key).remove(eye_id, template)
    console.show({"id": eye_id, "photographs_erased": erased}, as_json)
