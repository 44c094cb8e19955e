"""What a gallery asks of a database, and the statements of formats 2 and 3 that every database shares."""

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from sclera_keras.errors import DamagedFile
from sclera_keras.recogniser.gallery.stores.rows import Enrolled, Row, Summary
from sclera_keras.recogniser.gallery.stores.seals import SEAL, Seal
from sclera_keras.traits import Template

FORMAT = 3
LOCK_TIMEOUT = 60  # seconds to wait for another writer
ANSWER_TIMEOUT: float = 10  # seconds for any other wait on a database
BATCH = 200  # rows at a time

Execute = Callable[..., Any]  # runs a statement whose parameters are `?`, and gives a cursor


class Update(NamedTuple):
    """What an index that has fallen behind must do."""

    removed: Sequence[int]  # forget the templates with these numbers
    after: int  # and read the summaries whose number is above this


class Store(ABC):
    """One transaction on a gallery. Rows and settings pass through its `seal`, which `Gallery.opened` sets."""

    _IN_USE = "TRUE"  # the condition on `templates` for a row that has not been erased
    _OF_ID = "id = ?"  # the condition on `templates` that picks an ID, whose parameters `_keys_of` gives

    def __init__(self, execute: Execute) -> None:
        self.execute = execute
        self.seal = Seal()

    @cached_property
    def format(self) -> int:
        """The number of the gallery's format."""
        return self._read_format()

    def stored_settings(self) -> dict[str, Any]:
        """The `settings` table, which is empty while the gallery is being made."""
        stored = {name: json.loads(value) for name, value in self.execute("SELECT name, value FROM settings")}
        self.seal.check(stored)
        return stored

    def settings(self) -> dict[str, Any]:
        """The same, without a sealed gallery's signature."""
        return {name: value for name, value in self.stored_settings().items() if name != SEAL}

    def update_settings(self, settings: Mapping[str, Any]) -> None:
        """Write these names, and leave the others."""
        as_read = json.loads(json.dumps(settings))
        for name, value in (as_read | self.seal.signature(self.stored_settings() | as_read)).items():
            statement = "INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
            self.execute(statement, [name, json.dumps(value)])

    @abstractmethod
    def is_empty(self) -> bool:
        """Whether nobody is enrolled."""

    @abstractmethod
    def id_count(self) -> int:
        """How many IDs are enrolled."""

    @abstractmethod
    def template_count(self) -> int:
        """How many templates they have in all."""

    def counts(self) -> dict[str, int]:
        """The number of templates under each ID, in order."""
        return dict(self.execute(f"SELECT id, count(*) FROM templates WHERE {self._IN_USE} GROUP BY id ORDER BY id"))

    def add(self, eye_id: str, templates: Iterable[Template], fingerprint: str = "") -> None:
        """Store templates under an ID, with no date."""
        self.add_to(eye_id, [Row(eye_id, template, fingerprint) for template in templates])

    def add_to(self, eye_id: str, rows: Sequence[Row]) -> None:
        """Store `rows` under this ID, whichever they name. Each keeps what the format has room for."""
        if rows:
            self.add_rows([row._replace(id=eye_id) for row in rows], new_ids=int(not self.numbers_of(eye_id)))

    @abstractmethod
    def add_rows(self, rows: Iterable[Row], new_ids: int) -> None:
        """Store many `rows`, among which are so many IDs that the gallery did not have."""

    @abstractmethod
    def remove(self, eye_id: str, only: Sequence[int] | None = None) -> None:
        """Erase an ID's templates, or `only` those of them that have these numbers."""

    @abstractmethod
    def clear(self) -> None:
        """Erase every template and setting."""

    def numbers_of(self, eye_id: str) -> list[int]:
        """The numbers of an ID's templates, in order."""
        statement = f"SELECT number FROM templates WHERE {self._OF_ID} ORDER BY number"
        return [number for (number,) in self.execute(statement, self._keys_of(eye_id))]

    def enrolled(self, eye_id: str) -> list[Enrolled]:
        """What can be told of an ID's templates without unsealing them."""
        stored = self._stored_rows(self._OF_ID, self._keys_of(eye_id))
        return [Enrolled(number, row.enrolled_at, row.side) for number, row in stored.items()]

    def rows_of(self, eye_id: str) -> dict[int, Row]:
        """An ID's rows by their numbers, in order."""
        stored = self._stored_rows(self._OF_ID, self._keys_of(eye_id))
        return {number: self.seal.open(number, row._replace(id=eye_id)) for number, row in stored.items()}

    def templates(self, eye_id: str) -> list[Template]:
        """An ID's templates, in order."""
        return [row.template for row in self.rows_of(eye_id).values()]

    def rows(self, numbers: Sequence[int]) -> dict[int, Row]:
        """The rows that have these `numbers`, of which there are a few thousand at most."""
        rows = self._stored_rows(among(numbers), numbers) if numbers else {}
        for number, row in rows.items():
            rows[number] = self.seal.open(number, row)  # in place, so that the next row reuses this one's memory
        return rows

    def summaries_after(self, number: int) -> Iterator[Sequence[Summary]]:
        """In batches and in order, the summary of each template that comes after this `number`."""
        for batch in self._stored_summaries(number):
            try:
                yield [self.seal.open_summary(each, summary) for each, summary in batch]
            except DamagedFile:
                self.rows([each for each, _ in batch])  # whose error also names the ID
                raise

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

    def batches(self) -> Iterator[dict[int, Row]]:
        """Every row by its number, in order, a few at a time."""
        for numbers in self._number_batches("templates"):
            yield self.rows(numbers)

    def all_rows(self) -> Iterator[Row]:
        """Every row, in order."""
        for batch in self.batches():
            yield from batch.values()

    @abstractmethod
    def _read_format(self) -> int: ...

    @abstractmethod
    def _stored_rows(self, condition: str, values: Sequence[object]) -> dict[int, Row]:
        """By number and in order, as they are stored."""

    @abstractmethod
    def _stored_summaries(self, after: int) -> Iterator[Sequence[tuple[int, bytes]]]:
        """The numbers and summaries of `summaries_after`, as they are stored."""

    def _keys_of(self, eye_id: str) -> list[object]:
        return [eye_id]

    def _number_batches(self, table: str) -> Iterator[list[int]]:
        """No cursor stays open between batches, so the table may be changed meanwhile."""
        statement = f"SELECT number FROM {table} WHERE number > ? AND {self._IN_USE} ORDER BY number LIMIT {BATCH}"
        numbers = [0]
        while numbers := [number for (number,) in self.execute(statement, numbers[-1:])]:
            yield numbers


