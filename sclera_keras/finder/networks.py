"""The shipped finder's two networks. weights/finder has their card."""

import hashlib
from functools import cache
from importlib import resources

import numpy as np

from sclera_keras.litert import LiteFunction

NETWORKS = ("scanner", "inspector")
_FINGERPRINT_DIGITS = 16


def run_network(name: str, picture: np.ndarray) -> np.ndarray:
    """Run one of `NETWORKS` on an RGB uint8 `picture` of its size. `outputs` says what it gives."""
    return _network(name)(image=picture[None].astype(np.float32))["outputs"][0]


@cache
def finder_fingerprint() -> str:
    """Changes with any weight of the finder."""
    return hashlib.sha256(b"".join(map(_content, NETWORKS))).hexdigest()[:_FINGERPRINT_DIGITS]


@cache
def _network(name: str) -> LiteFunction:
    return LiteFunction(_content(name))


def _content(name: str) -> bytes:
    return (resources.files("sclera_keras.weights") / "finder" / f"{name}.tflite").read_bytes()
