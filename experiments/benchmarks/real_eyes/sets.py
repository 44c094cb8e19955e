"""The real photographs, the conditions that each set is put under, and what a preset reads in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np

from experiments import real_data
from experiments.benchmarks.close_ups import conditions
from experiments.benchmarks.close_ups.conditions import Condition
from sclera_keras import Pipeline
from sclera_keras.datasets import read_labelled
from sclera_keras.datasets.synthetic.degradation import Degradation
from sclera_keras.eye import Description, Iris
from sclera_keras.io import images
from sclera_keras.io.parallel import ordered_map

UNCHANGED = "unchanged"
POOLED = ("close-ups", "macros", "London")  # the sets that thresholds are measured on


class Photograph(NamedTuple):
    """A file, the eye that it shows, and whether the networks were trained on it."""

    path: Path
    eye: str
    was_trained_on: bool = False


@dataclass(frozen=True)
class EyeSet:
    """Photographs from one source. Only pairs from within a set are scored, since two sources differ too plainly."""

    name: str
    photographs: Sequence[Photograph]
    conditions: Mapping[str, Condition]

    def read(self, pipeline: Pipeline, condition: str, work: Path) -> list[Description]:
        """Read every photograph under a condition. The readings are kept in `work`, and hold no ScleraNET outputs."""
        file = work / "real_eyes" / joblib.hash((pipeline.fingerprint, pipeline.limits, self.photographs, condition))
        if not file.exists():
            irises = [] if condition == UNCHANGED else [eye.iris for eye in self.read(pipeline, UNCHANGED, work)]

            def read_one(index: int) -> Description:
                image = images.read_image(self.photographs[index].path)
                iris = irises[index] if irises else Iris(0, 0, 0)
                changed = self.conditions[condition](image, iris, np.random.default_rng(index))
                return pipeline.describe(changed)._replace(descriptor=np.zeros(0), gaze="")

            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            joblib.dump(list(ordered_map(read_one, range(len(self.photographs)))), file, compress=1)
        return joblib.load(file)


def eye_sets(close_ups: Path) -> list[EyeSet]:
    """Labelled `close_ups`, the macros that show an iris, the left eyes of London, and the close-ups again."""
    worse = {UNCHANGED: conditions.unchanged, **conditions.CAMERAS, **conditions.marks()}
    labelled = [Photograph(each.path, str(each.identity)) for each in read_labelled(close_ups)]
    macros = [
        Photograph(macro.photograph, macro.photograph.stem, part == "train")
        for part in real_data.MACRO_NUMBERS
        for macro in real_data.macros(part)
        if macro.ellipse
    ]
    london = [
        Photograph(path, path.name[:4], int(path.name[:3]) in real_data.LONDON_SUBJECTS["train"])
        for path in sorted(real_data.root().glob("london/*/*L_s_[12].png"))
    ]
    return [
        EyeSet("close-ups", labelled, worse),
        EyeSet("macros", macros, worse),
        EyeSet("London", london, _zooms()),
        EyeSet("faint-marks", labelled, {UNCHANGED: conditions.unchanged, **conditions.faint_red_marks()}),
    ]


def _zooms() -> dict[str, Condition]:
    """A London iris is about 38 px wide, so these give 68 to 115 px, and no more to see."""
    watermark = conditions.marks()["watermark"]

    def zoomed(camera: Degradation, mark: Condition = conditions.unchanged) -> Condition:
        return lambda image, iris, rng: mark(camera.apply(image, rng), iris, rng)

    return {
        UNCHANGED: conditions.unchanged,
        "zoom 1.8, JPEG 90": zoomed(Degradation(enlargement=1.8, jpeg_quality=90)),
        "zoom 2.8, JPEG 60": zoomed(Degradation(enlargement=2.8, jpeg_quality=60)),
        "zoom 3, sharpened, H.264": zoomed(Degradation(noise=2, sharpening=1, enlargement=3, h264_crf=26)),
        "zoom 3, watermark": zoomed(Degradation(enlargement=3, jpeg_quality=90), watermark),
    }


def skin_darkness(photograph: Photograph, eye: Description) -> float:
    """How much darker a picture's median is than its sclera, which does not depend on the exposure."""
    return 1 - float(np.median(images.read_image(photograph.path)[::8, ::8])) / (255 * eye.quality.brightness + 1)
