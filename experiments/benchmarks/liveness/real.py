"""What the check measures in real pictures, none of which was taken for a challenge."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.liveness.attackers import Owner
from sclera_keras.recogniser.liveness.glances import glances_in
from sclera_keras.recogniser.liveness.skin import Patch, align
from sclera_keras.recogniser.liveness.vessels import Turning, White
from sclera_keras.traits.sampling import Frame


def pairs(eyes: Mapping[str, Sequence[Owner]]) -> Iterator[Row]:
    """Pairs of close-ups that both show skin: whether it is followed, and whether the vessels then agree."""
    seen = []
    for name, owners in eyes.items():
        for owner in owners:
            for glance in glances_in(Frame(owner.photograph, owner.reader.read_eyes(owner.photograph))):
                patch = Patch.of(glance, glance.sighting.width)
                seen += [(name, glance, patch)] * patch.has_skin
    counts = {"one eye": np.zeros(3, int), "two eyes": np.zeros(3, int)}
    for (name, ours, reference), (other, theirs, patch) in combinations(seen, 2):
        alignment = align(reference, patch)
        gaze, zoom = (alignment.gaze, alignment.zoom) if alignment else (0, 1)
        whites = [White.of(ours, ours.sighting.width), White.of(theirs, theirs.sighting.width / zoom)]
        turning = Turning(whites, np.array([0j, gaze]), np.array([0, 1j]))
        counts["one eye" if name == other else "two eyes"] += 1, bool(alignment), turning.is_seen
    for name, (count, skins, vessels) in ((name, each.tolist()) for name, each in counts.items()):
        yield {"pictures": name, "pairs": count, "skin followed": skins, "vessels agree": vessels}
