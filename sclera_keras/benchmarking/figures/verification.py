"""From repeats of a verification protocol to a table's rows. Recognition and periocular share it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from sclera_keras.benchmarking.bench import Bench
from sclera_keras.benchmarking.figures.results import Figure, Pair, Row, ScoreTable, Subset
from sclera_keras.benchmarking.protocols.groups import Group
from sclera_keras.datasets import Record
from sclera_keras.metrics import Scores, Trials
from sclera_keras.metrics.filing import misfiled
from sclera_keras.metrics.intervals import Resampling
from sclera_keras.metrics.repeats import Repeats
from sclera_keras.metrics.scores import equal_error_rate, verification_rate_at

NEEDS_BOTH_KINDS = "the pairs must include a genuine one, of one eye twice, and an impostor one"
_WORST_PAIRS = 4  # of each kind
_MAX_WRITTEN = 1_000_000  # attempts, after which no further repeat is listed


@dataclass(frozen=True)
class Attempted:
    """One system's attempts under one condition."""

    system: str
    repeats: Sequence[Trials]  # over the test photographs, with NaN for a refusal
    refused: int  # photographs
    condition: str = ""
    is_paired: bool = True  # whether these are the protocol's attempts, and not a score file's own
    details: Mapping[str, Any] = field(default_factory=dict)  # more for report.json
    unnamed: Scores | None = None  # in place of `repeats`, for a score file that names no photographs


def rate_key(fmr: float) -> str:
    """The key of the verification rate at a false match rate, `fmr`."""
    return f"ver_at_{fmr:g}"


def rows_of(bench: Bench, attempted: Sequence[Attempted], fmrs: Sequence[float], resampling: Resampling) -> list[Row]:
    """Work out each row, with the verification rate at these `fmrs`. A refusal is a rejection, in every system."""
    rows = []
    for each in bench.progress(attempted, len(attempted), "Resampling subjects"):
        if each.unnamed:
            rows.append(_unnamed_row(each, each.unnamed, fmrs))
            continue
        row = _row(bench, each, fmrs, resampling)
        rivals = [other for other in attempted if other.is_paired and other.condition == each.condition]
        if each.is_paired and any(other.refused for other in rivals):
            row = replace(row, details={**row.details, "eer_where_none_refused": _eer_in_common(each, rivals)})
        rows.append(row)
    return rows


def _row(bench: Bench, each: Attempted, fmrs: Sequence[float], resampling: Resampling) -> Row:
    repeats = [_rejecting(trials) for trials in each.repeats]
    scores = Repeats([trials.scores for trials in repeats])
    eers = [repeat.eer for repeat in scores.each]
    subsets = (_subset(group, repeats, fmrs, resampling) for group in bench.groups)
    records = bench.split.test
    names = [record.name_below(bench.root) for record in records]
    return Row(
        each.system,
        _figures(repeats, fmrs, resampling),
        each.refused,
        {**_counts(scores.each[0]), "repeats": len(repeats), "eer_by_repeat": eers, **each.details},
        ScoreTable(("repeat", "reference", "probe", "genuine", "score"), partial(_score_rows, names, each.repeats)),
        each.condition,
        each.is_paired,
        repeats=scores,
        cmc=np.mean([trials.cmc() for trials in repeats], axis=0),
        worst_pairs=_worst_pairs(records, each.repeats[0]),
        subsets=[subset for subset in subsets if subset],
        misfiled=[(names[odd], names[other]) for odd, other in misfiled(*repeats)],
    )


def _figures(repeats: Sequence[Trials], fmrs: Sequence[float], resampling: Resampling) -> dict[str, Figure]:
    keys = ["eer", "auc", *map(rate_key, fmrs), "rank1"]
    if not all(trials.scores.has_both_kinds for trials in repeats):
        return dict.fromkeys(keys, Figure(None))
    values = np.empty((len(repeats), len(keys)))
    resampled = np.empty((len(repeats), len(resampling.draws), len(keys)))
    for number, trials in enumerate(repeats):
        is_first = np.where(np.isnan(ranks := trials.ranks()), np.nan, ranks == 0)
        rank1 = np.nan if np.isnan(is_first).all() else np.nanmean(is_first)
        values[number] = *_rates_of(trials.scores, fmrs), rank1
        for draw, (fmr, rate) in enumerate(trials.resampled_rocs(resampling)):
            at_fmrs = [verification_rate_at(far, fmr, rate) for far in fmrs]
            resampled[number, draw, :-1] = equal_error_rate(fmr, rate), np.trapezoid(rate, fmr), *at_fmrs
        resampled[number, :, -1] = resampling.means(is_first)
    of = partial(Figure.of, resampling=resampling, trials=repeats[0].independent)
    return {
        key: Figure(None) if np.isnan(own).any() else of(own, resampled[..., column].mean(axis=0))
        for column, (key, own) in enumerate(zip(keys, values.T, strict=True))
    }


