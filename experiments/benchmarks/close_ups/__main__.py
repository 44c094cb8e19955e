"""Measures a preset on a folder of real close-ups: cut corners, sides, other matchers, refusals and quality limits.

`real_eyes` has the worse cameras and the marks. A refusal counts as a miss. The folder has a known dataset's names, or
a sub-folder for each eye. The parts `refusals` and `periocular` also need the real photographs of docs/data.md.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from experiments import real_data
from experiments.benchmarks import periocular_strangers
from experiments.benchmarks.close_ups import conditions, pictures
from experiments.benchmarks.close_ups.limits import limits
from experiments.benchmarks.close_ups.trials import CloseUps, Row, row_of
from sclera_keras import Pipeline
from sclera_keras.cli.console import show
from sclera_keras.datasets import read_labelled
from sclera_keras.io import images
from sclera_keras.io.parallel import ordered_map
from sclera_keras.pipeline.presets import DEFAULT_PRESET
from sclera_keras.traits.sclera.protected import CODE_THRESHOLD

_RENDERED_EYES = 10
_RENDERED_EACH = 4
_PULLED_LIDS = 60
_WATERMARK = "watermark"


def corners(close_ups: CloseUps) -> Iterator[Row]:
    """Real close-ups: as they are, and with a corner of the eye cut off."""
    yield from _rows(close_ups, {"as they are": conditions.unchanged, **conditions.CORNERS})


def sides(close_ups: CloseUps) -> Iterator[Row]:
    """How often a side is told, as they are and mirrored. The folder's names must end in L or R."""
    truth = [{"L": "left", "R": "right"}[label[-1]] for label in close_ups.labels]
    yield _sides(close_ups.pipeline, "real: close-ups", close_ups.photographs, truth)
    macros = [macro for macro in real_data.macros("test") if macro.ellipse]
    photographs = [images.read_image(macro.photograph) for macro in macros]
    yield _sides(close_ups.pipeline, "real: test macros", photographs, [macro.side for macro in macros])


def scleranet(close_ups: CloseUps) -> Iterator[Row]:
    """Real close-ups as they are, by the cosine of ScleraNET's descriptors."""
    scores = close_ups.scores(close_ups.clean, matcher="scleranet").failures_rejected()
    yield {"owners": len(scores.genuine), "strangers": len(scores.impostor), "EER %": f"{100 * scores.eer:.1f}"}


def code(close_ups: CloseUps) -> Iterator[Row]:
    """Real close-ups by the plain vessel code: whole, and with one side of the iris cut from half of them."""
    for name, change in {"as they are": conditions.unchanged, "half hidden": conditions.half_hidden}.items():
        eyes = close_ups.under(change)
        yield row_of(name, eyes, close_ups.scores(eyes, matcher="code"), CODE_THRESHOLD.value)


def refusals(close_ups: CloseUps) -> Iterator[Row]:
    """Pictures that should be refused, and macros that should not."""
    yield _usable(close_ups.pipeline, "real: whole faces of the London test subjects", pictures.faces())
    yield _usable(close_ups.pipeline, "real: no eye", pictures.no_eyes())
    for part in real_data.MACRO_NUMBERS:
        macros = (images.read_image(macro.photograph) for macro in real_data.macros(part))
        yield _usable(close_ups.pipeline, f"real: {part} macros, of which one shows no iris", macros)
    yield _usable(close_ups.pipeline, "real: close-ups as screenshots", map(pictures.screenshot, close_ups.photographs))
    yield _usable(close_ups.pipeline, "rendered: lower lid pulled down", pictures.pulled_lids(_PULLED_LIDS))


def rendered(close_ups: CloseUps) -> Iterator[Row]:
    """Rendered eyes, to set beside the real ones. They take nothing from the folder."""
    changes = {"as they are": conditions.unchanged, **conditions.CAMERAS, **conditions.marks()}
    for kind in ("plain", "lifelike"):
        photographs, labels = pictures.rendered_close_ups(range(_RENDERED_EYES), _RENDERED_EACH, kind == "lifelike")
        chosen = {f"{kind}: {name}": changes[name] for name in ("as they are", "iris 105 px", _WATERMARK)}
        yield from _rows(CloseUps.of(close_ups.pipeline, photographs, labels), chosen)


PARTS: dict[str, Callable[[CloseUps], Iterator[Row]]] = {
    part.__name__: part for part in (corners, sides, scleranet, code, refusals, rendered, limits)
}


def _rows(close_ups: CloseUps, changes: Mapping[str, conditions.Condition]) -> Iterator[Row]:
    for name, change in changes.items():
        eyes = close_ups.under(change)
        yield row_of(name, eyes, close_ups.scores(eyes))


def _sides(pipeline: Pipeline, name: str, photographs: Sequence[np.ndarray], truth: Sequence[str]) -> Row:
    row: Row = {"pictures": name, "count": len(truth)}
    for way, step in (("", 1), ("mirrored: ", -1)):
        told = [eye.side for eye in ordered_map(pipeline.describe, [image[:, ::step] for image in photographs])]
        agreeing = [(side == true) == (step == 1) for side, true in zip(told, truth, strict=True) if side]
        row |= {f"{way}right": agreeing.count(True), f"{way}wrong": agreeing.count(False)}
    return row


def _usable(pipeline: Pipeline, name: str, photographs: Iterable[np.ndarray]) -> Row:
    reasons = [eye.quality.reason for eye in ordered_map(pipeline.describe, photographs)]
    refused = {reason: reasons.count(reason) for reason in sorted(set(reasons) - {""})}
    return {"pictures": name, "usable": f"{reasons.count('')} of {len(reasons)}", "refused": refused}


def main(arguments: list[str] | None = None) -> None:
    """Print a table for each part."""
    names = [*PARTS, "periocular"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--preset", default=DEFAULT_PRESET)
    parser.add_argument("--parts", nargs="+", choices=names, default=names)
    options = parser.parse_args(arguments)

    close_ups = CloseUps.in_folder(Pipeline.from_preset(options.preset), options.folder)
    for name in options.parts:
        if name in PARTS:
            print(f"\n{name}. {PARTS[name].__doc__}\n", flush=True)
            show(None, as_json=False, rows=list(PARTS[name](close_ups)))
        else:
            figures = periocular_strangers.measure(close_ups=[record.path for record in read_labelled(options.folder)])
            print(f"\n{name}. {periocular_strangers.markdown(figures, every_case=False)}")


if __name__ == "__main__":
    main()
