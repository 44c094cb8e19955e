"""The speed and memory of the periocular trait, each beside a yardstick in the same run."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import cv2
import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from sclera_keras.protection.bsif import SIDE, Bsif
from sclera_keras.protection.distances import nearest
from sclera_keras.protection.keyed import KeyedHasher
from sclera_keras.protection.ksh import KernelHasher
from sclera_keras.synthetic import Capture, Identity, render

RNG = np.random.default_rng(0)


def best_ms(work: Callable[[], object], repeats: int) -> float:
    return 1000 * min(timeit.repeat(work, number=1, repeat=repeats))


def peak_gb(who: int) -> float:
    return resource.getrusage(who).ru_maxrss / 1e6


def bsif() -> None:
    """One core, against a loop of cv2.filter2D."""
    ours, grey = Bsif(), RNG.integers(0, 256, (SIDE, SIDE), np.uint8)
    banks = [np.ascontiguousarray(np.moveaxis(bank, -1, 0)) for bank in ours.banks]

    def loop() -> None:
        for bank in banks:
            reach = len(bank[0]) // 2
            padded, codes = np.pad(grey, reach, "wrap").astype(np.float32), np.zeros(grey.shape, int)
            for taps in bank:
                codes = 2 * codes + (cv2.filter2D(padded, -1, taps)[reach:-reach, reach:-reach] > 0)
            np.bincount(codes.ravel(), minlength=2048)

    cv2.setNumThreads(1)
    with threadpool_limits(1):
        fast, slow = best_ms(lambda: ours.histograms(grey), 200), best_ms(loop, 200)
    print(f"BSIF: {fast:.2f} ms, filter2D {slow:.2f} ms: {slow / fast:.1f} times as fast")


def search() -> None:
    """One probe among a million templates, against faiss.IndexBinaryFlat."""
    for hasher in (KernelHasher(), KeyedHasher()):
        templates = np.frombuffer(RNG.bytes(10**6 * hasher.bits // 8), np.uint8).reshape(10**6, -1)
        index = faiss.IndexBinaryFlat(hasher.bits)
        index.add(templates)
        ours = best_ms(lambda rows=templates: nearest(rows[7], rows, 400), 20)  # type: ignore[misc]
        theirs = best_ms(lambda rows=templates, index=index: index.search(rows[7:8], 10), 20)  # type: ignore[misc]
        print(f"search, {hasher.bits} bits: {ours:.1f} ms, IndexBinaryFlat {theirs:.1f} ms: ratio {ours / theirs:.2f}")


def compare() -> None:
    """The command, on 1,000 JPEG files of 1500x850."""
    shots = [render(Identity.draw(0, subject), Capture.draw(RNG, "straight")).jpeg for subject in range(5)]
    with tempfile.TemporaryDirectory() as folder:
        for number in range(1000):
            Path(folder, f"{number}.jpg").write_bytes(shots[number % 5])
        began, command = time.perf_counter(), ["compare", folder, "--trait", "periocular", "--csv", f"{folder}/s.csv"]
        subprocess.run([sys.executable, "-m", "sclera_keras", *command], check=True, stdout=subprocess.DEVNULL)
    print(f"compare: {time.perf_counter() - began:.0f} s, {peak_gb(resource.RUSAGE_CHILDREN):.2f} GB")


def fit() -> None:
    """Kernel hashing of 20,000 samples of 10,240 values. Run it alone: the peak is the process's."""
    people, samples = RNG.random((2000, 10_240), np.float32), RNG.random((20_000, 10_240), np.float32)
    samples.reshape(10, 2000, -1)[:] += people
    began = time.perf_counter()
    KernelHasher().fit(samples, np.arange(20_000) % 2000)
    print(f"fit: {time.perf_counter() - began:.0f} s, {peak_gb(resource.RUSAGE_SELF):.2f} GB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (bsif, search, compare, fit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        parts[name]()