def _subset(group: Group, repeats: Sequence[Trials], fmrs: Sequence[float], resampling: Resampling) -> Subset | None:
    """The attempts whose probe is in a `group`, if any is. Where every pair is scored once, either photograph probes.

    A group's own EER hides a shift in its scores, so its errors are also counted at the whole's EER threshold.
    """
    own, errors = [], []
    for trials in repeats:
        is_own = group.members[trials.probes] | (group.members[trials.references] & (trials.ranking == "both"))
        own.append(replace(trials.where(is_own), ranking="none"))
        threshold, scores = trials.scores.eer_threshold, own[-1].scores
        errors.append({"fmr": scores.impostor >= threshold, "fnmr": scores.genuine < threshold})
    if not len(own[0].values):
        return None
    photographs = np.intersect1d(np.flatnonzero(group.members), np.append(own[0].references, own[0].probes))
    subjects = {own[0].subjects[index] for index in photographs}
    figures = _figures(own, fmrs, resampling.resting_on(len(subjects)))
    del figures["rank1"]
    for key in ("fmr", "fnmr"):
        rates = [each[key].mean() for each in errors if len(each[key])]
        figures[key] = Figure(float(np.mean(rates)), float(np.std(rates))) if rates else Figure(None)
    return Subset(group.column, group.value, {"subjects": len(subjects), **_counts(own[0].scores)}, figures)


def _unnamed_row(each: Attempted, given: Scores, fmrs: Sequence[float]) -> Row:
    scores = given.failures_rejected()
    rates = zip(["eer", "auc", *map(rate_key, fmrs), "rank1"], [*_rates_of(scores, fmrs), np.nan], strict=True)

    def score_rows() -> Iterator[Sequence[object]]:
        for label, values in ((1, given.genuine), (0, given.impostor)):
            yield from ((label, _cell(value)) for value in values.tolist())

    figures = {key: Figure(None if np.isnan(rate) else rate) for key, rate in rates}
    table = ScoreTable(("genuine", "score"), score_rows)
    counts = _counts(scores)
    return Row(each.system, figures, each.refused, counts, table, each.condition, False, repeats=Repeats([scores]))


def _rates_of(scores: Scores, fmrs: Sequence[float]) -> list[float]:
    rates = [scores.verification_rate(fmr) for fmr in fmrs]
    return [scores.eer, scores.auc, *(np.nan if rate is None else rate for rate in rates)]


def _counts(scores: Scores) -> dict[str, int]:
    return {"genuine": len(scores.genuine), "impostor": len(scores.impostor)}


def _rejecting(trials: Trials) -> Trials:
    return replace(trials, values=np.where(np.isnan(trials.values), -np.inf, trials.values))


def _eer_in_common(own: Attempted, rivals: Sequence[Attempted]) -> float | None:
    """Over the attempts that every system scored, so that refusing hard photographs neither helps nor harms."""
    eers = []
    for number, trials in enumerate(own.repeats):
        is_common = ~np.any([np.isnan(each.repeats[number % len(each.repeats)].values) for each in rivals], axis=0)
        scores = trials.where(is_common).scores
        if not scores.has_both_kinds:
            return None
        eers.append(scores.eer)
    return float(np.mean(eers))


def _score_rows(names: Sequence[str], repeats: Sequence[Trials]) -> Iterator[Sequence[object]]:
    paths = list(map(PurePosixPath, names))
    for number, trials in enumerate(repeats[: max(1, _MAX_WRITTEN // len(repeats[0].values))], start=1):
        columns = (trials.references, trials.probes, trials.is_genuine, trials.values)
        for reference, probe, is_genuine, score in zip(*(column.tolist() for column in columns), strict=True):
            yield number, paths[reference], paths[probe], int(is_genuine), _cell(score)


def _cell(score: float) -> float | None:
    return None if np.isnan(score) else score


def _worst_pairs(records: Sequence[Record], trials: Trials) -> list[Pair]:
    """The lowest genuine scores, refusals first, and the highest impostor ones. No probe is shown twice in a kind."""
    order = np.argsort(_rejecting(trials).values, kind="stable")
    pairs = []
    for is_genuine, indices in (
        (True, order[trials.is_genuine[order]]),
        (False, order[~trials.is_genuine[order]][::-1]),
    ):
        _, firsts = np.unique(trials.probes[indices], return_index=True)
        for index in indices[np.sort(firsts)[:_WORST_PAIRS]]:
            reference, probe = (records[each[index]].path for each in (trials.references, trials.probes))
            pairs.append(Pair(reference, probe, is_genuine, float(trials.values[index])))
    return pairs
