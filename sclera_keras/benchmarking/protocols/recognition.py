"""Which photographs are compared with which: the verification protocol of Rot et al., and one against one."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.eye import GAZES
from sclera_keras.metrics import Scores, Trials

# The score of a reference and a probe, by their indices in the records. NaN where either is unusable.
PairScore = Callable[[int, int], float]


class Attempt(NamedTuple):
    """A `probe` against a `template`, as indices into the records."""

    template: tuple[int, ...]
    probe: int


def paper_protocol(
    records: Sequence[Record],
    score: PairScore,
    seed: int = 0,
    templates: int = 1,
    impostor_share: float = 1.0,
    apart: bool = False,
) -> Trials:
    """Run one repeat of the verification protocol of Rot et al.

    A template is a random photograph of an eye at each gaze. Every photograph probes every template that does not
    hold it, and takes its best score over the gazes.

    Args:
        records: The photographs, each with an `identity`.
        score: Scores two of them.
        seed: For the random choices.
        templates: How many are drawn for each eye.
        impostor_share: The random share of impostor attempts that are made, in 0-1. Lower it for a slow matcher.
        apart: A photograph that is in any template never probes, even as an impostor. Every probe then makes the same
            number of attempts, as the paper's counts suggest.

    Returns:
        One trial for each attempt. Its reference is the template's first photograph.

    Raises:
        InputError: There is no attempt to make.
    """
    attempts = draw_attempts(records, seed, templates, impostor_share, apart)
    best_scores = [np.fmax.reduce([score(reference, probe) for reference in template]) for template, probe in attempts]
    return trials_of(records, best_scores, [each.template[0] for each in attempts], [each.probe for each in attempts])


def draw_attempts(
    records: Sequence[Record], seed: int = 0, templates: int = 1, impostor_share: float = 1.0, apart: bool = False
) -> list[Attempt]:
    """The attempts that `paper_protocol` scores. It takes the same arguments, and raises the same error."""
    rng = np.random.default_rng(seed)
    attempts = []
    enrolled: set[int] = set()
    for identity in dict.fromkeys(record.identity for record in records):
        by_gaze = _indices_by_gaze(records, identity)
        for _ in range(templates):
            template = tuple(int(rng.choice(indices)) for indices in by_gaze)
            enrolled.update(template)
            for probe, record in enumerate(records):
                if probe not in template and (record.identity == identity or rng.random() < impostor_share):
                    attempts.append(Attempt(template, probe))
    attempts = [attempt for attempt in attempts if not (apart and attempt.probe in enrolled)]
    if not attempts:
        raise InputError("the protocol has no attempt to make: there are too few photographs")
    return attempts


def trials_of(records: Sequence[Record], scores: ArrayLike, references: ArrayLike, probes: ArrayLike) -> Trials:
    """The `scores` of pairs whose `references` and `probes` are indices into `records`."""
    eyes = [str(record.identity) for record in records]
    subjects = [record.subject for record in records]
    return Trials(np.asarray(scores), np.asarray(references), np.asarray(probes), eyes, subjects)


def _indices_by_gaze(records: Sequence[Record], identity: str | None) -> list[list[int]]:
    """One eye's photographs at each gaze that it has. An unknown gaze counts as one more."""
    of_eye = [index for index, record in enumerate(records) if record.identity == identity]
    by_gaze = [[index for index in of_eye if records[index].gaze == gaze] for gaze in (*GAZES, None)]
    return [indices for indices in by_gaze if indices]


def one_against_one(
    records: Sequence[Record],
    score: PairScore,
    gazes: Callable[[str | None, str | None], bool] = lambda first, second: True,
    most_impostors: int | None = None,
    seed: int = 0,
) -> Scores:
    """Score single photographs against each other, each pair once.

    Args:
        records: The photographs, each with an `identity`.
        score: Scores two of them.
        gazes: Given a pair's two gazes, says whether to score it. By default, every pair is scored.
        most_impostors: How many impostor pairs to draw at random. By default, all.
        seed: For that draw.

    Returns:
        The genuine and the impostor scores.
    """
    genuine_pairs = []
    impostor_pairs = []
    for pair in combinations(range(len(records)), 2):
        reference, probe = (records[index] for index in pair)
        if not gazes(reference.gaze, probe.gaze):
            continue
        if reference.identity == probe.identity:
            genuine_pairs.append(pair)
        else:
            impostor_pairs.append(pair)
    drawn = np.random.default_rng(seed).permutation(len(impostor_pairs))[:most_impostors]
    genuine = np.array([score(*pair) for pair in genuine_pairs])
    impostor = np.array([score(*impostor_pairs[index]) for index in drawn])
    return Scores(genuine, impostor)
