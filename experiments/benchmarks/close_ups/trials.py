"""Every pair of a folder's close-ups, scored under one condition."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from experiments.benchmarks.close_ups.conditions import Condition, unchanged
from sclera_keras import Pipeline
from sclera_keras.datasets import read_labelled
from sclera_keras.eye import Description
from sclera_keras.io import images
from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.matchers import MATCHERS, Matcher
from sclera_keras.metrics import Scores
from sclera_keras.traits.sclera import SCLERA_THRESHOLD

Row = dict[str, object]  # of a printed table, by heading


@dataclass(frozen=True)
class CloseUps:
    """Labelled RGB photographs. `clean` is the pipeline's reading of each as it is."""

    pipeline: Pipeline
    photographs: Sequence[np.ndarray]
    labels: Sequence[str]
    clean: Sequence[Description]

    @classmethod
    def of(cls, pipeline: Pipeline, photographs: Sequence[np.ndarray], labels: Sequence[str]) -> "CloseUps":
        """Read `photographs`, which have these `labels`, with `pipeline`."""
        return cls(pipeline, photographs, labels, list(ordered_map(pipeline.describe, photographs)))

    @classmethod
    def in_folder(cls, pipeline: Pipeline, folder: Path) -> "CloseUps":
        """Read a `folder` that has a known dataset's names, or a sub-folder for each eye."""
        records = read_labelled(folder)
        photographs = [images.read_image(record.path) for record in records]
        return cls.of(pipeline, photographs, [str(record.identity) for record in records])

    def under(self, condition: Condition) -> Sequence[Description]:
        """Read every photograph after `condition` has changed it."""
        if condition is unchanged:
            return self.clean

        def read(index: int) -> Description:
            rng = np.random.default_rng(index)
            return self.pipeline.describe(condition(self.photographs[index], self.clean[index].iris, rng))

        return list(ordered_map(read, range(len(self.photographs))))

    def scores(
        self,
        probes: Sequence[Description],
        references: Sequence[Description] = (),
        matcher: str | Matcher[Any, Any] = "geometric",
    ) -> Scores:
        """Score each pair once, with NaN for a refusal. Any `references` stand for the first photograph of a pair."""
        method = MATCHERS[matcher] if isinstance(matcher, str) else matcher

        def templates(eyes: Sequence[Description]) -> list[object]:
            return list(ordered_map(lambda eye: method.template(eye) if eye.quality.usable else None, eyes))

        later = templates(probes)
        earlier = templates(references) if references else later
        genuine: list[float] = []
        impostor: list[float] = []
        for second, probe in enumerate(later):
            row = np.full(second, np.nan)
            usable = [first for first in range(second) if earlier[first] is not None]
            if usable and probe is not None:
                row[usable] = method.scores(probe, [earlier[first] for first in usable])
            for first, score in enumerate(row.tolist()):
                (genuine if self.labels[first] == self.labels[second] else impostor).append(score)
        return Scores(np.array(genuine), np.array(impostor))


def row_of(name: str, eyes: Sequence[Description], scores: Scores, threshold: float = SCLERA_THRESHOLD.value) -> Row:
    """Sum up one condition. A refusal counts as a miss."""
    decided = scores.failures_rejected()
    return {
        "photographs": name,
        "usable": f"{sum(eye.quality.usable for eye in eyes)} of {len(eyes)}",
        "EER %": f"{100 * decided.eer:.1f}",
        "owners in": f"{(decided.genuine >= threshold).sum()} of {len(decided.genuine)}",
        "strangers in": f"{(decided.impostor >= threshold).sum()} of {len(decided.impostor)}",
        "median owner": f"{np.median(np.maximum(decided.genuine, 0)):.0f}",
        "best stranger": f"{max(decided.impostor.max(), 0):.1f}",
    }
