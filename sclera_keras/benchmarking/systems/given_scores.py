"""A score file as a system."""

from dataclasses import replace

import numpy as np

from sclera_keras.benchmarking.bench import Bench
from sclera_keras.benchmarking.figures.verification import Attempted
from sclera_keras.benchmarking.protocols.names import match_names
from sclera_keras.benchmarking.protocols.pair_lists import PairList
from sclera_keras.benchmarking.protocols.score_files import names_photographs, read_named_scores, read_scores
from sclera_keras.benchmarking.systems.system import Card, System
from sclera_keras.errors import InputError
from sclera_keras.io.tables import Table
from sclera_keras.metrics import Scores

DISTANCE = "distance"  # the variant that says that lower is more alike


def is_score_file(system: System) -> bool:
    """Whether a `system` is a file, and no model."""
    return bool(system.path and system.path.is_file() and system.path.suffix != ".keras")


class GivenScores:
    """The scores that another program gave to pairs of test photographs.

    `matrix` is float (probes, references), with NaN for a refusal or a pair that the file lacks. `is_refused` marks
    the photographs with no score at all.
    """

    def __init__(self, bench: Bench, system: System) -> None:
        assert system.path
        self._records = records = bench.split.test
        self._is_between_people = bench.is_between_people
        self.card = Card.of(system, "your own scores")
        self.matrix = np.full((len(records), len(records)), np.nan)
        self._is_given = np.zeros(self.matrix.shape, bool)
        self._unnamed: Scores | None = None
        table = Table(system.path)
        if names_photographs(table):
            self._read_pairs(bench, table, -1 if system.variant == DISTANCE else 1)
        else:
            scores = read_scores(system.path, system.variant == DISTANCE)
            assert isinstance(scores, Scores)
            self._unnamed = scores
        self.is_refused = np.isnan(self.matrix).all(axis=1)

    def has(self, pairs: np.ndarray) -> bool:
        """Whether the file lists all of these `pairs`, a mask over `matrix`, one way round or the other."""
        return bool((self._is_given | self._is_given.T)[pairs].all())

    def on_its_own_pairs(self) -> Attempted:
        """Measure a file that lacks some of the protocol's pairs on those that it has. Its card then says so."""
        is_given = self._is_given | self._is_given.T
        cause = "names no photographs" if self._unnamed else "lacks some of the protocol's pairs"
        self.card = replace(self.card, warning=f"the file {cause}, so it is measured on its own pairs, and not paired")
        if self._unnamed:
            return Attempted(self.card.name, [], self._unnamed.failures, is_paired=False, unnamed=self._unnamed)
        probes, references = np.nonzero(self._is_given)
        pairs = PairList(self._records, references, probes)
        trials = (pairs.between_people() if self._is_between_people else pairs).trials(self.matrix)
        return Attempted(self.card.name, [trials], int((self.is_refused & is_given.any(axis=1)).sum()), is_paired=False)

    def _read_pairs(self, bench: Bench, table: Table, sign: int) -> None:
        named = read_named_scores(table, scheme=None)
        matches = match_names(named.names, bench.photographs)
        index_of = np.full(len(named.names), -1)
        for index, record in enumerate(self._records):
            if record.path in matches:
                index_of[matches[record.path]] = index
        probes, references = index_of[named.probes], index_of[named.references]
        is_kept = (probes >= 0) & (references >= 0) & (probes != references)
        if not is_kept.any():
            raise InputError(f"{table.path}: it scores no two test photographs, such as {self._records[0].path}")
        probes, references, values = probes[is_kept], references[is_kept], sign * named.values[is_kept]
        self.matrix[references, probes] = values  # for a file that has each pair only one way round
        self.matrix[probes, references] = values
        self._is_given[probes, references] = True
