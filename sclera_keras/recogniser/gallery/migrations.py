"""Taking a gallery to the newest format. No step changes a template, so none needs a key or a photograph."""

from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import Location, Store
from sclera_keras.recogniser.gallery.stores.file_stores import FirstFileStore
from sclera_keras.recogniser.gallery.stores.store import LoggedStore


def migrate(location: Location, store: Store) -> LoggedStore:
    """Bring a gallery to the newest format, inside the caller's transaction. Returns the store to go on with."""
    if isinstance(store, FirstFileStore):
        version = GallerySettings.read(location, store).template_version
        store = store.in_format_2()
        store.update_settings({"template_version": version})
    assert isinstance(store, LoggedStore)
    if store.format == 2:
        store.add_enrolments_table()
    return store
