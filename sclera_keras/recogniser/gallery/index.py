"""Every summary of a gallery, kept in memory from one search to the next."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

import numpy as np

from sclera_keras.errors import DamagedFile
from sclera_keras.recogniser.gallery.stores import Location, Store
from sclera_keras.traits import Template


@dataclass(frozen=True, eq=False)
class Index:
    """What a search sifts. It holds no ID: those are read with the templates that they belong to.

    Attributes:
        revision: The store's, when it was read.
        numbers: Each template's number in the store.
        owners: As a `Summary` has them.
        summaries: uint8 (templates, bytes).
        eyes: How many IDs there are.
    """

    revision: Hashable
    numbers: np.ndarray
    owners: np.ndarray = field(repr=False)
    summaries: np.ndarray = field(repr=False)
    eyes: int

    @classmethod
    def of(cls, location: Location, store: Store, probe: Template, earlier: "Index | None" = None) -> "Index":
        """Read a gallery's summaries, or only those that an `earlier` index lacks. `probe` gives their length."""
        revision = store.revision()
        if earlier and earlier.revision == revision:
            return earlier
        update = store.update_since(earlier.revision) if earlier else None
        numbers = [np.zeros(0, np.int64)]
        owners = [np.zeros(0, np.int64)]
        content = bytearray()
        if earlier and update:
            kept = ~np.isin(earlier.numbers, update.removed)
            numbers.append(earlier.numbers[kept])
            owners.append(earlier.owners[kept])
            content += (earlier.summaries if kept.all() else earlier.summaries[kept]).data
        for batch in store.summaries_after(update.after if update else 0):
            batch_numbers, summaries, batch_owners = zip(*batch, strict=True)
            check_summaries(location, summaries, probe)
            numbers.append(np.array(batch_numbers))
            owners.append(np.array(batch_owners, np.int64))
            content += b"".join(summaries)
        matrix = np.frombuffer(content, np.uint8).reshape(-1, len(probe.summary))
        index = cls(revision, np.concatenate(numbers), np.concatenate(owners), matrix, store.id_count())
        # Erasing takes no key, so the count cannot be signed. A lower one would lower a search's threshold.
        if index.owners.any() and index.eyes < len(np.unique(index.owners)):
            raise DamagedFile(f"{location}: the gallery is damaged: it holds more IDs than it has counted")
        return index


def check_summaries(location: Location, summaries: Iterable[bytes], probe: Template) -> None:
    """Raises `DamagedFile` unless each of the gallery's `summaries` is as long as the `probe`'s."""
    if set(map(len, summaries)) - {len(probe.summary)}:
        raise DamagedFile(f"{location}: the gallery is damaged: a template has the wrong length")
