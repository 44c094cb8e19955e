"""Which photographs are compared with which: the verification protocol of Rot et al., and one against one."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from sclera_keras.datasets import Record
from sclera_keras.eye import GAZES
from sclera_keras.metrics import Scores, Trials

# The score of two photographs, by their places in the records. NaN where either is unusable.
PairScore = Callable[[int, int], float]


def paper_protocol(
    records: Sequence[Record], score: PairScore, seed: int = 0, templates: int = 1, impostor_share: float = 1.0
) -> Trials:
    """One repeat. A template is a random photograph of an eye at each gaze, and each eye has `templates` of them.

    Every photograph is scored against every template that does not hold it, by its best score. A slow matcher can
    be given a random `impostor_share` of the impostor attempts.
    """
    rng, attempts = np.random.default_rng(seed), []
    for identity in dict.fromkeys(record.identity for record in records):
        own = [index for index, record in enumerate(records) if record.identity == identity]
        by_gaze = [[index for index in own if records[index].gaze == gaze] for gaze in (*GAZES, None)]
        for _ in range(templates):
            template = [int(rng.choice(indices)) for indices in by_gaze if indices]
            for probe, record in enumerate(records):
                if probe not in template and (record.identity == identity or rng.random() < impostor_share):
                    attempts.append((np.fmax.reduce([score(one, probe) for one in template]), template[0], probe))
    values, references, probes = map(np.array, zip(*attempts, strict=True))
    eyes, subjects = [str(record.identity) for record in records], [record.subject for record in records]
    return Trials(values, references, probes, eyes, subjects)


def one_against_one(
    records: Sequence[Record],
    score: PairScore,
    gazes: Callable[[str | None, str | None], bool] = lambda first, second: True,
    most_impostors: int | None = None,
    seed: int = 0,
) -> Scores:
    """Every pair whose gazes are wanted, or a random `most_impostors` of the impostor pairs."""
    pairs = [(a, b) for a, b in combinations(range(len(records)), 2) if gazes(records[a].gaze, records[b].gaze)]
    genuine = [(a, b) for a, b in pairs if records[a].identity == records[b].identity]
    impostor = [(a, b) for a, b in pairs if records[a].identity != records[b].identity]
    impostor = [impostor[index] for index in np.random.default_rng(seed).permutation(len(impostor))[:most_impostors]]
    return Scores(*(np.array([score(a, b) for a, b in chosen]) for chosen in (genuine, impostor)))
