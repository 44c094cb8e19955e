"""Tables 3-5 of Raja et al.: periocular features, bare and hashed, within and across spectra."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from sclera_keras.benchmarking.bench import Arrays, Bench
from sclera_keras.benchmarking.figures.results import Findings, differences_of
from sclera_keras.benchmarking.figures.verification import NEEDS_BOTH_KINDS, Attempted, rows_of
from sclera_keras.benchmarking.protocols import periocular
from sclera_keras.benchmarking.protocols.periocular import GMR_FMR, Condition, Spectra, negated_chi2
from sclera_keras.benchmarking.systems import embedders
from sclera_keras.benchmarking.systems.embedders import Embedder
from sclera_keras.benchmarking.systems.given_scores import DISTANCE, GivenScores, is_score_file
from sclera_keras.benchmarking.systems.system import Card, System, is_keras_model
from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.metrics.intervals import Resampling
from sclera_keras.pipeline.methods import keras_method_of
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.distances import agreement
from sclera_keras.protection.hasher import FEWEST_SAMPLES
from sclera_keras.protection.keys import HASHERS
from sclera_keras.protection.ksh import KERNELS

HASHES = (*HASHERS, *(f"ksh-{kernel}" for kernel in KERNELS if kernel != "auto"))
_BARE = ("chi2", "unprotected")
_CONDITIONS = {
    "visible": periocular.VISIBLE,
    "infrared": periocular.INFRARED,
    "infrared enrols, visible probes": periocular.ACROSS,
    "visible enrols, infrared probes": Spectra("visible", "infrared"),
    "unknown spectrum": periocular.UNKNOWN,
}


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

    def attempt(self, bench: Bench, records: Sequence[Record], keys: int) -> list[Attempted]:
        """Go through each condition that the `records` allow. A hash does so under several `keys`."""
        vectors = self.embedder.vectors(bench, records)
        is_refused, features = np.isnan(vectors[:, 0]), np.nan_to_num(vectors)
        conditions = [condition.refusing(is_refused) for condition in _conditions(bench, records)]
        attempted = []
        for condition in bench.progress(conditions, len(conditions), f"Scoring {self.card.name}"):
            if self.hash and not condition.can_be_fitted():
                raise InputError(
                    f"{self.card.name}: a hash is fitted to the references, so it needs at least {FEWEST_SAMPLES} "
                    "usable ones, of 2 eyes, and none may also probe"
                )
            if self.hash:
                templates = (self._hashed(bench, condition, features, number) for number in range(keys))
                scores = [condition.scores(agreement, each) for each in templates]
            else:
                scores = [condition.scores(negated_chi2 if self.is_bsif else embedders.cosines, features)]
            trials = [condition.trials(each) for each in scores]
            attempted.append(
                Attempted(self.card.name, trials, len(condition.refused), condition.name, details=self.settings)
            )
        return attempted

    def eer_on(self, bench: Bench, records: Sequence[Record]) -> float:
        """The mean over conditions, under one key."""
        attempted = self.attempt(bench, records, keys=1)
        return float(np.mean([each.repeats[0].scores.failures_rejected().eer for each in attempted]))

    def _hashed(self, bench: Bench, condition: Condition, features: np.ndarray, key_number: int) -> np.ndarray:
        seed = bench.options.seed

        def fit() -> Arrays:
            hasher = condition.fit(self.hash, features, seed, key_number, **self.settings)
            return {"templates": hasher.transform(features)}

        source = self.embedder.key or hashlib.sha256(features.tobytes()).hexdigest()
        key = (source, self.hash, self.settings, seed, key_number, condition.fitting.tolist(), condition.eyes.tolist())
        return bench.cached(key, fit, *condition.records)["templates"]


def run(bench: Bench, systems: Sequence[System]) -> Findings:
    """Put the `systems` through each condition that the test part of a `bench` allows. A hash gets several keys."""
    options, records = bench.options, bench.split.test
    conditions = _conditions(bench, records)
    if not conditions:
        needs = periocular.what_it_needs(options.enroll)
        raise InputError(f"the test part needs {needs}: lower --enroll, or use --split all")
    every_score = np.broadcast_to(0.0, (len(records), len(records)))
    if not all(condition.pairs.trials(every_score).scores.has_both_kinds for condition in conditions):
        raise InputError(NEEDS_BOTH_KINDS)
    opened = [_open(bench, system.split_variant([*HASHES, DISTANCE])) for system in systems]
    attempted = []
    for each in opened:
        if isinstance(each, GivenScores):
            attempted += _looked_up(each, conditions)
            continue
        own = each.attempt(bench, records, options.repeats)
        if each.settings and _conditions(bench, bench.split.validation):
            validated = {"validation_eer": each.eer_on(bench, bench.split.validation)}
            own = [replace(row, details={**row.details, **validated}) for row in own]
        attempted += own
    names = [condition.name for condition in conditions]
    attempted.sort(key=lambda each: [*names, ""].index(each.condition))

    resampling = Resampling([record.subject for record in records], options.seed)
    rows = rows_of(bench, attempted, [GMR_FMR], resampling)
    protocol = {**bench.pairing(), "repeats": options.repeats, "enroll": options.enroll}
    return Findings([each.card for each in opened], rows, differences_of(rows, "eer", resampling), protocol)


def _conditions(bench: Bench, records: Sequence[Record]) -> list[Condition]:
    """The user's pairs are for the test part. A hash's settings are still chosen under the paper's protocol."""
    if bench.listed and records is bench.split.test:
        conditions = [Condition.of_pairs(bench.listed)]
    else:
        conditions = periocular.conditions(records, bench.options.enroll, _CONDITIONS)
    if bench.is_between_people:
        return [replace(condition, listed=condition.pairs.between_people()) for condition in conditions]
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
    if not _conditions(bench, bench.split.training):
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


def _looked_up(given: GivenScores, conditions: Sequence[Condition]) -> list[Attempted]:
    """Under each condition that the file has every pair of; or else on its own pairs."""
    attempted = []
    for condition in conditions:
        if given.has(condition.pairs.pairs()):
            refused = len(condition.refusing(given.is_refused).refused)
            trials = condition.pairs.trials(given.matrix)
            attempted.append(Attempted(given.card.name, [trials], refused, condition.name))
    return attempted or [given.on_its_own_pairs()]
