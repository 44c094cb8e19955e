"""Errors against each quality measure, with nothing refused. A preset's `Limits` are set from these."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from experiments.benchmarks.close_ups import conditions
from experiments.benchmarks.close_ups.trials import CloseUps, Row
from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.matchers import GEOMETRIC
from sclera_keras.traits.sclera import SCLERA_THRESHOLD

# For each measure, conditions that lower it, and the edges of its bins.
SWEEPS: dict[str, tuple[Sequence[conditions.Condition], Sequence[float]]] = {
    "iris_width": ([conditions.camera(width) for width in (45, 55, 65, 85)], (0, 50, 60, 75, 100)),
    "sharpness": ([conditions.camera(256, blur=blur, noise=0) for blur in (3, 5, 7)], (0, 0.28, 0.32, 0.36, 1)),
    "visible_sclera": ([conditions.cut_close(reach) for reach in (0.9, 1.05, 1.25)], (0, 0.05, 0.1, 0.15, 0.25, 2)),
    "vessel_content": (
        [conditions.camera(105), conditions.camera(70), conditions.camera(256, blur=4)],
        (0, 0.008, 0.016, 1),
    ),
}


def limits(close_ups: CloseUps) -> Iterator[Row]:
    """Real close-ups made worse and never refused, each against the other photographs as they are, by its measure."""
    references = [GEOMETRIC.template(eye) for eye in close_ups.clean]
    labels = np.array(close_ups.labels)
    for measure, (changes, edges) in SWEEPS.items():
        eyes = [eye for change in changes for eye in close_ups.under(change)]
        scores = np.array(list(ordered_map(lambda eye: GEOMETRIC.scores(GEOMETRIC.template(eye), references), eyes)))
        values = np.array([getattr(eye.quality, measure) for eye in eyes])
        same_eye = np.tile(labels[:, None] == labels, (len(changes), 1))
        same_photograph = np.tile(np.eye(len(labels), dtype=bool), (len(changes), 1))
        matched = scores >= SCLERA_THRESHOLD.value
        for low, high in pairwise(edges):
            in_bin = ((low <= values) & (values < high))[:, None]
            owners = matched[in_bin & same_eye & ~same_photograph]
            strangers = matched[in_bin & ~same_eye]
            yield {
                "measure": measure,
                "from": f"{low:g}",
                "to": f"{high:g}",
                "owners in": f"{owners.sum()} of {owners.size}",
                "strangers in": f"{strangers.sum()} of {strangers.size}",
            }
