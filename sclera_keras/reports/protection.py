"""The results of `evaluation.protection` as tables, curves and a score file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sclera_keras.evaluation.comparison import Scored
from sclera_keras.evaluation.protection import FITTED_ON_BOTH, Result
from sclera_keras.evaluation.published import RAJA_TABLES
from sclera_keras.io.tables import write_table
from sclera_keras.reports import plots

Results = Mapping[tuple[str, str], Result]  # by condition and scheme
Rows = list[dict[str, Any]]


def _percent(rate: float | None, missing: str = "") -> str:
    return missing if rate is None else f"{100 * rate:.2f}"


def accuracy_rows(results: Results) -> Rows:
    """The paper's Tables 3-5 on these photographs, beside what it reports on Cross-Eyed."""
    rows = []
    for (condition, scheme), result in results.items():
        eer, gmr = RAJA_TABLES.get(condition, {}).get(scheme, (None, None))
        rows.append(
            {
                "condition": condition,
                "scheme": scheme,
                "EER %": _percent(result.figures["eer"]),
                "GMR % at 0.01 %": _percent(result.figures["gmr_at_0.01%"], "not measurable"),
                "new people EER %": _percent(result.figures["new_people_eer"], "not measurable"),
                "paper's EER %": _percent(eer),
                "paper's GMR %": _percent(gmr),
            }
        )
    return rows


def privacy_rows(results: Results) -> Rows:
    """What a change of key hides, and what a holder of the key finds."""
    return [
        {
            "condition": condition,
            "scheme": scheme,
            "old vs new key EER %": _percent(result.figures["old_against_new_eer"]),
            "D_sys": f"{result.figures['d_sys']:.3f}",
            "floor": f"{result.figures['d_sys_floor']:.3f}",
            "structure": f"{result.figures['structure_correlation']:.2f}",
            "key holder: accepted %": f"{100 * result.figures['key_holder_accepted']:.0f}",
            "names the eye %": f"{100 * result.figures['key_holder_names_the_eye']:.0f}",
        }
        for (condition, scheme), result in results.items()
        if "d_sys" in result.figures
    ]


def as_json(results: Results) -> dict[str, Any]:
    """Figures by condition and scheme, and the paper's apart from them."""
    measured: dict[str, Any] = {}
    for (condition, scheme), result in results.items():
        measured.setdefault(condition, {})[scheme] = result.figures
    published = {
        condition: {scheme: {"eer": eer, "gmr_at_0.01%": gmr} for scheme, (eer, gmr) in table.items()}
        for condition, table in RAJA_TABLES.items()
    }
    return {"measured": measured, "published_on_cross_eyed": published}


def write_pairs(results: Results, path: Path) -> None:
    """Closed-set scores. Fitting on both spectra scores the same pairs a second time, so it is left out."""
    rows = (
        (scheme, *pair)
        for (condition, scheme), result in results.items()
        if condition != FITTED_ON_BOTH
        for pair in result.pairs()
    )
    write_table(path, ("scheme", *Scored._fields), rows)


def save_curves(results: Results, path: Path, title: str = "") -> None:
    """The closed-set DET curves, a panel for each condition."""
    panels: dict[str, dict[str, Any]] = {}
    for (condition, scheme), result in results.items():
        panels.setdefault(condition, {})[scheme] = result.condition.labelled(result.scores)
    figure, row = plots.panels(len(panels), title)
    for axes, (name, curves) in zip(row, panels.items(), strict=True):
        plots.draw_det(axes, curves, name)
    plots.save(figure, path)
