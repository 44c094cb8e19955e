"""`identify` among a million protected templates and 100,000 plain ones: its time, and the matches that it keeps.

Each real eye of the folder enrols its first photograph, and the others probe. So do rendered eyes, at four gazes. The
crowd around them is made of halves: a few hundred rendered eyes are read, mirrored, overturned and rescaled, and each
filler is the left side of one with the right side of another. Fillers share halves, so they cannot show a false-match
rate as low as one over their number. It needs 7 GB of disk, and Linux.
"""

import argparse
import math
import resource
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from pathlib import Path

import faiss
import numpy as np

from experiments.benchmarks.close_ups.trials import Row as Figures
from experiments.benchmarks.speed.timing import medians
from sclera_keras import Gallery, Pipeline
from sclera_keras.cli.console import show
from sclera_keras.datasets import read_labelled
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.eye import GAZES, WINDOW, Description
from sclera_keras.io.cutting import Cut, turn
from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.code import VesselField, level_pattern, other_ways_up
from sclera_keras.matching.features import Features, extract
from sclera_keras.matching.shortlist import landmarks
from sclera_keras.protection.distances import nearest_to_any
from sclera_keras.protection.keyed import RotationHasher
from sclera_keras.protection.keys import Key
from sclera_keras.recogniser.gallery.index import Index
from sclera_keras.recogniser.gallery.stores import Row, transaction
from sclera_keras.traits import Template
from sclera_keras.traits.sclera.keys import keyed_key
from sclera_keras.traits.sclera.summaries import CODE_SHORTLIST, SUMMARY_BYTES, Summariser

_SEED = 24
_RENDERED_OWNERS = 16
_CROWD_EYES = 84
_ZOOMS = (1, 0.85, 1.18)
_STRANGERS = 8
_SIDE_BYTES = SUMMARY_BYTES // 2


@dataclass(frozen=True)
class Cast:
    """Who is searched for.

    Attributes:
        enrolled: An eye for each ID.
        probes: By kind, each after its owner's ID.
        strangers: Eyes that have no part in the gallery.
        crowd: Level patterns, of which the fillers are made.
    """

    enrolled: dict[str, Description]
    probes: dict[str, list[tuple[str, Description]]]
    strangers: Sequence[Description]
    crowd: Sequence[np.ndarray]

    @classmethod
    def of(cls, folder: Path) -> "Cast":
        """With the real close-ups of this `folder`."""
        pipeline = Pipeline.from_preset()

        def rendered(eye: int, gaze: str = "straight", number: int = 0) -> Description:
            capture = Capture.draw(np.random.default_rng([_SEED, eye, GAZES.index(gaze), number]), gaze, (800, 520))
            return pipeline.describe(render(Identity.draw(_SEED, eye), capture.with_pose(iris_width=260)).image)

        real = [(str(record.identity), pipeline.describe(record.path)) for record in read_labelled(folder)]
        enrolled = dict(real[::-1]) | {f"rendered {eye}": rendered(eye) for eye in range(_RENDERED_OWNERS)}
        probes = {"real": [(eye_id, eye) for eye_id, eye in real if eye is not enrolled[eye_id]]}
        probes["real, mirrored"] = [(eye_id, _mirrored(eye)) for eye_id, eye in probes["real"][::2]]
        for kind, gazes in {
            "rendered, same gaze": ["straight"],
            "rendered, other gaze": ["left", "right", "up"],
        }.items():
            jobs = list(product(range(_RENDERED_OWNERS), gazes))
            probes[kind] = list(ordered_map(lambda job: (f"rendered {job[0]}", rendered(*job, 1)), jobs))
        others = list(ordered_map(rendered, range(100, 100 + _STRANGERS + _CROWD_EYES)))
        upright = [
            Cut(complex(*WINDOW[::-1]) / 2, zoom * turn(100 * (zoom - 1)), WINDOW).of(level_pattern(eye))
            for zoom, eye in product(_ZOOMS, others[_STRANGERS:])
        ]
        crowd = [each for pattern in upright for each in (pattern, *other_ways_up(pattern))]
        return cls(enrolled, probes, others[:_STRANGERS], crowd)


def _mirrored(eye: Description) -> Description:
    return replace(eye, pattern=eye.pattern[:, ::-1].copy(), tilt=-eye.tilt)


def _summaries(secret: bytes, fields: Sequence[VesselField]) -> Callable[[int, int], bytes]:
    summaries = list(map(Summariser(secret).summary_of, fields))
    return lambda left, right: summaries[left][:_SIDE_BYTES] + summaries[right][_SIDE_BYTES:]


def protected_fillers(key: Key, crowd: Sequence[np.ndarray]) -> Iterator[Template]:
    """Each left side of the `crowd` with each right side, under a `key`. Their projections add."""
    assert isinstance(key.hasher, RotationHasher)
    fields = list(map(VesselField, crowd))
    summary = _summaries(key.hasher.secret_, fields)
    codes = np.stack([field.code() for field in fields])
    is_left = np.arange(codes.shape[1]) < codes.shape[1] // 2
    lefts, rights = (key.hasher.project(codes * side) for side in (is_left, ~is_left))
    for left in range(len(crowd)):
        details = np.packbits(lefts[left] + rights > 0, axis=1)
        yield from (Template(summary(left, right), detail.tobytes()) for right, detail in enumerate(details))


