"""Putting back a copy of a gallery, under today's tokens, protection and threshold."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from sclera_keras.errors import DamagedFile, DoubtfulEnrolment, GalleryUnavailable, InputError, NoGallery, WrongKey
from sclera_keras.protection.sealing import AnyKey
from sclera_keras.recogniser.gallery import failures, tokens
from sclera_keras.recogniser.gallery.decisions import listed
from sclera_keras.recogniser.gallery.differences import Difference, differences
from sclera_keras.recogniser.gallery.gallery import Gallery
from sclera_keras.recogniser.gallery.identity import Likeness
from sclera_keras.recogniser.gallery.migrations import migrate
from sclera_keras.recogniser.gallery.scorer import Scorer
from sclera_keras.recogniser.gallery.sealing import new_seal, opened_under
from sclera_keras.recogniser.gallery.settings import GallerySettings, KeyRecord, key_refusal
from sclera_keras.recogniser.gallery.stores import Location, Store, Where, locate, transaction
from sclera_keras.recogniser.gallery.stores.seals import MissingKey
from sclera_keras.recogniser.key_files import KeyOrFile, open_key
from sclera_keras.traits import Probe, Template


@dataclass(frozen=True)
class _Plan:
    """What the gallery will hold besides the backup's rows."""

    settings: GallerySettings
    key: AnyKey | None
    tokens: object = None  # today's, as they are stored. The backup's may have been revoked.

    def carry_out(self, store: Store, backup: Store) -> None:
        store = migrate(self.settings.path, store)
        store.clear()
        store.seal = new_seal(self.settings.path, self.key)
        self.settings.write(store)
        if self.tokens:
            store.update_settings({tokens.SETTING: self.tokens})
        store.add_rows(backup.all_rows(), backup.id_count())


def restore(
    gallery: Gallery, backup: Where, *, force: bool = False, backup_key: KeyOrFile | None = None
) -> list[Difference]:
    """Give a gallery the people of a backup, whole or not at all. It keeps its tokens, protection and threshold.

    Args:
        gallery: With today's key. If it is missing or damaged, it is made again under that key.
        backup: A file or URL that `Gallery.copy_to` wrote. It is only read.
        force: Go on although people would return or be lost, or although that cannot be told.
        backup_key: The backup's key or its file, if that is not today's.

    Returns:
        What changed. Each has a `code`, a `message` and an `id`.

    Raises:
        DoubtfulEnrolment: It needs `force`, and nothing was changed. Its `warnings` are what would change.
        DamagedFile: The backup is damaged.
        WrongKey: A key is wrong or missing, or the two do not hold hashes under the same key.
        TraitMismatch: The backup is of another trait.
    """
    path, backup = gallery.path, locate(backup)
    if path == backup or (isinstance(path, Path) and isinstance(backup, Path) and path.resolve() == backup.resolve()):
        raise InputError(f"{path}: a gallery cannot be restored from itself")
    with transaction(backup) as store:
        _check_pages(backup, store)
    saved_key = _key_of(backup, open_key(backup_key) if backup_key else gallery.key)
    with opened_under(saved_key, backup) as source:
        saved = _read_through(backup, source)
        plan = None
        found: list[Difference] = []
        gone: set[str] = set()
        try:
            with gallery.opened(erase=True) as live:  # one transaction, so that nobody is enrolled in between
                if isinstance(live.seal, MissingKey):
                    raise key_refusal(path, live.settings().get("key"), None)
                today = GallerySettings.read(path, live)
                settings = _settings_after(today, saved, source.is_empty())
                plan = _Plan(settings, gallery.key, live.settings().get(tokens.SETTING))
                _check_pages(path, live)
                found = [
                    *_changes_of_method(today, settings, saved),
                    *differences(live, source, partial(_are_one_person, today, saved)),
                ]
                _insist(path, found, force)
                gone = live.counts().keys() - source.counts().keys()
                plan.carry_out(live, source)
        except (NoGallery, DamagedFile) as fault:
            plan = plan or _plan_without_a_gallery(gallery, saved, saved_key)
            found.append(_uncompared(fault, plan, source.id_count()))
            _insist(path, found, force)
            found += _make_again(plan, source, is_missing=isinstance(fault, NoGallery))
    gallery.use_key(plan.key)
    for eye_id in gone:
        failures.forget(path, eye_id)
    return found


