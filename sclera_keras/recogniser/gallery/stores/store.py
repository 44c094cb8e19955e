"""What a gallery asks of a database, and the statements of format 2 that every database shares."""

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from sclera_keras.traits import Template

FORMAT = 2
LOCK_TIMEOUT = 60  # seconds to wait for another writer
ANSWER_TIMEOUT: float = 10  # seconds for any other wait on a database
BATCH = 1000  # rows at a time
UNWIPED = "unwiped"  # a setting, from an erasure until its file has been rebuilt

Execute = Callable[..., Any]  # runs a statement whose parameters are `?`, and gives a cursor


class Row(NamedTuple):
    """A template, with its ID and the fingerprint of what read its photograph."""

    id: str
    template: Template
    fingerprint: str = ""


class Update(NamedTuple):
    """What an index that has fallen behind must do."""

    removed: Sequence[int]  # forget the templates with these numbers
    after: int  # and read the summaries whose number is above this


class Store(ABC):
    """One transaction on a gallery."""

    _IN_USE = "TRUE"  # the condition on `templates` for a row that has not been erased

    def __init__(self, execute: Execute) -> None:
        self.execute = execute

    @property
    @abstractmethod
    def format(self) -> int:
        """The number of the gallery's format."""

    def settings(self) -> dict[str, Any]:
        """The `settings` table, which is empty while the gallery is being made."""
        return {name: json.loads(value) for name, value in self.execute("SELECT name, value FROM settings")}

    def update_settings(self, settings: Mapping[str, Any]) -> None:
        """Write these names, and leave the others."""
        for name, value in settings.items():
            statement = "INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
            self.execute(statement, [name, json.dumps(value)])

    @abstractmethod
    def is_empty(self) -> bool:
        """Whether nobody is enrolled."""

    @abstractmethod
    def id_count(self) -> int:
        """How many IDs are enrolled."""

    @abstractmethod
    def counts(self) -> dict[str, int]:
        """The number of templates under each ID, in order."""

    @abstractmethod
    def add(self, eye_id: str, templates: Iterable[Template], fingerprint: str = "") -> None:
        """Store templates under an ID, with the `fingerprint` of what read them where the format has room for it."""

    @abstractmethod
    def remove(self, eye_id: str) -> None:
        """Erase an ID's templates."""

    @abstractmethod
    def clear(self) -> None:
        """Erase every template and setting."""

    @abstractmethod
    def templates(self, eye_id: str) -> list[Template]:
        """An ID's templates, oldest first."""

    @abstractmethod
    def rows(self, numbers: Sequence[int]) -> dict[int, Row]:
        """The templates that have these `numbers`, of which there are a few thousand at most."""

    @abstractmethod
    def summaries_after(self, number: int) -> Iterator[Sequence[tuple[int, bytes]]]:
        """In batches and in order, the number and summary of each template that comes after this `number`."""

    @abstractmethod
    def revision(self) -> Hashable:
        """A value that changes whenever the templates do, and when another gallery takes this one's place."""

    def update_since(self, revision: Hashable) -> Update | None:
        """What has changed since an earlier `revision`. None if that cannot be told, so that all must be read again."""
        return None

    def newest_id(self) -> str | None:
        """The ID that was last added to. None if nobody is enrolled."""
        statement = f"SELECT id FROM templates WHERE {self._IN_USE} ORDER BY number DESC LIMIT 1"
        return (self.execute(statement).fetchone() or [None])[0]

    def all_rows(self) -> Iterator[Row]:
        """Every template, oldest first."""
        for batch in self.summaries_after(0):
            numbers = [number for number, _ in batch]
            for start in range(0, len(numbers), BATCH):
                yield from (row for _, row in sorted(self.rows(numbers[start : start + BATCH]).items()))


class _Change(NamedTuple):
    """A row of `changes`: the gallery as one change left it."""

    sequence: int = 0
    token: int = 0  # random, so that a restored backup with the same sequence number is told apart
    highest: int = 0  # the last number that was given to a template. None is given twice.
    ids: int = 0


