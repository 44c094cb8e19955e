"""Trains or tunes each method of the paper once, on the paper's split for its task. An interrupted study resumes."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from experiments.papers.sclera_tables.sizes import SIZES
from sclera_keras.cli.console import note, progress
from sclera_keras.datasets import Record, splits
from sclera_keras.datasets.layouts import root_of
from sclera_keras.datasets.paper_splits import split_of
from sclera_keras.datasets.split_files import Split
from sclera_keras.errors import InputError
from sclera_keras.io.files import write_text
from sclera_keras.pipeline.presets import MANIFEST, Preset
from sclera_keras.training import fit, tuning
from sclera_keras.training.forecast import with_forecast
from sclera_keras.training.recipes import Recipe, recipe_named


class Study:
    """One dataset, size and seed, in one folder.

    Args:
        dataset: A folder of photographs and masks, or a manifest.
        out: The folder for the reports and the presets.
        size: A key of `SIZES`.
        seed: For the splits, the training and every other random choice.
        split_file: One split for every task, in place of the paper's three.
        encoders: By RefineNet's name, a file of the ImageNet weights that it starts from.

    Raises:
        InputError: `out` holds another study.
    """

    def __init__(
        self,
        dataset: Path,
        out: Path,
        size: str,
        seed: int = 0,
        split_file: Path | None = None,
        encoders: Mapping[str, Path] | None = None,
    ) -> None:
        self.dataset = dataset
        self.out = out
        self.size = SIZES[size]
        self.seed = seed
        self.encoders = encoders or {}
        self._split_file = split_file
        self._claim_folder(
            {"dataset": dataset.resolve(), "size": size, "seed": seed, "split": split_file, **self.encoders}
        )

    def split(self, task: str) -> Split:
        """That of a `task`, at this study's size. It raises `InputError` if the dataset lacks what that needs."""
        training, validation, test = split_of(task, self.dataset, self._split_file, self.seed)
        if task == "recognition":
            groups = splits.grouped(test, lambda record: (record.identity, record.gaze))
            return Split(training, validation, [record for group in groups for record in group[: self.size.per_gaze]])
        if task == "vessels" and self.size.traced_photographs:
            validated = max(1, round(self.size.vessels.validation_share * self.size.traced_photographs))
            training = self._some(training, self.size.traced_photographs - validated)
            validation = self._some(validation, validated)
        return Split(training, *(self._some(part, self.size.scored_photographs) for part in (validation, test)))

    def split_file(self, task: str) -> Path:
        """The `split` of a `task`, written for `benchmark`."""
        file = self.out / "splits" / f"{task}.csv"
        self.split(task).write(file, root_of(self.dataset))
        return file

    def sclera(self, method: str) -> Path:
        """The folder of a preset whose first stage is this `method`, a network of Table 13.4."""
        recipe = self.size.sclera[method]
        if method in self.encoders:
            recipe = recipe_named("sclera", "paper", method, self.encoders[method])
        return self._trained("sclera", method, recipe, start=lambda: "segnet")

    def vessels(self, method: str) -> Preset:
        """A preset whose second stage is this `method` of Table 13.5. As in the paper, it works in SegNet's sclera."""
        if method == "segnet":
            preset = Preset.load(self._vessel_segnet())
            settings = replace(
                preset.settings, augmented_copies=self.size.augmented_copies, augmentation_seed=self.seed
            )
            return replace(preset, settings=settings)
        folder = self.out / "presets" / f"vessels-{method}"
        if not (folder / MANIFEST).exists():
            start = self.sclera("segnet")
            print(f"Tuning {method}", file=sys.stderr)
            tuning.adopt(
                "vessels",
                method,
                self.split("vessels").validation,
                folder,
                preset=start,
                photographs=self.size.tuning_photographs,
                predicted_masks=True,
                progress=progress,
                on_error=skip,
            )
        return Preset.load(folder)

    def scleranet(self, gaze_weight: float) -> Preset:
        """A preset whose ScleraNET learned from SegNet's vessel maps, with this `gaze_weight`: λ of eq. 13.4."""
        recipe = replace(self.size.scleranet, gaze_weight=gaze_weight)
        return Preset.load(self._trained("scleranet", f"lambda{gaze_weight:g}", recipe, start=self._vessel_segnet))

    def _vessel_segnet(self) -> Path:
        return self._trained("vessels", "segnet", self.size.vessels, start=lambda: self.sclera("segnet"))

    def _trained(self, stage: str, method: str, recipe: Recipe, start: Callable[[], str | Path]) -> Path:
        """`start` gives the preset with the other stages. It may have to train them, so it is called only at need."""
        folder = self.out / "presets" / f"{stage}-{method}"
        if not (folder / f"{stage}_run.json").exists():
            preset = start()
            print(f"Training {stage}: {method}", file=sys.stderr)
            split = self.split("recognition" if stage == "scleranet" else stage)
            fit.train(
                stage,
                split,
                folder,
                recipe,
                preset=preset,
                seed=self.seed,
                cache=self.out / ".examples",
                progress=with_forecast(progress, note),
                on_error=skip,
            )
        return folder

    def _some(self, records: Sequence[Record], most: int | None) -> list[Record]:
        chosen = np.random.default_rng(self.seed).permutation(len(records))[:most]
        return [records[index] for index in sorted(chosen)]

    def _claim_folder(self, plan: Mapping[str, object]) -> None:
        text, file = json.dumps(plan, default=str), self.out / "plan.json"
        if file.exists() and file.read_text("utf-8") != text:
            raise InputError(f"{self.out}: it holds a study of other photographs, size or seed; choose another --out")
        write_text(file, text)


def skip(error: InputError) -> None:
    """Name the file of an `error`, and go on without it."""
    note(f"skipped: {error}")
