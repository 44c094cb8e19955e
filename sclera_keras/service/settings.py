"""What a service is started with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sclera_keras.errors import InputError
from sclera_keras.io.parallel import cores
from sclera_keras.recogniser.attempt import MAX_IN_ATTEMPT
from sclera_keras.recogniser.gallery.failures import Backoff
from sclera_keras.recogniser.gallery.throttle import Allowance
from sclera_keras.service.access import Tokens


@dataclass(frozen=True)
class Limits:
    """Past the first three a request gets 413, and past the others 503 or 408.

    Attributes:
        megabytes: Of one request.
        files: In one request.
        megapixels: Of all its files. A video counts as the twelve frames that are held of it.
        waiting: Requests that are uploading or queued, besides those being worked on.
        megabytes_held: Of all those requests. One request alone is never refused for it.
        upload_seconds: For a request's body to arrive.
        queue_seconds: For its turn to come after that.
    """

    megabytes: float = 64
    files: int = MAX_IN_ATTEMPT
    megapixels: float = 240
    waiting: int = 64
    megabytes_held: float = 512
    upload_seconds: float = 60
    queue_seconds: float = 15


class SampleEye(NamedTuple):
    """A rendered eye that the page offers."""

    name: str  # in its address
    label: str  # what the page calls it
    use: str  # `enroll`; `verify`, which also offers it to identify; or `living`, a frame for a challenge
    id: str  # to try it with
    jpeg: bytes
    target: tuple[int, int] | None = None  # that a `living` one looks at


@dataclass(frozen=True)
class Settings:
    """How a service behaves.

    Attributes:
        tokens: Who may call, besides the holders of the gallery's named tokens.
        threshold: In place of the gallery's own.
        origins: Other sites whose pages may call, such as `https://app.example.com`.
        audit_log: A file to append to. By default, standard error.
        threads: How many requests are worked on at once.
        limits: On requests.
        backoff: After failures against one ID.
        samples: For a demonstration.
        allowance: Of each token's challenges that end in no match.

    Raises:
        InputError: An origin is not a scheme and a host.
    """

    tokens: Tokens
    threshold: float | None = None
    origins: Sequence[str] = ()
    audit_log: Path | None = None
    threads: int = field(default_factory=cores)
    limits: Limits = field(default_factory=Limits)
    backoff: Backoff = field(default_factory=Backoff)
    samples: Sequence[SampleEye] = field(default=(), repr=False)
    allowance: Allowance = field(default_factory=Allowance)

    def __post_init__(self) -> None:
        origins = [origin.lower().removesuffix("/") for origin in self.origins]
        for origin in origins:
            if not re.fullmatch(r"[a-z][a-z0-9+.-]*://[^/*\s@?#]+", origin):
                raise InputError(f"an origin is a scheme and a host, such as https://app.example.com, not {origin!r}")
        object.__setattr__(self, "origins", tuple(origins))
