"""Setting systems beside the papers, in one call."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from sclera_keras.benchmarking.bench import Bench
from sclera_keras.benchmarking.options import Options
from sclera_keras.benchmarking.reports.report import Report
from sclera_keras.benchmarking.systems.system import named_systems
from sclera_keras.benchmarking.tasks import masks, periocular, recognition
from sclera_keras.errors import InputError, InputWarning
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.training.runs import reraise

_PROTOCOLS = {"sclera": masks.run, "vessels": masks.run, "recognition": recognition.run, "periocular": periocular.run}


def benchmark(
    task: str,
    data: str | os.PathLike[str],
    systems: Iterable[Any] | Mapping[str, Any],
    out: str | os.PathLike[str],
    *,
    progress: Progress = silently,
    on_error: Callable[[InputError], None] = reraise,
    **options: Any,
) -> Report:
    """Run a paper's protocol for each system, and write a report. The same call again resumes.

    Args:
        task: `sclera`, `vessels`, `recognition` or `periocular`.
        data: A dataset's folder or manifest.
        systems: By name, or in a list. Each is a `System`, or whatever one takes as its `method`.
        out: The report's folder. Its page and its `.cache` hold photographs and templates.
        progress: Reports on each batch.
        on_error: Is given each photograph or mask that cannot be read. If it returns, every system goes without it.
        **options: The fields of `Options`, such as `split` and `seed`.

    Returns:
        The figures. Each of its `warnings` is also given as an `InputWarning`.

    Raises:
        InputError: The task, the data, a system or an option cannot be used.
        WriteError: A file cannot be written.

    Example:
        >>> print(benchmark("sclera", "SBVPI/", {"mine": model, "robust": "robust", "USS": "uss"}, "report/"))
    """
    if isinstance(systems, str):
        systems = [systems]
    named = named_systems(systems)
    bench = Bench.open(task, Path(data), Options(**options), Path(out), progress, on_error)
    report = Report(bench.setup(), _PROTOCOLS[task](bench, named))
    split_file = Path(out, "split.csv")
    if not (
        bench.options.split and split_file.exists() and split_file.resolve() == Path(bench.options.split).resolve()
    ):
        bench.split.write(split_file, bench.root)
    report.write(Path(out))
    for warning in report.warnings:
        warnings.warn(warning, InputWarning, stacklevel=2)
    return report