def plain_fillers(crowd: Sequence[np.ndarray]) -> Iterator[Template]:
    """As `protected_fillers`, in the newest version. Each of the `crowd` has a part in any thousand of them."""
    summary = _summaries(bytes(32), list(map(VesselField, crowd)))
    extracted = [extract(pattern, is_dense=True) for pattern in crowd]
    rows = [each.rows() for each in extracted]
    for offset, left in product(range(len(crowd)), repeat=2):
        right = (left + offset) % len(crowd)
        halves = [rows[left][rows[left]["position"].real < 0], rows[right][rows[right]["position"].real >= 0]]
        by_strength = np.argsort(np.concatenate([np.linspace(0, 1, len(half)) for half in halves]))
        joined = np.concatenate(halves)[by_strength]
        features = Features(joined["position"], joined["descriptor"], dense=extracted[left].dense)
        yield Template(summary(left, right), landmarks(features) + features.to_bytes())


def fill(gallery: Gallery, cast: Cast, fillers: Iterator[Template], size: int) -> None:
    """Enrol the `cast` in a `gallery`, and then `fillers` until it has this `size`."""
    for eye_id, eye in cast.enrolled.items():
        gallery.enroll(eye_id, eye, force=True)
    count = size - len(cast.enrolled)
    rows = (Row(f"filler {number}", template) for number, template in enumerate(islice(fillers, count)))
    with gallery.opened(write=True) as store:
        store.add_rows(rows, count)


def _timed(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def matches_kept(gallery: Gallery, cast: Cast) -> Iterator[Figures]:
    """Search a `gallery` for each probe of the `cast`. A full search would give each owner the score of `verify`."""
    threshold = gallery.threshold(gallery.id_count())
    for kind, probes in cast.probes.items():
        seconds = []
        counts = np.zeros(3, int)
        for owner, eye in probes:
            began = time.perf_counter()
            matched = {each.id for each in gallery.identify(eye) if each.match}
            seconds.append(time.perf_counter() - began)
            in_full = gallery.verify(owner, eye, threshold).match
            counts += [in_full, in_full and owner in matched, len(matched - {owner})]
        in_full, kept, false = counts.tolist()
        yield {
            "probes": f"{len(probes)} {kind}",
            "matches kept": f"{kept} of {in_full}",
            "false matches": false,
            "median s": f"{np.median(seconds):.2f}",
            "slowest s": f"{max(seconds):.2f}",
        }


def costs(gallery: Gallery, cast: Cast, secret: bytes) -> Figures:
    """Time a `gallery` that is under this `secret`, with the eyes of the `cast`. It ends by removing an ID."""
    eye = cast.probes["real"][0][1]
    fresh = Gallery(gallery.path, gallery.key)
    first_call = _timed(partial(fresh.identify, eye))
    strangers = [fresh.identify(stranger)[0].score for stranger in cast.strangers]
    stranger_seconds = np.median([_timed(partial(fresh.identify, stranger)) for stranger in cast.strangers])
    with transaction(gallery.path) as store:
        summaries = Index.of(gallery.path, store, Template(bytes(SUMMARY_BYTES))).summaries
    search = (Summariser(secret).queries(level_pattern(eye)), summaries.reshape(-1, _SIDE_BYTES), CODE_SHORTLIST)
    ours, theirs = medians(partial(nearest_to_any, *search), partial(faiss.knn_hamming, *search), repeats=7)
    removal = _timed(partial(Gallery(gallery.path).remove, "filler 500"))
    return {
        "first call, s": first_call,
        "a stranger, any way up, s": stranger_seconds,
        "the strangers' best score": max(strangers),
        "the threshold": gallery.threshold(gallery.id_count()),
        "the Hamming search, s": ours,
        "over bare faiss": ours / theirs,
        "index, MB": round(summaries.nbytes / 1e6),
        "remove, s": removal,
        "the search after it, s": _timed(partial(fresh.identify, eye)),
    }


def main() -> None:
    """Print both galleries' figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of labelled close-ups")
    parser.add_argument("--protected", type=int, default=1_000_000)
    parser.add_argument("--plain", type=int, default=100_000)
    options = parser.parse_args()
    cast = Cast.of(options.folder)
    if max(options.protected, options.plain) > len(cast.crowd) ** 2:
        parser.error(f"the crowd makes at most {len(cast.crowd) ** 2} fillers")

    for key, size in ((keyed_key(), options.protected), (None, options.plain)):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "eyes.db"
            gallery = Gallery.create(path, key=key)
            crowd = cast.crowd[: math.isqrt(size) + 1] if key else cast.crowd
            fill(gallery, cast, protected_fillers(key, crowd) if key else plain_fillers(crowd), size)
            print(f"\n{size:,} {'protected' if key else 'plain'} templates, {path.stat().st_size / 1e9:.1f} GB\n")
            show(costs(gallery, cast, key.hasher.secret_ if key else bytes(32)), as_json=False)
            show(None, as_json=False, rows=list(matches_kept(gallery, cast)))
    print(f"\nThis process's peak: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    main()
