"""The default preset's speed on a 3000x1700 JPEG of a rendered eye, as ratios within one run."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from experiments.rendered_sets import large_photograph
from sclera_keras import Pipeline, models
from sclera_keras.datasets import Record
from sclera_keras.io import images
from sclera_keras.io.parallel import cores
from sclera_keras.matching.matchers import GEOMETRIC
from sclera_keras.pipeline.graph import IMAGE
from sclera_keras.segmentation import patches
from sclera_keras.segmentation.image_ops import resize
from sclera_keras.segmentation.settings import Settings
from sclera_keras.training.examples import Example
from sclera_keras.training.inputs import Stream
from sclera_keras.training.recipes import RECIPES
from sclera_keras.training.trainer import Trainer

PROGRAM = [sys.executable, "-m", "sclera_keras"]
WARM_UP_CALLS = 2
# The cascade's steps in order, each with the property of `Cascade` that ends it.
STEPS = {
    "reduce": "reduced",
    "sclera network": "overview",
    "second look and iris": "iris",
    "window": "window_image",
    "vessel network": "window_vessels",
}
TRAINING_STEPS = 1000  # more than are ever taken here


class Usage(NamedTuple):
    """What one run of the program took: its time, and its peak of resident memory."""

    seconds: float
    peak_gb: float


def median_seconds(work: Callable[[], object], repeats: int = 15) -> float:
    """Time a call, once it is warm.

    Args:
        work: What to call.
        repeats: How many times, after `WARM_UP_CALLS`.

    Returns:
        The median time, in seconds.
    """
    times = []
    for _ in range(WARM_UP_CALLS + repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times[WARM_UP_CALLS:]))


def one_photograph(file: Path) -> None:
    """Print the time from file to descriptor, beside decoding and the paper's cascade; then step by step.

    Args:
        file: The photograph.
    """
    pipeline = Pipeline.from_preset("fast")
    image = images.read_image(file)
    decoding = median_seconds(partial(images.read_image, file))
    whole = median_seconds(partial(pipeline.describe, file))
    paper = paper_cascade_seconds(file)
    print(f"decoding {1000 * decoding:.0f} ms; file to descriptor {1000 * whole:.0f} ms, ratio {whole / decoding:.1f}")
    print(f"the full-size cascade {paper:.1f} s, {paper / whole:.0f} times as long")

    # A step's time is that of the graph up to it, less that of the graph up to the one before.
    tensor = tf.constant(image)
    earlier_steps = 0.0
    for label, step in STEPS.items():
        seconds = median_seconds(partial(_graph_up_to(pipeline, step), tensor), repeats=7)
        print(f"  {label}: {1000 * (seconds - earlier_steps):.0f} ms")
        earlier_steps = seconds
    all_steps = median_seconds(partial(pipeline.graph.describe, tensor), repeats=7)
    print(f"  ScleraNET, pattern and quality: {1000 * (all_steps - earlier_steps):.0f} ms")
    features = median_seconds(partial(GEOMETRIC.template, pipeline.describe(image)))
    print(f"  afterwards, the geometric matcher's features: {1000 * features:.0f} ms")

    for rows in (400, 851, 1203):
        pipeline.describe(image[:rows, : 2 * rows])
    print(f"traces after four sizes: {pipeline.graph.describe.experimental_get_tracing_count()}")


def _graph_up_to(pipeline: Pipeline, step: str) -> Callable[[tf.Tensor], tf.Tensor]:
    def run(image: tf.Tensor) -> tf.Tensor:
        return getattr(pipeline.graph.cascade(image), step)

    return tf.function(run, input_signature=[IMAGE], autograph=False)


def paper_cascade_seconds(file: Path) -> float:
    """Time the paper's cascade: full-size networks, every patch, no run-time augmentation.

    The networks' weights, which are random, change no time.

    Args:
        file: The photograph.

    Returns:
        The seconds from file to descriptor, with both networks warm.
    """
    settings = Settings()
    segment = tf.function(partial(models.segnet((*settings.patch_size, 3)), training=False))
    describe = tf.function(partial(models.scleranet(identities=None), training=False))
    segment(tf.zeros([1, *settings.patch_size, 3]))
    describe(tf.zeros([1, *settings.map_size, 1]))

    began = time.perf_counter()
    image = tf.constant(images.read_image(file))
    probabilities = segment(resize(image, settings.sclera_size)[None])[0]
    sclera = tf.image.resize(probabilities[..., 1:], image.shape[:2]) > settings.sclera_threshold
    masked = tf.cast(image, tf.float32) * tf.cast(sclera, tf.float32)
    traced = [segment(patch[None])[..., 1] for patch in patches.cut(masked, settings.patch_size)]
    vessels = patches.mosaic(tf.concat(traced, axis=0), tf.shape(image))
    describe(resize(vessels[..., None], settings.map_size)[None])
    return time.perf_counter() - began


def run_program(*arguments: object) -> Usage:
    """Run `sclera_keras` in a process of its own. Linux only.

    Args:
        *arguments: Its command line.

    Returns:
        What it took, start-up included.

    Raises:
        SystemExit: It failed.
    """
    began = time.perf_counter()
    process = subprocess.Popen([*PROGRAM, *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak_gb = 0.0
    while process.poll() is None:  # a child's own high-water mark would begin at this process's
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                peak_gb = int(line.split()[1]) / 1e6
        time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"{arguments[0]} failed")
    return Usage(time.perf_counter() - began, peak_gb)


def folders(file: Path, photographs: int) -> None:
    """Print the time of `--help`, and the time and memory of `segment` on two folders. Linux only.

    Args:
        file: The photograph that fills them. They are made beside it.
        photographs: How many are in the smaller. The larger has ten times as many.
    """
    help_seconds = min(run_program("--help").seconds for _ in range(3))
    print(f"--help: {help_seconds:.2f} s")
    for count in (photographs, 10 * photographs):
        folder = file.parent / str(count)
        folder.mkdir()
        for number in range(count):
            os.link(file, folder / f"{number}.jpg")
        usage = run_program("segment", folder, "--preset", "fast", "--out", file.parent / "out")
        print(f"segment, {count} photographs: {usage.seconds:.1f} s, peak {usage.peak_gb:.2f} GB")


def training_input(file: Path) -> None:
    """Print images a second from tf.data on one core and on all, beside the model's, in fine-tuning the sclera network.

    Args:
        file: The photograph that every example is made from.
    """
    preset = Pipeline.from_preset("fast").preset
    recipe = replace(RECIPES["sclera"]["finetune"], batch=8)
    reduced = resize(images.read_image(file), preset.settings.sclera_size).numpy().astype(np.uint8)
    rough_sclera = reduced[..., 1] > 150
    example_file = file.with_suffix(".npy")
    np.save(example_file, np.dstack([reduced, rough_sclera]))
    examples = [Example(example_file, Record(file, "plain", "1"))]

    for processes in sorted({1, cores()}):
        stream = Stream(examples, recipe, seed=0, processes=processes)
        batches = iter(stream.training(range(TRAINING_STEPS), 1, 0, recipe.batch))
        seconds = median_seconds(partial(_take, batches, 10), repeats=5)
        print(f"input in {processes} processes: {10 * recipe.batch / seconds:.0f} images/s")

    trainer = Trainer(preset.networks["sclera"].build, recipe, TRAINING_STEPS)
    batch = next(batches)
    del batches  # so that no prefetching competes with the model
    seconds = median_seconds(lambda: trainer.step(batch).numpy(), repeats=5)
    print(f"the model on {cores()} cores: {recipe.batch / seconds:.0f} images/s")


def _take(batches: Iterator[object], count: int) -> list[object]:
    return list(islice(batches, count))


def main() -> None:
    """Print every timing."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photographs", type=int, default=10, help="in the smaller folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        photograph = Path(scratch) / "eye.jpg"
        photograph.write_bytes(images.encode_jpeg(large_photograph().image, 92))
        one_photograph(photograph)
        folders(photograph, options.photographs)
        training_input(photograph)


if __name__ == "__main__":
    main()
