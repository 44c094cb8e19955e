"""What every task works with: the split, the options, and a cache on disk, by which a run resumes."""

import hashlib
import os
import platform
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from sclera_keras import __version__
from sclera_keras.benchmarking.figures.results import Setup
from sclera_keras.datasets import Record, read_dataset
from sclera_keras.datasets.layouts import root_of
from sclera_keras.datasets.paper_splits import FEWEST_SUBJECTS, labelled_for_task, split_of
from sclera_keras.datasets.split_files import Split
from sclera_keras.datasets.synthetic.dataset import is_rendered
from sclera_keras.errors import DamagedFile, InputError
from sclera_keras.io import images
from sclera_keras.io.files import read_arrays, replacing
from sclera_keras.io.parallel import Progress, cores, each_file, ordered_map
from sclera_keras.pipeline.agt import check_window
from sclera_keras.pipeline.presets import DEFAULT_PRESET

Arrays = dict[str, np.ndarray]
Item = TypeVar("Item")
Result = TypeVar("Result")

WHOLE = "all"  # in place of a split file
_TIMED = 3  # photographs


@dataclass(frozen=True)
class Options:
    """How a benchmark is run. Each task reads those that concern it.

    Attributes:
        split: A split file, or `all` to test on everything. By default, the paper's split for the task.
        seed: Of the split, the templates, the keys and the resampling.
        preset: Supplies the stages that a system does not: the sclera around a vessel method, the vessels under a
            matcher.
        mask_class: Sclera and vessels: the class to take from true masks that have several, such as `1` or `red`.
        agt_window: Vessels: the odd side of AGT's neighbourhood, or 0 for none. By default, each preset's own, and 151
            for any other grey map.
        refusals: Recognition and periocular: let a system refuse a poor photograph. The papers score all of them.
        repeats: Of the templates' draw, or of a hash's key.
        templates: Recognition: how many are drawn for each eye.
        apart: Recognition: a photograph that is in a template never probes.
        enroll: Periocular: how many of an eye's photographs enrol, in each spectrum.
        kernels: Periocular: the distances of `ksh` to choose among, on the split's training part.
        bits: Likewise, its lengths.
        anchors: Likewise, its numbers of anchors.
        filters: Periocular: a folder of the BSIF authors' filters.

    Raises:
        InputError: A number is out of range.
    """

    split: str | os.PathLike[str] | None = None
    seed: int = 0
    preset: str | os.PathLike[str] = DEFAULT_PRESET
    mask_class: str | None = None
    agt_window: int | None = None
    refusals: bool = True
    repeats: int = 5
    templates: int = 1
    apart: bool = False
    enroll: int = 4
    kernels: Sequence[str] = ("hamming",)
    bits: Sequence[int] = (256,)
    anchors: Sequence[int] = (100,)
    filters: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if min(self.repeats, self.templates, self.enroll) < 1:
            raise InputError("`repeats`, `templates` and `enroll` must be at least 1")
        check_window(self.agt_window or 0)


