"""A benchmark's result, and the files that it is written as."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sclera_keras.benchmarking.figures.results import Figure, Findings, Row, Setup
from sclera_keras.benchmarking.reports import cases, curves, latex, markdown, page, tables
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
                **{
                    key: {"value": each.value, "std": each.std, "interval": each.interval}
                    for key, each in row.figures.items()
                },
                "refused": row.refused,
                "paired": row.is_paired,
                **row.details,
                "scores": file,
            }
            for row, file in self._score_files()
        ]
        return {
            "format": FORMAT,
            **asdict(self.setup),
            "protocol": self.findings.protocol,
            "systems": [asdict(card) for card in self.findings.cards],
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
        curves.write_curves(findings.rows, out)
        if findings.typical:
            cases.save_examples(findings.typical, [out / name for name in _EXAMPLES])

        title = tables.TITLES[setup.task]
        introduction, all_tables = tables.introduction(setup, findings), tables.all_tables(setup, findings)
        pictures = [curves.OVERVIEW, *_EXAMPLES[: bool(findings.typical)]]
        write_text(out / "table.tex", latex.document([self.table, all_tables[-1]]))
        write_text(out / "report.md", markdown.document(title, introduction, all_tables, pictures, setup.skipped))
        write_text(out / "report.html", page.document(title, introduction, all_tables, findings, out / curves.OVERVIEW))
        write_text(out / "report.json", json.dumps(self.as_json(), indent=2, allow_nan=False) + "\n")

    def _write_figures(self, path: Path) -> None:
        keys = list(self.findings.rows[0].figures)
        columns = [f"{key}{ending}" for key in keys for ending in ("", "_std", "_low", "_high")]

        def cells(row: Row) -> Iterator[object]:
            yield from (spreadsheet_text(row.system), row.condition)
            for figure in map(row.figures.__getitem__, keys):
                yield from (figure.value, figure.std, *(figure.interval or (None, None)))
            yield row.refused

        write_table(path, ["system", "condition", *columns, "refused"], [[*cells(row)] for row in self.findings.rows])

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
