"""Named tokens for the service. The gallery keeps their hashes, so every server that shares it sees a change."""

import hashlib
import secrets
from typing import Literal, NamedTuple, get_args

from sclera_keras.errors import DamagedFile, InputError
from sclera_keras.recogniser.gallery.enrolment import timestamp
from sclera_keras.recogniser.gallery.gallery import Gallery
from sclera_keras.recogniser.gallery.ids import normal_form
from sclera_keras.recogniser.gallery.stores import Store

Role = Literal["admin", "verify", "kiosk", "monitor"]
ROLES: tuple[Role, ...] = get_args(Role)
SETTING = "tokens"
MAX_NAME_LENGTH = 64
_PREFIX = "sclera_"  # so that a token is recognised where it leaks, and never starts with a hyphen


class NamedToken(NamedTuple):
    """What is known of a token, which is never the token itself.

    Attributes:
        name: Of the device or person that holds it.
        role: `admin`, `verify`, `kiosk` or `monitor`.
        created_at: In ISO 8601 and UTC.
    """

    name: str
    role: Role
    created_at: str


class NamedTokens:
    """A gallery's tokens. Each call reads the gallery, and may raise its errors.

    Args:
        gallery: It must exist. If it is sealed, adding and revoking need its key.
    """

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery

    def add(self, name: str, role: Role) -> str:
        """Make a token.

        Args:
            name: Up to 64 characters, for the audit log.
            role: `admin`, `verify`, `kiosk` or `monitor`.

        Returns:
            The token. It cannot be shown again.

        Raises:
            InputError: The name is taken or unfit, or there is no such role.
        """
        name = normal_form(name)
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
            raise InputError(f"a token's name is 1 to {MAX_NAME_LENGTH} characters of text, with no control characters")
        if role not in ROLES:
            raise InputError(f"a token's role is one of {', '.join(ROLES)}")
        token = _PREFIX + secrets.token_urlsafe(32)
        with self._gallery.opened(write=True) as store:
            held = self._read(store)
            if any(each.name == name for each in held.values()):
                raise InputError(f"{self._gallery.path}: a token is named {name!r}: revoke it, or choose another name")
            held[_digest(token)] = NamedToken(name, role, timestamp())
            _write(store, held)
        return token

    def revoke(self, name: str) -> None:
        """Withdraw a token. Running servers refuse it from their next request.

        Args:
            name: As given to `add`.

        Raises:
            InputError: No token has that name.
        """
        with self._gallery.opened(write=True) as store:
            held = self._read(store)
            kept = {digest: each for digest, each in held.items() if each.name != normal_form(name)}
            if kept == held:  # the name is not repeated, since it may be a token that was given by mistake
                raise InputError(f"{self._gallery.path}: no token has that name: `token list` shows the names")
            _write(store, kept)

    def find(self, offered: str) -> NamedToken | None:
        """The token whose text was `offered`, or None."""
        with self._gallery.opened() as store:
            return self._read(store).get(_digest(offered))  # the time could tell of a digest, but not of a token

    def list(self) -> list[NamedToken]:
        """Every token, oldest first."""
        with self._gallery.opened() as store:
            return [*self._read(store).values()]

    def _read(self, store: Store) -> dict[str, NamedToken]:
        """By their digests."""
        try:
            held = {digest: NamedToken(**fields) for digest, fields in store.settings().get(SETTING, {}).items()}
            if all(each.role in ROLES and isinstance(each.name, str) for each in held.values()):
                return held
        except (AttributeError, TypeError):
            pass
        raise DamagedFile(f"{self._gallery.path}: the gallery is damaged: its setting {SETTING!r} is malformed")


def _write(store: Store, held: dict[str, NamedToken]) -> None:
    store.update_settings({SETTING: {digest: each._asdict() for digest, each in held.items()}})


def _digest(token: str) -> str:
    """A token is 256 random bits, so a fast hash with no salt is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
