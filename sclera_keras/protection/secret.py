"""Randomness from a 256-bit secret, by standard constructions, so that no library's upgrade can change a template."""

import hashlib
import hmac
import secrets

import numpy as np

from sclera_keras.errors import InputError

SECRET_BYTES = 32


def new_secret() -> bytes:
    """From the operating system."""
    return secrets.token_bytes(SECRET_BYTES)


def stream(secret: bytes, purpose: str, length: int) -> bytes:
    """SHAKE-256 of HMAC-SHA-256(secret, purpose): independent bytes for each purpose."""
    if not isinstance(secret, bytes) or len(secret) != SECRET_BYTES:
        raise InputError(f"a secret is {SECRET_BYTES} bytes")
    return hashlib.shake_256(hmac.digest(secret, purpose.encode(), "sha256")).digest(length)


def signs(secret: bytes, purpose: str, count: int) -> np.ndarray:
    """float32 +1 or −1 for each bit of the stream, highest bit first."""
    bits = np.unpackbits(np.frombuffer(stream(secret, purpose, -(-count // 8)), np.uint8), count=count)
    return np.array([-1, 1], np.float32)[bits]


def permutation(secret: bytes, purpose: str, count: int) -> np.ndarray:
    """The order that sorts `count` big-endian 64-bit words of the stream."""
    return np.argsort(np.frombuffer(stream(secret, purpose, 8 * count), ">u8"), kind="stable")