@dataclass
class Bench:
    """One task on one dataset. `open` makes it."""

    task: str
    data: Path  # the dataset's folder or manifest
    options: Options
    cache: Path  # only its owner may read it, since it holds templates
    progress: Progress
    split: Split  # the readable photographs that have what the task needs
    split_rule: str  # where the split came from
    skipped: list[str] = field(default_factory=list)  # a message for each photograph that cannot be read

    @classmethod
    def open(
        cls,
        task: str,
        data: Path,
        options: Options,
        out: Path,
        progress: Progress,
        on_error: Callable[[InputError], None],
    ) -> "Bench":
        """Read and divide the dataset. A bad file is given to `on_error`, and is left out for every system."""
        labelled = labelled_for_task(
            task, [record.with_class(task, options.mask_class) for record in read_dataset(data)]
        )
        is_indivisible = options.split is None and len({record.subject for record in labelled}) <= FEWEST_SUBJECTS
        if options.split == WHOLE or is_indivisible:
            split, rule = Split([], [], labelled), "every photograph is tested"
        else:
            split = split_of(task, data, options.split, options.seed, options.mask_class)
            rule = f"from {Path(options.split).name}" if options.split else "drawn in the paper's proportions"
        bench = cls(task, data, options, out / ".cache", progress, split, rule)
        bench.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        checked = split.test + split.validation + (split.training if task == "periocular" else [])
        bad = set()
        # Read to the end first: `on_error` may raise, and its traceback would keep the threads alive.
        results = list(progress(each_file(bench._check, checked), len(checked), "Checking the dataset"))
        for record, result in zip(checked, results, strict=True):
            if isinstance(result, InputError):
                on_error(result)
                bench.skipped.append(str(result))
                bad.add(record)
        bench.split = Split(*([record for record in part if record not in bad] for part in split))
        if not bench.split.test:
            raise InputError(f"{data}: no test photograph can be used for {task}")
        return bench

    @property
    def root(self) -> Path:
        """The folder that the dataset's paths are below."""
        return root_of(self.data)

    @property
    def photographs(self) -> list[Path]:
        """Those of every part of the split."""
        return [record.path for part in self.split for record in part]

    def cached(self, key: object, compute: Callable[[], Arrays], *records: Record) -> Arrays:
        """What `compute` gives, or gave earlier for the same `key` and files. A key of None is never cached."""
        if key is None:
            return compute()
        file = self.place(key, *records).with_suffix(".npz")
        try:
            if file.exists():
                return read_arrays(file)
        except DamagedFile:  # as after a power cut
            pass
        arrays = compute()
        with replacing(file, durable=False) as draft:
            np.savez_compressed(draft, allow_pickle=False, **arrays)
        return arrays

    def place(self, key: object, *records: Record) -> Path:
        """A path in the cache that changes with the `key`, the files of the `records` and the package's version."""
        source = repr((__version__, key, [record.file_stamps() for record in records]))
        digest = hashlib.sha256(source.encode()).hexdigest()
        return self.cache / digest[:2] / digest[2:26]

    def each(self, work: Callable[[Item], Result], items: Sequence[Item], doing: str, threaded: bool) -> list[Result]:
        """Do some `work` on each item, and report progress. A user's function is never `threaded`."""
        return list(self.progress(ordered_map(work, items) if threaded else map(work, items), len(items), doing))

    def seconds(self, key: object, work: Callable[[np.ndarray], object]) -> float:
        """The median time of some `work` on a decoded test photograph, once it is warm. `key` is as for `cached`."""
        records = self.split.test[:_TIMED]

        def measure() -> Arrays:
            times = []
            for record in (records[0], *records):
                pixels = images.read_image(record.path)
                began = time.perf_counter()
                work(pixels)
                times.append(time.perf_counter() - began)
            return {"seconds": np.array(np.median(times[1:]))}

        return float(self.cached(key and ("seconds", key), measure, *records)["seconds"])

    def setup(self) -> Setup:
        """What the report says of the data and the machine."""
        parts = {
            part: {"subjects": list(dict.fromkeys(record.subject for record in records)), "photographs": len(records)}
            for part, records in self.split._asdict().items()
        }
        versions = {"python": platform.python_version(), "sclera_keras": __version__, "opencv": cv2.__version__}
        for name in ("keras", "tensorflow", "ai-edge-litert", "numpy", "scikit-learn"):
            with suppress(PackageNotFoundError):
                versions[name] = version(name)
        return Setup(
            task=self.task,
            dataset=self.data.resolve().name,
            is_rendered=any(map(is_rendered, self.split.test[0].path.absolute().parents)),
            seed=self.options.seed,
            split_rule=self.split_rule,
            split=parts,
            versions=versions,
            cores=cores(),
            skipped=self.skipped,
        )

    def _check(self, record: Record) -> Arrays:
        def read() -> Arrays:
            shape = images.read_image(record.path).shape
            if self.task in record.masks:
                record.read_mask(self.task, shape)
            return {"shape": np.array(shape)}

        return self.cached(("readable", self.task, record.masks.get(self.task)), read, record)
