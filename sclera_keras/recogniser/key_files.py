"""The key that a gallery is opened, made or rekeyed under. scikit-learn is slow to import, so it waits for a hash."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sclera_keras.errors import InputError, TraitMismatch, WrongKey
from sclera_keras.io.files import read_arrays
from sclera_keras.protection.sealing import SEALED, AnyKey, SealingKey, sealing_key_in
from sclera_keras.recogniser.gallery.stores import Location
from sclera_keras.traits import Sample, Trait

KeyOrFile = AnyKey | str | os.PathLike[str]
SCHEMES = (SEALED, "keyed", "ksh")


def open_key(key: KeyOrFile, scheme: str | None = None, trait: str | None = None) -> AnyKey:
    """A key as it is, or from its file. It must have this `scheme`, and suit this `trait`, where those are given."""
    if isinstance(key, str | os.PathLike):
        key = sealing_key_in(Path(key), read_arrays(Path(key), "key file")) or key
    if not isinstance(key, SealingKey):
        from sclera_keras.protection.keys import Key

        key = Key.load(key) if isinstance(key, str | os.PathLike) else key
        if not isinstance(key, Key):
            raise InputError(f"a key is a Key or the path of its file, not {type(key).__name__}")
    if scheme not in (None, key.scheme):
        raise WrongKey(f"the key's scheme is {key.scheme}, not {scheme}")
    if not isinstance(key, SealingKey) and trait not in (None, key.trait):
        raise TraitMismatch(f"the key is for the {key.trait} trait, not {trait}")
    return key


def check_protect(protect: str | None, fit: Path | None = None) -> None:
    """Raise `InputError` for a scheme that does not exist, or that takes no folder to `fit` to."""
    if protect and protect not in SCHEMES:
        raise InputError(f"unknown scheme {protect!r}: expected one of {', '.join(SCHEMES)}")
    if protect == SEALED and fit:
        raise InputError("a sealed gallery's key is not fitted to photographs: leave out --fit")


def is_new_file(key: KeyOrFile) -> bool:
    """Whether `key` is a path where there is no file yet."""
    return isinstance(key, str | os.PathLike) and not Path(key).exists()


def write_new_key(
    key: KeyOrFile, scheme: str, trait: Trait[Any], labelled: Iterable[tuple[str, Sample]], gallery: Location
) -> AnyKey:
    """Make a key and save it, so that it reaches the disk before any template that needs it.

    The `labelled` samples are read only once the file is known to be free, and only if the key is fitted to them.
    """
    if not isinstance(key, str | os.PathLike):
        raise InputError("a new key needs the path of a new file, not a Key")
    if Path(key).exists() or (isinstance(gallery, Path) and Path(key).resolve() == gallery.resolve()):
        raise InputError(f"{key}: a new key needs a new file, apart from the gallery; a key is never overwritten")
    made: AnyKey = SealingKey()
    if scheme != SEALED:
        assert trait.protection
        made = trait.protection.new_key(scheme, labelled)
    made.save(key)
    if os.name == "posix":  # where a file's name reaches the disk only with its folder
        folder = os.open(Path(key).parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
    return made
