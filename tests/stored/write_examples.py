"""Writes a small gallery of each of the `KINDS`, which are those that are new, from a rendered eye, into a new folder.

The examples of a released version are never written again. Each is probed with `format1/own.jpg` and `stranger.jpg`.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from sclera_keras import Recogniser
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.recogniser.gallery.tokens import NamedTokens

PROBES = ["format1/own.jpg", "format1/stranger.jpg"]
KINDS = {"sclera": ("sclera", None), "sealed": ("sclera", "sealed"), "periocular": ("periocular", None)}

folder = Path(sys.argv[1])
folder.mkdir()
capture = Capture.draw(np.random.default_rng([82, 0, 0]), "straight", (640, 400))
enrolled = render(Identity.draw(82, 0), capture.with_pose(iris_width=240, centre=(320, 200))).image

expected = {}
for name, (trait, scheme) in KINDS.items():
    protection = {"protect": scheme, "key": folder / f"{name}.key"} if scheme else {}
    recogniser = Recogniser.create(folder / f"{name}.db", trait, **protection)
    recogniser.enroll("007", Path(__file__).parent / "readings1/ann_0.jpg" if trait == "periocular" else enrolled)
    NamedTokens(recogniser.gallery).add("door", "kiosk")
    probes = [] if trait == "periocular" else PROBES  # which has no threshold
    expected[name] = {
        "template_version": recogniser.gallery.settings()["template_version"],
        "templates": recogniser.gallery.show("007"),
        "decisions": {probe: asdict(recogniser.verify("007", Path(__file__).parent / probe)) for probe in probes},
    }
(folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")
