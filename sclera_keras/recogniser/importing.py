"""Enrolling a folder that has a sub-folder for each person."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sclera_keras.datasets import search
from sclera_keras.errors import DoubtfulEnrolment, InputError, InvalidId, NoGallery
from sclera_keras.io import video
from sclera_keras.io.decoding import SUFFIXES
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.recogniser.answers import Enrolment
from sclera_keras.recogniser.gallery import Gallery
from sclera_keras.recogniser.gallery.ids import new_id
from sclera_keras.recogniser.gallery.stores import pooled, side_table
from sclera_keras.traits.sampling import OnError

MAX_PHOTOGRAPHS = 200  # of one person. More are probably a whole collection, which would all be held in memory.
_PARTS_OF_A_PERSON = {"left", "right", "l", "r", "left eye", "right eye", "videos", "masks", *search.PHOTOGRAPH_FOLDERS}
_RECEIPTS = ("imports", "receipt text PRIMARY KEY")  # a side table's name and columns


@dataclass(frozen=True)
class LeftOut:
    """A person, or a loose photograph, that an import did not enrol.

    Attributes:
        id: The ID that it would have had. Empty for a loose photograph.
        path: The sub-folder or the photograph.
        reason: A code, such as `already_enrolled` or `blurred`.
        advice: The cause, and what to do.
    """

    id: str
    path: Path
    reason: str
    advice: str


@dataclass(frozen=True)
class Imported:
    """What an import did.

    Attributes:
        enrolled: An `Enrolment` for each sub-folder that added a template.
        unchanged: The IDs that had been enrolled from the same photographs before.
        left_out: The others.
    """

    enrolled: tuple[Enrolment, ...]
    unchanged: tuple[str, ...]
    left_out: tuple[LeftOut, ...]


def import_people(
    enroll: Callable[..., Enrolment],
    gallery: Gallery,
    folder: str | os.PathLike[str],
    *,
    strict: bool = False,
    progress: Progress = silently,
    on_error: OnError | None = None,
) -> Imported:
    """Give each sub-folder to `enroll`, which is a `Recogniser`'s. Each is stored whole or not at all.

    `on_error` hears of each person and photograph that is left out. None of them raises.
    """
    people, loose = _contents(Path(folder))
    gallery.scorer(may_be_new=True)  # raises for a wrong key
    hear = on_error or (lambda error: None)
    enrolled: list[Enrolment] = []
    unchanged: list[str] = []
    left_out: list[LeftOut] = []

    def leave_out(each: LeftOut) -> None:
        left_out.append(each)
        hear(InputError(f"{each.path}: left out, since {each.advice}", code=each.reason))

    for file in loose:
        leave_out(LeftOut("", file, "no_folder", "it is in no person's sub-folder"))
    with pooled(gallery.path, 1):
        for person in progress(people, len(people), "Importing people"):
            outcome = _import_person(enroll, gallery, person, strict, hear)
            if isinstance(outcome, LeftOut):
                leave_out(outcome)
            elif isinstance(outcome, Enrolment):
                enrolled.append(outcome)
            else:
                unchanged.append(outcome)
    return Imported(tuple(enrolled), tuple(unchanged), tuple(left_out))


def _contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """The people's sub-folders, and the photographs that lie beside them."""
    if not os.path.isdir(folder):
        raise InputError(f"{folder}: no such folder")
    entries = [
        path
        for path in sorted(folder.iterdir(), key=search.natural_order)
        if not path.name.startswith(".") and path.name.lower() not in search.CLUTTER_FOLDERS
    ]
    # A broken link may be a person on a disk that is not mounted.
    people = [path for path in entries if path.is_dir() or not path.exists()]
    loose = [path for path in entries if path.is_file() and path.suffix.lower() in SUFFIXES | video.SUFFIXES]
    names = {person.name.lower().replace("_", " ").replace("-", " ") for person in people}
    if names <= _PARTS_OF_A_PERSON or (loose and len(people) == 1):
        raise InputError(
            f"{folder}: nothing was imported, since it does not look like a folder with a sub-folder for each ID. "
            "Give the folder that has those; or for one person, use `enroll`"
        )
    return people, loose


def _import_person(
    enroll: Callable[..., Enrolment], gallery: Gallery, folder: Path, strict: bool, on_error: OnError
) -> Enrolment | LeftOut | str:
    """Gives the bare ID if nothing was new."""
    eye_id = folder.name
    try:
        with suppress(UnicodeDecodeError):  # its % is no escape
            eye_id = unquote(eye_id, errors="strict")
        eye_id = new_id(eye_id)
        photographs = search.photographs_among(search.image_files(folder, videos=True), folder)
        files = _state_of(photographs, folder)
        before = _receipts(gallery, eye_id, files)
    except InvalidId as error:
        return LeftOut(eye_id, folder, error.code, str(error))
    except OSError as error:
        return LeftOut(eye_id, folder, "unreadable", f"it cannot be read: {error.strerror}")
    if not photographs:
        return LeftOut(eye_id, folder, "no_photographs", "it has no photograph or video")
    if len(photographs) > MAX_PHOTOGRAPHS:
        advice = f"it has over {MAX_PHOTOGRAPHS} photographs. If they are all of one person, use `enroll`"
        return LeftOut(eye_id, folder, "too_many", advice)
    if before and _has_any(gallery, before):
        return eye_id

    try:
        enrolment = enroll(eye_id, *photographs, strict=strict, on_error=on_error)
    except DoubtfulEnrolment as error:
        causes = "; ".join(each.message for each in error.warnings)
        return LeftOut(eye_id, folder, error.warnings[-1].code, f"{causes}. Mend the folder, or use `enroll`")
    if not enrolment:
        first = enrolment.refused[0]
        return LeftOut(eye_id, folder, first.reason, f"no photograph is usable: {first.advice}")
    after = _receipts(gallery, eye_id, files)
    _keep(gallery, after)
    return eye_id if after == before else enrolment


def _state_of(photographs: Sequence[Path], folder: Path) -> bytes:
    """Changes when a photograph is added, taken away or saved again."""
    states = [(path.relative_to(folder).parts, path.stat()) for path in photographs if path.exists()]
    return ascii([(name, state.st_size, state.st_mtime_ns) for name, state in states]).encode()


def _receipts(gallery: Gallery, eye_id: str, files: bytes) -> list[str]:
    """A hash of these files with each of the ID's templates. It names nobody, and lapses when its template goes."""
    try:
        templates = gallery.templates(eye_id)
    except NoGallery:
        return []
    return [hashlib.sha256(files + each.summary + each.detail).hexdigest() for each in templates]


def _has_any(gallery: Gallery, receipts: Sequence[str]) -> bool:
    with side_table(gallery.path, *_RECEIPTS) as execute:
        return any(execute("SELECT 1 FROM imports WHERE receipt = ?", [each]).fetchone() for each in receipts)


def _keep(gallery: Gallery, receipts: Sequence[str]) -> None:
    with side_table(gallery.path, *_RECEIPTS) as execute:
        for receipt in receipts:
            execute("INSERT INTO imports VALUES (?) ON CONFLICT DO NOTHING", [receipt])
