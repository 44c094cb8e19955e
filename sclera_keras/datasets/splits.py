"""Holding some records out from the others, for validation."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from sclera_keras.datasets.records import Record
from sclera_keras.errors import InputError

Parts = tuple[list[Record], list[Record]]  # kept, and held out


def grouped(records: Sequence[Record], key: Callable[[Record], object]) -> list[list[Record]]:
    """Gather the records that have equal keys, in the order in which the keys first appear."""
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return list(groups.values())


def hold_out_subjects(records: Sequence[Record], share: float, seed: int) -> Parts:
    """Hold out a `share` of the subjects, but neither none nor all. Of a single subject, hold out photographs."""
    groups = grouped(records, lambda record: record.subject)
    return _hold_out(records, groups, share, seed) if len(groups) > 1 else hold_out_share(records, share, seed)


def hold_out_share(records: Sequence[Record], share: float, seed: int) -> Parts:
    """As `hold_out_subjects`, but a `share` of the photographs, whomever they show."""
    return _hold_out(records, [[record] for record in records], share, seed)


def _hold_out(records: Sequence[Record], groups: Sequence[Sequence[Record]], share: float, seed: int) -> Parts:
    if len(groups) < 2:
        raise InputError(f"need at least 2 photographs, to hold one out: got {len(records)}")
    count = int(np.clip(round(share * len(groups)), 1, len(groups) - 1))
    chosen = np.random.default_rng(seed).permutation(len(groups))[:count]
    held_out = {record for index in chosen for record in groups[index]}
    return _partition(records, held_out)


def hold_out_photographs(records: Sequence[Record], share: float, seed: int) -> Parts:
    """Hold out a `share` of each eye's photographs, since a softmax can be validated only on eyes that it knows.

    At least one of each eye is held out, but never its last. Raises `InputError` if no eye has two.
    """
    rng = np.random.default_rng(seed)
    held_out: set[Record] = set()
    for group in grouped(records, lambda record: record.identity):
        wanted = max(1, round(share * len(group)))
        count = min(wanted, len(group) - 1)
        held_out.update(group[index] for index in rng.permutation(len(group))[:count])
    if not held_out:
        raise InputError("need at least 2 photographs of one eye, to hold one out")
    return _partition(records, held_out)


def _partition(records: Sequence[Record], held_out: set[Record]) -> Parts:
    kept = [record for record in records if record not in held_out]
    return kept, [record for record in records if record in held_out]
