"""What `evaluate protection` prints, writes and draws."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from sclera_keras.benchmarking.figures.protection import FITTED_ON_BOTH, Figures, Result
from sclera_keras.benchmarking.figures.published import RAJA_TABLES
from sclera_keras.benchmarking.figures.vessel_protection import VESSELS
from sclera_keras.io.tables import write_table
from sclera_keras.metrics import Scores

# Each column's heading, the key of its figure, and the figure's format. A rate is printed in per cent.
_PRIVACY_COLUMNS = [
    ("old vs new key EER %", "old_against_new_eer", ".2%"),
    ("D_sys", "d_sys", ".3f"),
    ("floor", "d_sys_floor", ".3f"),
    ("structure", "structure_correlation", ".2f"),
    ("key holder: accepted %", "key_holder_accepted", ".0%"),
    ("names the eye %", "key_holder_names_the_eye", ".0%"),
    ("rebuilds the code", "key_holder_rebuilds", ".2f"),
]


def accuracy_rows(results: Sequence[Result]) -> list[dict[str, str]]:
    """Tables 3-5 of Raja et al. on these photographs, beside what they report on Cross-Eyed."""
    has_refusals = any(result.figures["refused"] for result in results)
    rows = []
    for condition, scheme, _, figures in results:
        row = {
            "condition": condition.name,
            "scheme": scheme,
            "EER %": _cell(figures["eer"]),
            "GMR % at 0.01 %": _cell(figures["gmr_at_0.01%"]),
            "new people EER %": _cell(figures["new_people_eer"]),
        }
        if has_refusals:
            row["refused"] = str(figures["refused"])
            row["EER %, none refused"] = _cell(figures.get("eer_where_none_refused", figures["eer"]))
        if condition.name != VESSELS:
            published = RAJA_TABLES.get(condition.name, {}).get(scheme)
            row["paper's EER %"] = _cell(published.eer) if published else ""
            row["paper's GMR %"] = _cell(published.gmr) if published else ""
        rows.append(row)
    return rows


def privacy_rows(results: Sequence[Result]) -> list[dict[str, str]]:
    """For each hash, what a change of key hides, and what a holder of the key finds."""
    return [
        {"condition": condition.name, "scheme": scheme}
        | {heading: _cell(figures[key], form) for heading, key, form in _PRIVACY_COLUMNS if key in figures}
        for condition, scheme, _, figures in results
        if "d_sys" in figures
    ]


def as_json(results: Sequence[Result]) -> dict[str, object]:
    """Our figures and the paper's, each by condition and then by scheme."""
    measured: dict[str, dict[str, Figures]] = {}
    for result in results:
        measured.setdefault(result.condition.name, {})[result.scheme] = result.figures
    published = {
        condition: {scheme: {"eer": row.eer, "gmr_at_0.01%": row.gmr} for scheme, row in table.items()}
        for condition, table in RAJA_TABLES.items()
    }
    return {"measured": measured, "published_on_cross_eyed": {} if VESSELS in measured else published}


def write_pairs(results: Sequence[Result], path: Path) -> None:
    """Write `scheme,reference,probe,score`, and then `condition` if there are several. A refusal has no score."""
    has_several = len({result.condition.name for result in results}) > 1

    def rows() -> Iterator[Sequence[object]]:
        for condition, scheme, scores, _ in results:
            if condition.name == FITTED_ON_BOTH:  # it scores the same pairs a second time
                continue
            paths = [record.path for record in condition.records]
            for reference, column in zip(condition.enrolled.tolist(), scores.T, strict=True):
                for probe, score in zip(condition.probes.tolist(), column.tolist(), strict=True):
                    row = (scheme, paths[reference], paths[probe], None if math.isnan(score) else score)
                    yield (*row, condition.name) if has_several else row

    columns = ("scheme", "reference", "probe", "score")
    write_table(path, (*columns, "condition") if has_several else columns, rows())


def save_curves(results: Sequence[Result], path: Path) -> None:
    """Plot the DET curve of each scheme, in a panel for each condition."""
    from sclera_keras.benchmarking.reports import plots  # matplotlib is slow to load, and most runs plot nothing

    by_condition: dict[str, dict[str, Scores]] = {}
    for condition, scheme, scores, _ in results:
        by_condition.setdefault(condition.name, {})[scheme] = condition.labelled(scores).failures_rejected()
    figure, row = plots.panels(len(by_condition))
    for axes, (name, curves) in zip(row, by_condition.items(), strict=True):
        plots.draw_det(axes, curves, name)
    plots.save(figure, path)


def _cell(figure: float | None, form: str = ".2%") -> str:
    return "not measurable" if figure is None else format(figure, form).removesuffix("%")
