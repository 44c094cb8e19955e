"""`identify` in a gallery of 10,000 rendered eyes: its time, and how many true matches the shortlist keeps.

The 100 enrolled test eyes and their probes are photographs. The crowd around them is drawn straight from vessels.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from experiments.benchmarks.readings import readings
from experiments.rendered_sets import SETS
from sclera_keras import Gallery, Pipeline
from sclera_keras.eye import WINDOW, WINDOW_IRIS
from sclera_keras.gallery.schemes import ScleraScheme
from sclera_keras.gallery.store import Template, transaction
from sclera_keras.io.parallel import ordered_map
from sclera_keras.matching.features import Features, extract
from sclera_keras.matching.shortlist import landmarks
from sclera_keras.synthetic import Capture, Identity
from sclera_keras.synthetic.view import View

CROWD_SEED = 24


def template(features: Features) -> Template:
    return Template(landmarks(features), features.to_bytes())


def four_strangers(index: int) -> list[Template]:
    """One new eye, and its three mirror images, which are other eyes to the matcher."""
    pose = Capture.draw(np.random.default_rng([CROWD_SEED, index]), "straight").pose
    view = View(
        Identity.draw(CROWD_SEED, index), replace(pose, iris_width=WINDOW_IRIS / 2, size=(384, 256), centre=(192, 128))
    )
    small = view.sclera_mask * (1 + 254 * np.sqrt(view.vessel_layers[2]))
    pattern = cv2.resize(small, WINDOW[::-1]).astype(np.uint8)
    return [
        template(extract(np.ascontiguousarray(pattern[::down, ::across]))) for down in (1, -1) for across in (1, -1)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("work"))
    parser.add_argument("--eyes", type=int, default=10_000)
    options = parser.parse_args()
    pipeline, known = Pipeline.from_preset(), SETS["test"].identities

    path = options.work / f"crowd_{options.eyes}.db"
    if not path.exists():
        with transaction(path, create=True) as store:
            for index, four in enumerate(ordered_map(four_strangers, range((options.eyes - known) // 4))):
                for number, stranger in enumerate(four):
                    store.add(f"stranger {index}.{number}", [stranger])
    ahead = [reading for reading in readings(pipeline, "test", options.work) if reading.record.gaze == "straight"]
    with transaction(path, write=True) as store:
        store.update_settings({"trait": "sclera", "fingerprint": pipeline.fingerprint})
        for reading in ahead[::2]:
            store.remove(str(reading.record.identity))
            store.add(str(reading.record.identity), [template(reading.features)])
        _, ids, summaries = zip(*store.summaries(), strict=True)

    matrix, probes = np.frombuffer(b"".join(summaries), np.uint8).reshape(len(ids), -1), ahead[1::2]
    kept = [
        p.record.identity in {ids[row] for row in ScleraScheme().shortlist(template(p.features), matrix)}
        for p in probes
    ]
    print(f"{len(ids)} eyes, one photograph each: the shortlist kept {sum(kept)} of {len(kept)} true matches")
    seconds, found = [], 0
    for probe in probes[:20]:
        began = time.perf_counter()
        best = Gallery(path).identify(pipeline.describe(probe.record.path))[0]
        seconds.append(time.perf_counter() - began)
        found += best.match and best.id == probe.record.identity
    print(f"file to candidates: median {np.median(seconds):.2f} s; {found} of {len(seconds)} identified")
