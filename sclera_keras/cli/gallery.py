"""`gallery create`, `list`, `remove` and `rekey`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sclera_keras.cli import console, options
from sclera_keras.cli.samples import open_sampler
from sclera_keras.errors import InputError

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

_protect = click.option("--protect", type=click.Choice(["ksh", "keyed"]), help="Hold revocable periocular bits only.")
_fit = click.option("--fit", type=options.FOLDER, metavar="PATH", help="A labelled folder to fit the new key to.")


@click.group()
def gallery() -> None:
    """Make a gallery, and look after it."""


@gallery.command()
@options.gallery
@click.option("--trait", type=options.TRAIT, help="sclera by default; a protected gallery is periocular.")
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
    from sclera_keras.gallery import Gallery

    if bool(protect) != bool(key) or (fit and not protect):
        raise click.UsageError("a protected gallery takes --protect and --key together, and --fit for a new key")
    if protect and trait not in (None, "periocular"):
        raise click.UsageError("a protected gallery holds the periocular trait alone")
    if Gallery(gallery).exists():
        raise InputError(f"{gallery}: the gallery already exists")
    chosen = None
    if protect and key:
        if not (fit or key.exists()):
            raise InputError(f"{key}: no such key file; to make a new one, give --fit")
        chosen = _new_key(protect, key, gallery, fit, filters) if fit else _stored_key(protect, key)
    source = {"filters": str(filters.resolve())} if filters else None
    console.show({"gallery": gallery, **Gallery.create(gallery, trait or "sclera", chosen, source).settings()}, as_json)
    console.finish(forgiving_unusable=True)


@gallery.command("list")
@options.gallery
@click.option("--key", type=options.FILE, hidden=True, expose_value=False)  # not needed, and harmless
@options.as_json
def list_eyes(gallery: Path, as_json: bool) -> None:
    """List the enrolled eyes."""
    from sclera_keras.gallery import Gallery

    eyes = [{"id": eye_id, "photographs": count} for eye_id, count in Gallery(gallery).ids().items()]
    console.show({"eyes": eyes, "settings": Gallery(gallery).settings()}, as_json, eyes)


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
@options.filters
@options.as_json
def rekey(
    gallery: Path,
    folder: Path,
    key: Path | None,
    protect: str | None,
    fit: Path | None,
    preset: str | None,
    filters: Path | None,
    as_json: bool,
) -> None:
    """Enrol every eye again, under a new key or preset.

    DIR has a sub-folder for each ID, and a new key is fitted to it unless --fit names another. If any eye has no usable
    photograph, nothing changes.
    """
    from sclera_keras.gallery import Gallery

    opened = Gallery(gallery)
    settings, enrolled = opened.settings(), opened.ids()
    protect = protect or settings.get("protect")
    if bool(protect) != bool(key):
        raise click.UsageError("a protected gallery takes --key with a new file; to protect a plain one, add --protect")
    trait = "periocular" if protect else settings["trait"]
    sampler = open_sampler(trait, options.ReaderChoice(preset), filters or settings.get("filters"))
    labelled, samples = list(sampler.labelled(folder, enrolled)), defaultdict(list)
    for label, sample in labelled:
        samples[label].append(sample)
    opened.check_covered(samples)
    chosen = None
    if protect and key:
        stored = key.exists() and not fit  # as when an interrupted run is repeated
        chosen = _stored_key(protect, key) if stored else _new_key(protect, key, gallery, fit or labelled, filters)
    opened.rekey(samples, chosen, sampler.source)
    console.show({"gallery": gallery, "eyes": len(enrolled), **opened.settings()}, as_json)
    console.finish(forgiving_unusable=True)


def _new_key(scheme: str, path: Path, gallery: Path, fit: Path | Sequence[Any], filters: Path | None) -> "Key":
    """Fitted and saved. The key reaches the disk before any template that needs it."""
    from sclera_keras.protection.keys import Key

    if path.exists() or path.resolve() == gallery.resolve():
        raise InputError(f"{path}: a new key needs a new file, apart from the gallery; a key is never overwritten")
    labelled: Any = list(open_sampler("periocular", filters=filters).labelled(fit)) if isinstance(fit, Path) else fit
    key = Key.fit(scheme, labelled)
    key.save(path)
    return key


def _stored_key(scheme: str, path: Path) -> "Key":
    from sclera_keras.protection.keys import Key

    key = Key.load(path)
    if key.scheme != scheme:
        raise InputError(f"{path}: this is a {key.scheme} key, not a {scheme} one")
    return key
