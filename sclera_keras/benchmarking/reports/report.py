"""A benchmark's result, and the files that it is written as."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sclera_keras.benchmarking.figures.results import Figure, Findings, Row, Setup
from sclera_keras.benchmarking.reports import cases, curves, latex, markdown, page, tables
from sclera_keras.benchmarking.reports.remarks import introduction_of, warnings_of
from sclera_keras.io.files import write_text
from sclera_keras.io.tables import spreadsheet_text, write_table

FORMAT = 1  # of report.json
_EXAMPLES = ("examples.png", "examples.pdf")
_MAX_FILE_STEM = 80


@dataclass(frozen=True)
class Report:
    """What `benchmark` found. Printing it gives the main table, in Markdown.

    Attributes:
        setup: The data, split, seed and versions.
        findings: The `rows`, their paired `differences`, and the systems' `cards`.

    Example:
        >>> report.figure("mine", "f1").value
    """

    setup: Setup
    findings: Findings

    def __str__(self) -> str:
        return markdown.table(self.table)

    @property
    def table(self) -> tables.Table:
        """The main one, as text."""
        return tables.with_headline_interval(self.setup, self.findings)

    @property
    def breakdowns(self) -> list[tables.Table]:
        """A table for each column of the option `by`."""
        return tables.breakdowns(self.setup, self.findings)

    @property
    def warnings(self) -> list[str]:
        """What makes a figure unfit to publish: a leak into training, and photographs left out or misfiled."""
        return warnings_of(self.setup, self.findings)

    def figure(self, system: str, key: str, condition: str = "") -> Figure:
        """The `value`, `std` and `interval` of one `system`, for a `key` such as `f1` or `eer`, under a `condition`.

        Raises:
            KeyError: There is none.
        """
        return {(row.system, row.condition): row for row in self.findings.rows}[system, condition].figures[key]

    def as_json(self) -> dict[str, Any]:
        """What report.json holds."""
        rows = [
            {
                "system": row.system,
                "condition": row.condition,
                **_as_json(row.figures),
                "refused": row.refused,
                "paired": row.is_paired,
                **row.details,
                "by": [
                    {"column": each.column, "value": each.value, **each.counts, **_as_json(each.figures)}
                    for each in row.subsets
                ],
                "scores": file,
            }
            for row, file in self._score_files()
        ]
        return {
            "format": FORMAT,
            **asdict(self.setup),
            "protocol": self.findings.protocol,
            "systems": [asdict(card) for card in self.findings.cards],
            "warnings": self.warnings,
            "rows": rows,
            "differences": [{**asdict(each), "clear": each.is_clear} for each in self.findings.differences],
            "published": tables.papers_table(self.setup.task)._asdict(),
        }

    def write(self, out: Path) -> None:
        """Write every file into the folder `out`, with report.json last.

        Raises:
            WriteError: One cannot be written.
        """
        setup, findings = self.setup, self.findings
        for row, file in self._score_files():
            write_table(out / file, row.scores.columns, row.scores.rows())
        self._write_figures(out / "table.csv")
        self._write_subsets(out / "by.csv")
        curves.write_curves(findings.rows, out)
        if findings.typical:
            cases.save_examples(findings.typical, [out / name for name in _EXAMPLES])

        title = tables.TITLES[setup.task]
        introduction, all_tables = introduction_of(setup, findings), tables.all_tables(setup, findings)
        pictures = [curves.OVERVIEW, *_EXAMPLES[: bool(findings.typical)]]
        write_text(out / "table.tex", latex.document([self.table, *self.breakdowns, all_tables[-1]]))
        write_text(out / "report.md", markdown.document(title, introduction, all_tables, pictures, setup.skipped))
        write_text(out / "report.html", page.document(title, introduction, all_tables, findings, out / curves.OVERVIEW))
        write_text(out / "report.json", json.dumps(self.as_json(), indent=2, allow_nan=False) + "\n")

    def _write_figures(self, path: Path) -> None:
        records = [
            {
                **_labels(row),
                **_as_cells(row.figures),
                "refused": row.refused,
                **{key: row.details[key] for key in tables.THRESHOLDS if key in row.details},
            }
            for row in self.findings.rows
        ]
        _write_records(path, records)

    def _write_subsets(self, path: Path) -> None:
        records = [
            {
                **_labels(row),
                "column": spreadsheet_text(each.column),
                "value": spreadsheet_text(each.value),
                **each.counts,
                **_as_cells(each.figures),
            }
            for row in self.findings.rows
            for each in row.subsets
        ]
        if records:
            _write_records(path, records)
        else:
            path.unlink(missing_ok=True)  # an earlier run's

    def _score_files(self) -> Iterator[tuple[Row, str]]:
        """Each row, with a safe file name. A system's name may hold anything, and two may differ only in case."""
        taken: set[str] = set()
        for row in self.findings.rows:
            stem = (
                re.sub(r"[^A-Za-z0-9]+", "-", f"{row.system} {row.condition}").strip("-")[:_MAX_FILE_STEM] or "system"
            )
            while stem.lower() in taken:
                stem += "_"
            taken.add(stem.lower())
            yield row, f"scores/{stem}.csv"


def _as_json(figures: Mapping[str, Figure]) -> dict[str, Any]:
    return {key: {"value": each.value, "std": each.std, "interval": each.interval} for key, each in figures.items()}


def _as_cells(figures: Mapping[str, Figure]) -> dict[str, float | None]:
    cells: dict[str, float | None] = {}
    for key, figure in figures.items():
        low, high = figure.interval or (None, None)
        cells |= {key: figure.value, f"{key}_std": figure.std, f"{key}_low": low, f"{key}_high": high}
    return cells


def _labels(row: Row) -> dict[str, str]:
    return {"system": spreadsheet_text(row.system), "condition": row.condition}


def _write_records(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    write_table(path, list(records[0]), [[record[column] for column in records[0]] for record in records])
