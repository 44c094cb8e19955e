"""Dividing the test photographs by a column of their manifest."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sclera_keras.datasets import Record
from sclera_keras.datasets.search import natural_order
from sclera_keras.errors import InputError


class Group(NamedTuple):
    """The photographs that have one `value` in a `column`. An empty value makes a group too."""

    column: str
    value: str
    members: np.ndarray  # bool (photographs,)


def groups_of(records: Sequence[Record], by: str | Sequence[str]) -> list[Group]:
    """The groups of each column that is named, in any case. Raises `InputError` for one that is absent or empty."""
    facts = [record.facts for record in records]
    known = list(dict.fromkeys(name for each in facts for name, value in each.items() if value))
    groups = []
    for column in dict.fromkeys(name.strip().lower() for name in ([by] if isinstance(by, str) else by)):
        if column not in known:
            raise InputError(
                f"no test photograph has a value for {column!r}: they have {', '.join(known)}. A manifest can add more"
            )
        values = np.array([each.get(column, "") for each in facts])
        in_order = sorted(set(values.tolist()), key=lambda value: (not value, natural_order(Path(value)), value))
        groups += [Group(column, value, values == value) for value in in_order]
    return groups
