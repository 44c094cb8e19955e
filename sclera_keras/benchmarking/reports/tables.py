"""A benchmark's tables, as plain text that each format then escapes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sclera_keras.benchmarking.figures import published
from sclera_keras.benchmarking.figures.results import Figure, Findings, Row, Setup
from sclera_keras.benchmarking.reports.remarks import method_note
from sclera_keras.metrics.intervals import MIN_SUBJECTS, Interval

TITLES = {
    "sclera": "Sclera segmentation",
    "vessels": "Vessel segmentation",
    "recognition": "Sclera recognition",
    "periocular": "Periocular recognition",
}
THRESHOLDS = {"threshold": "Δ", "validation_threshold": "Δ from validation"}  # of masks, among a row's details
_OF_MASKS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "iou": "IoU",
    "f1_at_validation_threshold": "F1, Δ from validation",
    "mean_iou": "IoU, both classes",
    "f1_opt": "F1 opt",
    "precision_opt": "Precision opt",
    "recall_opt": "Recall opt",
    "auc": "PR AUC",
}
_AT_EER_THRESHOLD = {"fmr": "FMR", "fnmr": "FNMR"}
_HEADINGS = {  # of each task's figures, by key and in order
    "sclera": _OF_MASKS,
    "vessels": _OF_MASKS,
    "recognition": {
        "ver_at_0.001": "VER at 0.1 %",
        "ver_at_0.01": "VER at 1 %",
        "eer": "EER",
        "auc": "AUC",
        "rank1": "Rank 1",
        **_AT_EER_THRESHOLD,
    },
    "periocular": {
        "eer": "EER",
        "ver_at_0.0001": "GMR at 0.01 %",
        "auc": "AUC",
        "rank1": "Rank 1",
        **_AT_EER_THRESHOLD,
    },
}
_ALL_PAIRS_UP_TO = 4  # systems. With more, each is set against the first.
_UNMEASURED = "–"
_TOO_FEW = "too few subjects"


class Table(NamedTuple):
    """A `title`, a `note` on how to read it, the `headings`, and the `rows`, whose first `labels` cells are words."""

    title: str
    note: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


def headline_of(task: str) -> str:
    """The key of the figure by which the systems of a `task` are compared."""
    return "f1" if "f1" in _HEADINGS[task] else "eer"


def all_tables(setup: Setup, findings: Findings) -> list[Table]:
    """In the order in which they are read. The paper's own is last."""
    tables = [results(setup, findings), _intervals(setup, findings), *breakdowns(setup, findings)]
    tables += [_differences(findings), _systems(findings)]
    return [*(table for table in tables if table.rows), papers_table(setup.task)]


def results(setup: Setup, findings: Findings) -> Table:
    """Each figure with its spread, as the paper gives it."""
    headings = _headings(setup, findings.rows[0].figures)
    extras = {**THRESHOLDS, "seconds": "s/image", "eer_where_none_refused": "EER, none refused"}
    extras = {
        key: text for key, text in extras.items() if any(row.details.get(key) is not None for row in findings.rows)
    }
    labels = _label_headings(findings)
    rows = [
        [
            *_labels(row, len(labels)),
            *(_with_spread(row.figures[key], row.details.get("repeats") != 1) for key in headings),
            *(_number(row.details.get(key)) for key in extras),
            str(row.refused),
        ]
        for row in findings.rows
    ]
    title = f"{TITLES[setup.task]} on {setup.dataset} ({'rendered eyes' if setup.is_rendered else 'your photographs'})"
    all_headings = [*labels, *headings.values(), *extras.values(), "Refused"]
    return Table(title, method_note(setup.task, findings.protocol), all_headings, rows, len(labels))


def breakdowns(setup: Setup, findings: Findings) -> list[Table]:
    """For each column of the option `by`, each row's figures at each of its values."""
    labels, key = _label_headings(findings), headline_of(setup.task)
    note = (
        "Each system keeps its threshold Δ from the whole test part."
        if key == "f1"
        else "An attempt goes by its probe, or among all pairs by either photograph. FMR and FNMR are at the system's "
        "threshold for the EER of all attempts."
    )
    tables = []
    for column in dict.fromkeys(subset.column for row in findings.rows for subset in row.subsets):
        own = [(row, subset) for row in findings.rows for subset in row.subsets if subset.column == column]
        _, first = own[0]
        headings = _headings(setup, first.figures)
        rows = [
            [
                *_labels(row, len(labels)),
                subset.value or "(empty)",
                *(f"{count:,}" for count in subset.counts.values()),
                *(_with_spread(subset.figures[each], row.details.get("repeats") != 1) for each in headings),
                _UNMEASURED if subset.figures[key].value is None else _interval(subset.figures[key].interval),
            ]
            for row, subset in own
        ]
        counts = map(str.capitalize, first.counts)
        all_headings = [*labels, f"By {column}", *counts, *headings.values(), f"{headings[key]}, 95 % interval"]
        tables.append(Table(f"By {column}", note, all_headings, rows, len(labels) + 1))
    return tables


