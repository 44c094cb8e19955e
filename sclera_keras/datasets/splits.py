"""Dividing records into training, validation and test parts."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from sclera_keras.datasets.records import Record
from sclera_keras.errors import InputError

Parts = tuple[list[Record], list[Record]]


def grouped(records: Sequence[Record], key: Callable[[Record], object]) -> list[list[Record]]:
    """Records with equal keys, in the order in which they first appear."""
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return list(groups.values())


def hold_out_subjects(records: Sequence[Record], share: float, seed: int) -> Parts:
    """The kept and the held-out records, no subject in both. One subject alone is split by photograph."""
    groups = grouped(records, lambda record: record.subject)
    if len(groups) < 2:
        groups = [[record] for record in records]
    if len(groups) < 2:
        raise InputError(f"need at least 2 photographs, to hold one out: got {len(records)}")
    count = int(np.clip(round(share * len(groups)), 1, len(groups) - 1))
    return _apart(
        records, [r for index in np.random.default_rng(seed).permutation(len(groups))[:count] for r in groups[index]]
    )


def hold_out_photographs(records: Sequence[Record], share: float, seed: int) -> Parts:
    """Holds out a share of each eye's photographs, never its last: a softmax is validated on the eyes that it knows."""
    rng, held = np.random.default_rng(seed), []
    for group in grouped(records, lambda record: record.identity):
        count = min(max(1, round(share * len(group))), len(group) - 1)
        held += [group[index] for index in rng.permutation(len(group))[:count]]
    if not held:
        raise InputError("need at least 2 photographs of one eye, to hold one out")
    return _apart(records, held)


def _apart(records: Sequence[Record], held: list[Record]) -> Parts:
    chosen = set(held)
    return [record for record in records if record not in chosen], [record for record in records if record in chosen]
