"""False matches of whole attempts, on rendered eyes.

A video's frames are three separate photographs here. Real frames are more alike, and so give a stranger fewer chances.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations
from types import SimpleNamespace
from typing import cast

import numpy as np

from experiments.benchmarks.close_ups.pictures import rendered_close_ups
from experiments.benchmarks.close_ups.trials import Row
from sclera_keras import Pipeline
from sclera_keras.benchmarking.protocols.periocular import known_secret
from sclera_keras.eye import Description
from sclera_keras.io.cutting import Cut
from sclera_keras.io.parallel import ordered_map
from sclera_keras.recogniser.gallery.scorer import chances_against, first_match, rounds_of
from sclera_keras.traits import Probe, Template, Trait, trait_named
from sclera_keras.traits.sclera.keys import keyed_key
from sclera_keras.traits.sclera.protected import under

_ENROLLED = 3
_FRAMES = 3
_FIRST_EYE = 200  # lower numbers had a part in choosing the thresholds


def _remembering(trait: Trait[Description], everyone: Sequence[Template]) -> Trait[Description]:
    """Each pair is in several kinds of attempt, so a probe is scored once against `everyone`."""
    columns = {template: column for column, template in enumerate(everyone)}
    rows = cache(lambda scorer, probe: scorer(probe, everyone))

    def quick(original: Trait[Description], any_way_up: Trait[Description] | None) -> Trait[Description]:
        def scores(probe: Template, references: Sequence[Template]) -> np.ndarray:
            return rows(original.scores, probe)[[columns[reference] for reference in references]]

        stand_in = SimpleNamespace(scores=scores, scale=original.scale, any_way_up=any_way_up)
        return cast(Trait[Description], stand_in)

    assert trait.any_way_up
    return quick(trait, quick(trait.any_way_up, None))


def false_matches(eyes: int) -> Iterator[Row]:
    """Set so many rendered `eyes` against each other. Each has three enrolled photographs, and a person two eyes."""
    pipeline = Pipeline.from_preset()

    def read(eye: int) -> list[Description]:
        photographs, _ = rendered_close_ups(range(eye, eye + 1), _ENROLLED + _FRAMES, is_lifelike=eye % 4 < 2)
        return [pipeline.describe(photograph) for photograph in photographs]

    readings = list(ordered_map(read, range(_FIRST_EYE, _FIRST_EYE + eyes)))
    plain = trait_named("sclera")
    for name, trait in {"plain": plain, "keyed": under(keyed_key(known_secret(0, "benchmark")))}.items():
        yield from ({"gallery": name, **row} for row in _false_matches(trait, readings))


def _false_matches(trait: Trait[Description], readings: Sequence[Sequence[Description]]) -> Iterator[Row]:
    eyes = len(readings)
    enrolled = [[trait.encode(each).stored for each in own[:_ENROLLED]] for own in readings]
    offered = [
        [
            Probe(trait.encode(each), each._replace(side=("left", "right")[eye % 2], cut=None))
            for each in own[_ENROLLED:]
        ]
        for eye, own in enumerate(readings)
    ]
    scorer = _remembering(trait, [template for own in enrolled for template in own])
    threshold = trait.default_threshold

    def is_let_in(probes: Sequence[Probe], references: Sequence[Template]) -> bool:
        assert threshold
        lowest = threshold.among(chances_against(len(probes), len(references)))
        return first_match(each.decide(references, lowest) for each in rounds_of(scorer, probes, threshold)).match

    people = [(first, first + 1) for first in range(0, eyes - 1, 2)]
    quarter_turn = Cut(0, 1j, (1, 1))
    turned = [[Probe(each.template, each.sample._replace(cut=quarter_turn)) for each in own] for own in offered]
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
