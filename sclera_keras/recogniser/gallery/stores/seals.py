"""What a store does to rows and settings on their way in and out. docs/formats.md gives a sealed gallery's bytes."""

import hashlib
import hmac
import json
import os
import secrets
from collections.abc import Mapping
from typing import Any, NoReturn

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from sclera_keras.errors import DamagedFile, WrongKey
from sclera_keras.protection.sealing import SEALED, SealingKey
from sclera_keras.protection.secret import SECRET_BYTES, stream
from sclera_keras.recogniser.gallery.stores.rows import Row, Summary
from sclera_keras.traits import Template

SEAL = "seal"  # a setting: the gallery's salt, and the signature of the other settings
UNWIPED = "unwiped"  # a setting, from an erasure until its file has been rebuilt. That takes no key, so it is unsigned.
MARK = b"seal"  # begins each encrypted value
_NONCE_BYTES = 12
_START = len(MARK) + _NONCE_BYTES  # of the ciphertext
_OWNER_BYTES = 8


class Seal:
    """Leaves everything as it is: for a gallery that is not sealed, and for copying any."""

    def close(self, number: int, row: Row) -> Row:
        """A row as it is stored."""
        return row

    def open(self, number: int, row: Row) -> Row:
        """Undo `close`."""
        return row

    def open_summary(self, number: int, summary: bytes) -> Summary:
        """Undo `close` for the summary alone."""
        return number, summary, 0

    def check(self, settings: Mapping[str, Any]) -> None:
        """Raise `DamagedFile` if the stored `settings` were changed without the key."""

    def signature(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The further settings that must be stored with these."""
        return {}


class MissingKey(Seal):
    """A sealed gallery without its key. It can be listed, and erased from."""

    def __init__(self, refusal: WrongKey) -> None:
        self._refusal = refusal

    def _refuse(self, *_: object) -> NoReturn:
        raise self._refusal

    close = open = open_summary = signature = _refuse  # type: ignore[assignment]


class KeySeal(Seal):
    """AES-256-GCM for rows and HMAC-SHA-256 for settings, under keys drawn from `key` and one gallery's `salt`."""

    def __init__(self, gallery: object, key: SealingKey, salt: str | None = None) -> None:
        self.record = {"protect": SEALED, "key": key.fingerprint}
        self._gallery = gallery  # for messages
        self._salt = secrets.token_hex(16) if salt is None else salt
        self._cipher = AESGCM(stream(key.secret, f"sealed rows {self._salt}", SECRET_BYTES))
        self._signing_key = stream(key.secret, f"sealed settings {self._salt}", SECRET_BYTES)

    def close(self, number: int, row: Row) -> Row:
        owner = hashlib.sha256(row.id.encode()).digest()[:_OWNER_BYTES]
        summary = self._encrypt(owner + row.template.summary, b"%d" % number)
        detail = self._encrypt(row.template.detail, _place(number, row, summary))
        return row._replace(template=Template(summary, detail))

    def open(self, number: int, row: Row) -> Row:
        try:
            summary = self._decrypt(row.template.summary, b"%d" % number)[_OWNER_BYTES:]
            detail = self._decrypt(row.template.detail, _place(number, row, row.template.summary))
        except InvalidTag:
            raise self._damaged(f"template {number}, under {row.id!r:.80}, was altered or moved") from None
        return row._replace(template=Template(summary, detail))

    def open_summary(self, number: int, summary: bytes) -> Summary:
        try:
            opened = self._decrypt(summary, b"%d" % number)
        except InvalidTag:
            raise self._damaged(f"template {number} was altered or moved") from None
        return number, opened[_OWNER_BYTES:], int.from_bytes(opened[:_OWNER_BYTES], signed=True)

    def has_signed(self, settings: Mapping[str, Any]) -> bool:
        """Whether the `settings` are as this key left them, whichever key they name."""
        ours, theirs = (json.dumps(each.get(SEAL)) for each in (self.signature(settings), settings))
        return hmac.compare_digest(ours, theirs)

    def is_named_in(self, settings: Mapping[str, Any]) -> bool:
        """Whether the `settings` say that this is their key."""
        return self.record.items() <= settings.items()

    def check(self, settings: Mapping[str, Any]) -> None:
        if settings and not (self.is_named_in(settings) and self.has_signed(settings)):
            raise self._damaged("its settings or tokens were changed without the key")

    def signature(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        signed = {name: value for name, value in settings.items() if name not in (SEAL, UNWIPED)} | self.record
        tag = hmac.digest(self._signing_key, json.dumps(signed, sort_keys=True).encode(), "sha256")
        return {**self.record, SEAL: f"{self._salt}:{tag.hex()}"}

    def _encrypt(self, content: bytes, place: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return MARK + nonce + self._cipher.encrypt(nonce, content, place)

    def _decrypt(self, stored: bytes, place: bytes) -> bytes:
        if len(stored) < _START or not stored.startswith(MARK):
            raise InvalidTag
        return self._cipher.decrypt(stored[len(MARK) : _START], memoryview(stored)[_START:], place)

    def _damaged(self, cause: str) -> DamagedFile:
        return DamagedFile(f"{self._gallery}: the gallery is damaged: {cause}")


def salt_in(settings: Mapping[str, Any]) -> str:
    """That of a sealed gallery's stored `settings`. Empty if it has none."""
    seal = settings.get(SEAL)
    return seal.partition(":")[0] if isinstance(seal, str) and seal.isascii() else ""


def _place(number: int, row: Row, sealed_summary: bytes) -> bytes:
    """What a detail is bound to. The summary's nonce is part of it, so the two cannot be parted."""
    facts = [number, row.id, row.fingerprint, row.enrolled_at, row.side]
    return sealed_summary[:_START] + json.dumps(facts).encode()
