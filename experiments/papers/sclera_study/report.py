"""One report of a study: `report.md` with its pictures, and the same figures in `report.json`."""

import html
import json
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import cv2
from matplotlib.figure import Figure

from experiments.papers.sclera_study.study import Study
from sclera_keras.io.files import replacing
from sclera_keras.io.parallel import cores
from sclera_keras.reports import plots
from sclera_keras.synthetic.dataset import is_rendered

NAMES = {
    "segnet": "SegNet", "unet": "UNet", "refinenet50": "RefineNet-50", "refinenet101": "RefineNet-101", "uss": "USS",
    "agt": "AGT", "max-curvature": "Maximum curvature", "line-tracking": "Line tracking", "coye": "Coye",
    "bcosfire": "B-COSFIRE", "fast": "fast preset", "scleranet": "ScleraNET", "scleranet-no-gaze": "ScleraNET, λ = 0",
    "scleranet-shipped": "its ScleraNET", "geometric": "geometric", "sift": "SIFT", "surf": "SURF", "orb": "ORB",
    "dense-sift": "Dense SIFT",
}  # fmt: skip


@dataclass(frozen=True)
class Section:
    """One table: as text, as figures, and its pictures by file name."""

    key: str
    title: str
    note: str
    rows: Sequence[Mapping[str, str]]
    figures: Mapping[str, Any]
    pictures: Mapping[str, Figure]

    def markdown(self) -> str:
        """The title, the note and the table."""
        lines = [self.rows[0].keys(), ["---"] * len(self.rows[0]), *(row.values() for row in self.rows)]
        return "\n".join([f"## {self.title}", "", self.note, "", *(f"| {' | '.join(line)} |" for line in lines)])


def write(study: Study, sections: Sequence[Section]) -> None:
    """Into the study's folder."""
    about = _about(study)
    lines = ["# Sclera segmentation and recognition, beside Rot et al.", "", *_introduction(about, study)]
    for section in sections:
        lines += ["", section.markdown()]
        for name, figure in section.pictures.items():
            plots.save(figure, study.out / name, dpi=130)
            lines += ["", f"![{section.title}]({name})"]
    if study.skipped:
        lines += ["", "## Files left out", "", *(f"- {_as_text(error)}" for error in sorted(study.skipped))]
    figures = about | {section.key: section.figures for section in sections} | {"skipped": sorted(study.skipped)}
    for name, text in (("report.md", "\n".join(lines)), ("report.json", json.dumps(figures, indent=2))):
        with replacing(study.out / name) as draft:
            draft.write_text(text + "\n", encoding="utf-8", errors="replace")


def _about(study: Study) -> dict[str, Any]:
    packages = {name: version(name) for name in ("sclera_keras", "tensorflow", "keras", "numpy")}
    return {
        "dataset": study.dataset.resolve().name,
        "source": "rendered eyes" if is_rendered(study.dataset) else "your photographs",
        "size": study.size_name,
        "seed": study.seed,
        "split": {
            part: {"subjects": list(dict.fromkeys(record.subject for record in records)), "photographs": len(records)}
            for part, records in study.split._asdict().items()
        },
        "versions": {"python": platform.python_version(), **packages, "opencv": cv2.__version__},
        "cores": cores(),
    }


def _introduction(about: dict[str, Any], study: Study) -> list[str]:
    parts = [f"{part} {len(own['subjects'])} ({own['photographs']})" for part, own in about["split"].items()]
    comparable = (
        "They do not reproduce the paper, whose figures are from SBVPI."
        if about["source"] == "rendered eyes"
        else "They compare with the paper's only if that is SBVPI, at the size `paper`."
    )
    return [
        f"Our figures are from **{about['source']}**: {_as_text(about['dataset'])}. {comparable}",
        "",
        f"- Size `{study.size_name}`: {study.size.summary}. The `fast` preset is as shipped.",
        f"- Seed {study.seed}. Subjects (photographs): {', '.join(parts)}; see [split.csv](split.csv).",
        f"- {', '.join(f'{name} {number}' for name, number in about['versions'].items())}; {about['cores']} cores.",
    ]


def _as_text(text: str) -> str:
    """A user's file name, which no Markdown or HTML reader will take for markup."""
    return "".join(f"&#{ord(c)};" if c in "\\`*_[]()!|~\n\r" else html.escape(c) for c in text)
