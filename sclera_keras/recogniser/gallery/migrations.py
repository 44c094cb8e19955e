"""Taking a gallery from each format to the next. No step changes a template, so none needs a key or a photograph."""

from collections.abc import Callable

from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import FORMAT, Location, Row, Store
from sclera_keras.recogniser.gallery.stores.sqlite import TEMPLATE_TABLES, FileStore, LoggedFileStore
from sclera_keras.traits import Template


def _part_summaries_and_name_versions(store: Store, settings: GallerySettings) -> None:
    """Format 2 has tables for a search, names its templates' version, and notes what read each photograph."""
    assert isinstance(store, FileStore)  # format 1 had no other database
    ids = store.id_count()
    store.execute("ALTER TABLE templates RENAME TO earlier")
    for statement in TEMPLATE_TABLES:
        store.execute(statement)
    earlier = store.execute("SELECT id, summary, detail FROM earlier ORDER BY number")
    rows = (Row(eye_id, Template(*parts), settings.fingerprint or "") for eye_id, *parts in earlier)
    LoggedFileStore(store.connection).add_rows(rows, ids)
    store.execute("DROP TABLE earlier")
    store.update_settings({"template_version": settings.template_version})
    store.execute("PRAGMA user_version = 2")
    store.needs_rebuilding = True


# By the format that each step starts from.
MIGRATIONS: dict[int, Callable[[Store, GallerySettings], None]] = {1: _part_summaries_and_name_versions}


def migrate(location: Location, store: Store) -> None:
    """Bring a gallery to the newest format, inside the caller's transaction."""
    for gallery_format in range(store.format, FORMAT):
        MIGRATIONS[gallery_format](store, GallerySettings.read(location, store))
