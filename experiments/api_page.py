"""Writes docs/api.md from the docstrings. A test holds the page to them."""

import argparse
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
# By section, the module that each name is imported from.
_CONTENTS = {
    "Recognising people": {
        "sclera_keras": ["Recogniser"],
        "sclera_keras.recogniser": [
            "Verification",
            "Identification",
            "Enrolment",
            "Refusal",
            "Check",
            "Explanation",
            "Challenge",
            "Imported",
        ],
    },
    "Reading eyes, and keeping them": {
        "sclera_keras": ["Pipeline", "ServedPipeline", "Eye", "Gallery"],
        "sclera_keras.eye": ["Description", "Quality"],
    },
    "Tokens and backups": {
        "sclera_keras.recogniser.gallery.tokens": ["NamedTokens"],
        "sclera_keras.recogniser.gallery.backups": ["restore"],
    },
    "Protection": {
        "sclera_keras.protection.bsif": ["Bsif"],
        "sclera_keras.protection.keys": ["Key"],
        "sclera_keras.protection.keyed": ["KeyedHasher"],
        "sclera_keras.protection.ksh": ["KernelHasher"],
    },
    "Keras": {
        "sclera_keras": ["dataset", "get_network", "put_network", "KerasMethod"],
        "sclera_keras.models": [
            *("segnet", "unet", "refinenet", "scleranet", "descriptor_model", "with_identity_head"),
            *("PixelCrossEntropy", "DiceLoss", "KnownLabelCrossEntropy", "ImageF1", "ImagePrecision", "ImageRecall"),
        ],
        "sclera_keras.training.fit": ["train"],
    },
    "Benchmarks": {"sclera_keras": ["benchmark"], "sclera_keras.benchmarking": ["System", "Options", "Report"]},
    "The service": {"sclera_keras.service": ["create_app", "Settings", "Tokens", "Limits"]},
}
_INTERNAL = {
    "read_close_up",
    "view_of",
    "from_outputs",
    "of",
    "ping",
    "update_state",
    "project",
    "is_whole",
    "opened",
    "input_shape",
    "split_variant",
    "method_name",
    "scorer",
    "admit",
    "claim",
    "rank",
    "use_key",
}
_SECTION = re.compile(r"^(Args|Returns|Yields|Raises|Attributes|Example):\n", re.MULTILINE)


def page() -> str:
    """The whole text."""
    lines = [
        "# Python",
        "",
        "This page is made from the docstrings. `help()` also has their types and examples.",
    ]
    for section, modules in _CONTENTS.items():
        lines += ["", f"## {section}"]
        for module, names in modules.items():
            for name in names:
                lines += ["", f"### {name}", "", *_entry(f"{module}.{name}", getattr(import_module(module), name))]
    return "\n".join(lines) + "\n"


def _entry(name: str, value: Any) -> Iterator[str]:
    takes_arguments = not inspect.isclass(value) or not name.startswith(("sclera_keras.recogniser", "sclera_keras.eye"))
    yield f"`{name}{_parameters(value) if takes_arguments else ''}`"
    yield from _described(inspect.getdoc(value) or "")
    if not inspect.isclass(value):
        return
    ours = [
        kind for kind in value.__mro__ if kind.__module__.startswith("sclera_keras") and kind.__name__ != "Description"
    ]
    members = {member: raw for kind in reversed(ours or [value]) for member, raw in vars(kind).items()}
    for member, raw in members.items():
        is_property = isinstance(raw, property | cached_property)
        is_public = member == "__call__" or not (member.startswith("_") or member in _INTERNAL)
        is_documented_here = any(getattr(vars(kind).get(member), "__doc__", None) for kind in ours or [value])
        if is_public and is_documented_here and (is_property or inspect.isroutine(getattr(value, member))):
            found = getattr(value, member)
            yield from ("", f"#### `{member}{'' if is_property else _parameters(found)}`")
            yield from _described(inspect.getdoc(found) or "")


def _parameters(function: Any) -> str:
    def spelt(parameter: inspect.Parameter) -> str:
        stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")  # type: ignore[call-overload]
        if parameter.default is parameter.empty:
            return stars + parameter.name
        is_plain = isinstance(parameter.default, str | int | float | tuple | None)
        return f"{parameter.name}={parameter.default!r}" if is_plain else f"{parameter.name}=…"

    parameters = inspect.signature(function.__init__ if inspect.isclass(function) else function).parameters.values()
    words: list[str] = []
    for parameter in (each for each in parameters if each.name != "self"):
        if parameter.kind is parameter.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        words.append(spelt(parameter))
    return f"({', '.join(words)})"


def _described(docstring: str) -> Iterator[str]:
    summary, *sections = _SECTION.split(docstring)
    for paragraph in filter(None, map(str.strip, summary.split("\n\n"))):
        yield from ("", " ".join(paragraph.split()))
    for heading, body in zip(sections[::2], sections[1::2], strict=True):
        items = [" ".join(item.split()) for item in re.split(r"\n(?=    \S)", body.rstrip())]
        if heading in ("Returns", "Yields"):
            yield from ("", f"**{heading}:** {' '.join(items)}")
        elif heading != "Example":
            yield from ("", f"**{heading}:**", "")
            yield from ("- `{}`: {}".format(*item.split(": ", 1)) for item in items)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    PAGE.write_text(page(), encoding="utf-8")
