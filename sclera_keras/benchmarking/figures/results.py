"""What a benchmark finds."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sclera_keras.benchmarking.systems.system import Card
from sclera_keras.metrics import Scores
from sclera_keras.metrics.intervals import Interval, Resampling
from sclera_keras.metrics.repeats import Repeats


@dataclass(frozen=True)
class Figure:
    """One number of a table, in 0-1. Its value in each resample of the subjects is kept for paired differences."""

    value: float | None  # the mean over photographs, repeats or keys; None where it cannot be measured
    std: float | None = None  # over the same, which the papers give as ±
    interval: Interval | None = None  # 95 %, over subjects; None with too few
    resampled: np.ndarray = field(default_factory=lambda: np.zeros(0), repr=False, compare=False)

    @classmethod
    def of(cls, values: ArrayLike, resampled: np.ndarray, resampling: Resampling, trials: float = math.inf) -> "Figure":
        """The mean of `values`, which is `resampled` under a `resampling`. A rate was found in so many `trials`."""
        mean = float(np.mean(np.asarray(values)))
        std = float(np.std(np.asarray(values)))
        return cls(mean, std, resampling.share_interval(mean, resampled, trials), resampled)


class Subset(NamedTuple):
    """A row's `figures` on the photographs that have one `value` in a `column`, with the `counts` behind them."""

    column: str
    value: str
    counts: Mapping[str, int]
    figures: Mapping[str, Figure]


class ScoreTable(NamedTuple):
    """What a row's figures were worked out from: the `columns`, and a function that gives the `rows`."""

    columns: Sequence[str]
    rows: Callable[[], Iterable[Sequence[object]]]


class MaskCase(NamedTuple):
    """One photograph under one system."""

    f1: float
    probability: np.ndarray  # float32 (rows, columns) in 0-1
    predicted: np.ndarray  # bool: that map at the table's threshold


class Example(NamedTuple):
    """A photograph to show: its `name`, its `path`, and a function that gives its true mask and each system's case."""

    name: str
    path: Path
    read: Callable[[], tuple[np.ndarray, Mapping[str, MaskCase]]]


class Pair(NamedTuple):
    """An attempt to show: its two photographs, whether they are of one eye, and its score, which is NaN if refused."""

    reference: Path
    probe: Path
    is_genuine: bool
    score: float


@dataclass(frozen=True)
class Row:
    """One system under one condition."""

    system: str
    figures: Mapping[str, Figure]  # by key, such as `f1` or `eer`
    refused: int  # test photographs; each counts as an empty mask, or as a rejection
    details: Mapping[str, Any]  # more for report.json, such as thresholds and numbers of attempts
    scores: ScoreTable = field(repr=False)
    condition: str = ""  # the spectra, for periocular
    is_paired: bool = True  # whether it met the same photographs and attempts as the others
    overlaps: np.ndarray | None = field(default=None, repr=False)  # of masks: int (photographs, 256, 3)
    repeats: Repeats | None = field(default=None, repr=False)  # with refusals as −∞
    cmc: np.ndarray = field(default_factory=lambda: np.zeros(0), repr=False)  # empty where eyes cannot be ranked
    worst_pairs: Sequence[Pair] = field(default=(), repr=False)
    subsets: Sequence[Subset] = field(default=(), repr=False)  # under the option `by`
    misfiled: Sequence[tuple[str, str]] = ()  # each photograph that seems to be, and one that it matches

    @property
    def first_repeat(self) -> Scores | None:
        """The scores of the first of the `repeats`."""
        return self.repeats.each[0] if self.repeats else None


@dataclass(frozen=True)
class Difference:
    """The `first` system's `figure` less the `second`'s, with a 95 % `interval` from the same resamples of subjects."""

    first: str
    second: str
    condition: str
    figure: str
    value: float
    interval: Interval | None

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out 0."""
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


@dataclass(frozen=True)
class Findings:
    """What one task's protocol gives."""

    cards: Sequence[Card]  # one for each system
    rows: Sequence[Row]  # in the systems' order, by condition
    differences: Sequence[Difference]  # of F1 or the EER, between every two paired rows of a condition
    protocol: Mapping[str, Any]  # its settings and counts
    worst: Sequence[Example] = ()  # of masks: the photographs that some system did worst on, the worst first
    typical: Sequence[Example] = ()  # of masks: a good, a middling and a poor one


@dataclass(frozen=True)
class Setup:
    """What it takes to repeat a benchmark."""

    task: str
    dataset: str  # the name of its folder or manifest
    is_rendered: bool
    seed: int
    split_rule: str  # where the split came from
    split: Mapping[str, Mapping[str, Any]]  # by part, its `subjects` and its number of `photographs`
    versions: Mapping[str, str]  # of Python and the libraries
    cores: int
    skipped: Sequence[str]  # a message for each photograph that was left out for every system
    unlabelled: Sequence[str] = ()  # the photographs that lack the mask or the known eye that the task needs


def differences_of(rows: Sequence[Row], key: str, resampling: Resampling) -> list[Difference]:
    """Pair the figure `key` of every two `rows` that share a condition and a `resampling`."""
    differences = []
    for first, second in combinations([row for row in rows if row.is_paired], 2):
        ours, theirs = first.figures[key], second.figures[key]
        if first.condition == second.condition and ours.value is not None and theirs.value is not None:
            value = ours.value - theirs.value
            interval = resampling.interval(value, ours.resampled - theirs.resampled)
            differences.append(Difference(first.system, second.system, first.condition, key, value, interval))
    return differences
