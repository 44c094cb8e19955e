"""Table 13.6 of Rot et al.: how well each system tells eyes apart by their vessels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sclera_keras.benchmarking.bench import Bench
from sclera_keras.benchmarking.figures.results import Findings, differences_of
from sclera_keras.benchmarking.figures.verification import NEEDS_BOTH_KINDS, Attempted, rows_of
from sclera_keras.benchmarking.protocols.pair_lists import PairList
from sclera_keras.benchmarking.protocols.recognition import FALSE_MATCH_RATES, Attempts, draw_attempts
from sclera_keras.benchmarking.systems import embedders
from sclera_keras.benchmarking.systems.embedders import Embedder
from sclera_keras.benchmarking.systems.given_scores import DISTANCE, GivenScores, is_score_file
from sclera_keras.benchmarking.systems.matched import Matched, Reader
from sclera_keras.benchmarking.systems.provenance import card_of
from sclera_keras.benchmarking.systems.system import System, is_keras_model
from sclera_keras.errors import InputError
from sclera_keras.matching.matchers import MATCHERS
from sclera_keras.metrics.intervals import Resampling
from sclera_keras.pipeline.methods import CLASSICAL, keras_method_of, with_method
from sclera_keras.pipeline.presets import STAGES, Preset, is_preset, shipped_presets

_NEEDS_TWO_AT_ONE_GAZE = (
    "the protocol enrols one photograph of an eye at each gaze, so the test part needs two eyes, and an eye with two "
    "photographs at one gaze"
)


def run(bench: Bench, systems: Sequence[System]) -> Findings:
    """Put the `systems` through the same draws of templates and probes, from the test part of a `bench`."""
    options, records = bench.options, bench.split.test
    repeats = _repeats(bench)
    wanted = np.any([repeat.pairs() for repeat in repeats], axis=0)
    is_genuine = repeats[0].trials(wanted.astype(float)).is_genuine
    if is_genuine.all() or not is_genuine.any():
        raise InputError(NEEDS_BOTH_KINDS if bench.listed or bench.is_between_people else _NEEDS_TWO_AT_ONE_GAZE)

    readers: dict[str, Reader] = {}
    scorers = [_open(bench, system.split_variant([*MATCHERS, DISTANCE]), readers) for system in systems]
    attempted = []
    for scorer in scorers:
        if isinstance(scorer, Matched):
            matrix, is_refused = scorer.score(bench, wanted)
        elif isinstance(scorer, Embedder):
            vectors = scorer.vectors(bench, records)
            matrix, is_refused = embedders.cosines(vectors, vectors), np.isnan(vectors[:, 0])
        elif scorer.has(wanted):
            matrix, is_refused = scorer.matrix, scorer.is_refused
        else:
            attempted.append(scorer.on_its_own_pairs())
            continue
        trials = [repeat.trials(matrix) for repeat in repeats]
        attempted.append(Attempted(scorer.card.name, trials, int(is_refused.sum())))

    resampling = Resampling([record.subject for record in records], options.seed)
    rows = rows_of(bench, attempted, FALSE_MATCH_RATES, resampling)
    protocol = {
        **bench.pairing(),
        "genuine": int(is_genuine.sum()),
        "impostor": int((~is_genuine).sum()),
        "repeats": len(repeats),
        "templates": options.templates,
        "apart": options.apart,
    }
    return Findings([scorer.card for scorer in scorers], rows, differences_of(rows, "eer", resampling), protocol)


def _repeats(bench: Bench) -> Sequence[Attempts | PairList]:
    options = bench.options
    seeds = range(options.seed, options.seed + options.repeats)
    repeats: Sequence[Attempts | PairList] = (
        [bench.listed]
        if bench.listed
        else [draw_attempts(bench.split.test, seed, options.templates, apart=options.apart) for seed in seeds]
    )
    return [repeat.between_people() for repeat in repeats] if bench.is_between_people else repeats


def _open(bench: Bench, system: System, readers: dict[str, Reader]) -> Matched | Embedder | GivenScores:
    method, matcher = system.method, system.variant
    is_name = isinstance(method, str)
    if isinstance(method, Preset):
        preset = method
    elif is_name and method in MATCHERS and not matcher:
        preset, matcher = Preset.load(bench.options.preset), method
    elif is_name and method in CLASSICAL["vessels"]:
        preset = with_method(Preset.load(bench.options.preset), "vessels", method)
    elif system.path and is_preset(method):
        preset = Preset.load(method)
    elif is_score_file(system):
        return GivenScores(bench, system)
    elif system.path and system.path.is_dir():
        return embedders.of_folder(bench, system, system.path)
    elif callable(method) and not is_keras_model(method):
        return embedders.of_function(system)
    elif own := keras_method_of(method):
        own = replace(own, model=own.opened())
        if not embedders.takes_grey(own.model):
            return embedders.of_model(system, own)
        preset, matcher = with_method(Preset.load(bench.options.preset), "scleranet", own), "scleranet"
    else:
        names = ", ".join([*MATCHERS, *shipped_presets(), *CLASSICAL["vessels"]])
        raise InputError(
            f"{method}: expected {names}, PRESET:MATCHER, a preset's folder, a .keras file or a score file"
        )

    matcher = matcher or "geometric"
    if matcher not in MATCHERS:
        raise InputError(f"{system.name}: no matcher {matcher!r}: expected {', '.join(MATCHERS)}")
    reader = Reader(bench, preset)
    reader = readers.setdefault(repr(reader.key), reader)
    reader.add(matcher)
    stages = STAGES if matcher == "scleranet" else STAGES[:2]
    return Matched(card_of(bench, system, preset, stages), reader, matcher)
