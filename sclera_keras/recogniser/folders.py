"""Reading a folder whose photographs are labelled, by eye or by ID."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sclera_keras.datasets import Record, read_dataset
from sclera_keras.datasets.layouts import root_of
from sclera_keras.errors import InputWarning
from sclera_keras.io.parallel import Progress
from sclera_keras.recogniser.attempt import samples_to_store
from sclera_keras.recogniser.gallery.decisions import listed
from sclera_keras.recogniser.gallery.ids import among
from sclera_keras.traits import Sample, Sampler
from sclera_keras.traits.sampling import OnError


def read_records(
    sampler: Sampler[Any], records: Sequence[Record], progress: Progress, on_error: OnError | None
) -> Iterator[tuple[Record, Sequence[Sample]]]:
    """Each photograph or video that shows one person, with its usable samples, the best first."""
    readings = sampler.each([record.path for record in records], progress, on_error, alone=True)
    return (
        (record, samples_to_store(reading))
        for reading, record in zip(readings, records, strict=True)
        if reading.samples
    )


def labelled_samples(
    sampler: Sampler[Any], records: Sequence[Record], progress: Progress, on_error: OnError | None
) -> Iterator[tuple[str, Sample]]:
    """The label and the best sample of each, to fit a key to. Nothing is read until the first is asked for."""
    for record, samples in read_records(sampler, records, progress, on_error):
        yield str(record.identity), samples[0]


def owners_in(folder: Path, ids: Collection[str]) -> list[tuple[Record, str | None]]:
    """Each photograph below `folder`, with the ID that it belongs to. An `InputWarning` names those of no ID."""
    root = root_of(folder)
    owned = [(record, _owner_of(record, root, ids)) for record in read_dataset(folder, videos=True)]
    if strays := [record.name_below(root).partition("/")[0] for record, owner in owned if owner is None]:
        message = f"{folder}: left out, since no ID of the gallery has the name: {listed(strays)}"
        warnings.warn(message, InputWarning, stacklevel=3)
    return owned


def _owner_of(record: Record, root: Path, ids: Collection[str]) -> str | None:
    """By the deepest folder above it that is named for an ID, or else by a dataset's own name for the eye."""
    above = [] if record.layout == "manifest" else Path(record.name_below(root)).parents[:-1]
    names = [spelling for folder in above for spelling in (folder.as_posix(), unquote(folder.as_posix()))]
    return next(filter(None, (among(name, ids) for name in [*names, record.identity] if name)), None)
