"""The default preset's speed on a 3000x1700 JPEG of a rendered eye, as ratios within one run."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import tensorflow as tf

from experiments.rendered_sets import large_photograph
from sclera_keras import Pipeline, models
from sclera_keras.datasets import Record
from sclera_keras.io import images
from sclera_keras.io.parallel import cores
from sclera_keras.matching.matchers import GEOMETRIC
from sclera_keras.pipeline.graph import IMAGE
from sclera_keras.pipeline.presets import Settings
from sclera_keras.segmentation import patches
from sclera_keras.segmentation.image_ops import resize
from sclera_keras.training.examples import Example
from sclera_keras.training.inputs import Stream
from sclera_keras.training.recipes import RECIPES
from sclera_keras.training.trainer import Trainer

PROGRAM = [sys.executable, "-m", "sclera_keras"]


def median_seconds(work: Callable[[], object], repeats: int = 15) -> float:
    """After two calls to warm up."""
    times = []
    for _ in range(repeats + 2):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times[2:]))


def one_photograph(file: Path) -> None:
    """File to descriptor, beside decoding and the paper's cascade; then stage by stage."""
    pipeline, image = Pipeline.from_preset(), images.read_image(file)
    decoding, whole = (median_seconds(partial(work, file)) for work in (images.read_image, pipeline.describe))
    paper = paper_cascade_seconds(file)
    print(f"decoding {1000 * decoding:.0f} ms; file to descriptor {1000 * whole:.0f} ms, ratio {whole / decoding:.1f}")
    print(f"the full-size cascade {paper:.1f} s, {paper / whole:.0f} times as long")

    stages = {
        "reduce": "reduced", "sclera network": "overview", "second look and iris": "iris", "window": "window_image",
        "vessel network": "window_vessels",
    }  # fmt: skip
    tensor, before = tf.constant(image), 0.0
    for stage, step in stages.items():
        graph = tf.function(
            lambda image, step=step: getattr(pipeline.graph.cascade(image), step), [IMAGE], autograph=False
        )
        seconds = median_seconds(partial(graph, tensor), 7)
        print(f"  {stage}: {1000 * (seconds - before):.0f} ms")
        before = seconds
    rest = median_seconds(partial(pipeline.graph.describe, tensor), 7) - before
    print(f"  ScleraNET, pattern and quality: {1000 * rest:.0f} ms")
    features = median_seconds(partial(GEOMETRIC.template, pipeline.describe(image)))
    print(f"  afterwards, the geometric matcher's features: {1000 * features:.0f} ms")
    for rows in (400, 851, 1203):
        pipeline.describe(image[:rows, : 2 * rows])
    print(f"traces after four sizes: {pipeline.graph.describe.experimental_get_tracing_count()}")


def paper_cascade_seconds(file: Path) -> float:
    """Full-size networks, every patch, no run-time augmentation. Their weights, which are random, change no time."""
    settings, segnet, scleranet = Settings(), models.segnet((360, 480, 3)), models.scleranet(None)
    segment, describe = (tf.function(partial(model, training=False)) for model in (segnet, scleranet))
    segment(tf.zeros([1, *settings.patch_size, 3])), describe(tf.zeros([1, *settings.map_size, 1]))
    began, image = time.perf_counter(), tf.constant(images.read_image(file))
    sclera = tf.image.resize(segment(resize(image, settings.sclera_size)[None])[0, ..., 1:], image.shape[:2]) > 0.5
    cut = patches.cut(tf.cast(image, tf.float32) * tf.cast(sclera, tf.float32), settings.patch_size)
    vessels = patches.mosaic(tf.concat([segment(patch[None])[..., 1] for patch in cut], 0), tf.shape(image))
    describe(resize(vessels[..., None], settings.map_size)[None])
    return time.perf_counter() - began


def run_program(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    began, process = time.perf_counter(), subprocess.Popen([*PROGRAM, *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak = 0.0
    while process.poll() is None:  # a child's own high-water mark would begin at this process's
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            peak = int(line.split()[1]) / 1e6 if line.startswith("VmHWM") else peak
        time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"{arguments[0]} failed")
    return time.perf_counter() - began, peak


def folders(file: Path, photographs: int) -> None:
    """`segment` as a program, start-up included. Linux only."""
    print(f"--help: {min(run_program('--help')[0] for _ in range(3)):.2f} s")
    for count in (photographs, 10 * photographs):
        (folder := file.parent / str(count)).mkdir()
        for number in range(count):
            os.link(file, folder / f"{number}.jpg")
        seconds, peak = run_program("segment", folder, "--out", file.parent / "out")
        print(f"segment, {count} photographs: {seconds:.1f} s, peak {peak:.2f} GB")


def training_input(file: Path) -> None:
    """Images a second from tf.data on one core and on all, beside the model's, for fine-tuning the sclera network."""
    preset, recipe = Pipeline.from_preset().preset, replace(RECIPES["sclera"]["finetune"], batch=8)
    reduced = resize(images.read_image(file), preset.settings.sclera_size).numpy().astype(np.uint8)
    np.save(example := file.with_suffix(".npy"), np.dstack([reduced, reduced[..., 1] > 150]))
    for processes in sorted({1, cores()}):
        stream = Stream([Example(example, Record(file, "plain", "1"))], recipe, seed=0, processes=processes)
        batches = iter(stream.training(range(1000), 1, 0, recipe.batch))
        seconds = median_seconds(lambda batches=batches: list(islice(batches, 10)), 5)  # type: ignore[misc]
        print(f"input in {processes} processes: {10 * recipe.batch / seconds:.0f} images/s")
    trainer, batch = Trainer(preset.networks["sclera"].build, recipe, 1000), next(batches)
    del batches
    seconds = median_seconds(lambda: trainer.step(batch).numpy(), 5)
    print(f"the model on {cores()} cores: {recipe.batch / seconds:.0f} images/s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photographs", type=int, default=10, help="in the smaller folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        photograph = Path(scratch) / "eye.jpg"
        photograph.write_bytes(images.encode_jpeg(large_photograph().image, 92))
        one_photograph(photograph)
        folders(photograph, options.photographs)
        training_input(photograph)
