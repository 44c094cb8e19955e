"""The protocol of Tables 3-5 of Raja et al.: periocular features, bare and hashed, within and across spectra."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from sclera_keras.benchmarking.bench import Arrays, Bench
from sclera_keras.benchmarking.figures.protection import GMR_FMR, known_secret
from sclera_keras.benchmarking.figures.results import Findings, differences_of
from sclera_keras.benchmarking.figures.verification import Attempted, rows_of
from sclera_keras.benchmarking.protocols.recognition import trials_of
from sclera_keras.benchmarking.systems import embedders
from sclera_keras.benchmarking.systems.embedders import Embedder
from sclera_keras.benchmarking.systems.given_scores import DISTANCE, GivenScores, is_score_file
from sclera_keras.benchmarking.systems.system import Card, System, is_keras_model
from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.metrics import Trials
from sclera_keras.metrics.intervals import Resampling
from sclera_keras.pipeline.methods import keras_method_of
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.distances import agreement, chi2
from sclera_keras.protection.hasher import FEWEST_SAMPLES
from sclera_keras.protection.keys import HASHERS
from sclera_keras.protection.ksh import KERNELS

HASHES = (*HASHERS, *(f"ksh-{kernel}" for kernel in KERNELS if kernel != "auto"))
_BARE = ("chi2", "unprotected")
_SPECTRA = ("visible", "infrared")


class _Condition(NamedTuple):
    """The indices of the photographs that enrol, to which a hash is fitted, and of those that probe."""

    name: str
    enrolled: np.ndarray
    probes: np.ndarray

    def scored(self, records: Sequence[Record], scores: np.ndarray) -> Trials:
        """From `scores` (probes, enrolled)."""
        references, probes = np.tile(self.enrolled, len(self.probes)), np.repeat(self.probes, len(self.enrolled))
        return trials_of(records, scores.ravel(), references, probes)


@dataclass(frozen=True)
class _Scheme:
    """Features, and how two are compared: by a `hash` with these `settings`, or else by χ² or the cosine."""

    embedder: Embedder
    is_bsif: bool
    hash: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def card(self) -> Card:
        card = self.embedder.card
        chosen = ", ".join(f"{name} {value}" for name, value in self.settings.items())
        fitted = f"; {self.hash} is fitted to the enrolled photographs" if self.hash else ""
        return replace(card, origin=card.origin + fitted + (f", with {chosen}" if chosen else ""))

    def attempt(self, bench: Bench, records: Sequence[Record], repeats: int) -> list[Attempted]:
        features = self.embedder.vectors(bench, records)
        is_usable = ~np.isnan(features[:, 0])
        eyes = np.array([record.identity for record in records])

        @cache
        def templates(enrolled: tuple[int, ...], repeat: int) -> np.ndarray:
            fitting = [index for index in enrolled if is_usable[index]]

            def fit() -> Arrays:
                hasher = HASHERS[self.hash]().set_params(secret=known_secret(bench.options.seed, f"key {repeat}"))
                hasher.set_params(**self.settings).fit(features[fitting], eyes[fitting])
                return {"templates": hasher.transform(np.nan_to_num(features))}

            key = self.embedder.key and (self.embedder.key, self.hash, self.settings, bench.options.seed, repeat)
            return bench.cached(key and (key, fitting, eyes.tolist()), fit, *records)["templates"]

        def scores(condition: _Condition, repeat: int) -> np.ndarray:
            if self.hash:
                bits = templates(tuple(condition.enrolled.tolist()), repeat)
                values = agreement(bits[condition.probes], bits[condition.enrolled])
            else:
                compare = _negated_chi2 if self.is_bsif else embedders.cosines
                values = compare(*(np.nan_to_num(features[rows]) for rows in (condition.probes, condition.enrolled)))
            return np.where(np.outer(is_usable[condition.probes], is_usable[condition.enrolled]), values, np.nan)

        attempted = []
        conditions = _conditions(records, bench.options.enroll)
        for condition in bench.progress(conditions, len(conditions), f"Scoring {self.card.name}"):
            first = condition.scored(records, scores(condition, 0))
            others = [scores(condition, repeat).ravel() for repeat in range(1, repeats if self.hash else 1)]
            trials = [first, *(replace(first, values=values) for values in others)]
            refused = int((~is_usable[np.union1d(condition.enrolled, condition.probes)]).sum())
            attempted.append(Attempted(self.card.name, trials, refused, condition.name, details=self.settings))
        return attempted

    def eer_on(self, bench: Bench, records: Sequence[Record]) -> float:
        """The mean over conditions, under one key."""
        firsts = [each.repeats[0] for each in self.attempt(bench, records, repeats=1)]  # type: ignore[index]
        return float(np.mean([trials.scores.failures_rejected().eer for trials in firsts]))


def run(bench: Bench, systems: Sequence[System]) -> Findings:
    """Put the `systems` through each condition that the test part of a `bench` allows. A hash gets several keys."""
    options, records = bench.options, bench.split.test
    conditions = _conditions(records, options.enroll)
    if not conditions:
        raise InputError(
            f"the test part needs two eyes, {FEWEST_SAMPLES} photographs to enrol, and an eye with more than "
            f"{options.enroll} in one spectrum to probe with: lower --enroll, or use --split all"
        )
    opened = [_open(bench, system.split_variant([*HASHES, DISTANCE])) for system in systems]
    attempted = []
    for each in opened:
        if isinstance(each, GivenScores):
            attempted += _looked_up(each, records, conditions)
            continue
        own = each.attempt(bench, records, options.repeats)
        if each.settings and _conditions(bench.split.validation, options.enroll):
            validated = {"validation_eer": each.eer_on(bench, bench.split.validation)}
            own = [replace(row, details={**row.details, **validated}) for row in own]
        attempted += own
    names = [condition.name for condition in conditions]
    attempted.sort(key=lambda each: [*names, ""].index(each.condition))

    resampling = Resampling([record.subject for record in records], options.seed)
    rows = rows_of(bench, attempted, [GMR_FMR], resampling)
    protocol = {
        "eyes": len({record.identity for record in records}),
        **{name: getattr(options, name) for name in ("repeats", "enroll", "refusals")},
    }
    return Findings([each.card for each in opened], rows, differences_of(rows, "eer", resampling), protocol)


def _conditions(records: Sequence[Record], enroll: int) -> list[_Condition]:
    """In each spectrum, the first photographs of an eye enrol and the rest probe."""
    counts: Counter[tuple[str | None, str]] = Counter()
    enrols = np.zeros(len(records), bool)
    for index, record in enumerate(records):
        counts[record.identity, record.spectrum] += 1
        enrols[index] = counts[record.identity, record.spectrum] <= enroll
    spectra = np.array([record.spectrum for record in records])
    eyes = np.array([record.identity for record in records])

    conditions = []
    for first, second in (*zip(_SPECTRA, _SPECTRA, strict=True), _SPECTRA[::-1], _SPECTRA):
        enrolled, probes = np.flatnonzero(enrols & (spectra == first)), np.flatnonzero(~enrols & (spectra == second))
        has_both_kinds = len(set(eyes[enrolled])) > 1 and not set(eyes[enrolled]).isdisjoint(eyes[probes])
        if has_both_kinds and len(enrolled) >= FEWEST_SAMPLES:
            conditions.append(
                _Condition(first if first == second else f"{first} enrols, {second} probes", enrolled, probes)
            )
    return conditions


def _open(bench: Bench, system: System) -> _Scheme | GivenScores:
    method, variant = system.method, system.variant
    is_bsif = isinstance(method, str) and method in (*_BARE, *HASHES)
    if is_bsif:
        embedder, variant = _bsif(bench, system), variant if method in _BARE else method
    elif is_score_file(system):
        return GivenScores(bench, system)
    elif system.path and system.path.is_dir():
        embedder = embedders.of_folder(bench, system, system.path)
    elif callable(method) and not is_keras_model(method):
        embedder = embedders.of_function(system)
    elif own := keras_method_of(method):
        embedder = embedders.of_model(system, own)
    else:
        raise InputError(f"{method}: expected chi2, {', '.join(HASHES)}, a .keras file or a score file")
    if variant not in ("", *HASHES):
        raise InputError(f"{system.name}: no hash {variant!r}: expected {', '.join(HASHES)}")
    hash_name, _, kernel = variant.partition("-")
    scheme = _Scheme(embedder, is_bsif, hash_name)
    return _with_chosen_settings(bench, scheme, kernel) if hash_name == "ksh" else scheme


def _with_chosen_settings(bench: Bench, scheme: _Scheme, kernel: str) -> _Scheme:
    options = bench.options
    grid = product([kernel] if kernel else options.kernels, options.bits, options.anchors)
    choices = [replace(scheme, settings=dict(zip(("kernel", "bits", "anchors"), each, strict=True))) for each in grid]
    if len(choices) == 1:
        return choices[0]
    if not _conditions(bench.split.training, options.enroll):
        raise InputError("the split's training part is too small to choose among settings: give one of each")
    return min(choices, key=lambda choice: choice.eer_on(bench, bench.split.training))


def _bsif(bench: Bench, system: System) -> Embedder:
    bsif = Bsif(bench.options.filters)

    def vector_of(refusals: bool, record: Record) -> np.ndarray | None:
        sample = bsif(record.path)
        return None if refusals and sample.fault else sample.features

    origin = "BSIF, with the authors' filters" if bench.options.filters else "BSIF, with the shipped filters"
    refusals = bench.options.refusals
    return Embedder(Card.of(system, origin), partial(vector_of, refusals), (bsif.fingerprint, refusals))


def _looked_up(given: GivenScores, records: Sequence[Record], conditions: Sequence[_Condition]) -> list[Attempted]:
    """Under each condition that the file has every pair of; or else on its own pairs."""
    attempted = []
    for condition in conditions:
        pairs = np.ix_(condition.probes, condition.enrolled)
        if given.has(pairs):
            refused = int(given.is_refused[np.union1d(condition.enrolled, condition.probes)].sum())
            trials = condition.scored(records, given.matrix[pairs])
            attempted.append(Attempted(given.card.name, [trials], refused, condition.name))
    return attempted or [given.on_its_own_pairs()]


def _negated_chi2(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    return 0 - chi2(probes, references)  # negation would write 0 as -0.0
