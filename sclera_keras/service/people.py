"""What the admin does to those who are enrolled, as plain calls that block."""

import math
import re
import unicodedata
from typing import Any

from sclera_keras.recogniser.gallery import Gallery
from sclera_keras.recogniser.gallery.ids import normal_form
from sclera_keras.service import schemas
from sclera_keras.service.callers import Callers
from sclera_keras.service.locks import Locks
from sclera_keras.service.problems import Problem

# Letters that Unicode does not take apart.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "\u2019": "'"})


class People:
    """Threads may share it."""

    def __init__(self, gallery: Gallery, locks: Locks, callers: Callers) -> None:
        self._unchecked = gallery
        self._locks = locks
        self._callers = callers

    @property
    def _gallery(self) -> Gallery:
        """A gallery lists and removes with no key, but a server that has been left behind by a rekey must not."""
        self._unchecked.check()
        return self._unchecked

    def list_ids(self, search: str, offset: int, limit: int | None) -> schemas.Listed:
        wanted = _folded(search)
        counts = self._gallery.ids()
        found = sorted((_in_order(folded), eye_id) for eye_id in counts if wanted in (folded := _folded(eye_id)))
        page = found[offset : limit and offset + limit]
        return schemas.Listed(
            eyes=[schemas.Entry(id=id_, photographs=counts[id_]) for _, id_ in page], total=len(found)
        )

    def show(self, eye_id: str) -> schemas.Shown:
        templates = [schemas.Template.model_validate(each) for each in self._gallery.show(eye_id)]
        return schemas.Shown(id=eye_id, templates=templates, locked_for=math.ceil(self._locks.ids.wait(eye_id)))

    def export(self, eye_id: str) -> dict[str, Any]:
        return self._gallery.export(eye_id)

    def remove(self, eye_id: str, template: int | None) -> schemas.Removed:
        return schemas.Removed(id=eye_id, photographs_erased=self._gallery.remove(eye_id, template))

    def rename(self, asked: schemas.Renaming) -> schemas.Renamed:
        gallery = self._gallery
        is_merge = bool(gallery.templates(asked.new_id)) and gallery.show(asked.new_id) != gallery.show(asked.id)
        held = gallery.rename(asked.id, asked.new_id, asked.force, merge=asked.merge)
        return schemas.Renamed(id=normal_form(asked.new_id), photographs_held=held, merged=is_merge)

    def unlock(self, asked: schemas.Unlocking) -> None:
        gallery = self._gallery
        if asked.id is not None:
            gallery.unlock(asked.id)
        elif asked.token is not None and normal_form(asked.token) in self._callers.names():
            self._locks.tokens.unlock(asked.token)
        else:  # the name is not repeated, since it may be a token that was given by mistake
            raise Problem(404, "unknown_token", "no token has that name: `token list` shows the names")

    def census(self) -> dict[str, int]:
        """What `Metrics` tells of the gallery."""
        gallery = self._gallery
        return {
            "ids": gallery.id_count(),
            "templates": gallery.template_count(),
            "locked_ids": self._locks.ids.count_waiting(),
            "locked_tokens": self._locks.tokens.count_waiting(self._callers.names()),
        }


def _folded(text: str) -> str:
    """Without case, accents or stray spaces."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", normal_form(text)).casefold().translate(_PLAIN)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(text.lower().split())


def _in_order(folded: str) -> str:
    """Puts `door 2` before `door 10`."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), folded)
