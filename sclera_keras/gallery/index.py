"""Every summary of a gallery, kept in memory from one search to the next."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sclera_keras.errors import DamagedFile
from sclera_keras.gallery.stores.sqlite import Store
from sclera_keras.traits import Template


@dataclass(frozen=True, eq=False)
class Index:
    """What a search sifts. It holds no ID: those are read with the templates that they belong to.

    Attributes:
        revision: The store's, when it was read.
        numbers: Each template's number in the store.
        summaries: uint8 (templates, bytes).
        eyes: How many IDs there are.
    """

    revision: Hashable
    numbers: np.ndarray
    summaries: np.ndarray = field(repr=False)
    eyes: int

    @classmethod
    def read(cls, path: Path, store: Store, probe: Template) -> "Index":
        """From the gallery at `path`, which `store` has open and which is not empty.

        Raises:
            DamagedFile: A summary is not of the length of the `probe`'s.
        """
        numbers, ids, summaries = zip(*store.summaries(), strict=True)
        check_summaries(path, summaries, probe)
        matrix = np.frombuffer(b"".join(summaries), np.uint8).reshape(len(numbers), -1)
        return cls(store.revision(), np.array(numbers), matrix, len(set(ids)))


def check_summaries(path: Path, summaries: Iterable[bytes], probe: Template) -> None:
    """Raises `DamagedFile` unless each of the gallery's `summaries` is as long as the `probe`'s."""
    if any(len(summary) != len(probe.summary) for summary in summaries):
        raise DamagedFile(f"{path}: the gallery is damaged: a template has the wrong length")
