"""What restoring a backup would do to each person."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sclera_keras.errors import DamagedFile
from sclera_keras.recogniser.gallery.decisions import EnrolmentWarning
from sclera_keras.recogniser.gallery.stores import Store
from sclera_keras.traits import Template

AreOnePerson = Callable[[Sequence[Template], Sequence[Template]], bool]


@dataclass(frozen=True)
class Difference(EnrolmentWarning):
    """A change that a restore makes, with a `code` that docs/backups.md lists. `id` is None if it is nobody's."""

    id: str | None = None


def differences(live: Store, backup: Store, are_one_person: AreOnePerson) -> Iterator[Difference]:
    """Templates are told apart by their content, since a copy numbers them afresh."""
    now, then = live.counts(), backup.counts()
    only_now: dict[str, set[bytes]] = {}
    only_then: dict[str, set[bytes]] = {}
    for eye_id in sorted(now.keys() | then.keys()):
        saved = backup.templates(eye_id)
        try:
            held = live.templates(eye_id)
        except DamagedFile:
            fate = "gets the backup's, which may be older" if saved else "is lost, since the backup has none"
            yield Difference("damaged", f"{eye_id!r} has a damaged template, and {fate}", eye_id)
            continue
        ours, theirs = _digests(held), _digests(saved)
        if ours and theirs and ours.isdisjoint(theirs) and not are_one_person(held, saved):
            message = f"{eye_id!r} may be someone else today, who loses the ID to the backup's {eye_id!r}"
            yield Difference("changes_hands", message, eye_id)
        elif ours != theirs:
            only_now[eye_id], only_then[eye_id] = ours - theirs, theirs - ours

    holders = {digest: eye_id for eye_id, digests in only_now.items() for digest in digests}
    for eye_id, digests in only_then.items():
        moved = digests & holders.keys()
        for holder in sorted({holders[digest] for digest in moved}):
            only_now[holder] -= moved
            yield Difference("renamed", f"templates of {holder!r} go back to the ID {eye_id!r}", eye_id)
        if erased := len(digests - moved):
            if eye_id in now or moved:
                message = f"{eye_id!r} gets back {_templates(erased)}, removed or replaced since the backup"
                yield Difference("templates_return", message, eye_id)
            else:
                yield Difference("returns", f"{eye_id!r} is only in the backup, and returns from erasure", eye_id)
    for eye_id, digests in only_now.items():
        if eye_id not in then and len(digests) == now[eye_id]:
            yield Difference("lost", f"{eye_id!r} is not in the backup, and is lost", eye_id)
        elif digests:
            message = f"{eye_id!r} loses {_templates(len(digests))}, enrolled since the backup"
            yield Difference("templates_lost", message, eye_id)


def _digests(templates: Sequence[Template]) -> set[bytes]:
    return {hashlib.sha256(each.summary + each.detail).digest() for each in templates}


def _templates(count: int) -> str:
    return "1 template" if count == 1 else f"{count} templates"
