"""`report.md`."""

import html
import re
from collections.abc import Iterable, Sequence

from sclera_keras.benchmarking.reports.tables import Table

# An underscore inside a word, and brackets with no address after them, mean nothing to Markdown.
_MARKUP = re.compile(r"[\\`*|~$\n\r]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])")


def document(
    title: str, introduction: Sequence[str], tables: Sequence[Table], pictures: Sequence[str], skipped: Sequence[str]
) -> str:
    """A `title`, the `introduction`, the `tables`, the files of `pictures`, and the messages of what was `skipped`."""
    lines = [f"# {title}", "", *_listed(introduction)]
    for each in tables:
        lines += ["", f"## {escaped(each.title)}", "", *([escaped(each.note), ""] if each.note else []), table(each)]
    lines += ["", "## Pictures", "", "[report.html](report.html) shows the worst cases."]
    lines += [f"\n![{name}]({name})" for name in pictures]
    if skipped:
        lines += ["", "## Files left out", "", *_listed(skipped)]
    return "\n".join(lines) + "\n"


def table(given: Table) -> str:
    """The headings and rows of a `given` table."""
    return "\n".join([_row(given.headings), "|" + "---|" * len(given.headings), *map(_row, given.rows)])


def escaped(text: str) -> str:
    """A user's `text`, which no Markdown or HTML reader will take for markup."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", html.escape(text, quote=False))


def _listed(items: Iterable[str]) -> list[str]:
    return [f"- {escaped(item)}" for item in items]


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escaped, cells))} |"
