"""The part of a `Gallery` that enrols, shows, renames and removes people."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from sclera_keras.errors import DoubtfulEnrolment, GalleryUnavailable, InputError, InputWarning, UnknownId
from sclera_keras.recogniser.gallery import failures
from sclera_keras.recogniser.gallery.base import GalleryBase
from sclera_keras.recogniser.gallery.decisions import EnrolmentWarning, Ranking, listed
from sclera_keras.recogniser.gallery.enrolment import (
    UNCHECKED,
    Admission,
    Named,
    doubts_about,
    doubts_about_merging,
    numbered,
    row_of,
    timestamp,
    way_forward,
)
from sclera_keras.recogniser.gallery.exports import exported
from sclera_keras.recogniser.gallery.ids import check_id, look_up, new_id, other_spellings, spelt_out
from sclera_keras.recogniser.gallery.index import Index
from sclera_keras.recogniser.gallery.scorer import Scorer
from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import Enrolled, Row, Store
from sclera_keras.recogniser.gallery.stores.seals import UNWIPED, MissingKey
from sclera_keras.traits import Probe, Sample, Template, trait_of


class People(GalleryBase):
    """Who is enrolled, and every change to one person."""

    def ids(self) -> dict[str, int]:
        """Each enrolled ID, with its number of photographs."""
        with self.opened() as store:
            return store.counts()

    def id_count(self) -> int:
        """How many IDs are enrolled. Unlike `ids`, it takes no longer for a million."""
        with self.opened() as store:
            return store.id_count()

    def template_count(self) -> int:
        """How many templates there are in all."""
        with self.opened() as store:
            return store.template_count()

    def enroll(
        self,
        eye_id: str,
        *samples: Sample,
        source: Mapping[str, str] | None = None,
        force: bool = False,
        replace: bool = False,
    ) -> int:
        """Add samples of one person, all or none. One that the ID already holds adds nothing.

        Args:
            eye_id: A line of text. It is trimmed, and its accents are composed.
            *samples: Eyes from `Pipeline.describe`, or another trait's samples.
            source: Where their `preset` or `filters` are, so that a `Recogniser` finds them again.
            force: Store them even if they may show different people, or someone who has another ID.
            replace: Erase the ID's other templates in the same step. The samples must still match what it holds.

        Returns:
            How many templates the ID now has. An `InputWarning` says so if the gallery has no threshold to check by.

        Raises:
            InvalidId: The ID is blank, too long or not plain text.
            DoubtfulEnrolment: It is not clear that they all show this ID's person, and nobody else's.
        """
        admission = self.admit(eye_id, numbered(samples), source, force, replace=replace)
        if UNCHECKED in admission.warnings:
            warnings.warn(UNCHECKED.message, InputWarning, stacklevel=2)
        return admission.held

    def admit(
        self,
        eye_id: str,
        named: Sequence[Named],
        source: Mapping[str, str] | None,
        force: bool,
        objections: Sequence[EnrolmentWarning] = (),
        replace: bool = False,
    ) -> Admission:
        """`enroll`, with a name for each sample, and any `objections` of the caller's that bar it too."""
        check_id(eye_id)
        if not named:
            raise InputError("nothing to enrol: give at least one photograph")
        names, samples = zip(*named, strict=True)
        for sample in samples:  # before any file is made
            trait_of(sample)
            sample.require_usable()

        # The check and the write are one transaction, so that two writers cannot both pass the check.
        with self.opened(create=not self._was_found, write=True, erase=replace) as store:
            stored = self._settings_in(store) if store.settings() else None
            settings = stored or GallerySettings.new(
                self.path, self._trait_name or trait_of(samples[0]), self.key, source
            )
            scorer = Scorer(settings.first_read_by(samples[0], source), self.key)
            probes = [Probe(scorer.template(sample), sample) for sample in samples]
            eye_id = look_up(store, eye_id)
            rows = store.rows_of(eye_id)
            held = [row.template for row in rows.values()]
            if settings.protection and not held:
                settings.check_can_be_protected(settings.protection.scheme)

            def search_others(views: Sequence[Probe]) -> Ranking:
                threshold = scorer.lowest_match(store.id_count() * len(views))
                return self._rank(store, scorer, views, len(held) + 1, threshold, excluding=eye_id)

            doubts = (
                doubts_about(scorer, eye_id, names, probes, held, search_others, replace) if scorer.threshold else []
            )
            if barring := [*objections, *([] if force else doubts)]:
                causes = "; ".join(each.message for each in barring)
                message = f"nothing was enrolled, since {causes}. {way_forward(eye_id, barring)}"
                raise DoubtfulEnrolment(message, warnings=barring)
            if scorer.settings != stored:
                scorer.settings.write(store)
            now = timestamp()
            given = {probe.template.stored: row_of(eye_id, probe.template, probe.sample, now) for probe in probes}
            added = [row for row in given.values() if row.template not in held]
            dropped = [number for number, row in rows.items() if replace and row.template not in given]
            store.remove(eye_id, dropped)
            store.add_to(eye_id, added)
            index = self._index_after_erasing(store) if dropped else self._index
        self._index = index
        remarks = doubts if scorer.threshold else [UNCHECKED]
        return Admission(eye_id, len(held) + len(added) - len(dropped), tuple(remarks), is_new_gallery=stored is None)

    def templates(self, eye_id: str) -> list[Template]:
        """What is stored under `eye_id`, in the order of `show`. An unknown ID has nothing."""
        check_id(eye_id)
        with self.opened() as store:
            return store.templates(look_up(store, eye_id))

    def show(self, eye_id: str) -> list[Enrolled]:
        """List a person's templates. It needs no key.

        Args:
            eye_id: The ID given to `enroll`.

        Returns:
            Each one's `number`, `enrolled_at` and `side`. The date is None for one from a gallery of format 1 or 2.

        Raises:
            UnknownId: Nothing is enrolled under `eye_id`.
        """
        with self.opened() as store:
            eye_id = self._known(store, eye_id)
            if isinstance(store.seal, MissingKey):
                return store.enrolled(eye_id)
            return [Enrolled(number, row.enrolled_at, row.side) for number, row in self._rows_of(store, eye_id).items()]

    def export(self, eye_id: str) -> dict[str, Any]:
        """Gather all that is held of one person. A sealed gallery's templates come out decrypted, so guard the result.

        Args:
            eye_id: The ID given to `enroll`.

        Returns:
            A dictionary that is ready for JSON: docs/formats.md lists its keys.

        Raises:
            UnknownId: Nothing is enrolled under `eye_id`.
            WrongKey: The gallery is sealed, and its key is wrong or missing.
        """
        with self.opened() as store:
            eye_id = self._known(store, eye_id)
            settings, rows = self._settings_in(store), self._rows_of(store, eye_id)
        return exported(settings, eye_id, rows)

    def remove(self, eye_id: str, template: int | None = None) -> int:
        """Erase an ID, with its templates and its count of failed attempts. In a file, they are overwritten.

        Args:
            eye_id: The ID given to `enroll`.
            template: Erase only the template that has this number in `show`. With its last one, the ID goes too.

        Returns:
            How many templates were erased. An `InputWarning` names any look-alike of the ID that is still enrolled.

        Raises:
            UnknownId: Nothing is enrolled under `eye_id`, or it has no such template (`unknown_template`). Any wipe
                that was left unfinished is finished first.
        """
        check_id(eye_id)
        with self.opened(erase=True) as store:
            remark = "; the wipe that was left unfinished is now done" if UNWIPED in store.settings() else ""
            stored_id = look_up(store, eye_id)
            held = store.numbers_of(stored_id)
            removed = [number for number in held if template in (None, number)]
            alike = [other for other in other_spellings(stored_id) if store.numbers_of(other)]
            store.remove(stored_id, removed)
            index = self._index_after_erasing(store)
        self._index = index
        if held and not removed:
            message = f"{self.path}: {eye_id!r} has no template {template!r:.40}, only {listed(map(str, held))}{remark}"
            raise UnknownId(message, code="unknown_template")
        if removed != held:
            return len(removed)
        self._forget_failures(stored_id, "removed" if removed else "")
        if not removed:
            raise self._unknown(eye_id, remark)
        if alike:
            message = f"{spelt_out([stored_id])} was removed, and {spelt_out(alike)}, which looks the same, was not"
            warnings.warn(message, InputWarning, stacklevel=2)
        return len(removed)

    def rename(self, old: str, new: str, force: bool = False, *, merge: bool = True) -> int:
        """Move a person to another ID, in one step. Their templates keep their dates, and get new numbers.

        The old ID is erased as by `remove`, with its count of failed attempts.

        Args:
            old: The ID that they have.
            new: The ID that they are to have. If it is enrolled already, the two are merged.
            force: Merge them even if they may be different people.
            merge: With False, `new` must not be enrolled.

        Returns:
            How many templates `new` now has. An `InputWarning` says so if a merge had no threshold to check by.

        Raises:
            UnknownId: Nothing is enrolled under `old`.
            InvalidId: `new` is blank, too long or not plain text.
            DoubtfulEnrolment: It is not clear that the two IDs are one person.
            InputError: `new` is enrolled, and `merge` is False (`id_exists`).
        """
        check_id(new)
        with self.opened(erase=True) as store:
            old = self._known(store, old)
            new = look_up(store, new)
            if new == old:  # which may be an old spelling
                new = new_id(new)
            moved = self._rows_of(store, old)
            if new == old:
                return len(moved)
            held = list(self._rows_of(store, new).values())
            if held and not merge:
                raise InputError(f"{self.path}: {new!r} is enrolled already", code="id_exists")
            scorer = self._scorer_in(store) if held and not force else None
            if scorer and scorer.threshold and (doubts := doubts_about_merging(scorer, old, moved, new, held)):
                message = f"nothing was merged, since {doubts[0].message}. If they are one person, insist with --force"
                raise DoubtfulEnrolment(message, warnings=doubts)
            added = [row for row in moved.values() if all(row.template != other.template for other in held)]
            store.remove(old)
            store.add_to(new, added)
        self._forget_failures(old, "renamed")
        if scorer and not scorer.threshold:
            warnings.warn(UNCHECKED.message, InputWarning, stacklevel=2)
        return len(held) + len(added)

    def unlock(self, eye_id: str) -> None:
        """Clear an ID's count of failed attempts, so that a server lets it be tried at once.

        Args:
            eye_id: The ID given to `enroll`.

        Raises:
            UnknownId: Nothing is enrolled under `eye_id`.
        """
        with self.opened() as store:
            eye_id = self._known(store, eye_id)
        failures.forget(self.path, eye_id)

    def _known(self, store: Store, eye_id: str) -> str:
        """The stored ID that a text stands for. Raises `UnknownId` if there is none."""
        check_id(eye_id)
        stored_id = look_up(store, eye_id)
        if not store.numbers_of(stored_id):
            raise self._unknown(eye_id)
        return stored_id

    def _rows_of(self, store: Store, eye_id: str) -> dict[int, Row]:
        """Formats 1 and 2 noted no side, but most of their templates hold it."""
        settings, rows = self._settings_in(store), store.rows_of(eye_id)
        if settings.is_hashed:
            return rows
        trait = settings.plain_trait()
        return {number: row._replace(side=row.side or trait.side_in(row.template)) for number, row in rows.items()}

    def _index_after_erasing(self, store: Store) -> Index | None:
        """Erased summaries leave the memory too. The result holds only once the transaction is committed."""
        index = self._index
        if index is None or isinstance(store.seal, MissingKey):
            return None
        return Index.of(self.path, store, Template(bytes(index.summaries.shape[1])), index)

    def _forget_failures(self, eye_id: str, change: str) -> None:
        try:
            failures.forget(self.path, eye_id)
        except GalleryUnavailable as error:
            if not change:
                raise
            raise GalleryUnavailable(
                f"the ID was {change}, but its count of failed attempts was not erased ({error}): mend that, and "
                f"remove {eye_id!r} again",
                code="wipe_unfinished",
            ) from None
