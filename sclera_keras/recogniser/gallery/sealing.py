"""Opening a gallery under its key, and sealing it under a new one."""

from collections.abc import Iterator
from contextlib import contextmanager

from sclera_keras.errors import DamagedFile
from sclera_keras.protection.sealing import SEALED, AnyKey, SealingKey
from sclera_keras.recogniser.gallery.migrations import migrate
from sclera_keras.recogniser.gallery.settings import GallerySettings, key_refusal
from sclera_keras.recogniser.gallery.stores import Location, Store, transaction
from sclera_keras.recogniser.gallery.stores.seals import MARK, SEAL, KeySeal, MissingKey, Seal, salt_in


@contextmanager
def opened_under(
    key: AnyKey | None, path: Location, create: bool = False, write: bool = False, erase: bool = False
) -> Iterator[Store]:
    """A `transaction` whose store takes and gives plain rows and settings, even if the gallery is sealed.

    Raises:
        WrongKey: A key is given, it is not the gallery's, and either of them is for sealing.
        DamagedFile: The key shows that the settings were changed without it.
    """
    with transaction(path, create, write, erase) as store:
        store.seal = _seal_of(path, store, key)
        yield store


def new_seal(path: Location, key: AnyKey | None) -> Seal:
    """For a gallery that is about to be filled under `key`."""
    return KeySeal(path, key) if isinstance(key, SealingKey) else Seal()


def seal_again(path: Location, old_key: AnyKey | None, key: SealingKey) -> None:
    """Seal a plain gallery, or move a sealed one to a new `key`, all or none. It gets the newest format."""
    with opened_under(old_key, path, erase=True) as store:
        trait = GallerySettings.read(path, store).trait_under(old_key)
        # An old template's side is noted now, since it cannot be read later without the key.
        migrate(path, store).reseal(
            KeySeal(path, key), lambda row: row._replace(side=row.side or trait.side_in(row.template))
        )


def _seal_of(path: Location, store: Store, key: AnyKey | None) -> Seal:
    stored = store.stored_settings()
    if not stored and store.is_empty():
        return new_seal(path, key)
    is_sealed = SEAL in stored or stored.get("protect") == SEALED
    if isinstance(key, SealingKey):
        seal = KeySeal(path, key, salt_in(stored))
        is_ours = seal.is_named_in(stored) or seal.has_signed(stored)
        if is_ours and store.format >= 3:
            seal.check(stored)
            return seal
        if is_ours or ("key" not in stored and (is_sealed or _has_a_sealed_row(store))):
            raise DamagedFile(f"{path}: the gallery is damaged: its seal was taken off without the key")
    elif not is_sealed:
        return Seal()
    refusal = key_refusal(path, stored.get("key"), key)
    if key is None:
        return MissingKey(refusal)
    raise refusal


def _has_a_sealed_row(store: Store) -> bool:
    return any(summary.startswith(MARK) for _, summary, _ in next(store.summaries_after(0), ()))
