"""Writes one small example of each format and template version that is current, from rendered eyes, into a new folder.

The examples of a released format are never written again. Each is probed with `format1/own.jpg` and `stranger.jpg`.
"""

import json
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import keras
import numpy as np

from sclera_keras import KerasMethod, Pipeline, Recogniser, put_network
from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.io.images import encode_jpeg, write_png
from sclera_keras.pipeline.limits import Limits
from sclera_keras.recogniser.gallery.stores import transaction

FIRST = Path(__file__).parent / "format1"


def shoot(subject, number, size=(640, 400), iris_width=240):
    capture = Capture.draw(np.random.default_rng([82, subject, number]), "straight", size)
    return render(
        Identity.draw(82, subject), capture.with_pose(iris_width=iris_width, centre=(size[0] / 2, size[1] / 2))
    )


def with_its_brow(subject, number):
    return shoot(subject, number, (400, 400), 60)


folder = Path(sys.argv[1])
folder.mkdir()
expected = {}

model = keras.Sequential([keras.Input((None, None, 3)), keras.layers.Dense(1, "sigmoid", kernel_initializer="ones")])
preset = put_network("sclera", KerasMethod(model, (32, 48), "-1-1"), folder / "preset", FIRST / "preset")
replace(preset, limits=Limits(min_iris_width=70), matches=("0123456789abcdef",)).save(folder / "preset")
descriptor = Pipeline.from_preset(folder / "preset").describe(FIRST / "own.jpg").descriptor
expected["preset"] = {"fingerprint": preset.fingerprint, "descriptor": descriptor[:8].tolist()}

(folder / "own_brow.jpg").write_bytes(encode_jpeg(with_its_brow(0, 0).image[4:, 6:], 90))
(folder / "stranger_brow.jpg").write_bytes(with_its_brow(9, 0).jpeg)
KINDS = {
    "sclera": ("sclera", None),
    "sclera-2": ("sclera", None),
    "both": ("both", None),
    "aligned": ("periocular-aligned", None),
    "sclera-keyed": ("sclera", "keyed"),
    "aligned-keyed": ("periocular-aligned", "keyed"),
}
for name, (trait, scheme) in KINDS.items():
    is_aligned = trait == "periocular-aligned"
    take = with_its_brow if is_aligned else shoot
    with tempfile.TemporaryDirectory() as fitting:
        for subject, number in np.ndindex(7, 2):
            write_png(Path(fitting, str(subject), f"{number}.png"), take(subject, 2 * number).image)
        protection = {"protect": scheme, "key": folder / f"{name}.key", "fit": fitting} if scheme else {}
        recogniser = Recogniser.create(folder / f"{name}.db", trait, **protection)
    if name == "sclera-2":
        with transaction(recogniser.gallery.path, write=True) as store:
            store.update_settings({"template_version": "vessel-features-2"})
    recogniser.enroll("007", take(0, 0).image)
    probes = [folder / f"{who}_brow.jpg" if is_aligned else FIRST / f"{who}.jpg" for who in ("own", "stranger")]
    expected[name] = {
        "template_version": recogniser.gallery.settings()["template_version"],
        "decisions": {"/".join(probe.parts[-2:]): asdict(recogniser.verify("007", probe)) for probe in probes},
    }
(folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")
