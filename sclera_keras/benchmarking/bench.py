"""What every task works with: the split, the options, and a cache on disk, by which a run resumes."""

import hashlib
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
from sclera_keras.benchmarking.options import OTHER_PEOPLE, WHOLE, Options, check_task
from sclera_keras.benchmarking.protocols.groups import Group, groups_of
from sclera_keras.benchmarking.protocols.pair_lists import PairList
from sclera_keras.datasets import Record, read_dataset
from sclera_keras.datasets.layouts import root_of
from sclera_keras.datasets.paper_splits import FEWEST_SUBJECTS, labelled_for_task, split_of
from sclera_keras.datasets.split_files import Split
from sclera_keras.datasets.synthetic.dataset import is_rendered
from sclera_keras.errors import DamagedFile, InputError
from sclera_keras.io import images
from sclera_keras.io.files import read_arrays, replacing
from sclera_keras.io.parallel import Progress, cores, each_file, ordered_map

Arrays = dict[str, np.ndarray]
Item = TypeVar("Item")
Result = TypeVar("Result")

_TIMED = 3  # photographs


@dataclass
class Bench:
    """One task on one dataset. `open` makes it."""

    task: str
    data: Path  # the dataset's folder or manifest
    options: Options
    cache: Path  # only its owner may read it, since it holds templates
    progress: Progress
    records: Sequence[Record]  # the whole dataset
    split: Split  # the readable photographs that have what the task needs
    split_rule: str  # where the split came from
    skipped: list[str] = field(default_factory=list)  # a message for each photograph that cannot be read
    listed: PairList | None = None  # the user's own pairs of test photographs, in place of the paper's protocol
    groups: Sequence[Group] = ()  # of the test photographs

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
        records = [record.with_class(task, options.mask_class) for record in read_dataset(data)]
        labelled = labelled_for_task(task, records)
        check_task(task, options)
        listed = None
        if options.pairs and options.pairs != WHOLE:
            listed = PairList.read(Path(options.pairs), root_of(data), labelled)
        split, rule = _split(task, data, options, labelled, listed)
        groups_of(split.test, options.by)  # a mistyped column is refused before the wait
        bench = cls(task, data, options, out / ".cache", progress, records, split, rule)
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
        bench.groups = groups_of(bench.split.test, options.by)
        if options.pairs:
            bench.listed = listed.among(bench.split.test) if listed else PairList.of_all(bench.split.test)
        return bench

    @property
    def is_between_people(self) -> bool:
        """Whether a person's other eye is no impostor."""
        return self.options.impostors == OTHER_PEOPLE

    @property
    def is_rendered(self) -> bool:
        """Whether the eyes are."""
        return any(map(is_rendered, self.split.test[0].path.absolute().parents))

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
        labelled = set(labelled_for_task(self.task, self.records))
        return Setup(
            task=self.task,
            dataset=self.data.resolve().name,
            is_rendered=self.is_rendered,
            seed=self.options.seed,
            split_rule=self.split_rule,
            split=parts,
            versions=versions,
            cores=cores(),
            skipped=self.skipped,
            unlabelled=[record.name_below(self.root) for record in self.records if record not in labelled],
        )

    def pairing(self) -> dict[str, object]:
        """What the report says of who met whom."""
        pairs = self.options.pairs
        return {
            "eyes": len({record.identity for record in self.split.test}),
            "pairs": pairs and (WHOLE if pairs == WHOLE else Path(pairs).name),
            "impostors": self.options.impostors,
            "refusals": self.options.refusals,
        }

    def _check(self, record: Record) -> Arrays:
        def read() -> Arrays:
            shape = images.read_image(record.path).shape
            if self.task in record.masks:
                record.read_mask(self.task, shape)
            return {"shape": np.array(shape)}

        return self.cached(("readable", self.task, record.masks.get(self.task)), read, record)


def _split(
    task: str, data: Path, options: Options, labelled: list[Record], listed: PairList | None
) -> tuple[Split, str]:
    """With a few words on where it came from. A list of pairs says which photographs are tested."""
    if listed and not listed.photographs:
        raise InputError(f"{options.pairs}: it makes no pair")
    if listed and options.split in (None, WHOLE):
        return Split([], [], listed.photographs), "the photographs of the listed pairs are tested"
    is_indivisible = options.split is None and len({record.subject for record in labelled}) <= FEWEST_SUBJECTS
    if options.split == WHOLE or is_indivisible:
        return Split([], [], labelled), "every photograph is tested"
    split = split_of(task, data, options.split, mask_class=options.mask_class)
    if listed:
        if untested := set(listed.photographs) - set(split.test):
            path = min(record.path for record in untested)
            raise InputError(f"{options.pairs}: it lists {path}, which is no test photograph of {options.split}")
        split = split._replace(test=listed.photographs)
    return split, f"from {Path(options.split).name}" if options.split else "drawn in the paper's proportions"
