"""Trains and tunes each method once, and keeps every result on disk, so that an interrupted study resumes."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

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

SHIPPED = "fast"  # the preset that stands beside the paper's methods; it has never seen the dataset
_TIMED_PHOTOGRAPHS = 3

Arrays = dict[str, np.ndarray]
Stage = Literal["sclera", "vessels"]  # of segmentation, each named for the mask that it finds


class Study:
    """One dataset, size, split and seed, in one folder.

    Args:
        dataset: A folder of photographs and masks.
        out: The folder for the report, the presets and the cache.
        size: A key of `SIZES`.
        seed: For the split, the training and every other random choice.
        split_file: From `dataset split`. By default, a split is drawn.

    Attributes:
        split: The readable photographs, in three parts.
        skipped: A message for each file that cannot be used.

    Raises:
        InputError: The dataset or the split cannot be used, or `out` holds another study.
    """

    def __init__(self, dataset: Path, out: Path, size: str, seed: int = 0, split_file: Path | None = None) -> None:
        self.dataset = dataset
        self.out = out
        self.size_name = size
        self.size = SIZES[size]
        self.seed = seed
        self.skipped: set[str] = set()
        self.split = self._divide(split_file)
        self._claim_folder()

    def skip(self, error: InputError) -> None:
        """Name a file that cannot be used, now and in the report.

        Args:
            error: From reading it.
        """
        self.skipped.add(str(error))
        print(f"skipped: {error}", file=sys.stderr)

    def for_segmentation(self, part: str, stage: Stage) -> list[Record]:
        """Choose the photographs that Table 13.4 or 13.5 scores.

        Args:
            part: "validation" or "test".
            stage: The mask that they must have.

        Returns:
            As many as the size allows, in the dataset's order.

        Raises:
            InputError: None has that mask.
        """
        records = [record for record in getattr(self.split, part) if stage in record.masks]
        if not records:
            raise InputError(f"{self.dataset}: no {part} photograph has a {stage} mask")
        chosen = np.random.default_rng(self.seed).permutation(len(records))[: self.size.scored_photographs]
        return [records[index] for index in sorted(chosen)]

    def for_recognition(self, records: Sequence[Record]) -> list[Record]:
        """Choose the photographs that ScleraNET learns from, or that Table 13.6 scores.

        Args:
            records: Some of the split.

        Returns:
            Of each known eye at each gaze, as many as the size allows.
        """
        labelled = [record for record in records if record.identity]
        groups = splits.grouped(labelled, lambda record: (record.identity, record.gaze))
        return [record for group in groups for record in group[: self.size.per_gaze]]

    def sclera(self, method: str) -> Preset:
        """Train a sclera method, unless that is done.

        Args:
            method: A row of Table 13.4, or `SHIPPED`.

        Returns:
            A preset whose first stage is that method.

        Raises:
            InputError: There is nothing to train on, or training diverged.
        """
        if method == SHIPPED:
            return Preset.load(SHIPPED)
        if method == "uss":
            return with_classical(Preset.load("segnet"), "sclera", method)
        return self._trained("sclera", method, self.size.sclera[method], self.split, start=lambda: "segnet")

    def vessels(self, method: str) -> Preset:
        """Train or tune a vessel method, unless that is done. As in the paper, all work inside SegNet's sclera.

        Args:
            method: A row of Table 13.5, or `SHIPPED`.

        Returns:
            A preset whose second stage is that method.

        Raises:
            InputError: There is nothing to train or tune on, or training diverged.
        """
        if method == SHIPPED:
            return Preset.load(SHIPPED)
        if method != "segnet":
            return self._tuned(method)
        preset = self._trained("vessels", method, self.size.vessels, self.split, start=self._sclera_segnet)
        settings = replace(preset.settings, augmented_copies=self.size.augmented_copies, augmentation_seed=self.seed)
        return replace(preset, settings=settings)

    def scleranet(self, gaze_weight: float) -> Preset:
        """Train ScleraNET on SegNet's vessel maps, unless that is done.

        Args:
            gaze_weight: λ of eq. 13.4.

        Returns:
            A preset with that network.

        Raises:
            InputError: There is nothing to train on, or training diverged.
        """
        recipe = replace(self.size.scleranet, gaze_weight=gaze_weight)
        records = self.for_recognition(self.split.training + self.split.validation)
        return self._trained("scleranet", f"lambda{gaze_weight:g}", recipe, records, start=self._vessel_segnet)

    def cached(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        """Work something out once.

        Args:
            name: Of its file in the cache.
            compute: Called only where there is no such file.

        Returns:
            What `compute` gave, now or before.

        Raises:
            InputError: The file is damaged, or cannot be written.
        """
        file = self.out / "cache" / f"{name}.npz"
        if not file.exists():
            write_arrays(file, compute())
        return read_arrays(file, "cache file")

    def _divide(self, split_file: Path | None) -> Split:
        records = read_dataset(self.dataset)
        readable = self._readable(records)
        if split_file is None:
            return Split.draw(readable, self.seed)
        listed = Split.read(split_file, self.dataset, records)  # which may name unreadable photographs too
        kept = set(readable)
        parts = [[record for record in part if record in kept] for part in listed]
        return Split(*parts)

    def _readable(self, records: list[Record]) -> list[Record]:
        """A bad photograph or mask is left out from the start, so that every method meets the same ones."""

        def read(record: Record) -> Record:
            shape = images.read_image(record.path).shape
            for stage in {"sclera", "vessels"} & set(record.masks):
                record.read_mask(stage, shape)
            return record

        results = list(progress(each_file(read, records), len(records), "Checking the dataset"))
        for result in results:
            if isinstance(result, InputError):
                self.skip(result)
        return [result for result in results if isinstance(result, Record)]

    def _claim_folder(self) -> None:
        paths = [[str(record.path.resolve()) for record in part] for part in self.split]
        plan = json.dumps({"size": self.size_name, "seed": self.seed, "split": paths})
        file = self.out / "cache" / "plan.json"
        if file.exists() and file.read_text() != plan:
            raise InputError(f"{self.out}: it holds a study of other photographs, size or seed; choose another --out")
        with replacing(file) as draft:
            draft.write_text(plan)
        self.split.write(self.out / "split.csv", self.dataset)

    def _sclera_segnet(self) -> Path:
        self.sclera("segnet")
        return self._folder("sclera", "segnet")

    def _vessel_segnet(self) -> Path:
        self.vessels("segnet")
        return self._folder("vessels", "segnet")

    def _folder(self, stage: str, method: str) -> Path:
        return self.out / "presets" / f"{stage}-{method}"

    def _trained(
        self, stage: str, method: str, recipe: Recipe, data: Split | list[Record], start: Callable[[], str | Path]
    ) -> Preset:
        """`start` gives the preset with the other stages. It may have to train them, so it is called only at need."""
        folder = self._folder(stage, method)
        if not (folder / MANIFEST).exists():
            preset = start()
            print(f"Training {stage}: {method}", file=sys.stderr)
            fit.train(stage, data, folder, recipe, preset=preset, seed=self.seed, progress=progress, on_error=self.skip)
        return Preset.load(folder)

    def _tuned(self, method: str) -> Preset:
        folder = self._folder("vessels", method)
        if not (folder / MANIFEST).exists():
            print(f"Tuning {method}", file=sys.stderr)
            tuning.adopt(
                "vessels",
                method,
                self.split.validation,
                folder,
                preset=self._sclera_segnet(),
                photographs=self.size.tuning_photographs,
                progress=progress,
                on_error=self.skip,
            )
        return Preset.load(folder)


class Maps:
    """One method's sclera or vessel maps, each worked out once and kept as a PNG.

    Args:
        study: It trains or tunes the method, unless that is done.
        stage: Which maps.
        method: A row of that stage's table, or `SHIPPED`.

    Attributes:
        preset: The one that makes the maps.
        cache_name: Tells these maps from any other's.

    Raises:
        InputError: The method cannot be trained or tuned.
    """

    def __init__(self, study: Study, stage: Stage, method: str) -> None:
        self.stage = stage
        self.preset = study.sclera(method) if stage == "sclera" else study.vessels(method)
        self.cache_name = f"{stage}-{method}-{self.preset.fingerprint}"
        self._study = study

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self.preset)

    def __getitem__(self, record: Record) -> np.ndarray:
        """A photograph's map: float32 (rows, columns) in 0-1, rounded to 8 bits."""
        relative = record.path.relative_to(self._study.dataset)
        file = self._study.out / "cache" / self.cache_name / f"{relative}.png"
        if not file.exists():
            images.write_png(file, self._pipeline.probability(record.path, self.stage))
        return images.read_grey(file) / np.float32(255)

    def seconds(self, records: Sequence[Record]) -> float:
        """Time the method, once it is warm. A vessel method's time includes finding the sclera.

        Args:
            records: At least one. The first few are timed.

        Returns:
            The median for one decoded photograph.
        """
        decoded = [images.read_image(record.path) for record in records[:_TIMED_PHOTOGRAPHS]]
        self._pipeline.probability(decoded[0], self.stage)  # warms it
        times = []
        for image in decoded:
            began = time.perf_counter()
            self._pipeline.probability(image, self.stage)
            times.append(time.perf_counter() - began)
        return float(np.median(times))
