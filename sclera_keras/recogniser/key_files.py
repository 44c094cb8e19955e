"""The key that a gallery is opened, made or rekeyed under. scikit-learn is slow to import, so it waits for a key."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from sclera_keras.errors import InputError, TraitMismatch, WrongKey
from sclera_keras.recogniser.gallery.stores import Location
from sclera_keras.traits import Sample, Trait

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

KeyOrFile = Union["Key", str, os.PathLike[str]]


def open_key(key: KeyOrFile, scheme: str | None = None, trait: str | None = None) -> "Key":
    """A key as it is, or from its file. It must have this `scheme` and `trait`, where those are given."""
    from sclera_keras.protection.keys import Key

    opened = Key.load(key) if isinstance(key, str | os.PathLike) else key
    if not isinstance(opened, Key):
        raise InputError(f"a key is a Key or the path of its file, not {type(key).__name__}")
    if scheme not in (None, opened.scheme):
        raise WrongKey(f"the key's scheme is {opened.scheme}, not {scheme}")
    if trait not in (None, opened.trait):
        raise TraitMismatch(f"the key is for the {opened.trait} trait, not {trait}")
    return opened


def is_new_file(key: KeyOrFile) -> bool:
    """Whether `key` is a path where there is no file yet."""
    return isinstance(key, str | os.PathLike) and not Path(key).exists()


def write_new_key(
    key: KeyOrFile, scheme: str, trait: Trait[Any], labelled: Iterable[tuple[str, Sample]], gallery: Location
) -> "Key":
    """Make a key and save it, so that it reaches the disk before any template that needs it.

    The `labelled` samples are read only once the file is known to be free, and only if the trait fits its keys.
    """
    if not isinstance(key, str | os.PathLike):
        raise InputError("a new key needs the path of a new file, not a Key")
    if Path(key).exists() or (isinstance(gallery, Path) and Path(key).resolve() == gallery.resolve()):
        raise InputError(f"{key}: a new key needs a new file, apart from the gallery; a key is never overwritten")
    assert trait.protection
    fitted = trait.protection.new_key(scheme, labelled)
    fitted.save(key)
    return fitted
