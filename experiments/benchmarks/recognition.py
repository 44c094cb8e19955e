"""A preset's error rates on rendered eyes that it was never trained on. A refused photograph counts as a miss."""

import argparse
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from experiments.benchmarks.readings import Reading, readings, scorers
from sclera_keras import Pipeline
from sclera_keras.benchmarking.protocols.recognition import one_against_one, paper_protocol
from sclera_keras.cli.console import show
from sclera_keras.eye import GAZES
from sclera_keras.pipeline.presets import DEFAULT_PRESET
from sclera_keras.traits.sclera import SCLERA_THRESHOLD

REPEATS = 5
IMPOSTORS = 1200  # attempts in a repeat or a row: a random share, since the geometric matcher takes 1 ms a pair
Row = dict[str, object]
GazeFilter = Callable[[str | None, str | None], bool]


def under_the_papers_protocol(what: str, read: Sequence[Reading]) -> Row:
    """EER in per cent, as the mean and spread over five repeats."""
    records = [reading.record for reading in read]
    share = IMPOSTORS / len(records) / (len({record.identity for record in records}) - 1)
    row: Row = {"rendered eyes": what}
    for name, score in scorers(read).items():
        repeats = [paper_protocol(records, score, seed, impostor_share=share).scores for seed in range(REPEATS)]
        eers = [100 * scores.failures_rejected().eer for scores in repeats]
        row |= {"genuine": len(repeats[0].genuine), "impostor": len(repeats[0].impostor)}
        row[name] = f"{np.mean(eers):.1f} ± {np.std(eers):.1f}"
    return row


def pair_by_pair(what: str, read: Sequence[Reading], gazes: GazeFilter, impostors: int = IMPOSTORS) -> Row:
    """EER in per cent of one photograph against one."""
    row: Row = {"rendered eyes": what}
    for name, score in scorers(read).items():
        scores = one_against_one([reading.record for reading in read], score, gazes, impostors)
        row |= {"genuine": len(scores.genuine), "impostor": len(scores.impostor)}
        row[name] = f"{100 * scores.failures_rejected().eer:.1f}"
    return row


def either_way(gazes: tuple[str, str]) -> GazeFilter:
    """Takes a pair of photographs at these two `gazes`, in either order."""
    return lambda first, second: (first, second) in (gazes, gazes[::-1])


def at_the_shipped_threshold(read: Sequence[Reading], attempts: int = 6000) -> Row:
    """Of an eye's photographs at one gaze, the last probes and the others enrol."""
    score = scorers(read)["geometric"]
    threshold = SCLERA_THRESHOLD.value
    groups: dict[tuple, list[int]] = {}
    for index, reading in enumerate(read):
        groups.setdefault((reading.record.gaze, reading.record.identity), []).append(index)
    pairs = [(own, other) for own in groups for other in groups if own[0] == other[0]]
    strangers = [pair for pair in pairs if pair[0] != pair[1]]
    strangers = [strangers[index] for index in np.random.default_rng(0).permutation(len(strangers))[:attempts]]

    def accepted(own: tuple, other: tuple) -> bool:
        return any(score(enrolled, groups[other][-1]) >= threshold for enrolled in groups[own][:-1])

    return {
        "genuine accepted": f"{sum(accepted(own, own) for own in groups)} of {len(groups)}",
        "strangers accepted": f"{sum(accepted(*pair) for pair in strangers)} of {len(strangers)}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["protocol", "controls", "harsh", "gazes", "tones", "threshold"])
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
    if "protocol" in options.parts:
        rows.append(under_the_papers_protocol("the paper's protocol", read_set(base)))
    if "controls" in options.parts:
        rows += [under_the_papers_protocol(name, read_set(name)) for name in ("twins", "bloodless_twins")]
    if "harsh" in options.parts:
        rows.append(pair_by_pair("harsh, same gaze", read_set(f"{base}_harsh"), operator.eq, 5000))
    if "tones" in options.parts:
        read = read_set(f"{base}_harsh")
        for third, name in enumerate(("lightest", "middle", "darkest")):
            of_tone = [reading for reading in read if int(3 * reading.skin_tone) == third]
            rows.append(pair_by_pair(f"harsh, {name} skin", of_tone, operator.eq))
    if "gazes" in options.parts:
        read = read_set(base)
        for pair in combinations_with_replacement(GAZES, 2):
            rows.append(pair_by_pair(" and ".join(pair), read, either_way(pair)))
    show(None, False, rows)
    if "threshold" in options.parts:
        for name in (base, f"{base}_harsh"):
            show(at_the_shipped_threshold(read_set(name)), False)
