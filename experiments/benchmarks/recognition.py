"""A preset's error rates on rendered eyes that it was never trained on. A refused photograph counts as a miss."""

import argparse
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement
from pathlib import Path

import numpy as np

from experiments.benchmarks.readings import PairScore, Reading, readings, scorers
from sclera_keras import Pipeline
from sclera_keras.benchmarking.protocols.recognition import draw_attempts
from sclera_keras.cli.console import show
from sclera_keras.datasets import Record
from sclera_keras.eye import GAZES
from sclera_keras.metrics import Scores
from sclera_keras.pipeline.presets import DEFAULT_PRESET

REPEATS = 5
IMPOSTORS = 1200  # attempts in a repeat or a row: a random share, since the geometric matcher takes 1 ms a pair
Row = dict[str, object]


def paper_protocol(records: Sequence[Record], score: PairScore, seed: int, impostor_share: float) -> Scores:
    """One repeat of the protocol of Rot et al."""
    attempts = draw_attempts(records, seed, impostor_share=impostor_share)
    matrix = np.full((len(records), len(records)), np.nan)
    for probe, reference in np.argwhere(attempts.pairs()).tolist():
        matrix[probe, reference] = score(reference, probe)
    return attempts.trials(matrix).scores


def one_against_one(records: Sequence[Record], score: PairScore, gazes: set[str], most_impostors: int) -> Scores:
    """Every genuine pair whose photographs have these one or two `gazes`, and a random few of the impostor pairs."""
    pairs = [(a, b) for a, b in combinations(range(len(records)), 2) if {records[a].gaze, records[b].gaze} == gazes]
    genuine = [(a, b) for a, b in pairs if records[a].identity == records[b].identity]
    impostor = [(a, b) for a, b in pairs if records[a].identity != records[b].identity]
    drawn = np.random.default_rng(0).permutation(len(impostor))[:most_impostors]
    return Scores(np.array([score(*pair) for pair in genuine]), np.array([score(*impostor[index]) for index in drawn]))


def under_the_papers_protocol(what: str, read: Sequence[Reading]) -> Row:
    """EER in per cent, as the mean and spread over five repeats."""
    records = [reading.record for reading in read]
    share = IMPOSTORS / len(records) / (len({record.identity for record in records}) - 1)
    row: Row = {"rendered eyes": what}
    for name, score in scorers(read).items():
        repeats = [paper_protocol(records, score, seed, share) for seed in range(REPEATS)]
        eers = [100 * scores.failures_rejected().eer for scores in repeats]
        row |= {"genuine": len(repeats[0].genuine), "impostor": len(repeats[0].impostor)}
        row[name] = f"{np.mean(eers):.1f} ± {np.std(eers):.1f}"
    return row


def pair_by_pair(what: str, read: Sequence[Reading], gazes: set[str]) -> Row:
    """EER in per cent of one photograph against one."""
    row: Row = {"rendered eyes": what}
    for name, score in scorers(read).items():
        scores = one_against_one([reading.record for reading in read], score, gazes, IMPOSTORS)
        row |= {"genuine": len(scores.genuine), "impostor": len(scores.impostor)}
        row[name] = f"{100 * scores.failures_rejected().eer:.1f}"
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["controls", "gazes"])
    parser.add_argument("--preset", default=DEFAULT_PRESET)
    parser.add_argument("--work", type=Path, default=Path("work"))
    parser.add_argument("--identities", type=int, default=100)
    parser.add_argument("--development", action="store_true", help="use the eyes that settings are chosen on")
    options = parser.parse_args()
    pipeline = Pipeline.from_preset(options.preset)
    base = "development" if options.development else "test"

    def read_set(name: str) -> list[Reading]:
        read = readings(pipeline, name, options.work, options.identities)
        refused = Counter(reading.quality.reason for reading in read if not reading.quality.usable)
        gaze = np.mean([reading.gaze == reading.record.gaze for reading in read])
        print(f"{name}: {len(read)} photographs, gaze right in {gaze:.0%}, refused {dict(refused)}")
        return read

    rows = []
    if "controls" in options.parts:
        rows += [under_the_papers_protocol(name, read_set(name)) for name in ("twins", "bloodless_twins")]
    if "gazes" in options.parts:
        read = read_set(base)
        for pair in combinations_with_replacement(GAZES, 2):
            rows.append(pair_by_pair(" and ".join(pair), read, set(pair)))
    show(None, False, rows)
