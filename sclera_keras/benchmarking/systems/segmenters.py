"""Each kind of system, as something that gives a photograph's sclera or vessel map."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import cast

import numpy as np

from sclera_keras.benchmarking.bench import Bench
from sclera_keras.benchmarking.protocols.masks import SSBC_MAPS, SSBC_MASKS, find_predictions
from sclera_keras.benchmarking.systems.provenance import card_of
from sclera_keras.benchmarking.systems.system import Card, System, is_keras_model
from sclera_keras.datasets import Record
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.pipeline import Pipeline
from sclera_keras.pipeline.classical import SCLERA_METHODS
from sclera_keras.pipeline.graph.own_models import OwnModel
from sclera_keras.pipeline.keras_methods import behaviour_of
from sclera_keras.pipeline.methods import CLASSICAL, with_method
from sclera_keras.pipeline.presets import MANIFEST, Preset, Settings, is_preset
from sclera_keras.pipeline.runtimes import Part


@dataclass(frozen=True)
class Segmenter:
    """One system of Table 13.4 or 13.5."""

    card: Card
    map_of: Callable[[Record], np.ndarray | None]  # float (rows, columns) in 0-1, or None for a refusal
    key: object = None  # for the cache: it changes whenever the maps would. None if that cannot be told.
    work: Callable[[np.ndarray], object] | None = None  # what is timed, on decoded pixels
    agt_window: int = Settings.agt_window
    threshold: float = 0.5  # where a competition's binary mask is cut from the map,
    mask_of: Callable[[Record], np.ndarray | None] | None = None  # or from this, which is as `map_of`


def open_segmenter(bench: Bench, system: System) -> Segmenter:
    """Open one `system`. A classical vessel method is tuned on the validation part, if there is one."""
    stage, method = bench.task, system.method
    if isinstance(method, Preset):
        return _of_preset(bench, system, method)
    if system.path and is_preset(method):
        return _of_preset(bench, system, Preset.load(method))
    if stage == "vessels" and method in CLASSICAL[stage] and bench.split.validation:
        return _tuned(bench, system)
    if system.path and system.path.is_dir() and method not in CLASSICAL[stage]:
        return _of_folder(bench, system, system.path)
    if callable(method) and not is_keras_model(method):
        card = Card.of(system, "your own function")
        return Segmenter(card, lambda record: method(images.read_image(record.path)), work=method)
    return _of_preset(bench, system, with_method(Preset.load(bench.options.preset), stage, method))


def key_of(preset: Preset) -> object:
    """A preset's key in the cache. Its fingerprint alone misses its limits, and the code of a user's layer."""
    own = [network.model for network in preset.networks.values() if isinstance(network, OwnModel)]
    return preset.fingerprint, preset.limits, [behaviour_of(model, model.input_shape[1:]) for model in own]


def opened_once(preset: Preset) -> Callable[[], Pipeline]:
    """A function that opens the pipeline when it is first needed, since a resumed run may never need it."""
    pipeline = cache(lambda: Pipeline(preset))
    lock = threading.Lock()

    def opened() -> Pipeline:
        with lock:
            return pipeline()

    return opened


def _of_preset(bench: Bench, system: System, preset: Preset, origin: str = "") -> Segmenter:
    pipeline = opened_once(preset)
    network = preset.networks[bench.task]
    is_binary = bench.task == "sclera" and network.classical

    def work(photograph: np.ndarray | Path) -> np.ndarray:
        if is_binary:  # the cascade would resize its mask, and so give the sweep a soft edge to choose from
            pixels = images.read_image(photograph) if isinstance(photograph, Path) else photograph
            return SCLERA_METHODS[network.architecture](pixels)
        return pipeline().probability(photograph, cast(Part, bench.task))

    card = card_of(bench, system, preset, [bench.task], origin)
    key, settings = (bench.task, key_of(preset)), preset.settings
    return Segmenter(card, lambda record: work(record.path), key, work, settings.agt_window, settings.sclera_threshold)


def _tuned(bench: Bench, system: System) -> Segmenter:
    from sclera_keras.training.tuning import adopt

    base, records = bench.options.preset, bench.split.validation
    folder = bench.place(("tuned", system.method, Preset.load(base).fingerprint), *records)
    if not (folder / MANIFEST).exists():
        adopt("vessels", system.method, records, folder, preset=base, predicted_masks=True, progress=bench.progress)
    preset = Preset.load(folder)
    settings = ", ".join(f"{name} {value:g}" for name, value in preset.networks["vessels"].arguments.items())
    return _of_preset(bench, system, preset, f"tuned on the validation part: {settings}")


def _of_folder(bench: Bench, system: System, folder: Path) -> Segmenter:
    maps, masks = (
        find_predictions(folder, bench.task, bench.photographs, bench.root, each) for each in (SSBC_MAPS, SSBC_MASKS)
    )
    if not any(record.path in maps for record in bench.split.test):
        raise InputError(f"{folder}: it has no prediction for a test photograph, such as {bench.split.test[0].path}")

    def read(files: Mapping[Path, Path], record: Record) -> np.ndarray | None:
        return images.read_probability(files[record.path], bench.options.mask_class) if record.path in files else None

    return Segmenter(Card.of(system, "your own predictions"), partial(read, maps), mask_of=partial(read, masks))
