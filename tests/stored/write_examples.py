"""Writes one small example of each stored format, from rendered eyes, into the folder that it is given.

Run it into a new folder when a format changes. The examples of a released format are never written again.
"""

import json
import sys
from pathlib import Path

import numpy as np

from sclera_keras import Gallery, Pipeline
from sclera_keras.pipeline.presets import Network, Preset, Settings
from sclera_keras.protection.bsif import Bsif
from sclera_keras.protection.keys import Key
from sclera_keras.synthetic import Capture, Identity, render
from sclera_keras.traits.fused import Both


def shoot(subject, number):
    capture = Capture.draw(np.random.default_rng([82, subject, number]), "straight", (640, 400))
    return render(Identity.draw(82, subject), capture.with_pose(iris_width=240, centre=(320, 200)))


folder = Path(sys.argv[1])
folder.mkdir()
fast, bsif = Pipeline.from_preset(), Bsif()
probes = {"own.jpg": shoot(0, 1), "stranger.jpg": shoot(9, 0)}
for name, shot in probes.items():
    (folder / name).write_bytes(shot.jpeg)

designs = {
    "sclera": Network("segnet", {"width": 1 / 64}),
    "vessels": Network("light_unet", {"filters": [2, 2]}),
    "scleranet": Network("scleranet", {"identities": None, "width": 1 / 64, "input_shape": [32, 32, 1]}),
}
settings = Settings(sclera_size=(32, 48), sclera_threshold=0.1, patch_size=(96, 128), map_size=(32, 32))
preset = Preset(
    "tiny", settings, {stage: net.with_weights_of(net.build(), half=True) for stage, net in designs.items()}
)
preset.save(folder / "preset")
descriptor = Pipeline(preset).describe(folder / "own.jpg").descriptor
expected = {"preset": {"fingerprint": preset.fingerprint, "descriptor": descriptor[:8].tolist()}}

fitting = [(str(subject), bsif(shoot(subject, number).image)) for subject in range(6) for number in range(2)]
readers = {"sclera": fast.describe, "both": lambda image: Both(fast.describe(image), bsif(image))}
for name in ("sclera", "both", "periocular", "ksh", "keyed"):
    key, read = Key.fit(name, fitting) if name in ("ksh", "keyed") else None, readers.get(name, bsif)
    gallery = Gallery(folder / f"{name}.db", key)
    gallery.enroll("007", read(shoot(0, 0).image), source={"preset": "fast"} if name in readers else None)
    if key:
        key.save(folder / f"{name}.key")
    if name == "periocular":
        gallery.calibrate(fitting, far=0.1)
    expected[name] = {probe: gallery.verify("007", read(shot.image))._asdict() for probe, shot in probes.items()}
(folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")
