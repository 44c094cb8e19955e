"""The options of the commands that use a gallery, and the `Recogniser` that they open."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sclera_keras.cli import options

if TYPE_CHECKING:
    from sclera_keras.recogniser import Recogniser
    from sclera_keras.recogniser.gallery.stores import Location

threshold = click.option(
    "--threshold", type=float, callback=options.check_number, help="In place of the gallery's own."
)


def gallery_options(command: Callable[..., None]) -> Callable[..., None]:
    """What `open_recogniser` takes."""
    trait = click.option("--trait", type=options.TRAIT, help="The gallery's own by default; sclera for a new one.")
    key = click.option("--key", type=options.FILE, help="The key file of a protected gallery.")
    preset = click.option(
        "--preset", metavar="NAME|DIR", help="By default robust, or the gallery's own if that cannot read it."
    )
    return options.together(trait, key, preset, options.imports, options.runtime, options.filters, options.server)(
        command
    )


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
