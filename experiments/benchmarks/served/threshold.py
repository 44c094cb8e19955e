"""The strangers of `compare` on every real eye at hand, under the conditions of `real_eyes`.

The export's own ops make and score the templates, from the Python pipeline's readings, which are far quicker to get.
Those do not say how much of a sclera is marked, so the export's guard is stricter than this one.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.real_eyes.sets import UNCHANGED, EyeSet
from sclera_keras import Pipeline
from sclera_keras.eye import Description
from sclera_keras.metrics.thresholds import DEFAULT_PAIR_FAR, fit_threshold
from sclera_keras.pipeline.graph.vessel_code import Field, code_of, field_of
from sclera_keras.serving import templates
from sclera_keras.serving.scoring import THRESHOLD, place_of, scores_of

_CHANGED = ("both photographs", "the probe alone")


def by_condition(pipeline: Pipeline, sets: Sequence[EyeSet], work: Path) -> Iterator[Row]:
    """A row for each set and condition, and then the strangers of all. A refusal counts as a miss."""
    strangers = []
    for eye_set in sets:
        eyes = np.array([photograph.eye for photograph in eye_set.photographs])
        is_stranger = eyes[:, None] != eyes
        is_owner = ~is_stranger & ~np.eye(len(eyes), dtype=bool)
        unchanged, _ = _score_pairs(eye_set.read(pipeline, UNCHANGED, work))
        for condition in eye_set.conditions:
            own, by_enrolment = _score_pairs(eye_set.read(pipeline, condition, work), unchanged)
            for changed, scores in zip(_CHANGED[: 1 if condition == UNCHANGED else 2], by_enrolment, strict=False):
                strangers.append(scores[is_stranger & ~np.isnan(scores)])
                yield {
                    "set": eye_set.name,
                    "condition": condition,
                    "on": changed,
                    "usable": f"{sum(map(bool, own))} of {len(eyes)}",
                    "owners in": f"{np.sum(scores[is_owner] >= THRESHOLD)} of {is_owner.sum()}",
                    **_summary(strangers[-1]),
                }
    yield {"set": "all", "condition": "", "on": "", "usable": "", "owners in": ""} | _summary(np.concatenate(strangers))


def _score_pairs(eyes: Sequence[Description], others: Sequence[bytes] = ()) -> tuple[list[bytes], np.ndarray]:
    """The eyes' templates, and their scores against those and any `others`: (1 or 2, eyes, eyes), NaN if refused."""
    probes = {number: _probe(eye) for number, eye in enumerate(eyes) if eye.quality.usable}
    own = [_template(*probes[number]).numpy() if number in probes else b"" for number in range(len(eyes))]
    codes, places, reasons = templates.from_text(tf.constant([*own, *others]), ["any"])
    scores = np.full((len(eyes), len(codes)), np.nan)
    for number, probe in probes.items():
        scores[number] = np.where(reasons == "", _scores(*probe, 0.0, codes, places), np.nan)
    return own, np.stack(np.split(scores, len(codes) // len(eyes), axis=1))


def _probe(eye: Description) -> tuple[Field, tf.Tensor]:
    tilt = eye.tilt - (eye.cut.tilt if eye.cut else 0)
    field = field_of(eye.pattern, tilt)
    return field, place_of(field, tf.constant(eye.iris, tf.float32), eye.size)


@tf.function(autograph=False)
def _template(field: Field, place: tf.Tensor) -> tf.Tensor:
    return templates.to_text(code_of(field), place, "any")


_scores = tf.function(scores_of, autograph=False)


def _summary(strangers: np.ndarray) -> Row:
    return {
        "strangers in": f"{np.sum(strangers >= THRESHOLD)} of {len(strangers)}",
        "best stranger": f"{strangers.max():.1f}" if len(strangers) else "",
        "their threshold": f"{fit_threshold(strangers, DEFAULT_PAIR_FAR).value:.1f}" if len(strangers) else "",
    }