class LoggedStore(Store):
    """Format 2. Summaries have a table of their own, so that a search reads little; and changes are logged, so that
    the next search reads only those."""

    _OF_ID = "id = ?"  # the condition on `templates` that picks an ID, whose parameters `_keys_of` gives

    def is_empty(self) -> bool:
        return not self.id_count()

    def id_count(self) -> int:
        return self._last_change().ids

    def counts(self) -> dict[str, int]:
        return dict(self.execute(f"SELECT id, count(*) FROM templates WHERE {self._IN_USE} GROUP BY id ORDER BY id"))

    def add(self, eye_id: str, templates: Iterable[Template], fingerprint: str = "") -> None:
        if rows := [Row(eye_id, template, fingerprint) for template in templates]:
            self.add_rows(rows, new_ids=int(not self._numbers_of(eye_id)))

    def add_rows(self, rows: Iterable[Row], new_ids: int) -> None:
        """Store many `rows`, among which are so many IDs that the gallery did not have."""
        last = self._last_change()
        highest = last.highest
        numbered = enumerate(rows, start=highest + 1)
        while batch := list(islice(numbered, BATCH)):
            self._insert(batch)
            highest = batch[-1][0]
        self._log(last._replace(highest=highest, ids=last.ids + new_ids))

    def remove(self, eye_id: str) -> None:
        numbers = self._numbers_of(eye_id)
        if not numbers:
            return
        last = self._last_change()
        sequence = self._log(last._replace(ids=last.ids - 1))
        for number in numbers:
            self._erase(number)
            self.execute("INSERT INTO removals VALUES (?, ?)", [number, sequence])

    def clear(self) -> None:
        for table in ("templates", "summaries", "changes", "removals", "settings"):
            self.execute(f"DELETE FROM {table}")

    def templates(self, eye_id: str) -> list[Template]:
        return [row.template for _, row in sorted(self._rows_where(self._OF_ID, self._keys_of(eye_id)).items())]

    def rows(self, numbers: Sequence[int]) -> dict[int, Row]:
        return self._rows_where(f"number IN ({', '.join('?' * len(numbers))})", numbers) if numbers else {}

    def revision(self) -> Hashable:
        return self._last_change()

    def update_since(self, revision: Hashable) -> Update | None:
        if not isinstance(revision, _Change):
            return None
        if not self.execute("SELECT 1 FROM changes WHERE sequence = ? AND token = ?", revision[:2]).fetchone():
            return None
        removed = self.execute("SELECT number FROM removals WHERE sequence > ?", [revision.sequence])
        return Update([number for (number,) in removed], revision.highest)

    @abstractmethod
    def _insert(self, rows: Sequence[tuple[int, Row]]) -> None:
        """Write rows to `templates` and `summaries`, each under its number."""

    @abstractmethod
    def _erase(self, number: int) -> None:
        """Take a template out of both."""

    def _keys_of(self, eye_id: str) -> list[object]:
        return [eye_id]

    def _numbers_of(self, eye_id: str) -> list[int]:
        found = self.execute(f"SELECT number FROM templates WHERE {self._OF_ID}", self._keys_of(eye_id))
        return [number for (number,) in found]

    def _rows_where(self, condition: str, values: Sequence[object]) -> dict[int, Row]:
        columns = "number, id, summary, detail, fingerprint"
        found = self.execute(f"SELECT {columns} FROM templates JOIN summaries USING (number) WHERE {condition}", values)
        return {number: Row(eye_id, Template(*parts), fingerprint) for number, eye_id, *parts, fingerprint in found}

    def _last_change(self) -> _Change:
        last = self.execute("SELECT sequence, token, highest, ids FROM changes ORDER BY sequence DESC LIMIT 1")
        return _Change(*last.fetchone() or ())

    def _log(self, state: _Change) -> int:
        change = state._replace(sequence=state.sequence + 1, token=secrets.randbits(63))
        self.execute("INSERT INTO changes VALUES (?, ?, ?, ?)", change)
        return change.sequence