def papers_table(task: str) -> Table:
    """What the paper reports for a `task`, on its own dataset."""
    note = "They compare with the figures above only if those are from the same dataset and protocol."
    if task == "periocular":
        rows = [
            [condition, scheme, f"{row.eer:.4f}", f"{row.gmr:.4f}"]
            for condition, schemes in published.RAJA_TABLES.items()
            for scheme, row in schemes.items()
        ]
        title = "Published by Raja et al. on Cross-Eyed (Tables 3-5)"
        return Table(
            title, f"Across spectra, infrared enrols. {note}", ["Condition", "System", "EER", "GMR at 0.01 %"], rows, 2
        )
    if task == "recognition":
        rows = [
            [published.NAMES[vessels], published.NAMES[descriptor], *map(_number, row)]
            for vessels, descriptors in published.ROT_RECOGNITION.items()
            for descriptor, row in descriptors.items()
        ]
        headings = ["Vessels", "Descriptor", "VER at 0.1 %", "VER at 1 %", "EER", "AUC"]
        return Table(
            "Published by Rot et al. on SBVPI (Table 13.6)",
            f"The EERs' spread is 0.013 at most. {note}",
            headings,
            rows,
            2,
        )
    number, methods = ("13.4", published.ROT_SCLERA) if task == "sclera" else ("13.5", published.ROT_VESSELS)
    rows = [
        [
            published.NAMES[name],
            _number(row.precision),
            _number(row.recall),
            f"{row.f1:.3f} ± {row.f1_std:.3f}",
            f"{row.seconds:g}",
        ]
        for name, row in methods.items()
    ]
    note = (
        "Its SegNet has 29 M parameters, and its networks are timed on a GPU, at 3000×1700. Only the spread of F1 is "
        f"quoted here. {note}"
    )
    return Table(
        f"Published by Rot et al. on SBVPI (Table {number})",
        note,
        ["Method", "Precision", "Recall", "F1", "s/image"],
        rows,
    )


def with_headline_interval(setup: Setup, findings: Findings) -> Table:
    """The `results`, with one more column: the interval of F1 or of the EER."""
    table, key = results(setup, findings), headline_of(setup.task)
    rows = [
        [*cells, _interval(row.figures[key].interval)] for cells, row in zip(table.rows, findings.rows, strict=True)
    ]
    return table._replace(headings=[*table.headings, f"{_HEADINGS[setup.task][key]}, 95 % interval"], rows=rows)


def _headings(setup: Setup, figures: Mapping[str, Figure]) -> dict[str, str]:
    return {key: heading for key, heading in _HEADINGS[setup.task].items() if key in figures}


def _intervals(setup: Setup, findings: Findings) -> Table:
    headings, labels = _headings(setup, findings.rows[0].figures), _label_headings(findings)

    def cell(row: Row, figure: Figure) -> str:
        is_unmeasured = figure.value is None or (figure.interval is None and not row.is_paired)
        return _UNMEASURED if is_unmeasured else _interval(figure.interval)

    rows = [[*_labels(row, len(labels)), *(cell(row, row.figures[key]) for key in headings)] for row in findings.rows]
    note = f"From resampling subjects, of whom it takes {MIN_SUBJECTS}. They leave out the chance in training."
    return Table("95 % intervals", note, [*labels, *headings.values()], rows, len(labels))


def _differences(findings: Findings) -> Table:
    first = findings.cards[0].name
    shown = [each for each in findings.differences if len(findings.cards) <= _ALL_PAIRS_UP_TO or each.first == first]
    has_conditions = any(each.condition for each in shown)
    rows = [
        [
            *[each.condition] * has_conditions,
            each.first,
            each.second,
            f"{each.value:+.3f}",
            _interval(each.interval),
            "yes" if each.is_clear else "no",
        ]
        for each in shown
    ]
    labels = [*["Condition"] * has_conditions, "System", "Less"]
    headings = [*labels, shown[0].figure.upper() if shown else "", "95 % interval", "Clear"]
    note = "Both meet the same resamples. Clear means that the interval leaves out 0, however many pairs there are."
    return Table("Paired differences", note, headings, rows, len(labels))


def _systems(findings: Findings) -> Table:
    rows = [
        [card.name, card.method, card.origin, card.input or _UNMEASURED, _size(card.parameters)]
        for card in findings.cards
    ]
    return Table("The systems", "", ["System", "Method", "Origin", "Input", "Parameters"], rows, 4)


def _label_headings(findings: Findings) -> list[str]:
    return ["Condition", "System"] if any(row.condition for row in findings.rows) else ["System"]


def _labels(row: Row, count: int) -> list[str]:
    return [row.condition or "its own pairs", row.system][-count:]


def _with_spread(figure: Figure, has_spread: bool) -> str:
    return _number(figure.value) + (f" ± {figure.std:.3f}" if has_spread and figure.std is not None else "")


def _number(value: float | None) -> str:
    return _UNMEASURED if value is None else f"{value:.3f}"


def _interval(interval: Interval | None) -> str:
    return _TOO_FEW if interval is None else "{:.3f} to {:.3f}".format(*interval)


def _size(parameters: int | None) -> str:
    if parameters is None:
        return _UNMEASURED
    return f"{parameters / 1e6:.2f} M" if parameters >= 10_000 else f"{parameters:,}"
