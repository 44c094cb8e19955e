"""What every part of a `Gallery` builds on."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from sclera_keras.errors import GalleryExists, NoGallery, UnknownId
from sclera_keras.protection.sealing import AnyKey
from sclera_keras.recogniser.gallery.decisions import Ranking
from sclera_keras.recogniser.gallery.index import Index
from sclera_keras.recogniser.gallery.scorer import Scorer
from sclera_keras.recogniser.gallery.sealing import new_seal, opened_under
from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import Store, Where, locate, transaction
from sclera_keras.traits import DEFAULT_TRAIT, Probe, trait_named


class GalleryBase:
    """Opening a gallery, and reading its settings and its index."""

    def __init__(self, path: Where, key: AnyKey | None = None, trait: str | None = None) -> None:
        self.path = locate(path)
        self.key = key
        self._trait_name = trait
        self._index: Index | None = None
        self._was_found = False

    @classmethod
    def create(
        cls,
        path: Where,
        trait: str = DEFAULT_TRAIT,
        key: AnyKey | None = None,
        source: Mapping[str, str] | None = None,
    ) -> Self:
        """Make an empty gallery.

        Args:
            path: The file or URL.
            trait: The name of its trait.
            key: Makes it protected. A `keyed` or `ksh` one also decides its trait.
            source: As for `enroll`.

        Raises:
            GalleryExists: There is one already.
            InputError: No trait has that name, or the key is a `ksh` one for the sclera.
        """
        path = locate(path)
        settings = GallerySettings.new(path, trait_named(trait).name, key, source)
        with transaction(path, create=True) as store:
            if store.settings():
                raise GalleryExists(f"{path}: the gallery already exists")
            store.seal = new_seal(path, key)
            settings.write(store)
        made = cls(path, key)
        made._was_found = True
        return made

    def create_if_missing(self) -> None:
        """Make it, empty and with its own trait and key, unless it is there or another process makes it first."""
        if not self.exists():
            with suppress(GalleryExists):
                self.create(self.path, self._trait_name or DEFAULT_TRAIT, self.key)

    def exists(self) -> bool:
        """Whether it has been made. A file that is something else raises `DamagedFile`."""
        try:
            with transaction(self.path) as store:  # under any key
                self._was_found = True
                return bool(store.settings())
        except NoGallery:
            return False

    def format(self) -> int:
        """The number of its format."""
        with self.opened() as store:
            return store.format

    def settings(self) -> dict[str, Any]:
        """What it records of itself, as it is stored: docs/formats.md lists the names."""
        with self.opened() as store:
            return store.settings()

    def checked_settings(self) -> GallerySettings:
        """The same, well formed and typed. They are read under any key, so a seal on them is not checked."""
        with transaction(self.path) as store:
            return self._settings_in(store)

    def scorer(self, may_be_new: bool = False) -> Scorer:
        """Its settings under its key; or if it `may_be_new` and is, those that it will get."""
        try:
            with self.opened() as store:
                return self._scorer_in(store)
        except NoGallery:
            if self._was_found or not may_be_new:
                raise
        settings = GallerySettings.new(self.path, self._trait_name or DEFAULT_TRAIT, self.key, None)
        settings.check_trait(self._trait_name)
        return Scorer(settings, self.key)

    def threshold(self, eyes: int = 1) -> float:
        """The lowest matching score: the calibrated one, or else the shipped one.

        Args:
            eyes: How many IDs are searched. Each is another chance of a false match.

        Raises:
            NoThreshold: The trait ships none, and the gallery has not been calibrated.
        """
        return self.scorer().lowest_match(eyes)

    def use_key(self, key: AnyKey | None) -> None:
        """Go on under the key of a rekey, and forget the old templates' summaries."""
        self.key = key
        self._trait_name = None
        self._index = None

    @contextmanager
    def opened(self, create: bool = False, write: bool = False, erase: bool = False) -> Iterator[Store]:
        """One transaction on its store, which takes and gives plain rows and settings even if it is sealed."""
        with opened_under(self.key, self.path, create, write, erase) as store:
            self._was_found |= not create
            yield store
        self._was_found = True

    def _settings_in(self, store: Store) -> GallerySettings:
        settings = GallerySettings.read(self.path, store)
        settings.check_trait(self._trait_name)
        return settings

    def _scorer_in(self, store: Store) -> Scorer:
        return Scorer(self._settings_in(store), self.key)

    def _unknown(self, eye_id: str, remark: str = "") -> UnknownId:
        return UnknownId(f"{self.path}: no eye is enrolled as {eye_id!r}{remark}")

    def _rank(
        self,
        store: Store,
        scorer: Scorer,
        probes: Sequence[Probe],
        top: int,
        threshold: float | None = None,
        excluding: str | None = None,
    ) -> Ranking:
        if store.is_empty():
            return Ranking([], math.nan if threshold is None else threshold)
        index = self._index = Index.of(self.path, store, probes[0].template, self._index)
        return scorer.rank(store, index, probes, top, threshold, excluding)
