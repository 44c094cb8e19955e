"""False matches of whole attempts, on rendered eyes.

A video's frames are three separate photographs here. Real frames are more alike, and so give a stranger fewer chances.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations

import numpy as np

from experiments.benchmarks.close_ups.pictures import rendered_close_ups
from experiments.benchmarks.close_ups.trials import Row
from sclera_keras import Pipeline
from sclera_keras.gallery.attempts import Probe, chances_against, first_match, rounds_of
from sclera_keras.traits import Pose, Template
from sclera_keras.traits.sclera import SCLERA_THRESHOLD, ScleraV2

_ENROLLED = 3
_FRAMES = 3


class _Remembering(ScleraV2):
    """Each pair is in several kinds of attempt, and is scored once."""

    def scores(self, probe: Template, references: Sequence[Template]) -> np.ndarray:
        return np.array([_score(self._is_any_way_up, probe, reference) for reference in references])


@cache
def _score(is_any_way_up: bool, probe: Template, reference: Template) -> float:
    return ScleraV2(is_any_way_up).scores(probe, [reference])[0]


def false_matches(eyes: int) -> Iterator[Row]:
    """Set so many rendered `eyes` against each other. Each has three enrolled photographs, and a person two eyes."""
    trait = _Remembering()
    pipeline = Pipeline.from_preset()
    enrolled: list[list[Template]] = []
    offered: list[list[Probe]] = []
    for eye in range(eyes):
        photographs, _ = rendered_close_ups(range(eye, eye + 1), _ENROLLED + _FRAMES, is_lifelike=eye % 4 < 2)
        templates = [trait.encode(pipeline.describe(photograph)) for photograph in photographs]
        enrolled.append(templates[:_ENROLLED])
        offered.append([Probe(template, Pose(("left", "right")[eye % 2])) for template in templates[_ENROLLED:]])

    def is_let_in(probes: Sequence[Probe], references: Sequence[Template]) -> bool:
        threshold = SCLERA_THRESHOLD.among(chances_against(len(probes), len(references)))
        rounds = rounds_of(trait, probes, SCLERA_THRESHOLD)
        return first_match(each.decide(references, threshold) for each in rounds).match

    people = [(first, first + 1) for first in range(0, eyes - 1, 2)]
    turned = [[probe._replace(pose=Pose(is_turned=True)) for probe in probes] for probes in offered]
    kinds = {  # for each ID, its templates and its owner's attempts
        "one close-up, any way up": [(enrolled[eye], [[each] for each in offered[eye]]) for eye in range(eyes)],
        "one that was turned": [(enrolled[eye], [[each] for each in turned[eye]]) for eye in range(eyes)],
        "a video": [(enrolled[eye], [offered[eye]]) for eye in range(eyes)],
        "two eyes": [
            (enrolled[a] + enrolled[b], [list(both) for both in zip(offered[a], offered[b], strict=True)])
            for a, b in people
        ],
        "a video of two eyes": [(enrolled[a] + enrolled[b], [offered[a] + offered[b]]) for a, b in people],
    }
    for name, ids in kinds.items():
        owners = [is_let_in(attempt, references) for references, attempts in ids for attempt in attempts]
        strangers = [
            is_let_in(attempt, references)
            for (references, _), (_, attempts) in permutations(ids, 2)
            for attempt in attempts
        ]
        yield {
            "rendered attempt": name,
            "owners in": f"{sum(owners)} of {len(owners)}",
            "strangers in": f"{sum(strangers)} of {len(strangers)}",
            "FMR %": f"{100 * np.mean(strangers):.2f}",
        }
