"""The key of a sealed gallery. It is only a secret, so it suits any trait, and is quick to load."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Union

import numpy as np

from sclera_keras.errors import DamagedFile, check_format
from sclera_keras.io.files import write_arrays
from sclera_keras.protection.secret import SECRET_BYTES, new_secret

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

SEALED = "sealed"
FORMAT = 3  # of a key file. Formats 1 and 2 hold hashes.

AnyKey = Union["Key", "SealingKey"]


@dataclass(frozen=True)
class SealingKey:
    """Encrypts a gallery's templates. `SealingKey()` draws a new one, and `Key.load` reads one from its file.

    Attributes:
        secret: 32 random bytes.
    """

    secret: bytes = field(default_factory=new_secret, repr=False)

    scheme = SEALED

    @cached_property
    def fingerprint(self) -> str:
        """16 hexadecimal digits, by which a gallery knows its key."""
        return hashlib.sha256(SEALED.encode() + self.secret).hexdigest()[:16]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that its owner alone can read.

        Args:
            path: A new file. An existing one is never replaced, since a gallery may need it.

        Raises:
            InputError: The file exists.
            WriteError: It cannot be written.
        """
        header = np.array(json.dumps({"format": FORMAT, "scheme": SEALED}))
        write_arrays(Path(path), {"header": header, "secret": np.frombuffer(self.secret, np.uint8)}, secret=True)


def sealing_key_in(path: Path, arrays: Mapping[str, np.ndarray]) -> SealingKey | None:
    """The key in a key file's `arrays`. None if it is of another scheme."""
    try:
        header = json.loads(str(arrays["header"]))
        scheme, file_format, secret = header["scheme"], header["format"], arrays["secret"].tobytes()
    except (KeyError, TypeError, ValueError):
        return None
    if scheme != SEALED:
        return None
    check_format(path, "key", file_format, FORMAT)
    if len(secret) != SECRET_BYTES:
        raise DamagedFile(f"{path}: not a key file, or a damaged one")
    return SealingKey(secret)
