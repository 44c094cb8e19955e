"""Whole processes: their time with start-up, and their peak of resident memory. Linux only."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from experiments.benchmarks.close_ups.trials import Row
from experiments.benchmarks.speed.material import EYE_ID, Material

_PROGRAM = ("-m", "sclera_keras")
_BASELINE = ("-c", "import numpy, cv2, scipy.special")
_REPEATS = 7
_CALLS = """
import sys
from sclera_keras import Recogniser

gallery, eye_id, file, calls = sys.argv[1:]
door = Recogniser(gallery)
for _ in range(int(calls)):
    assert door.verify(eye_id, file)
"""


class Usage(NamedTuple):
    """What one process took."""

    seconds: float
    peak_mb: float


def run_python(*arguments: object) -> Usage:
    """Run Python with these arguments, and exit if it fails."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak_mb = 0.0
    while process.poll() is None:  # a child's own high-water mark would begin at this process's
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                peak_mb = int(line.split()[1]) * 1024 / 1e6
        time.sleep(0.005)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, arguments))} failed")
    return Usage(time.perf_counter() - began, peak_mb)


def shell(material: Material) -> Iterator[Row]:
    """One `verify` from the shell, over importing NumPy, OpenCV and `scipy.special`."""
    verify = (*_PROGRAM, "verify", material.gallery, EYE_ID, material.close_up)
    for name, arguments, repeats in (
        ("verify", verify, _REPEATS),
        ("verify --runtime tensorflow", (*verify, "--runtime", "tensorflow"), 1),
        ("--help", (*_PROGRAM, "--help"), _REPEATS),
    ):
        ours, baseline = np.median([(run_python(*arguments), run_python(*_BASELINE)) for _ in range(repeats)], axis=0)
        yield _row(name, Usage(*ours)) | {"ratio": f"{ours[0] / baseline[0]:.1f}"}


def batches(material: Material) -> Iterator[Row]:
    """`segment` on folders."""
    largest = material.jpeg("largest", material.enlarged(6000, 8000))
    for file, size, count in ((largest, "48 megapixels", 8), *((material.close_up, "3000x1700", n) for n in (10, 100))):
        usage = run_python(*_PROGRAM, "segment", material.copies(file, count), "--out", material.scratch / "out")
        yield _row(f"segment, {count} photographs of {size}", usage)


def many_calls(material: Material, calls: int) -> Iterator[Row]:
    """One process that makes so many `calls`, beside one that makes a hundredth of them."""
    for count in (calls // 100, calls):
        usage = run_python("-c", _CALLS, material.gallery, EYE_ID, material.close_up, count)
        yield _row(f"{count:,} calls of verify", usage)


def _row(name: str, usage: Usage) -> Row:
    return {"process": name, "seconds": f"{usage.seconds:.2f}", "peak MB": round(usage.peak_mb)}
