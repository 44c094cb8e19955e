"""`identify` in a gallery of 10,000 rendered eyes: its time, and how many true matches the shortlist keeps.

The 100 enrolled test eyes and their probes are photographs. The crowd around them is drawn straight from vessels.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from experiments.benchmarks.readings import Reading, readings
from experiments.rendered_sets import SETS
from sclera_keras import Gallery, Pipeline
from sclera_keras.eye import WINDOW, WINDOW_IRIS
from sclera_keras.gallery.settings import GallerySettings
from sclera_keras.gallery.stores.sqlite import transaction
from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.features import Features, extract
from sclera_keras.matching.shortlist import landmarks
from sclera_keras.synthetic import Capture, Identity
from sclera_keras.synthetic.view import View
from sclera_keras.traits import Template
from sclera_keras.traits.sclera import ScleraV1

CROWD_SEED = 24
TIMED_SEARCHES = 20


def template(features: Features) -> Template:
    """As a gallery stores them."""
    return Template(landmarks(features), features.to_bytes())


def four_strangers(index: int) -> list[Template]:
    """One new eye, and its three mirror images, which are other eyes to the matcher."""
    pose = Capture.draw(np.random.default_rng([CROWD_SEED, index]), "straight").pose
    half_size = replace(pose, iris_width=WINDOW_IRIS / 2, size=(384, 256), centre=(192, 128))
    view = View(Identity.draw(CROWD_SEED, index), half_size)
    small = view.sclera_mask * (1 + 254 * np.sqrt(view.vessel_layers[2]))
    pattern = cv2.resize(small, WINDOW[::-1]).astype(np.uint8)
    mirrored = [pattern[::down, ::across] for down in (1, -1) for across in (1, -1)]
    return [template(extract(np.ascontiguousarray(image))) for image in mirrored]


def write_crowd(path: Path, strangers: int, fingerprint: str) -> None:
    """Make a gallery of `strangers`, as if the preset with this `fingerprint` had read them."""
    with transaction(path, create=True) as store:
        GallerySettings(path, ScleraV1.name, ScleraV1.version, fingerprint).write(store)
        for index, four in enumerate(ordered_map(four_strangers, range(strangers // 4))):
            for number, stranger in enumerate(four):
                store.add(f"stranger {index}.{number}", [stranger], fingerprint)


def enrol_afresh(path: Path, references: list[Reading], fingerprint: str) -> None:
    """Give each of the `references`' eyes that one template."""
    with transaction(path, write=True) as store:
        store.update_settings({"fingerprint": fingerprint})
        for reference in references:
            store.remove(str(reference.record.identity))
            store.add(str(reference.record.identity), [template(reference.features)], fingerprint)


def report_shortlist(path: Path, probes: list[Reading]) -> None:
    """Print how many of the `probes` have their own eye on their shortlist."""
    with transaction(path) as store:
        _, ids, summaries = zip(*store.summaries(), strict=True)
    matrix = np.frombuffer(b"".join(summaries), np.uint8).reshape(len(ids), -1)
    kept = 0
    for probe in probes:
        rows = ScleraV1().shortlist(template(probe.features), matrix)
        kept += probe.record.identity in {ids[row] for row in rows}
    print(f"{len(ids)} eyes, one photograph each: the shortlist kept {kept} of {len(probes)} true matches")


def report_time(path: Path, pipeline: Pipeline, probes: list[Reading]) -> None:
    """Print the time of a search that starts with nothing in memory."""
    seconds = []
    identified = 0
    for probe in probes:
        began = time.perf_counter()
        best = Gallery(path).identify(pipeline.describe(probe.record.path))[0]
        seconds.append(time.perf_counter() - began)
        identified += best.match and best.id == probe.record.identity
    print(f"file to candidates: median {np.median(seconds):.2f} s; {identified} of {len(probes)} identified")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("work"))
    parser.add_argument("--eyes", type=int, default=10_000)
    options = parser.parse_args()
    pipeline = Pipeline.from_preset("fast")

    path = options.work / f"crowd_{options.eyes}.db"
    if not path.exists():
        write_crowd(path, options.eyes - SETS["test"].identities, pipeline.fingerprint)
    straight = [reading for reading in readings(pipeline, "test", options.work) if reading.record.gaze == "straight"]
    enrol_afresh(path, straight[::2], pipeline.fingerprint)
    probes = straight[1::2]
    report_shortlist(path, probes)
    report_time(path, pipeline, probes[:TIMED_SEARCHES])


if __name__ == "__main__":
    main()
