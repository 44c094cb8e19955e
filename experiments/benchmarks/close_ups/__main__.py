"""Measures a preset on a folder of real close-ups: strangers under marks, owners under worse cameras, and refusals.

A refusal counts as a miss. The folder has a known dataset's names, or a sub-folder for each eye. The parts `refusals`,
`sclera` and `periocular` also need the real photographs of docs/data.md.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from experiments.benchmarks import periocular_strangers, segmentation
from experiments.benchmarks.close_ups import conditions, pictures
from experiments.benchmarks.close_ups.limits import limits
from experiments.benchmarks.close_ups.trials import CloseUps, Row, row_of
from sclera_keras import Pipeline
from sclera_keras.benchmarking.protocols.periocular import known_secret
from sclera_keras.cli.console import show
from sclera_keras.datasets import read_labelled
from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.matchers import Matcher
from sclera_keras.pipeline.presets import DEFAULT_PRESET, shipped_preset_with
from sclera_keras.traits.sclera.keys import CODE_THRESHOLD, keyed_key
from sclera_keras.traits.sclera.protected import under

_RENDERED_EYES = 10
_RENDERED_EACH = 4
_PULLED_LIDS = 60
_WATERMARK = "watermark"


def cameras(close_ups: CloseUps) -> Iterator[Row]:
    """Real close-ups: as they are, with a corner of the eye cut off, and from worse cameras."""
    yield from _rows(close_ups, {"as they are": conditions.unchanged, **conditions.CORNERS, **conditions.CAMERAS})


def marks(close_ups: CloseUps) -> Iterator[Row]:
    """Real close-ups, with one and the same mark on all of them."""
    yield from _rows(close_ups, conditions.marks())


def earlier(close_ups: CloseUps) -> Iterator[Row]:
    """Real close-ups, read by this preset and by each earlier one that it names: the enrolled one, then the probe."""
    own = close_ups.pipeline.preset
    changes = {"as they are": conditions.unchanged, _WATERMARK: conditions.marks()[_WATERMARK]}
    for name in filter(None, map(shipped_preset_with, own.matches)):
        other = CloseUps.of(Pipeline.from_preset(name), close_ups.photographs, close_ups.labels)
        for label, change in changes.items():
            ours = close_ups.under(change)
            theirs = other.under(change)
            yield row_of(f"{name}, {own.name}: {label}", ours, close_ups.scores(ours, theirs))
            yield row_of(f"{own.name}, {name}: {label}", theirs, close_ups.scores(theirs, ours))


def scleranet(close_ups: CloseUps) -> Iterator[Row]:
    """Real close-ups as they are, by the cosine of ScleraNET's descriptors."""
    scores = close_ups.scores(close_ups.clean, matcher="scleranet").failures_rejected()
    yield {"owners": len(scores.genuine), "strangers": len(scores.impostor), "EER %": f"{100 * scores.eer:.1f}"}


def code(close_ups: CloseUps) -> Iterator[Row]:
    """Real close-ups by the vessel code: plain, and then under `keyed`, at that scheme's threshold."""
    yield row_of(
        "plain: as they are", close_ups.clean, close_ups.scores(close_ups.clean, matcher="code"), CODE_THRESHOLD.value
    )
    trait = under(keyed_key(known_secret(0, "benchmark")))
    cameras = {name: conditions.CAMERAS[name] for name in ("iris 140 px", "iris 105 px", "iris 256 px, blur 3")}
    changes = {"as they are": conditions.unchanged, "half hidden": conditions.half_hidden, **cameras}
    for name, change in (changes | conditions.marks()).items():
        eyes = close_ups.under(change)
        yield row_of(
            name, eyes, close_ups.scores(eyes, matcher=Matcher(trait.encode, trait.scores)), CODE_THRESHOLD.value
        )


def refusals(close_ups: CloseUps) -> Iterator[Row]:
    """Pictures that should be refused, and macros that should not."""
    yield _usable(close_ups.pipeline, "real: whole faces of the London test subjects", pictures.faces())
    yield _usable(close_ups.pipeline, "real: no eye", pictures.no_eyes())
    yield _usable(close_ups.pipeline, "rendered: lower lid pulled down", pictures.pulled_lids(_PULLED_LIDS))


def sclera(close_ups: CloseUps) -> Iterator[Row]:
    """The sclera of the real London test subjects, against model-labelled masks."""
    yield from segmentation.london(close_ups.pipeline, "test")


def rendered(close_ups: CloseUps) -> Iterator[Row]:
    """Rendered eyes, to set beside the real ones. They take nothing from the folder."""
    changes = {"as they are": conditions.unchanged, **conditions.CAMERAS, **conditions.marks()}
    for kind in ("plain", "lifelike"):
        photographs, labels = pictures.rendered_close_ups(range(_RENDERED_EYES), _RENDERED_EACH, kind == "lifelike")
        chosen = {f"{kind}: {name}": changes[name] for name in ("as they are", "iris 105 px", _WATERMARK)}
        yield from _rows(CloseUps.of(close_ups.pipeline, photographs, labels), chosen)


PARTS: dict[str, Callable[[CloseUps], Iterator[Row]]] = {
    part.__name__: part for part in (cameras, marks, earlier, scleranet, code, refusals, sclera, rendered, limits)
}


def _rows(close_ups: CloseUps, changes: Mapping[str, conditions.Condition]) -> Iterator[Row]:
    for name, change in changes.items():
        eyes = close_ups.under(change)
        yield row_of(name, eyes, close_ups.scores(eyes))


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
