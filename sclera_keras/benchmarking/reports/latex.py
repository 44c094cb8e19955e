"""`table.tex`."""

import unicodedata
from collections.abc import Sequence

from sclera_keras.benchmarking.reports.tables import Table

_SPELLINGS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*`"},  # which could join what stands before them
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': "''",
    "±": r"$\pm$",
    "×": r"$\times$",
    "–": "--",
    "²": "$^2$",
    "Δ": r"$\Delta$",
    "λ": r"$\lambda$",
    "χ": r"$\chi$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030a": "r",
    "\u030c": "v",
    "\u0327": "c",
}
# LaTeX clears \@nodocument at the start of a document, which is how the file tells that it is inside one.
_OPENING = r"""% \input this into a document that uses booktabs, or compile it by itself.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\ScleraKerasEnd{}
\else
  \documentclass{article}
  \usepackage[landscape,margin=1.5cm]{geometry}
  \usepackage{booktabs}
  \def\ScleraKerasEnd{\end{document}}
  \begin{document}
\fi
"""


def document(tables: Sequence[Table]) -> str:
    """The `tables`, as floats."""
    return "\n".join([_OPENING, *map(_float, tables), r"\ScleraKerasEnd", ""])


def escaped(text: str) -> str:
    """A `text` in ASCII, for any TeX engine. A character that its standard fonts lack is given by its number."""
    return "".join(map(_spelt, unicodedata.normalize("NFC", text)))


def _spelt(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if character.isascii():
        return character if character.isprintable() else " "
    parts = unicodedata.normalize("NFD", character)
    letter, accent = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{letter}}}"
    return f"(U+{ord(character):04X})"


def _float(table: Table) -> str:
    def row(cells: Sequence[str]) -> str:
        return "    " + " & ".join(map(escaped, cells)) + r" \\"

    alignment = "l" * table.labels + "c" * (len(table.headings) - table.labels)
    lines = [
        r"\begin{table}[htbp]",
        r"  \centering\footnotesize",
        f"  \\caption{{{escaped(f'{table.title}. {table.note}')}}}",
        f"  \\begin{{tabular}}{{{alignment}}}",
        r"    \toprule",
        row(table.headings),
        r"    \midrule",
        *map(row, table.rows),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
        "",
    ]
    return "\n".join(lines)
