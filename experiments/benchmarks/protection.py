"""The speed and memory of the periocular trait, each beside a yardstick in the same run."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from sclera_keras.datasets.synthetic import Capture, Identity, render
from sclera_keras.protection.bsif import BITS, SIDE, Bsif
from sclera_keras.protection.ksh import KernelHasher

RNG = np.random.default_rng(0)
COMPARED_FILES = 1000
FITTED_IDENTITIES = 2000
SAMPLES_PER_IDENTITY = 10
DESCRIPTOR_SIZE = 10_240  # BSIF's five histograms


def best_ms(work: Callable[[], object], repeats: int) -> float:
    """The shortest time of a call, in milliseconds."""
    return 1000 * min(timeit.repeat(work, number=1, repeat=repeats))


def peak_gb(who: int) -> float:
    """The peak of resident memory so far, on Linux, of `resource.RUSAGE_SELF` or `resource.RUSAGE_CHILDREN`."""
    return resource.getrusage(who).ru_maxrss / 1e6


def bsif() -> None:
    """Time BSIF on one core, against a loop of `cv2.filter2D`."""
    descriptor = Bsif()
    grey = RNG.integers(0, 256, (SIDE, SIDE), np.uint8)
    banks = [np.ascontiguousarray(np.moveaxis(bank, -1, 0)) for bank in descriptor.banks]

    cv2.setNumThreads(1)
    with threadpool_limits(1):
        own_ms = best_ms(partial(descriptor.histograms, grey), repeats=200)
        loop_ms = best_ms(partial(_histograms_by_filter2d, grey, banks), repeats=200)
    print(f"BSIF: {own_ms:.2f} ms, filter2D {loop_ms:.2f} ms: {loop_ms / own_ms:.1f} times as fast")


def _histograms_by_filter2d(grey: np.ndarray, banks: list[np.ndarray]) -> list[np.ndarray]:
    histograms = []
    for bank in banks:
        radius = len(bank[0]) // 2
        padded = np.pad(grey, radius, "wrap").astype(np.float32)
        codes = np.zeros(grey.shape, int)
        for kernel in bank:
            response = cv2.filter2D(padded, -1, kernel)[radius:-radius, radius:-radius]
            codes = 2 * codes + (response > 0)
        histograms.append(np.bincount(codes.ravel(), minlength=2**BITS))
    return histograms


def compare() -> None:
    """Time the command, on 1,000 JPEG files of 1500x850."""
    jpegs = [render(Identity.draw(0, subject), Capture.draw(RNG, "straight")).jpeg for subject in range(5)]
    with tempfile.TemporaryDirectory() as folder:
        for number in range(COMPARED_FILES):
            Path(folder, f"{number}.jpg").write_bytes(jpegs[number % len(jpegs)])
        command = ["compare", folder, "--trait", "periocular", "--csv", f"{folder}/s.csv"]
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "sclera_keras", *command], check=True, stdout=subprocess.DEVNULL)
    print(f"compare: {time.perf_counter() - began:.0f} s, {peak_gb(resource.RUSAGE_CHILDREN):.2f} GB")


def fit() -> None:
    """Time kernel hashing of 20,000 samples of 10,240 values. Run it alone: the peak is the process's."""
    count = FITTED_IDENTITIES * SAMPLES_PER_IDENTITY
    centres = RNG.random((FITTED_IDENTITIES, DESCRIPTOR_SIZE), np.float32)
    samples = RNG.random((count, DESCRIPTOR_SIZE), np.float32)
    by_identity = samples.reshape(SAMPLES_PER_IDENTITY, FITTED_IDENTITIES, -1)
    by_identity += centres  # in place, so that no copy raises the peak
    labels = np.arange(count) % FITTED_IDENTITIES

    began = time.perf_counter()
    KernelHasher().fit(samples, labels)
    print(f"fit: {time.perf_counter() - began:.0f} s, {peak_gb(resource.RUSAGE_SELF):.2f} GB")


def main() -> None:
    """Run the parts that the command line names."""
    parts = {"bsif": bsif, "compare": compare, "fit": fit}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
