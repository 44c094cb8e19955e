"""Calls in a process that has made them before."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from experiments import real_data
from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.speed.material import EYE_ID, Material
from experiments.benchmarks.speed.timing import medians, times_of
from sclera_keras import Gallery, Pipeline, Recogniser
from sclera_keras.datasets import read_labelled
from sclera_keras.io import images
from sclera_keras.io.cutting import Cut
from sclera_keras.io.parallel import cores
from sclera_keras.matching.matchers import GEOMETRIC
from sclera_keras.pipeline.finder import find_close_up, find_people
from sclera_keras.pipeline.lite.cascade import LiteCascade
from sclera_keras.pipeline.lite.interpreter import LiteModel
from sclera_keras.pipeline.presets import Preset
from sclera_keras.pipeline.views import View

_STAGE_REPEATS = 21


def ratios(material: Material, runtime: str = "litert") -> Iterator[Row]:
    """Each kind of work, over the decoding of its file by OpenCV."""
    pipeline = Pipeline.from_preset(runtime=runtime)
    door = Recogniser(material.gallery, pipeline=pipeline)
    file = material.close_up
    if not (door.verify(EYE_ID, file) and door.verify(EYE_ID, material.clip)):
        raise SystemExit("the owner was not let in, so these would be the times of something else")
    decoding = partial(cv2.imread, str(file))
    yield _ratio("3000x1700 JPEG to a decision", partial(door.verify, EYE_ID, file), decoding)
    yield _ratio("the same to both full-size pictures", partial(pipeline, file), decoding)
    clip = material.clip
    yield _ratio("the shaky clip to a decision", partial(door.verify, EYE_ID, clip), partial(_play, clip), repeats=5)


def eyes(material: Material) -> Iterator[Row]:
    """The best of 15 decisions on a 3000x1700 JPEG of each of the folder's eyes, over its best decoding by OpenCV."""
    pipeline = Pipeline.from_preset()
    counts = Counter(record.identity for record in read_labelled(material.folder))
    for identity in (identity for identity, count in counts.items() if count > 1):
        with TemporaryDirectory() as scratch:
            yield {"eye": identity} | _best_ratios(pipeline, Material(material.folder, Path(scratch), identity))


def finding(material: Material) -> Iterator[Row]:
    """The finder on decoded pictures of 12 megapixels, over their decoding."""
    face = images.read_image(real_data.london_faces("test")[0])
    portrait = Cut(complex(*face.shape[:2]) / 2, len(face) / 4000, (4000, 3000)).of(face)
    for name, pixels in {"a close-up": material.enlarged(3000, 4000), "a face": portrait}.items():
        file = material.jpeg("large", pixels)
        yield _ratio(name, partial(find_people, images.read_image(file)), partial(cv2.imread, str(file)))


def stages(material: Material) -> Iterator[Row]:
    """From the 3000x1700 JPEG to a score, step by step, on LiteRT."""
    preset = Preset.load()
    assert preset.litert_file
    model = LiteModel(preset.litert_file.read_bytes(), preset.litert_file, cores())
    reduction = View.reduced(material.close_up).reduction
    stored = GEOMETRIC.template(Pipeline(preset).describe(material.enrolled))
    eye = Pipeline(preset).describe(material.close_up)
    times = defaultdict(list)

    def timed(name: str, step: Callable[..., object], *arguments: object) -> object:
        began = time.perf_counter()
        result = step(*arguments)
        times[name].append(time.perf_counter() - began)
        return result

    for _ in range(_STAGE_REPEATS):
        pixels = timed(f"decoding at 1/{reduction}", images.ScalablePicture(material.close_up).reduced, reduction)
        assert isinstance(pixels, np.ndarray)
        timed("finder", find_close_up, pixels)
        cascade = LiteCascade(pixels, preset.settings, model)
        timed("sclera network", getattr, cascade, "overview")
        timed("second look and iris", getattr, cascade, "iris")
        timed("window", getattr, cascade, "box_image")
        timed("vessel network", getattr, cascade, "window_vessels")
        timed("pattern and quality", cascade.pattern_and_quality, preset.limits)
        timed("ScleraNET's input", getattr, cascade, "vessel_map")
        timed("matching", GEOMETRIC.score, timed("vessel features", GEOMETRIC.template, eye), stored)
    for name, each in times.items():
        yield {"stage": name, "ms": f"{1000 * np.median(each):.1f}"}


def _best_ratios(pipeline: Pipeline, material: Material) -> Row:
    file, gallery = material.close_up, Gallery(material.gallery)
    door = Recogniser(material.gallery, pipeline=pipeline)
    decoding, by_parts, by_recogniser = times_of(
        partial(cv2.imread, str(file)),
        lambda: gallery.verify(EYE_ID, pipeline.describe(file)),
        partial(door.verify, EYE_ID, file),
        repeats=15,
    ).min(0)
    return {
        "decoding, ms": round(1000 * decoding),
        "describe and Gallery.verify": f"{by_parts / decoding:.1f}",
        "Recogniser.verify": f"{by_recogniser / decoding:.1f}",
    }


def _ratio(name: str, work: Callable[[], object], decoding: Callable[[], object], repeats: int = 21) -> Row:
    ours, theirs = medians(work, decoding, repeats=repeats)
    return {"work": name, "ms": round(1000 * ours), "decoding": round(1000 * theirs), "ratio": f"{ours / theirs:.1f}"}


def _play(clip: Path) -> None:
    video = cv2.VideoCapture(str(clip))
    while video.read()[0]:
        pass
