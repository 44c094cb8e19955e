"""The results of `evaluation.protection` as tables, JSON, curves and a score file."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from sclera_keras.benchmarking.figures.protection import ProtectionFigures, Result
from sclera_keras.benchmarking.figures.published import RAJA_TABLES
from sclera_keras.benchmarking.figures.vessel_protection import VESSELS
from sclera_keras.benchmarking.protocols.pairs import Scored
from sclera_keras.benchmarking.protocols.periocular import FITTED_ON_BOTH
from sclera_keras.benchmarking.reports import plots
from sclera_keras.io.tables import write_table
from sclera_keras.metrics import Scores

Results = Mapping[tuple[str, str], Result]  # by condition and scheme
Rows = list[dict[str, str]]  # each row's cells, by heading


class ProtectionReport(TypedDict):
    """What `evaluate protection --json` prints. Both parts are by condition, and then by scheme.

    Attributes:
        measured: Our figures.
        published_on_cross_eyed: The paper's `eer` and `gmr_at_0.01%`. It is empty for the sclera.
    """

    measured: dict[str, dict[str, ProtectionFigures]]
    published_on_cross_eyed: dict[str, dict[str, dict[str, float]]]


def accuracy_rows(results: Results) -> Rows:
    """Lay out Tables 3-5 of Raja et al. on these photographs, beside what they report on Cross-Eyed.

    Args:
        results: From `measure_all`.

    Returns:
        A row for each condition and scheme.
    """
    rows = []
    for (condition, scheme), result in results.items():
        published = RAJA_TABLES.get(condition, {}).get(scheme)
        rows.append(
            {
                "condition": condition,
                "scheme": scheme,
                "EER %": _percent(result.figures["eer"]),
                "GMR % at 0.01 %": _percent(result.figures["gmr_at_0.01%"]),
                "new people EER %": _percent(result.figures["new_people_eer"]),
            }
        )
        if _are_periocular(results):
            rows[-1]["paper's EER %"] = _percent(published.eer) if published else ""
            rows[-1]["paper's GMR %"] = _percent(published.gmr) if published else ""
    return rows


def privacy_rows(results: Results) -> Rows:
    """Lay out what a change of key hides, and what a holder of the key finds.

    Args:
        results: From `measure_all`.

    Returns:
        A row for each condition and scheme, but for unprotected features.
    """
    rows = []
    for (condition, scheme), result in results.items():
        figures = result.figures
        if "d_sys" not in figures:
            continue
        rows.append(
            {
                "condition": condition,
                "scheme": scheme,
                "old vs new key EER %": _percent(figures["old_against_new_eer"]),
                "D_sys": f"{figures['d_sys']:.3f}",
                "floor": f"{figures['d_sys_floor']:.3f}",
                "structure": f"{figures['structure_correlation']:.2f}",
                "key holder: accepted %": f"{100 * figures['key_holder_accepted']:.0f}",
                "names the eye %": f"{100 * figures['key_holder_names_the_eye']:.0f}",
            }
        )
        if "key_holder_rebuilds" in figures:
            rows[-1]["rebuilds the code"] = f"{figures['key_holder_rebuilds']:.2f}"
    return rows


def as_json(results: Results) -> ProtectionReport:
    """Lay out what `evaluate protection --json` prints.

    Args:
        results: From `measure_all`.

    Returns:
        Our figures, and the paper's apart from them.
    """
    measured: dict[str, dict[str, ProtectionFigures]] = {}
    for (condition, scheme), result in results.items():
        measured.setdefault(condition, {})[scheme] = result.figures
    published = {}
    for condition, table in RAJA_TABLES.items() if _are_periocular(results) else ():
        published[condition] = {scheme: {"eer": row.eer, "gmr_at_0.01%": row.gmr} for scheme, row in table.items()}
    return ProtectionReport(measured=measured, published_on_cross_eyed=published)


def write_pairs(results: Results, path: Path) -> None:
    """Write every score, as `scheme,reference,probe,score`, and then `condition` if there are several.

    The condition that is fitted on both spectra scores the same pairs a second time, so it is left out.

    Args:
        results: From `measure_all`.
        path: The CSV file.

    Raises:
        WriteError: The file cannot be written.
    """
    has_several = len({condition for condition, _ in results}) > 1
    rows = (
        (scheme, *pair, *[condition] * has_several)
        for (condition, scheme), result in results.items()
        if condition != FITTED_ON_BOTH
        for pair in result.pairs()
    )
    write_table(path, ("scheme", *Scored._fields, *["condition"] * has_several), rows)


def save_curves(results: Results, path: Path, title: str = "") -> None:
    """Plot the DET curve of each scheme, in a panel for each condition.

    Args:
        results: From `measure_all`.
        path: A PNG, PDF or SVG file.
        title: For the whole figure.

    Raises:
        WriteError: The file cannot be written.
    """
    by_condition: dict[str, dict[str, Scores]] = {}
    for (condition, scheme), result in results.items():
        by_condition.setdefault(condition, {})[scheme] = result.condition.labelled(result.scores)
    figure, row = plots.panels(len(by_condition), title)
    for axes, (condition, curves) in zip(row, by_condition.items(), strict=True):
        plots.draw_det(axes, curves, condition)
    plots.save(figure, path)


def _are_periocular(results: Results) -> bool:
    return all(condition != VESSELS for condition, _ in results)


def _percent(rate: float | None) -> str:
    return "not measurable" if rate is None else f"{100 * rate:.2f}"
