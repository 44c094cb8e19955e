"""Trains and tunes each method once, and keeps every result on disk, so that an interrupted study resumes."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from experiments.papers.sclera_study.sizes import SIZES
from sclera_keras import Pipeline
from sclera_keras.cli.console import progress
from sclera_keras.datasets import Record, read_dataset, splits
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputError
from sclera_keras.io import images
from sclera_keras.io.files import read_arrays, replacing, write_arrays
from sclera_keras.io.parallel import each_file
from sclera_keras.pipeline.methods import with_classical
from sclera_keras.pipeline.presets import MANIFEST, Preset
from sclera_keras.training import fit, tuning
from sclera_keras.training.recipes import Recipe

OURS = "fast"  # the shipped preset, which has never seen the dataset
Arrays = dict[str, np.ndarray]


class Study:
    """One dataset, size, split and seed, in one folder."""

    def __init__(self, dataset: Path, out: Path, size: str, seed: int = 0, split_file: Path | None = None) -> None:
        self.dataset, self.out, self.size_name, self.size, self.seed = dataset, out, size, SIZES[size], seed
        self.skipped: set[str] = set()
        records = self._readable(read_dataset(dataset))
        self.split = Split.read(split_file, dataset, read_dataset(dataset)) if split_file else Split.draw(records, seed)
        self.split = Split(*([record for record in part if record in set(records)] for part in self.split))
        self._claim_folder()

    def _readable(self, records: list[Record]) -> list[Record]:
        """A bad photograph or mask is left out from the start, so that every method meets the same ones."""

        def read(record: Record) -> Record:
            shape = images.read_image(record.path).shape
            for part in {"sclera", "vessels"} & set(record.masks):
                record.read_mask(part, shape)
            return record

        results = list(progress(each_file(read, records), len(records), "Checking the dataset"))
        for result in results:
            if isinstance(result, InputError):
                self.skip(result)
        return [result for result in results if isinstance(result, Record)]

    def _claim_folder(self) -> None:
        paths = [[str(record.path.resolve()) for record in part] for part in self.split]
        plan, file = (
            json.dumps({"size": self.size_name, "seed": self.seed, "split": paths}),
            self.out / "cache/plan.json",
        )
        if file.exists() and file.read_text() != plan:
            raise InputError(f"{self.out}: it holds a study of other photographs, size or seed; choose another --out")
        with replacing(file) as draft:
            draft.write_text(plan)
        self.split.write(self.out / "split.csv", self.dataset)

    def skip(self, error: InputError) -> None:
        """Name a file that cannot be used, here and in the report."""
        self.skipped.add(str(error))
        print(f"skipped: {error}", file=sys.stderr)

    def scored(self, part: str, mask: str) -> list[Record]:
        """The photographs of one part of the split whose masks are scored."""
        records = [record for record in getattr(self.split, part) if mask in record.masks]
        if not records:
            raise InputError(f"{self.dataset}: no {part} photograph has a {mask} mask")
        chosen = np.random.default_rng(self.seed).permutation(len(records))[: self.size.scored_photographs]
        return [records[index] for index in sorted(chosen)]

    def recognised(self, records: Sequence[Record]) -> list[Record]:
        """Those that ScleraNET learns from, or that Table 13.6 scores."""
        groups = splits.grouped([r for r in records if r.identity], lambda record: (record.identity, record.gaze))
        return [record for group in groups for record in group[: self.size.per_gaze]]

    def sclera(self, method: str) -> Preset:
        """A preset whose first stage is `method`."""
        if method == OURS:
            return Preset.load(OURS)
        if method == "uss":
            return with_classical(Preset.load("segnet"), "sclera", method)
        return Preset.load(self._trained("sclera", method, self.size.sclera[method], self.split, lambda: "segnet"))

    def vessels(self, method: str) -> Preset:
        """A preset whose second stage is `method`. As in the paper, all work inside SegNet's sclera."""
        if method == OURS:
            return Preset.load(OURS)
        folder = self._folder("vessels", method)
        if method == "segnet":
            preset = Preset.load(self._trained("vessels", method, self.size.vessels, self.split, self._sclera_segnet))
            copies = {"augmented_copies": self.size.augmented_copies, "augmentation_seed": self.seed}
            return replace(preset, settings=replace(preset.settings, **copies))  # type: ignore[arg-type]
        if not (folder / MANIFEST).exists():
            print(f"Tuning {method}", file=sys.stderr)
            tuning.adopt(
                "vessels", method, self.split.validation, folder, preset=self._sclera_segnet(),
                photographs=self.size.tuning_photographs, progress=progress, on_error=self.skip,
            )  # fmt: skip
        return Preset.load(folder)

    def scleranet(self, gaze_weight: float) -> Preset:
        """Trained once, on SegNet's maps."""

        def start() -> Path:
            self.vessels("segnet")
            return self._folder("vessels", "segnet")

        recipe, records = (
            replace(self.size.scleranet, gaze_weight=gaze_weight),
            self.split.training + self.split.validation,
        )
        return Preset.load(
            self._trained("scleranet", f"lambda{gaze_weight:g}", recipe, self.recognised(records), start)
        )

    def _sclera_segnet(self) -> Path:
        self.sclera("segnet")
        return self._folder("sclera", "segnet")

    def _folder(self, stage: str, method: str) -> Path:
        return self.out / "presets" / f"{stage}-{method}"

    def _trained(
        self, stage: str, method: str, recipe: Recipe, data: Split | list[Record], start: Callable[[], str | Path]
    ) -> Path:
        folder = self._folder(stage, method)
        if not (folder / MANIFEST).exists():
            preset = start()
            print(f"Training {stage}: {method}", file=sys.stderr)
            fit.train(stage, data, folder, recipe, preset=preset, seed=self.seed, progress=progress, on_error=self.skip)
        return folder

    def kept(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """`compute()`, or what it gave before."""
        file = self.out / "cache" / f"{name}.npz"
        if not file.exists():
            write_arrays(file, compute())
        return read_arrays(file, "cache file")


class Maps:
    """One method's sclera or vessel maps, each worked out once and kept as a PNG."""

    def __init__(self, study: Study, part: str, method: str) -> None:
        self.preset = study.sclera(method) if part == "sclera" else study.vessels(method)
        self.key = f"{part}-{method}-{self.preset.fingerprint}"
        self._study, self._part = study, part

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self.preset)

    def __getitem__(self, record: Record) -> np.ndarray:
        file = self._study.out / "cache" / self.key / f"{record.path.relative_to(self._study.dataset)}.png"
        if not file.exists():
            images.write_png(file, self._pipeline.probability(record.path, self._part))  # type: ignore[arg-type]
        return images.read_grey(file) / np.float32(255)

    def seconds(self, records: Sequence[Record]) -> float:
        """The median for one decoded photograph, warm. A vessel method's includes finding the sclera."""
        times = []
        for image in [images.read_image(record.path) for record in (records[0], *records[:3])]:
            began = time.perf_counter()
            self._pipeline.probability(image, self._part)  # type: ignore[arg-type]
            times.append(time.perf_counter() - began)
        return float(np.median(times[1:]))
