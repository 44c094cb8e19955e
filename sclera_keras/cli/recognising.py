"""The options of the commands that use a gallery, and the `Gallery` or `Recogniser` that they open."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sclera_keras.cli import auditing, console, options

if TYPE_CHECKING:
    from sclera_keras.recogniser import Enrolment, Recogniser
    from sclera_keras.recogniser.gallery import Gallery
    from sclera_keras.recogniser.gallery.stores import Location

threshold = click.option(
    "--threshold", type=float, callback=options.check_number, help="In place of the gallery's own."
)
key = click.option("--key", type=options.FILE, help="The key file of a protected gallery.")
sealed_key = click.option("--key", type=options.FILE, help="The key file of a sealed gallery.")


def gallery_options(command: Callable[..., None]) -> Callable[..., None]:
    """What `open_recogniser` takes."""
    trait = click.option("--trait", type=options.TRAIT, help="The gallery's own by default; sclera for a new one.")
    preset = click.option(
        "--preset", metavar="NAME|DIR", help="By default robust, or the gallery's own if that cannot read it."
    )
    return options.together(trait, key, preset, options.imports, options.runtime, options.filters, options.server)(
        command
    )


def open_gallery(gallery: "Location", key: Path | None) -> "Gallery":
    """For a command that reads no photograph."""
    from sclera_keras.recogniser.gallery import Gallery
    from sclera_keras.recogniser.key_files import open_key

    return Gallery(gallery, open_key(key) if key else None)


def open_recogniser(
    gallery: "Location", trait: str | None, key: Path | None, filters: Path | None, **choice: Any
) -> "Recogniser":
    """The recogniser that the `gallery_options` ask for."""
    from sclera_keras.recogniser import Recogniser

    reader = options.ReaderChoice(**choice)
    options.start_litert()
    return Recogniser(
        gallery,
        key,
        trait=trait,
        preset=reader.preset,
        pipeline=reader.served(),
        filters=filters,
        open_pipeline=reader.open_preset,
    )


def enroll_aloud(recogniser: "Recogniser", eye_id: str, *photographs: Path, **choices: Any) -> "Enrolment":
    """Enrol one person, print the warnings, and record it in the audit log."""
    with auditing.recorded("replaced" if choices.get("replace") else "enrolled", id=eye_id) as record:
        enrolment = recogniser.enroll(eye_id, *photographs, **choices)
        record |= {"id": enrolment.id, "refusals": [refusal.reason for refusal in enrolment.refused]}
        if not enrolment:
            record["outcome"] = "refused"
    if enrolment.new_gallery:
        console.note(f"made a new gallery: {recogniser.gallery.path}")
    for warning in enrolment.warnings:
        console.note(f"warning: {enrolment.id}: {warning.message}")
    return enrolment
