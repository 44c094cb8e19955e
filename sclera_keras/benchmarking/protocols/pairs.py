"""Scoring every pair of a batch of photographs."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.matchers import Matcher

MAX_COMPARED = 2000  # photographs, which make two million pairs
MAX_DRAWN = 30  # photographs, which make 435 pictures


class Scored(NamedTuple):
    """One pair of photographs. Its score is None where either is unusable."""

    reference: Path
    probe: Path
    score: float | None


def score_pairs(templates: Sequence[tuple[Path, object]], matcher: Matcher) -> Iterator[Scored]:
    """Score each photograph against every later one, on all cores. An unusable photograph's template is None."""

    def score_against_later(index: int) -> list[Scored]:
        reference_path, reference = templates[index]
        later = templates[index + 1 :]
        usable = [probe for _, probe in later if probe is not None]
        if reference is None or not usable:
            return [Scored(reference_path, path, None) for path, _ in later]
        scores = iter(matcher.scores(reference, usable).tolist())
        return [Scored(reference_path, path, None if probe is None else next(scores)) for path, probe in later]

    return chain.from_iterable(ordered_map(score_against_later, range(len(templates))))


def count_pairs(photographs: int) -> int:
    """Count the pairs that `score_pairs` will give."""
    return math.comb(photographs, 2)
