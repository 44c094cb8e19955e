"""What may be an ID. A new one is trimmed and in Unicode's composed form (NFC), so that one name has one spelling.

A gallery may also hold IDs in other spellings. Each is still reached by its exact text.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import product

from sclera_keras.errors import InvalidId
from sclera_keras.recogniser.gallery.stores import Store

MAX_ID_LENGTH = 256
_NEVER_STORED = re.compile("[\x00-\x1f\ud800-\udfff]")
_NOT_IN_NEW = re.compile("[\x7f-\x9f]")  # DEL and the C1 controls
_INVISIBLE_ENDS = re.compile(r"\A[\s\u200b\u200e\u200f\ufeff]+|[\s\u200b\u200e\u200f\ufeff]+\Z")
_RULE = f"an ID is 1 to {MAX_ID_LENGTH} characters of text, with no control characters"


def check_id(eye_id: str) -> None:
    """Raise `InvalidId` for what no gallery can hold."""
    if not isinstance(eye_id, str) or len(eye_id) > MAX_ID_LENGTH or _NEVER_STORED.search(eye_id) or not eye_id.strip():
        raise InvalidId(_RULE)


def normal_form(eye_id: str) -> str:
    """The spelling that all look-alikes of an ID share."""
    return unicodedata.normalize("NFC", _INVISIBLE_ENDS.sub("", eye_id))


def new_id(eye_id: str) -> str:
    """The ID that a gallery stores for this text. Raises `InvalidId` if it is unfit for a new one."""
    check_id(eye_id)
    if _NOT_IN_NEW.search(eye_id):
        raise InvalidId(_RULE)
    normal = normal_form(eye_id)
    check_id(normal)
    return normal


def other_spellings(eye_id: str) -> list[str]:
    """The usual look-alikes: composed or not, with or without a stray space. Each can be looked up in an index."""
    forms = (unicodedata.normalize(form, normal_form(eye_id)) for form in ("NFC", "NFD"))
    spellings = dict.fromkeys(map("".join, product(("", " "), forms, ("", " "))))
    return [spelling for spelling in spellings if spelling != eye_id]


def look_up(store: Store, text: str, discreet: bool = False) -> str:
    """The stored ID that a text stands for, or else the ID that it would get.

    If it could stand for several, this raises `InvalidId`, or if it is `discreet` gives one that is not enrolled.
    """
    if store.numbers_of(text):
        return text
    normal = new_id(text)
    found = [other for other in other_spellings(text) if store.numbers_of(other)]
    if len(found) > 1 and not discreet:
        raise InvalidId(f"that ID could mean {spelt_out(found)}: give one of them exactly")
    return found[0] if len(found) == 1 else text if found else normal


def among(text: str, ids: Collection[str]) -> str | None:
    """The one of `ids` that a text stands for, if there is just one."""
    found = [text] if text in ids else [other for other in other_spellings(text) if other in ids]
    return found[0] if len(found) == 1 else None


def look_alikes(ids: Iterable[str]) -> list[list[str]]:
    """Each set of `ids` that differ only in their spelling, or in characters that do not show."""
    by_appearance = defaultdict(list)
    for eye_id in ids:
        by_appearance[normal_form(_NOT_IN_NEW.sub("", eye_id))].append(eye_id)
    return [alike for alike in by_appearance.values() if len(alike) > 1]


def spelt_out(ids: Iterable[str]) -> str:
    """With escapes, so that look-alikes can be told apart in a message."""
    return " and ".join(map(ascii, ids))