def _check_pages(path: Location, store: Store) -> None:
    """SQLite reads on past a damaged index or a missing value, and gives wrong rows."""
    if isinstance(path, Path) and (fault := store.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise DamagedFile(f"{path}: the gallery is damaged: {fault.splitlines()[-1]}")


def _key_of(backup: Location, offered: AnyKey | None) -> AnyKey | None:
    """Only a sealed backup needs one, since hashes are put back as they are."""
    settings = Gallery(backup).checked_settings()
    if settings.protection is None or settings.is_hashed:
        return None
    if offered is None or offered.fingerprint != settings.protection.key:
        message = f"{backup}: the backup is sealed under key {settings.protection.key}: give it as --backup-key"
        raise WrongKey(message, code="wrong_key" if offered else "missing_key")
    return offered


def _read_through(backup: Location, store: Store) -> GallerySettings:
    """Its settings, once every row has been read, so that any later damage is the live gallery's."""
    settings = GallerySettings.read(backup, store)
    settings.plain_trait()  # raises if a later release wrote it
    lengths = [len(row.template.summary) for row in store.all_rows()]
    counts = store.counts()
    if len(set(lengths)) > 1 or (len(lengths), len(counts)) != (sum(counts.values()), store.id_count()):
        raise DamagedFile(f"{backup}: the backup is damaged: a template is missing, or has the wrong length")
    return settings


def _settings_after(today: GallerySettings, saved: GallerySettings, is_empty: bool) -> GallerySettings:
    """A threshold holds only for the kind of template that it was set on."""
    saved.check_trait(today.trait)
    restored = _protected_as(today.protection, replace(saved, path=today.path))
    if is_empty:
        return today
    return replace(today, threshold=today.threshold or saved.threshold) if _are_read_alike(today, saved) else restored


def _protected_as(protection: KeyRecord | None, saved: GallerySettings) -> GallerySettings:
    wanted = replace(saved, protection=protection)
    if (wanted.is_hashed or saved.is_hashed) and wanted != saved:
        raise WrongKey(
            f"{saved.path}: nothing was restored, since the backup is protected otherwise, and hashes cannot be "
            "converted. Restore it to a new gallery, and rekey that from photographs"
        )
    return wanted


def _plan_without_a_gallery(gallery: Gallery, saved: GallerySettings, saved_key: AnyKey | None) -> _Plan:
    """The key that was given stands for today's protection. With none, the backup's stays."""
    key = gallery.key or saved_key
    protection = KeyRecord(key.scheme, key.fingerprint) if key else saved.protection
    return _Plan(_protected_as(protection, replace(saved, path=gallery.path)), key)


def _are_read_alike(first: GallerySettings, second: GallerySettings) -> bool:
    return (first.template_version, first.fingerprint) == (second.template_version, second.fingerprint)


def _are_one_person(
    today: GallerySettings, saved: GallerySettings, held: Sequence[Template], earlier: Sequence[Template]
) -> bool:
    """False where it cannot be told."""
    if today.is_hashed or not _are_read_alike(today, saved):
        return False
    likeness = Likeness.of(Scorer(replace(today, protection=None), None))
    pairs = len(held) * len(earlier)
    return likeness is not None and any(likeness.matches(Probe(each, None), held, pairs) for each in earlier)


def _changes_of_method(today: GallerySettings, after: GallerySettings, saved: GallerySettings) -> list[Difference]:
    found = []
    if today.fingerprint and not _are_read_alike(today, after):
        message = "the backup's templates are of another preset or version, which returns with the backup's threshold"
        found.append(Difference("other_preset", message))
    elif after.threshold and after.threshold != today.threshold:
        message = f"the gallery has not been calibrated, and gets the backup's threshold of {after.threshold.value:g}"
        found.append(Difference("threshold", message))
    if saved.protection and not after.protection:
        found.append(
            Difference("unsealed", "the backup is sealed and the gallery is not, so its templates end up plain")
        )
    return found


def _uncompared(fault: InputError, plan: _Plan, people: int) -> Difference:
    protection = plan.settings.protection
    message = (
        f"there is no live gallery to compare with ({fault}), so any of the backup's {people} IDs may have been erased "
        f"since, and later ones are lost. It ends up {protection.scheme if protection else 'plain'}, with "
        + ("today's tokens" if plan.tokens else "no named token")
    )
    return Difference("uncompared", message)


def _insist(path: Location, found: Sequence[Difference], force: bool) -> None:
    if found and not force:
        ids = [repr(each.id) for each in found if each.id]
        causes = [each.message for each in found if not each.id] + ([f"it would change {listed(ids)}"] if ids else [])
        message = f"{path}: nothing was restored, since {'; '.join(causes)}. To go on, insist with --force"
        raise DoubtfulEnrolment(message, warnings=found)


def _make_again(plan: _Plan, backup: Store, is_missing: bool) -> list[Difference]:
    path = plan.settings.path
    if isinstance(path, Path) and not is_missing:
        return [_replace_file(path.resolve(), plan, backup)]
    try:
        with transaction(path, create=True) as store:
            if is_missing and store.settings():
                raise GalleryUnavailable(f"{path}: nothing was restored, since another program has just made a gallery")
            plan.carry_out(store, backup)
    except DamagedFile as error:
        raise DamagedFile(f"{error}: drop the tables of the schema sclera_keras, and restore again") from None
    return []


def _replace_file(path: Path, plan: _Plan, backup: Store) -> Difference:
    """The old file is kept, since it may be the only trace of later enrolments, or no gallery at all."""
    draft = Path(f"{path}-restoring")
    aside = Path(f"{path}-damaged-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}")
    draft.unlink(missing_ok=True)  # a killed restore's
    try:
        with transaction(draft, create=True) as store:
            plan.carry_out(store, backup)
        aside.touch(0o600)
        shutil.copyfile(path, aside)
        os.replace(draft, path)
    except OSError:
        aside.unlink(missing_ok=True)
        raise
    finally:
        draft.unlink(missing_ok=True)
    return Difference("set_aside", f"the damaged file is kept as {aside}: delete it once you have no use for it")
