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
    """Draw a secret.

    Returns:
        `SECRET_BYTES` bytes from the operating system.
    """
    return secrets.token_bytes(SECRET_BYTES)


def stream(secret: bytes, purpose: str, length: int) -> bytes:
    """Expand a secret, as SHAKE-256 of HMAC-SHA-256(secret, purpose).

    Args:
        secret: `SECRET_BYTES` bytes.
        purpose: What the bytes are for. Each purpose has an independent stream.
        length: How many bytes to give.

    Returns:
        The start of the stream.

    Raises:
        InputError: The secret is not bytes, or has another length.
    """
    if not isinstance(secret, bytes) or len(secret) != SECRET_BYTES:
        raise InputError(f"a secret is {SECRET_BYTES} bytes")
    seed = hmac.digest(secret, purpose.encode(), "sha256")
    return hashlib.shake_256(seed).digest(length)


def signs(secret: bytes, purpose: str, count: int) -> np.ndarray:
    """Draw a sign from each bit of the `stream`, highest bit first.

    Args:
        secret: As for `stream`.
        purpose: As for `stream`.
        count: How many signs to give.

    Returns:
        float32 (count,): +1 for a set bit, and −1 for a clear one.

    Raises:
        InputError: As for `stream`.
    """
    packed = np.frombuffer(stream(secret, purpose, math.ceil(count / 8)), np.uint8)
    bits = np.unpackbits(packed, count=count)
    return np.array([-1, 1], np.float32)[bits]


def permutation(secret: bytes, purpose: str, count: int) -> np.ndarray:
    """Draw an order: the one that sorts the first `count` big-endian 64-bit words of the `stream`.

    Args:
        secret: As for `stream`.
        purpose: As for `stream`.
        count: How many things to put in order.

    Returns:
        int (count,), holding each of 0 to `count` − 1 once.

    Raises:
        InputError: As for `stream`.
    """
    words = np.frombuffer(stream(secret, purpose, _SORT_KEY.itemsize * count), _SORT_KEY)
    return np.argsort(words, kind="stable")
