"""Scoring every pair of a batch of photographs."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sclera_keras.io import images
from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching import features, geometric
from sclera_keras.matching.matchers import Matcher
from sclera_keras.reports.pictures import side_by_side

MOST_COMPARED = 2000  # photographs, which make two million pairs
MOST_DRAWN = 30  # photographs, which make 435 pictures


class Scored(NamedTuple):
    """One pair. The score is None where either photograph is unusable."""

    reference: Path
    probe: Path
    score: float | None


def score_pairs(templates: Sequence[tuple[Path, Any]], matcher: Matcher) -> Iterator[Scored]:
    """Each pair once, in order. A template is None where its photograph is unusable."""

    def score_row(row: int) -> list[Scored]:
        (reference, first), later = templates[row], templates[row + 1 :]
        usable = [second for _, second in later if second is not None] if first is not None else []
        scores = iter(matcher.scores(first, usable).tolist() if usable else [])
        return [Scored(reference, probe, None if second is None else next(scores, None)) for probe, second in later]

    return chain.from_iterable(ordered_map(score_row, range(len(templates))))


def count_pairs(photographs: int) -> int:
    return math.comb(photographs, 2)


def draw_pairs(patterns: Sequence[tuple[Path, np.ndarray]], folder: Path) -> None:
    """Save the geometric matches of each pair of vessel patterns. Files are numbered, since stems may repeat."""
    extracted = [(path.stem[:80], pattern, features.extract(pattern)) for path, pattern in patterns]
    for number, (first, second) in enumerate(combinations(extracted, 2), start=1):
        picture = side_by_side(first[1], second[1], geometric.match(first[2], second[2]))
        images.write_png(folder / f"{number}_{first[0]}_{second[0]}.png", picture)
