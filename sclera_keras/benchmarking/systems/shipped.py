"""What the shipped networks learned from, and which photographs of a benchmark are among that."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sclera_keras.datasets import Record
from sclera_keras.pipeline.presets import Preset, shipped_presets
from sclera_keras.pipeline.shipped_networks import read_network, shipped_networks
from sclera_keras.pipeline.stored_network import Network


class Source(NamedTuple):
    """Public photographs. The `stem` of their files holds a subject's number."""

    name: str
    stem: str
    trained: range
    validated: range = range(0)

    def subjects_among(self, records: Iterable[Record], numbers: range) -> set[str]:
        """The subjects of the `records` whose files are named as those of these `numbers` are."""
        matches = ((record, re.fullmatch(self.stem, record.path.stem)) for record in records)
        return {record.subject for record, match in matches if match and int(match[1]) in numbers}


# The split is that of docs/data.md.
LONDON = Source("London's subjects up to 116", r"(\d{3})(?:[LR]_s_\d|_0[38])", range(117), range(117, 126))
MACROS = Source("the macros m01 to m33", r"m(\d\d)", range(1, 34))
CHASE = Source("CHASE_DB1's subjects 1 to 10", r"Image_(\d\d)[LR]", range(1, 11))

# By name and stage. Each learned from rendered eyes too.
SOURCES: dict[tuple[str, str], Sequence[Source]] = {
    ("robust", "sclera"): (LONDON, MACROS),
    ("robust", "vessels"): (LONDON, MACROS, CHASE),
    ("robust", "scleranet"): (),
    ("segnet", "sclera"): (LONDON,),
    ("segnet", "vessels"): (CHASE,),
    ("segnet", "scleranet"): (MACROS,),
    ("unet", "sclera"): (LONDON, MACROS),
    ("refinenet", "sclera"): (LONDON, MACROS),
}


def sources_of(network: Network, stage: str) -> Sequence[Source] | None:
    """The real photographs that a shipped `network` learned from. None if it is not shipped."""
    name = _names_by_digest(stage).get(network.digest)
    return None if name is None else SOURCES[name, stage]


@cache
def _names_by_digest(stage: str) -> dict[str, str]:
    shipped = {name: Preset.load(name).networks[stage] for name in shipped_presets()}
    shipped |= {name: read_network(folder, stage)[0] for name, folder in shipped_networks(stage).items()}
    return {network.digest: name for name, network in shipped.items()}
