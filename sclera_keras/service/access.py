"""The two tokens that a service may be started with, beside those that its gallery names."""

import hashlib
import hmac
import os
import secrets
from dataclasses import dataclass
from typing import Literal, Self

from sclera_keras.errors import InputError

ADMIN_VARIABLE = "SCLERA_KERAS_ADMIN_TOKEN"
VERIFY_VARIABLE = "SCLERA_KERAS_VERIFY_TOKEN"
SOUND_LENGTH = 16  # characters


@dataclass(frozen=True, repr=False)
class Tokens:
    """A service's own tokens, which work beside its gallery's named ones. An empty token lets nobody in.

    Attributes:
        admin: May do everything.
        verify: May check, draw challenges and verify, and learns no score and no ID.

    Raises:
        InputError: The two are the same, or one could not be sent in a header.
    """

    admin: str = ""
    verify: str = ""

    def __post_init__(self) -> None:
        if self.admin and self.admin == self.verify:
            raise InputError("the admin token and the verify token must differ")
        if not all(token.isascii() and token.isprintable() for token in (self.admin, self.verify)):
            raise InputError("a token is one line of ASCII characters")

    def __bool__(self) -> bool:
        return bool(self.admin or self.verify)

    @classmethod
    def from_environment(cls) -> Self:
        """Read `SCLERA_KERAS_ADMIN_TOKEN` and `SCLERA_KERAS_VERIFY_TOKEN`."""
        return cls(*(os.environ.get(name, "").strip() for name in (ADMIN_VARIABLE, VERIFY_VARIABLE)))

    @classmethod
    def new(cls) -> Self:
        """A random admin token."""
        return cls(admin=secrets.token_urlsafe(24))

    @property
    def are_short(self) -> bool:
        """Whether one could be guessed."""
        return any(0 < len(token) < SOUND_LENGTH for token in (self.admin, self.verify))

    def role_of(self, offered: str) -> Literal["admin", "verify"] | None:
        """What an `offered` token may do. Both are always compared, in constant time."""
        is_admin, is_verify = (_are_same(offered, token) for token in (self.admin, self.verify))
        return "admin" if is_admin else "verify" if is_verify else None


def _are_same(offered: str, token: str) -> bool:
    """By their digests, so that the time does not tell the token's length."""
    digests = (hashlib.sha256(each.encode()).digest() for each in (offered, token))
    return hmac.compare_digest(*digests) and bool(token)
