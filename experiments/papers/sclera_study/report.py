"""One report of a study: `report.md` with its pictures, and the same figures in `report.json`."""

import html
import json
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import cv2
from matplotlib.figure import Figure

from experiments.papers.sclera_study.study import Study
from sclera_keras.io.files import replacing
from sclera_keras.io.parallel import cores
from sclera_keras.metrics.trials import Interval
from sclera_keras.reports import plots
from sclera_keras.synthetic.dataset import is_rendered

# How a table or a legend spells each method and descriptor.
NAMES = {
    "segnet": "SegNet",
    "unet": "UNet",
    "refinenet50": "RefineNet-50",
    "refinenet101": "RefineNet-101",
    "uss": "USS",
    "agt": "AGT",
    "max-curvature": "Maximum curvature",
    "line-tracking": "Line tracking",
    "coye": "Coye",
    "bcosfire": "B-COSFIRE",
    "fast": "fast preset",
    "scleranet": "ScleraNET",
    "scleranet-no-gaze": "ScleraNET, λ = 0",
    "scleranet-shipped": "its ScleraNET",
    "geometric": "geometric",
    "sift": "SIFT",
    "surf": "SURF",
    "orb": "ORB",
    "dense-sift": "Dense SIFT",
}
NOT_PUBLISHED = "not in it"  # in the column of the paper's figures

_RENDERED = "rendered eyes"
_MARKDOWN_CHARACTERS = "\\`*_[]()!|~\n\r"
_DPI = 130


@dataclass(frozen=True)
class Section:
    """One table of the report.

    Attributes:
        key: Its name in `report.json`.
        title: Its heading in `report.md`.
        note: What a reader must know of its columns.
        rows: Each row's cells, by heading.
        figures: Its numbers by method, for `report.json`.
        pictures: Its plots, by file name.
    """

    key: str
    title: str
    note: str
    rows: Sequence[Mapping[str, str]]
    figures: Mapping[str, object]
    pictures: Mapping[str, Figure]

    def markdown(self) -> str:
        """Lay out the section, without its pictures.

        Returns:
            The title, the note and the table.
        """
        headings = list(self.rows[0])
        lines = [f"## {self.title}", "", self.note, ""]
        lines.append(_markdown_row(headings))
        lines.append(_markdown_row(["---"] * len(headings)))
        lines.extend(_markdown_row(row.values()) for row in self.rows)
        return "\n".join(lines)


@dataclass(frozen=True)
class _SplitPart:
    subjects: list[str]
    photographs: int


@dataclass(frozen=True)
class _Setup:
    """What it takes to repeat a study. The fields are the first keys of `report.json`."""

    dataset: str
    source: str
    size: str
    seed: int
    split: dict[str, _SplitPart]
    versions: dict[str, str]
    cores: int


def interval_cell(interval: Interval | None) -> str:
    """Spell a confidence interval.

    Args:
        interval: Its ends, or None where there were too few subjects.

    Returns:
        The text of its cell.
    """
    if interval is None:
        return "too few subjects"
    low, high = interval
    return f"{low:.3f}–{high:.3f}"


def write(study: Study, sections: Sequence[Section]) -> None:
    """Write `report.md`, its pictures and `report.json`.

    Args:
        study: They go into its folder.
        sections: The tables so far.

    Raises:
        WriteError: A file cannot be written.
    """
    setup = _setup_of(study)
    skipped = sorted(study.skipped)
    lines = ["# Sclera segmentation and recognition, beside Rot et al.", ""]
    lines += _introduction(setup, study.size.summary)
    for section in sections:
        lines += ["", section.markdown()]
        for name, picture in section.pictures.items():
            plots.save(picture, study.out / name, _DPI)
            lines += ["", f"![{section.title}]({name})"]
    if skipped:
        lines += ["", "## Files left out", ""]
        lines += [f"- {_escaped(message)}" for message in skipped]
    _write_text(study.out / "report.md", "\n".join(lines))

    figures = {section.key: section.figures for section in sections}
    document = {**asdict(setup), **figures, "skipped": skipped}
    _write_text(study.out / "report.json", json.dumps(document, indent=2))


def _setup_of(study: Study) -> _Setup:
    split = {}
    for part, records in study.split._asdict().items():
        subjects = list(dict.fromkeys(record.subject for record in records))
        split[part] = _SplitPart(subjects, len(records))
    packages = {name: version(name) for name in ("sclera_keras", "tensorflow", "keras", "numpy")}
    return _Setup(
        dataset=study.dataset.resolve().name,
        source=_RENDERED if is_rendered(study.dataset) else "your photographs",
        size=study.size_name,
        seed=study.seed,
        split=split,
        versions={"python": platform.python_version(), **packages, "opencv": cv2.__version__},
        cores=cores(),
    )


def _introduction(setup: _Setup, size_summary: str) -> list[str]:
    if setup.source == _RENDERED:
        caveat = "They do not reproduce the paper, whose figures are from SBVPI."
    else:
        caveat = "They compare with the paper's only if that is SBVPI, at the size `paper`."
    parts = ", ".join(f"{name} {len(part.subjects)} ({part.photographs})" for name, part in setup.split.items())
    versions = ", ".join(f"{name} {number}" for name, number in setup.versions.items())
    return [
        f"Our figures are from **{setup.source}**: {_escaped(setup.dataset)}. {caveat}",
        "",
        f"- Size `{setup.size}`: {size_summary}. The `fast` preset is as shipped.",
        f"- Seed {setup.seed}. Subjects (photographs): {parts}; see [split.csv](split.csv).",
        f"- {versions}; {setup.cores} cores.",
    ]


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escaped(text: str) -> str:
    """A user's file name, which no Markdown or HTML reader will take for markup."""
    return "".join(f"&#{ord(char)};" if char in _MARKDOWN_CHARACTERS else html.escape(char) for char in text)


def _write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8", errors="replace")
