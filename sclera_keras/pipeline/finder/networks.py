"""The shipped finder's two networks. weights/finder has their card."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

from sclera_keras.io.parallel import cores
from sclera_keras.io.weights import WEIGHTS
from sclera_keras.pipeline.finder.outputs import SCAN_TILE
from sclera_keras.pipeline.lite.interpreter import LiteModel

NETWORKS = ("scanner", "inspector")
_FINGERPRINT_DIGITS = 16
# Galleries and keys of `periocular-aligned` record the second. The card has the measurement.
_SAME_CUTS_AS = {"ff73e7794a7d1095": "780356a344f16cbc"}


def run_network(name: str, picture: np.ndarray) -> np.ndarray:
    """Run one of `NETWORKS` on an RGB uint8 `picture` of its size. `outputs` says what it gives."""
    return _network(name).run("serving_default", image=picture[None])["outputs"][0]


@cache
def load_scanner() -> None:
    """Load the scanner now, rather than at the first scan."""
    run_network("scanner", np.zeros((SCAN_TILE, SCAN_TILE, 3), np.uint8))


@cache
def finder_fingerprint() -> str:
    """Changes with any weight of the finder, unless the new one was measured to cut where an earlier one did."""
    own = hashlib.sha256(b"".join(_file(name).read_bytes() for name in NETWORKS)).hexdigest()[:_FINGERPRINT_DIGITS]
    return _SAME_CUTS_AS.get(own, own)


@cache
def _network(name: str) -> LiteModel:
    # The inspector is so small that a second thread would only spin, on a core that the next network needs.
    threads = min(cores(), 2) if name == "scanner" else 1
    return LiteModel(_file(name).read_bytes(), _file(name), threads)


def _file(name: str) -> Path:
    return WEIGHTS / "finder" / f"{name}.tflite"
