"""Taking a gallery from each format to the next. No step changes a template, so none needs a key or a photograph."""

from collections.abc import Callable
from pathlib import Path

from sclera_keras.gallery.settings import GallerySettings
from sclera_keras.gallery.stores.sqlite import FORMAT, Store


def _name_versions_and_readers(store: Store, settings: GallerySettings) -> None:
    """Format 2 names the version of its templates, and in each row what read the photograph."""
    store.execute("ALTER TABLE templates ADD COLUMN fingerprint TEXT NOT NULL DEFAULT ''")
    store.execute("UPDATE templates SET fingerprint = ?", [settings.fingerprint])
    store.update_settings({"template_version": settings.template_version})


# By the format that each step starts from.
MIGRATIONS: dict[int, Callable[[Store, GallerySettings], None]] = {1: _name_versions_and_readers}


def migrate(path: Path, store: Store) -> None:
    """Bring a gallery to the newest format, inside the caller's transaction.

    Args:
        path: The gallery, for messages.
        store: It, open for writing.

    Raises:
        DamagedFile: Its settings are missing or malformed.
    """
    for file_format in range(store.format, FORMAT):
        MIGRATIONS[file_format](store, GallerySettings.read(path, store))
        store.execute(f"PRAGMA user_version = {file_format + 1}")