class _Change(NamedTuple):
    """A row of `changes`: the gallery as one change left it."""

    sequence: int = 0
    token: int = 0  # random, so that a restored backup with the same sequence number is told apart
    highest: int = 0  # the last number that was given to a template. None is given twice.
    ids: int = 0


class LoggedStore(Store):
    """Formats 2 and 3. Summaries have a table of their own, so that a search reads little; and changes are logged, so
    that the next search reads only those. Format 3 adds the table `enrolments`, of dates and sides."""

    def is_empty(self) -> bool:
        return not self.id_count()

    def id_count(self) -> int:
        return self._last_change().ids

    def template_count(self) -> int:
        return self.execute(f"SELECT count(*) FROM summaries WHERE {self._IN_USE}").fetchone()[0]

    def add_rows(self, rows: Iterable[Row], new_ids: int) -> None:
        numbered = enumerate(rows, start=self._last_change().highest + 1)
        self.add_batches(iter(lambda: dict(islice(numbered, BATCH)), {}), new_ids)

    def add_batches(self, batches: Iterable[Mapping[int, Row]], new_ids: int) -> None:
        """`add_rows`, for rows that keep their numbers. Those must rise, from above any that was given here."""
        last = self._last_change()
        highest = last.highest
        for batch in filter(None, batches):
            self._insert({number: self.seal.close(number, row) for number, row in batch.items()})
            highest = max(batch)
        self._log(last._replace(highest=highest, ids=last.ids + new_ids))

    def remove(self, eye_id: str, only: Sequence[int] | None = None) -> None:
        held = self.numbers_of(eye_id)
        numbers = [number for number in held if only is None or number in only]
        if not numbers:
            return
        last = self._last_change()
        sequence = self._log(last._replace(ids=last.ids - (numbers == held)))
        for number in numbers:
            self._erase(number)
            self.execute("INSERT INTO removals VALUES (?, ?)", [number, sequence])

    def clear(self) -> None:
        highest = self._last_change().highest
        for table in (*self._row_tables(), "changes", "removals", "settings"):
            self.execute(f"DELETE FROM {table}")
        self._log(_Change(highest=highest))

    def reseal(self, seal: Seal, revised: Callable[[Row], Row]) -> None:
        """Store the settings, and each row as it is `revised`, under another `seal`. Rows keep their numbers."""
        settings = self.settings()
        for batch in self._take_rows():
            rows = {number: revised(self.seal.open(number, row)) for number, row in batch.items()}
            self._insert({number: seal.close(number, row) for number, row in rows.items()})
        self._log(self._last_change())
        self.execute("DELETE FROM settings")
        self.seal = seal
        self.update_settings(settings)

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
    def add_enrolments_table(self) -> None:
        """Go from format 2 to format 3."""

    @abstractmethod
    def _insert(self, rows: Mapping[int, Row]) -> None:
        """Write rows to the `_row_tables`, each under its number."""

    @abstractmethod
    def _erase(self, number: int) -> None:
        """Take a row out of them."""

    def _row_tables(self) -> tuple[str, ...]:
        return ("templates", "summaries", "enrolments") if self.format > 2 else ("templates", "summaries")

    def _take_rows(self, prefix: str = "") -> Iterator[dict[int, Row]]:
        """Take every stored row out of the tables whose names have this `prefix`, a batch at a time."""
        for numbers in self._number_batches(f"{prefix}templates"):
            batch = self._stored_rows(among(numbers), numbers, prefix)
            if len(batch) < len(numbers):
                raise DamagedFile(f"the gallery is damaged: template {min({*numbers} - {*batch})} has no summary")
            for table in self._row_tables():
                self.execute(f"DELETE FROM {prefix}{table} WHERE {among(numbers)}", numbers)
            yield batch

    def _stored_rows(self, condition: str, values: Sequence[object], prefix: str = "") -> dict[int, Row]:
        columns = "number, id, summary, detail, fingerprint"
        tables = f"{prefix}templates JOIN {prefix}summaries USING (number)"
        if self.format > 2:
            columns += ", enrolled_at, coalesce(side, '')"
            tables += f" LEFT JOIN {prefix}enrolments USING (number)"
        found = sorted(self.execute(f"SELECT {columns} FROM {tables} WHERE {condition}", values))
        return {
            number: Row(eye_id, Template(summary, detail), *rest) for number, eye_id, summary, detail, *rest in found
        }

    def _last_change(self) -> _Change:
        last = self.execute("SELECT sequence, token, highest, ids FROM changes ORDER BY sequence DESC LIMIT 1")
        return _Change(*last.fetchone() or ())

    def _log(self, state: _Change) -> int:
        change = state._replace(sequence=state.sequence + 1, token=secrets.randbits(63))
        self.execute("INSERT INTO changes VALUES (?, ?, ?, ?)", change)
        return change.sequence


def among(numbers: Sequence[int]) -> str:
    """The condition for a row that has one of so many `numbers`, which are its parameters."""
    return f"number IN ({', '.join('?' * len(numbers))})"
