"""The `code` matcher's strangers on every real eye at hand, under the conditions of `real_eyes`.

They are scored in Python, which is far quicker than the export. A test holds the export's scores to these.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.real_eyes.sets import UNCHANGED, EyeSet
from sclera_keras import Pipeline
from sclera_keras.eye import Description
from sclera_keras.matching.matchers import CODE, Coded
from sclera_keras.metrics.thresholds import DEFAULT_PAIR_FAR, fit_threshold
from sclera_keras.serving.templates import THRESHOLD

_Templates = dict[int, Coded]  # of the usable photographs, by number


def by_condition(pipeline: Pipeline, sets: Sequence[EyeSet], work: Path) -> Iterator[Row]:
    """A row for each set and condition, and then the strangers of all. A refusal counts as a miss."""
    strangers: dict[str, list[np.ndarray]] = {"both photographs": [], "the probe alone": []}
    for eye_set in sets:
        eyes = np.array([photograph.eye for photograph in eye_set.photographs])
        is_stranger = eyes[:, None] != eyes
        is_owner = ~is_stranger & ~np.eye(len(eyes), dtype=bool)
        unchanged = _templates(eye_set.read(pipeline, UNCHANGED, work))
        for condition in eye_set.conditions:
            probes = _templates(eye_set.read(pipeline, condition, work))
            enrolments = [probes] if condition == UNCHANGED else [probes, unchanged]
            for changed, scores in zip(strangers, _scores(probes, enrolments, len(eyes)), strict=False):
                strangers[changed].append(scores[is_stranger & ~np.isnan(scores)])
                yield {
                    "set": eye_set.name,
                    "condition": condition,
                    "on": changed,
                    "usable": f"{len(probes)} of {len(eyes)}",
                    "owners in": f"{np.sum(scores[is_owner] >= THRESHOLD)} of {is_owner.sum()}",
                    **_summary(strangers[changed][-1]),
                }
    for changed, scores in strangers.items():
        if scores:
            yield {"set": "all", "condition": "all", "on": changed, "usable": "", "owners in": ""} | _summary(
                np.concatenate(scores)
            )


def _templates(eyes: Sequence[Description]) -> _Templates:
    return {number: CODE.template(eye) for number, eye in enumerate(eyes) if eye.quality.usable}


def _scores(probes: _Templates, enrolments: Sequence[_Templates], count: int) -> np.ndarray:
    """(enrolments, probes, enrolled photographs), with NaN where either photograph is refused."""
    scores = np.full((len(enrolments), count, count), np.nan)
    stored = {(which, number): each[number] for which, each in enumerate(enrolments) for number in each}
    for number, probe in probes.items():
        which, enrolled = np.transpose(list(stored))
        scores[which, number, enrolled] = CODE.scores(probe, list(stored.values()))
    return scores


def _summary(strangers: np.ndarray) -> Row:
    return {
        "strangers in": f"{np.sum(strangers >= THRESHOLD)} of {len(strangers)}",
        "best stranger": f"{strangers.max():.1f}" if len(strangers) else "",
        "their threshold": f"{fit_threshold(strangers, DEFAULT_PAIR_FAR).value:.1f}" if len(strangers) else "",
    }
