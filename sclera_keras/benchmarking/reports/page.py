"""`report.html`: one file with no script, which shows the worst cases first."""

import base64
import math
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from pathlib import Path

import numpy as np

from sclera_keras.benchmarking.figures.results import Example, Findings, Pair, Row
from sclera_keras.benchmarking.reports import plots
from sclera_keras.benchmarking.reports.cases import COLOURS, errors_picture
from sclera_keras.benchmarking.reports.tables import Table
from sclera_keras.io import images

_CASE_WIDTH = 480  # pixels
_PAIR_WIDTH = 240
_JPEG_QUALITY = 80
_STYLE = """
:root { color-scheme: light dark; }
body { max-width: 90rem; margin: 2rem auto; padding: 0 1rem; font: 15px/1.5 system-ui, sans-serif; }
h2 { margin-top: 2.5rem; } h3 { margin-bottom: .4rem; font-size: 1rem; overflow-wrap: anywhere; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .9rem .3rem 0; border-bottom: 1px solid #8884; text-align: left; }
.cases { display: grid; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)); gap: .6rem; }
figure { margin: 0; } figcaption { font-size: .85rem; overflow-wrap: anywhere; }
img { max-width: 100%; } .cases img { width: 100%; vertical-align: top; } .pair img { width: 50%; }
.key { display: inline-block; width: .9em; height: .9em; margin: 0 .3em 0 .8em; border: 1px solid #888; }
"""


def document(title: str, introduction: Sequence[str], tables: Sequence[Table], findings: Findings, curves: Path) -> str:
    """A `title`, the `introduction`, the first of the `tables`, the worst of the `findings`, and then the rest."""
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n<h1>{escape(title)}</h1>",
        "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in introduction) + "</ul>",
        _table(tables[0]),
        "<h2>The worst cases</h2>",
        *(_mask_cases(findings.worst) if findings.worst else _pair_cases(findings.rows)),
        "<h2>Curves</h2>",
        _image(curves.read_bytes(), "png", "The systems' curves"),
        *map(_table, tables[1:]),
    ]
    return "\n".join(parts) + "\n</html>\n"


def _table(table: Table) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    rows = "\n".join([row(table.headings, "th"), *(row(cells, "td") for cells in table.rows)])
    return (
        f'<h2>{escape(table.title)}</h2>\n<p>{escape(table.note)}</p>\n<div class="scroll"><table>{rows}</table></div>'
    )


def _mask_cases(examples: Sequence[Example]) -> Iterator[str]:
    keys = (f'<span class="key" style="background: rgb{colour}"></span>{name}' for name, colour in COLOURS.items())
    yield f"<p>Each system's worst photographs, from the lowest mean F1 up. Pixels:{''.join(keys)}</p>"
    for example in examples:
        photograph = images.read_image(example.path)
        truth, cases = example.read()
        figures = [_figure("The photograph", _picture(photograph, _CASE_WIDTH, example.name))]
        for name, case in cases.items():
            picture = _picture(errors_picture(photograph, truth, case.predicted), _CASE_WIDTH, f"The errors of {name}")
            figures.append(_figure(f"{name}: F1 {case.f1:.3f}", picture))
        yield f'<h3>{escape(example.name)}</h3>\n<div class="cases">{"".join(figures)}</div>'


def _pair_cases(rows: Sequence[Row]) -> Iterator[str]:
    picture = cache(lambda path: _picture(images.read_image(path), _PAIR_WIDTH, path.name))

    def figure(pair: Pair) -> str:
        kind = "One eye" if pair.is_genuine else "Two eyes"
        score = "refused" if math.isnan(pair.score) else f"score {pair.score:.4g}"
        names = ", ".join("/".join(path.parts[-2:]) for path in (pair.reference, pair.probe))
        return _figure(f"{kind}, {score}: {names}", picture(pair.reference) + picture(pair.probe))

    yield "<p>Each system's lowest genuine scores, and then its highest impostor scores, in the first repeat.</p>"
    for row in (row for row in rows if row.worst_pairs):
        yield f"<h3>{escape(', '.join(filter(None, (row.system, row.condition))))}</h3>"
        yield f'<div class="cases pair">{"".join(map(figure, row.worst_pairs))}</div>'


def _figure(caption: str, content: str) -> str:
    return f"<figure>{content}<figcaption>{escape(caption)}</figcaption></figure>"


def _picture(pixels: np.ndarray, width: int, description: str) -> str:
    return _image(images.encode_jpeg(plots.thumbnail(pixels, width), _JPEG_QUALITY), "jpeg", description)


def _image(content: bytes, kind: str, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'
