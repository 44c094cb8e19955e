"""Trains one stage of a preset for a given time."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import keras
import numpy as np
from keras import ops

from experiments.presets import map_material, region_material, vessel_material
from experiments.presets.lessons import DescriptorLesson, Lesson, RegionLesson, VesselLesson
from experiments.presets.material import Material
from sclera_keras.models.folding import fold_batch_norm
from sclera_keras.pipeline.presets import Network, Settings

Batches = Iterator[dict[str, Any]]


@dataclass(frozen=True)
class Run:
    """One spell of training."""

    deadline: float  # on time.monotonic's clock
    batch: int
    learning_rate: float
    seed: int
    keep: Callable[[keras.Model], None]  # is given the network every minute, and at the end
    steps: float = math.inf  # the run ends after these, if that is before the deadline
    tile: int | None = None  # side of the vessel tiles, where it is to be smaller than the network's patches
    london_share: float = 0.24  # of the sclera network's pictures


class _Schedule(keras.callbacks.Callback):
    """Warms up, then follows a cosine down to 0 at the run's end."""

    def __init__(self, run: Run, finished: Callable[[], keras.Model]) -> None:
        super().__init__()
        self.run, self.finished = run, finished
        self.progress, self.began, self.kept = 0.0, math.inf, time.monotonic()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        rate = min(1, (epoch + 1) / 5) * (1 + math.cos(math.pi * self.progress)) / 2
        self.model.optimizer.learning_rate = self.run.learning_rate * rate

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        now, steps = time.monotonic(), (epoch + 1) * self.params["steps"]
        self.began = min(self.began, now)  # the first epoch is mostly compilation
        self.progress = max((now - self.began) / max(self.run.deadline - self.began, 1e-3), steps / self.run.steps)
        self.model.stop_training = now >= self.run.deadline or steps >= self.run.steps
        if now > self.kept + 60 or self.model.stop_training:
            print(f"step {steps}: loss {logs['loss']:.4f}, {self.run.deadline - now:.0f} s left", flush=True)
            self.run.keep(self.finished())
            self.kept = now


def fit(lesson: Lesson, batches: Batches, run: Run, finished: Callable[[], keras.Model]) -> None:
    """Train until the run ends. `finished` gives the network in the form to keep."""
    optimizer = keras.optimizers.AdamW(run.learning_rate, weight_decay=0.03, global_clipnorm=2.0)
    half = keras.config.dtype_policy().name == "mixed_float16"
    lesson.compile(keras.optimizers.LossScaleOptimizer(optimizer) if half else optimizer)
    inputs, schedule = ((batch,) for batch in batches), _Schedule(run, finished)
    lesson.fit(inputs, epochs=10**6, steps_per_epoch=min(50, run.steps), callbacks=[schedule], verbose=0, shuffle=False)


def train_regions(network: Network, settings: Settings, material: Material, run: Run) -> None:
    """The sclera network."""
    pools = [material.regions(), region_material.london_regions(), region_material.empty_regions(400)]
    pictures, starts = ops.convert_to_tensor(np.concatenate(pools)), np.cumsum([0, *map(len, pools)])
    rng = np.random.default_rng(run.seed)

    def batches() -> Batches:
        while True:
            pool = rng.choice(3, run.batch, p=(0.95 - run.london_share, run.london_share, 0.05))
            # A London eye is small in its crop, so it is zoomed further.
            zoom = np.exp(rng.uniform(np.log(0.85), np.log(np.array([1.6, 3.2, 2])[pool])))
            chosen = rng.integers(starts[pool], starts[pool + 1])
            yield {"pictures": ops.take(pictures, chosen, axis=0), "zoom": zoom.astype(np.float32)}

    model = network.build()
    fit(RegionLesson(model, settings.sclera_size, run.seed), batches(), run, lambda: model)


def train_vessels(network: Network, settings: Settings, material: Material, run: Run) -> None:
    """The vessel network."""
    windowed = settings.tracing == "window"
    shape = (run.tile, run.tile) if run.tile else (192, 224) if windowed else settings.patch_size
    tiles = ops.convert_to_tensor(vessel_material.tiles(material.close_ups(), shape, windowed))
    rng = np.random.default_rng(run.seed)
    batches = (
        {"pictures": ops.take(tiles, rng.integers(len(tiles), size=(run.batch, 3)), 0)} for _ in itertools.count()
    )
    taps = ["encoder1_2", "encoder2_2", "encoder3_3", "decoder4_1", "decoder3_1", "decoder2_1"]
    model = network.build()
    lesson = VesselLesson(model, shape, run.seed, taps if network.architecture == "segnet" else ())
    fit(lesson, batches, run, lambda: model)


def train_descriptor(
    network: Network, vessel_network: Network, settings: Settings, material: Material, run: Run
) -> None:
    """ScleraNET: mostly on degraded true maps at first, and towards the end on the vessel network's own."""
    windowed = settings.tracing == "window"
    tracer = vessel_network.build()
    levels = ops.cast(ops.round(tracer.output[..., 1] * 255), "uint8")
    tracer = keras.Model(tracer.input, levels)
    tracer.trainable = False  # or PyTorch keeps every activation for a gradient

    def trace(patches: np.ndarray) -> np.ndarray:
        padded = np.pad(patches, [(0, -len(patches) % 4), (0, 0), (0, 0), (0, 0)])  # one shape to compile
        return np.concatenate([tracer.predict_on_batch(x) for x in np.split(padded, len(padded) // 4)])[: len(patches)]

    patch = (384, 704) if windowed else settings.patch_size
    traced = map_material.traced_maps(material.close_ups_to_trace(), trace, patch, windowed)
    drawn = material.true_maps()
    maps, gazes = (np.concatenate(pair) for pair in zip(traced, drawn, strict=True))
    if 2 * settings.map_size[1] <= maps.shape[-1]:  # detail that the network will never see is dropped early
        maps = np.stack([[cv2.resize(view, None, fx=0.5, fy=0.5) for view in views] for views in maps])
    pictures, views = ops.convert_to_tensor(maps.reshape(-1, *maps.shape[2:])), vessel_material.VIEWS
    rng, eyes, began = np.random.default_rng(run.seed), run.batch // 2, time.monotonic()

    def batches() -> Batches:
        while True:
            progress = min(1, (time.monotonic() - began) / max(run.deadline - began, 1))
            own = min(round(eyes * (0.1 + 0.5 * progress**2)), 1 + len(traced[0]) // 12)
            chosen = [
                rng.choice(len(traced[0]), own, False),
                len(traced[0]) + rng.choice(len(drawn[0]), eyes - own, False),
            ]
            # The last view is the one at another gaze; it is drawn less often.
            two_views = np.argsort(rng.random((eyes, views)) + 0.3 * (np.arange(views) == views - 1))[:, :2]
            index = (np.concatenate(chosen) * views + two_views.T).ravel()
            mirrored = np.tile(rng.integers(2, size=eyes), 2).astype(np.float32)
            yield {
                "pictures": ops.take(pictures, index, 0),
                "gaze": gazes.ravel()[index].astype(np.int32),
                "mirrored": mirrored,
            }

    # From scratch it learns far faster with batch normalisation, which is folded away afterwards.
    model = network.build(batch_norm=not network.arrays)
    lesson = DescriptorLesson(model, settings.map_size, run.seed, whole_frame=settings.map_view == "whole")
    fit(lesson, batches(), run, lambda: fold_batch_norm(model))
