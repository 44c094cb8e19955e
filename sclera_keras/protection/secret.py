"""Randomness from a 256-bit secret, by standard constructions, so that no library's upgrade can change a template."""

import hashlib
import hmac
import math
import secrets

import numpy as np

from sclera_keras.errors import InputError

SECRET_BYTES = 32
_SORT_KEY = np.dtype(">u8")


def new_secret() -> bytes:
    """Draw a secret from the operating system."""
    return secrets.token_bytes(SECRET_BYTES)


def stream(secret: bytes, purpose: str, length: int) -> bytes:
    """Expand a secret, as SHAKE-256 of HMAC-SHA-256(secret, purpose). Each `purpose` has an independent stream."""
    if not isinstance(secret, bytes) or len(secret) != SECRET_BYTES:
        raise InputError(f"a secret is {SECRET_BYTES} bytes")
    seed = hmac.digest(secret, purpose.encode(), "sha256")
    return hashlib.shake_256(seed).digest(length)


def signs(secret: bytes, purpose: str, count: int) -> np.ndarray:
    """float32 (count,): +1 for each set bit of the `stream` and −1 for each clear one, highest bit first."""
    packed = np.frombuffer(stream(secret, purpose, math.ceil(count / 8)), np.uint8)
    bits = np.unpackbits(packed, count=count)
    return np.array([-1, 1], np.float32)[bits]


def permutation(secret: bytes, purpose: str, count: int) -> np.ndarray:
    """The order that sorts the first `count` big-endian 64-bit words of the `stream`."""
    words = np.frombuffer(stream(secret, purpose, _SORT_KEY.itemsize * count), _SORT_KEY)
    return np.argsort(words, kind="stable")
