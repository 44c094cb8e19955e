"""The verification protocol of Rot et al.: which photographs make a template, and which probe it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.eye import GAZES
from sclera_keras.metrics import Trials

FALSE_MATCH_RATES = (0.001, 0.01)  # the two columns of Table 13.6
_GAZES = (*GAZES, None)  # an unknown gaze counts as one more


@dataclass(frozen=True, eq=False)
class Attempts:
    """One repeat of the protocol. The arrays are indices into `records`."""

    records: Sequence[Record]
    templates: np.ndarray  # (attempts, gazes); the first photograph is repeated where a gaze is missing
    probes: np.ndarray  # (attempts,)

    def between_people(self) -> "Attempts":
        """Without the attempts of one person's eye against the other."""
        kept = ~is_other_eye(self.records, self.templates[:, 0], self.probes)
        return replace(self, templates=self.templates[kept], probes=self.probes[kept])

    def pairs(self) -> np.ndarray:
        """Which pairs must be scored: bool (records, records), with a row for each probe."""
        wanted = np.zeros((len(self.records), len(self.records)), bool)
        wanted[self.probes[:, None], self.templates] = True
        return wanted

    def trials(self, matrix: np.ndarray) -> Trials:
        """Give each attempt its best score over the gazes. The `matrix` is laid out as `pairs`; NaN is a refusal."""
        scores = matrix[self.probes[:, None], self.templates]
        best = np.argmax(np.where(np.isnan(scores), -np.inf, scores), axis=1)
        references = self.templates[np.arange(len(best)), best]
        return trials_of(self.records, np.fmax.reduce(scores, axis=1), references, self.probes)


def draw_attempts(
    records: Sequence[Record], seed: int = 0, templates: int = 1, impostor_share: float = 1.0, apart: bool = False
) -> Attempts:
    """Draw templates of one random photograph at each gaze. Every photograph probes each that does not hold it.

    Args:
        records: The photographs, each with an `identity`.
        seed: For the random choices.
        templates: How many are drawn for each eye.
        impostor_share: The random share of impostor attempts that are made. Lower it for a slow matcher.
        apart: A photograph that is in any template never probes, even as an impostor. Every probe then makes the same
            number of attempts, as the paper's counts suggest.
    """
    rng = np.random.default_rng(seed)
    attempts = []
    enrolled: set[int] = set()
    for identity in dict.fromkeys(record.identity for record in records):
        of_eye = [index for index, record in enumerate(records) if record.identity == identity]
        by_gaze = [[index for index in of_eye if records[index].gaze == gaze] for gaze in _GAZES]
        for _ in range(templates):
            template = [int(rng.choice(indices)) for indices in by_gaze if indices]
            template += template[:1] * (len(_GAZES) - len(template))
            enrolled.update(template)
            for probe, record in enumerate(records):
                if probe not in template and (record.identity == identity or rng.random() < impostor_share):
                    attempts.append((template, probe))
    attempts = [(template, probe) for template, probe in attempts if not (apart and probe in enrolled)]
    if not attempts:
        raise InputError("the protocol has no attempt to make: there are too few photographs")
    return Attempts(records, np.array([each for each, _ in attempts]), np.array([each for _, each in attempts]))


def trials_of(records: Sequence[Record], scores: ArrayLike, references: ArrayLike, probes: ArrayLike) -> Trials:
    """The `scores` of pairs whose `references` and `probes` are indices into `records`."""
    eyes = [str(record.identity) for record in records]
    subjects = [record.subject for record in records]
    names = [str(record.path) for record in records]
    return Trials(np.asarray(scores), np.asarray(references), np.asarray(probes), eyes, subjects, names)


def is_other_eye(records: Sequence[Record], references: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """Whether each pair of indices into `records` shows two eyes of one person."""
    eyes, subjects = (
        np.unique([str(getattr(record, name)) for record in records], return_inverse=True)[1]
        for name in ("identity", "subject")
    )
    return (subjects[references] == subjects[probes]) & (eyes[references] != eyes[probes])
