"""The part of `durability` that kills sealing, key changes, imports, renames and restores.

After each kill the gallery must be as it was or as it was to become, and open under the key that goes with that. What
was confirmed must be there, and giving the command again must finish the work.
"""

import multiprocessing
import random
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from experiments.benchmarks.faults import expect
from sclera_keras import Gallery, Recogniser
from sclera_keras.errors import InputWarning
from sclera_keras.protection.bsif import Periocular
from sclera_keras.protection.sealing import SealingKey
from sclera_keras.recogniser import Enrolment
from sclera_keras.recogniser.gallery import backups, stores
from sclera_keras.recogniser.gallery.tokens import NamedTokens
from sclera_keras.recogniser.importing import import_people
from sclera_keras.recogniser.key_files import open_key

PROCESSES = multiprocessing.get_context("fork")
OPERATIONS = ("sealing", "key change", "import", "rename", "restore")
_ENROLLED = [f"person {number}" for number in range(30)]  # enough that SQLite writes before it commits
_IMPORTED = [f"newcomer {number}" for number in range(4)]
_IN_BACKUP = [*_ENROLLED[:20], "erased"]


@dataclass(frozen=True)
class State:
    """The name of the key file that opens a gallery, and whose templates each ID holds."""

    key: str | None
    people: dict[str, str]


@cache
def _samples(person: str) -> list[Periocular]:
    features = np.random.default_rng(list(person.encode())).random((2, 10_240), np.float32)
    return [Periocular(each, "random") for each in features]


def _under_own_names(people: list[str]) -> dict[str, str]:
    return {person: person for person in people}


class Trial:
    """One `operation` on the gallery at a `location`, with its keys, backup and people in a `folder`."""

    def __init__(self, operation: str, location: str, folder: Path) -> None:
        self.operation, self.location, self.folder = operation, location, folder
        self.confirmed: Any = PROCESSES.RawValue("i", 0)  # how many of the `states` lie behind it
        self.writing: Any = PROCESSES.RawValue("i", 0)
        SealingKey().save(folder / "old.key")
        everybody = _under_own_names(_ENROLLED)
        before = State(None if operation == "sealing" else "old.key", everybody)
        later = {
            "sealing": [State("new.key", everybody)],
            "key change": [State("new.key", everybody)],
            "import": [State("old.key", _under_own_names(_ENROLLED + _IMPORTED[: each + 1])) for each in range(4)],
            "rename": [State("old.key", _under_own_names(_ENROLLED[1:]) | {"renamed": _ENROLLED[0]})],
            "restore": [State("old.key", _under_own_names(_IN_BACKUP))],
        }
        self.states = [before, *later[operation]]
        self._master = Gallery(folder / "master.db", self._key(before.key))
        for gallery, people in [(self._master, _ENROLLED), (Gallery(folder / "backup.db"), _IN_BACKUP)]:
            for person in people:
                gallery.enroll(person, *_samples(person))
        self._token = NamedTokens(self._master).add("door", "kiosk")
        for person in _IMPORTED:
            (folder / "people" / person).mkdir(parents=True)
            (folder / "people" / person / "eye.jpg").touch()

    def reset(self) -> None:
        """Put the gallery in its first state."""
        if isinstance(location := stores.locate(self.location), Path):
            for file in location.parent.glob(f"{location.name}*"):
                file.unlink()
        else:
            with stores.transaction(location, create=True) as store:
                store.execute("DROP SCHEMA sclera_keras CASCADE")
        (self.folder / "new.key").unlink(missing_ok=True)
        self._master.copy_to(self.location)
        self.confirmed.value = self.writing.value = 0

    def work(self) -> None:
        """The operation, as a user calls it, except that an import is handed samples in place of reading them."""
        gallery = Gallery(self.location, self._key(self.states[0].key))

        def enroll(person: str, *photographs: Path, **choices: object) -> Enrolment:
            held = gallery.enroll(person, *_samples(person))
            self.confirmed.value = _IMPORTED.index(person) + 1
            return Enrolment(person, 1, held, ())

        if self.operation == "import":
            import_people(enroll, gallery, self.folder / "people")
        elif self.operation == "restore":
            backups.restore(gallery, self.folder / "backup.db", force=True)
        elif self.operation != "rename":
            Recogniser(self.location).rekey(protect="sealed", key=self.folder / "new.key", old_key=gallery.key)
        elif _ENROLLED[0] in gallery.ids():
            gallery.rename(_ENROLLED[0], "renamed")
        self.confirmed.value = len(self.states) - 1

    def work_watched(self) -> None:
        """`work`, in a process of its own, which notes when it has a transaction open for writing."""
        for database in (stores.sqlite, stores.postgres):
            database.transaction = self._watched(database.transaction)  # type: ignore[attr-defined]
        self.work()

    def check(self) -> int:
        """Which of its `states` the gallery is in."""
        with Gallery(self.location).opened(write=True) as store:  # waits for a commit that was under way
            fingerprint = store.settings().get("key")
        keys = {open_key(file).fingerprint: file.name for file in self.folder.glob("???.key")}
        expect(fingerprint is None or fingerprint in keys, f"{self.operation}: the gallery's key is in no file")
        gallery = Gallery(self.location, self._key(keys.get(fingerprint or "")))
        expect(NamedTokens(gallery).find(self._token), f"{self.operation}: a token is lost")
        held: dict[str, list[bytes]] = {}
        with gallery.opened() as store:
            expect(store.id_count() == len(store.counts()), f"{self.operation}: the IDs are miscounted")
            for row in store.all_rows():
                held.setdefault(row.id, []).append(row.template.summary)
        for index, state in enumerate(self.states):
            due = {eye_id: [each.features.tobytes() for each in _samples(who)] for eye_id, who in state.people.items()}
            if (state.key, due) == (keys.get(fingerprint or ""), held):
                expect(index >= self.confirmed.value, f"{self.operation}: a confirmed change is lost")
                return index
        raise SystemExit(f"FAILED: {self.operation} is half done")

    def _key(self, name: str | None) -> Any:
        return open_key(self.folder / name) if name else None

    def _watched(self, transaction: Callable[..., Any]) -> Callable[..., Any]:
        @contextmanager
        def watched(location: object, *kinds_of_writing: bool) -> Iterator[object]:
            with transaction(location, *kinds_of_writing) as store:
                self.writing.value = any(kinds_of_writing)
                yield store
            self.writing.value = 0

        return watched


def interrupt(operation: str, location: str, wanted: int) -> str:
    """Kill an `operation` on a gallery at a new `location`, until the `wanted` number of kills fell inside a write."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)  # these galleries have no threshold
        trial = Trial(operation, location, Path(scratch))
        seconds = 0.0
        tally: Counter[str] = Counter()
        while tally["inside"] < wanted:
            trial.reset()
            process = PROCESSES.Process(target=trial.work_watched)
            began = time.monotonic()
            process.start()
            process.join(random.uniform(0, 1.1 * seconds) if seconds else None)  # the first shows how long one takes
            seconds = seconds or time.monotonic() - began
            process.kill()
            process.join()
            expect(process.exitcode in (0, -9), f"{operation} ended with status {process.exitcode}")
            if process.exitcode:
                tally.update(kills=1, inside=trial.writing.value, changed=trial.check() > 0)
                trial.work()
            trial.check()
    return (
        f"{operation}: {tally['kills']} kills, {tally['inside']} inside a write, {tally['changed']} after a commit: "
        "nothing lost"
    )
