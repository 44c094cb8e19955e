"""Enrol, verify and identify."""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

from sclera_keras.errors import (
    DoubtfulEnrolment,
    GalleryExists,
    GalleryUnavailable,
    InputError,
    InputWarning,
    NoGallery,
    UnknownId,
)
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.metrics.thresholds import check_rate
from sclera_keras.recogniser.gallery import failures
from sclera_keras.recogniser.gallery.calibration import Calibration, ScoredPairs, check_filing, supported_threshold
from sclera_keras.recogniser.gallery.decisions import Decision, EnrolmentWarning, Identification, Ranking, listed
from sclera_keras.recogniser.gallery.enrolment import UNCHECKED, Admission, Named, doubts_about, numbered, way_forward
from sclera_keras.recogniser.gallery.identity import refuse_a_crowd
from sclera_keras.recogniser.gallery.ids import among, check_id, look_up, other_spellings, spelt_out
from sclera_keras.recogniser.gallery.index import Index
from sclera_keras.recogniser.gallery.migrations import migrate
from sclera_keras.recogniser.gallery.rekeying import Rekeying
from sclera_keras.recogniser.gallery.scorer import Claim, Scorer
from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import Store, Where, locate, transaction
from sclera_keras.recogniser.gallery.stores.store import UNWIPED, LoggedStore
from sclera_keras.traits import DEFAULT_TRAIT, Probe, Sample, Template, trait_named, trait_of

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key


class Gallery:
    """Templates of enrolled eyes, never photographs, in an SQLite file or a PostgreSQL database.

    It takes samples that you have read yourself; a `Recogniser` takes photographs. Any number of processes may share
    it. Every method that opens it may raise `NoGallery`,
    `GalleryUnavailable`, `DamagedFile` or `NewerFormat`, and each that takes a sample, `WrongKey`, `TraitMismatch`,
    `FingerprintMismatch` or `UnusablePhotograph`.

    Args:
        path: The file, or a `postgresql://` URL, where `create` or the first enrolment makes it. An object that has
            once found its gallery never makes another.
        key: A protected gallery's, which is needed for all but listing, removing and upgrading.
        trait: The trait that the gallery must have, or is to get. By default, the first that takes its first sample.
    """

    def __init__(self, path: Where, key: "Key | None" = None, trait: str | None = None) -> None:
        self.path = locate(path)
        self.key = key
        self._trait_name = trait
        self._index: Index | None = None
        self._was_found = False

    @classmethod
    def create(
        cls,
        path: Where,
        trait: str = DEFAULT_TRAIT,
        key: "Key | None" = None,
        source: Mapping[str, str] | None = None,
    ) -> "Gallery":
        """Make an empty gallery.

        Args:
            path: The file or URL.
            trait: The name of its trait.
            key: Makes it protected, and its trait the key's.
            source: As for `enroll`.

        Raises:
            GalleryExists: There is one already.
            InputError: No trait has that name, or the key is a `ksh` one for the sclera.
        """
        path = locate(path)
        settings = GallerySettings.new(path, trait_named(trait).name, key, source)
        with transaction(path, create=True) as store:
            if store.settings():
                raise GalleryExists(f"{path}: the gallery already exists")
            settings.write(store)
        made = cls(path, key)
        made._was_found = True
        return made

    def create_if_missing(self) -> None:
        """Make it, empty and with its own trait and key, unless it is there or another process makes it first."""
        if not self.exists():
            with suppress(GalleryExists):
                Gallery.create(self.path, self._trait_name or DEFAULT_TRAIT, self.key)

    def exists(self) -> bool:
        """Whether it has been made. A file that is something else raises `DamagedFile`."""
        try:
            return bool(self.settings())
        except NoGallery:
            return False

    def format(self) -> int:
        """The number of its format."""
        with self.opened() as store:
            return store.format

    def settings(self) -> dict[str, Any]:
        """What it records of itself, as it is stored: docs/formats.md lists the names."""
        with self.opened() as store:
            return store.settings()

    def checked_settings(self) -> GallerySettings:
        """The same, checked and typed."""
        with self.opened() as store:
            return self._settings_in(store)

    def ids(self) -> dict[str, int]:
        """Each enrolled ID, with its number of photographs."""
        with self.opened() as store:
            return store.counts()

    def id_count(self) -> int:
        """How many IDs are enrolled. Unlike `ids`, it takes no longer for a million."""
        with self.opened() as store:
            return store.id_count()

    def check(self, fingerprint: str | None = None, eye_id: str | None = None) -> None:
        """Raise what a later call would, before a photograph is read for it.

        Args:
            fingerprint: Of the samples that will be given.
            eye_id: The ID that will be verified.

        Raises:
            WrongKey: The key is wrong or missing.
            FingerprintMismatch: The enrolled samples had another fingerprint.
            UnknownId: Nothing is enrolled under `eye_id`.
        """
        scorer = self.scorer() if eye_id is None else self.claim(eye_id).scorer
        if fingerprint:
            scorer.settings.check_fingerprint(fingerprint)

    def scorer(self, may_be_new: bool = False) -> Scorer:
        """Its settings under its key; or if it `may_be_new` and is, those that it will get."""
        try:
            with self.opened() as store:
                return self._scorer_in(store)
        except NoGallery:
            if self._was_found or not may_be_new:
                raise
        settings = GallerySettings.new(self.path, self._trait_name or DEFAULT_TRAIT, self.key, None)
        settings.check_trait(self._trait_name)
        return Scorer(settings, self.key)

    def threshold(self, eyes: int = 1) -> float:
        """The lowest matching score: the calibrated one, or else the shipped one.

        Args:
            eyes: How many IDs are searched. Each is another chance of a false match.

        Raises:
            NoThreshold: The trait ships none, and the gallery has not been calibrated.
        """
        return self.scorer().lowest_match(eyes)

    def enroll(
        self, eye_id: str, *samples: Sample, source: Mapping[str, str] | None = None, force: bool = False
    ) -> int:
        """Add samples of one person, all or none. One that the ID already holds adds nothing.

        Args:
            eye_id: A line of text. It is trimmed, and its accents are composed.
            *samples: Eyes from `Pipeline.describe`, or another trait's samples.
            source: Where their `preset` or `filters` are, so that a `Recogniser` finds them again.
            force: Store them even if they may show different people, or someone who has another ID.

        Returns:
            How many templates the ID now has. An `InputWarning` says so if the gallery has no threshold to check by.

        Raises:
            InvalidId: The ID is blank, too long or not plain text.
            DoubtfulEnrolment: It is not clear that they all show this ID's person, and nobody else's.
        """
        admission = self.admit(eye_id, numbered(samples), source, force)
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
        with self.opened(create=not self._was_found, write=True) as store:
            stored = self._settings_in(store) if store.settings() else None
            settings = stored or GallerySettings.new(
                self.path, self._trait_name or trait_of(samples[0]), self.key, source
            )
            scorer = Scorer(settings.first_read_by(samples[0], source), self.key)
            probes = [Probe(scorer.template(sample), sample) for sample in samples]
            eye_id, held = look_up(store, eye_id)
            if settings.protection and not held:
                settings.check_can_be_protected(settings.protection.scheme)

            def search_others(views: Sequence[Probe]) -> Ranking:
                threshold = scorer.lowest_match(store.id_count() * len(views))
                return self._rank(store, scorer, views, len(held) + 1, threshold, excluding=eye_id)

            doubts = doubts_about(scorer, eye_id, names, probes, held, search_others) if scorer.threshold else []
            if barring := [*objections, *([] if force else doubts)]:
                causes = "; ".join(each.message for each in barring)
                message = f"nothing was enrolled, since {causes}. {way_forward(eye_id, barring)}"
                raise DoubtfulEnrolment(message, warnings=barring)
            if scorer.settings != stored:
                scorer.settings.write(store)
            added = [each for each in dict.fromkeys(probe.template.stored for probe in probes) if each not in held]
            store.add(eye_id, added, samples[0].fingerprint)
        remarks = doubts if scorer.threshold else [UNCHECKED]
        return Admission(eye_id, len(held) + len(added), tuple(remarks), is_new_gallery=stored is None)

    def verify(self, eye_id: str, sample: Sample, threshold: float | None = None) -> Decision:
        """Check a photograph against one enrolled ID.

        Args:
            eye_id: The ID given to `enroll`.
            sample: An eye from `Pipeline.describe`, or another trait's sample.
            threshold: The lowest matching score. By default, the gallery's own.

        Returns:
            A `Decision`, whose score is the best over the ID's templates. A photograph that is turned or mirrored
            must clear a higher threshold, which the decision then gives.

        Raises:
            UnknownId: Nothing is enrolled under `eye_id`.
            NoThreshold: None is given, and the gallery has none.
        """
        return self.verify_attempt(eye_id, [sample], threshold)

    def verify_attempt(
        self, eye_id: str, samples: Sequence[Sample], threshold: float | None = None, discreet: bool = False
    ) -> Decision:
        """As `verify`, for all the `samples` that one person offers at once, such as two eyes or a video's frames.

        Each is another chance for a stranger, so the gallery's own threshold rises with their number. Two eyes that
        both match count for more than either. If it is `discreet`, an unknown ID raises nothing: it is no match, with
        a score of NaN, after the work that a stranger takes. Samples of several people raise `UnusablePhotograph`.
        """
        claim = self.claim(eye_id, discreet)
        probes = claim.scorer.probes(samples)
        refuse_a_crowd(claim.scorer, probes)
        return claim.decide(probes, threshold)

    def claim(self, eye_id: str, discreet: bool = False) -> Claim:
        """Read, at one opening, all that a verification of `eye_id` needs."""
        check_id(eye_id)
        with self.opened() as store:
            scorer = self._scorer_in(store)
            _, references = look_up(store, eye_id, discreet)
            if references:
                return Claim(scorer, references)
            if not discreet:
                raise self._unknown(eye_id)
            stand_in = store.newest_id()
            return Claim(scorer, store.templates(stand_in) if stand_in else [], is_known=False)

    def identify(self, sample: Sample, top: int = 5, threshold: float | None = None) -> Identification:
        """Search every enrolled ID for a photograph.

        Args:
            sample: An eye from `Pipeline.describe`, or another trait's sample.
            top: How many candidates to return.
            threshold: The lowest matching score. By default the gallery's own, which rises with its number of IDs.

        Returns:
            A list of the likeliest IDs, best first, which is true only when one of them is a match.

        Raises:
            NoThreshold: None is given, and the gallery has none.
        """
        return Identification(*self.search([sample], top, threshold))

    def search(
        self, samples: Sequence[Sample], top: int = 5, threshold: float | None = None, excluding: str | None = None
    ) -> Ranking:
        """As `identify`, for all the samples that one person offers at once.

        Args:
            samples: As for `verify_attempt`.
            top: How many candidates to return.
            threshold: The lowest matching score. By default the gallery's own, which rises with the number of IDs
                and of samples.
            excluding: An ID to leave out.

        Returns:
            The candidates, and the threshold that they were held to.
        """
        check_top(top)
        scorer = self.scorer()
        probes = scorer.probes(samples)
        refuse_a_crowd(scorer, probes)
        return self.rank(scorer, probes, top, threshold, excluding)

    def rank(
        self, scorer: Scorer, probes: Sequence[Probe], top: int, threshold: float | None, excluding: str | None = None
    ) -> Ranking:
        """`search`, for `probes` that `scorer` has made."""
        with self.opened() as store:
            if self._settings_in(store) != scorer.settings:  # it was calibrated or rekeyed meanwhile
                scorer = self._scorer_in(store)
                probes = scorer.probes([probe.sample for probe in probes])
            excluding = excluding and look_up(store, excluding)[0]
            return self._rank(store, scorer, probes, top, threshold, excluding)

    def templates(self, eye_id: str) -> list[Template]:
        """What is stored under `eye_id`, oldest first. An unknown ID has nothing."""
        check_id(eye_id)
        with self.opened() as store:
            return look_up(store, eye_id)[1]

    def remove(self, eye_id: str) -> int:
        """Erase an ID, with its templates and its count of failed attempts. In a file, they are overwritten.

        Args:
            eye_id: The ID given to `enroll`.

        Returns:
            How many templates it had. An `InputWarning` names any look-alike of the ID that is still enrolled.

        Raises:
            UnknownId: Nothing is enrolled under `eye_id`. Any wipe that was left unfinished is finished first.
        """
        check_id(eye_id)
        with self.opened(erase=True) as store:
            was_unwiped = UNWIPED in store.settings()
            stored_id, removed = look_up(store, eye_id)
            alike = [other for other in other_spellings(stored_id) if store.templates(other)]
            index = self._index
            if removed:
                store.remove(stored_id)
            if index:  # its summaries leave the memory too
                index = Index.of(self.path, store, Template(bytes(index.summaries.shape[1])), index)
        self._index = index
        try:
            failures.forget(self.path, stored_id)
        except GalleryUnavailable as error:
            if removed:
                message = f"the ID was removed, but not its count of failed attempts ({error}): mend that, and repeat"
                raise GalleryUnavailable(message, code="wipe_unfinished") from None
            raise
        if not removed:
            raise self._unknown(eye_id, "; the wipe that was left unfinished is now done" if was_unwiped else "")
        if alike:
            message = f"{spelt_out([stored_id])} was removed, and {spelt_out(alike)}, which looks the same, was not"
            warnings.warn(message, InputWarning, stacklevel=2)
        return len(removed)

    def finish_wipe(self) -> bool:
        """Rebuild the file if an earlier removal or rekey could not, and say whether that was so."""
        if UNWIPED not in self.settings():
            return False
        with self.opened(erase=True):
            return True

    def calibrate(
        self,
        labelled: Iterable[tuple[str, Sample] | tuple[str, Sample, str]],
        far: float,
        progress: Progress = silently,
        source: Mapping[str, str] | None = None,
        *,
        force: bool = False,
    ) -> Calibration:
        """Set the threshold from photographs that are labelled by eye. They are not enrolled.

        Args:
            labelled: Each is a label and a sample, and perhaps the photograph's name for messages.
            far: The false-match rate of one verification, such as 0.001.
            progress: Reports on the scoring.
            source: As for `enroll`.
            force: Keep photographs that seem misfiled, and let a few eyes lower the threshold to the shipped one.

        Returns:
            The new threshold, and its errors on these photographs.

        Raises:
            InputError: A photograph seems misfiled, or too few eyes would lower the threshold or set a first one.
        """
        check_rate(far)
        scorer = self.scorer()
        # Each template of an ID is another chance of a false match.
        pair_far = far / fmean(self.ids().values() or [1])
        labels = []
        templates = []
        names: list[str] = []
        for label, sample, *name in labelled:
            if scorer.settings.fingerprint is None:
                scorer = Scorer(scorer.settings.first_read_by(sample, source), self.key)
            names.append(name[0] if name else f"photograph {len(names) + 1} ({label})")
            labels.append(label)
            templates.append(scorer.template(sample))
        scored = ScoredPairs.of(scorer.trait, labels, templates, pair_far, progress)
        if not force:
            check_filing(scored, names, scorer.trait.default_threshold)

        with self.opened(write=True) as store:
            current = Scorer(self._settings_in(store).first_read_by(sample, source), self.key)
            current.template(sample)  # raises if the gallery was rekeyed meanwhile
            threshold = supported_threshold(scored, pair_far, current, force)
            replace(current.settings, threshold=threshold).write(store)
        return Calibration.of(threshold.value, scored.genuine, scored.impostor)

    def rekey(
        self,
        samples: Mapping[str, Sequence[Sample]],
        key: "Key | None" = None,
        source: Mapping[str, str] | None = None,
        *,
        force: bool = False,
    ) -> None:
        """Replace every template, all or none, under a new key or a new preset. The old templates are erased.

        Each ID's samples must match its old templates, and show each eye that those do. So a protected gallery must
        have been opened with its present key.

        Args:
            samples: New samples of every enrolled ID.
            key: The new key, which a protected gallery must have. It makes a plain one protected.
            source: As for `enroll`.
            force: Go on where the samples do not match, or cannot be checked.

        Raises:
            InputError: An enrolled ID has no sample.
            DoubtfulEnrolment: An ID might change hands or lose an eye.
            WrongKey: The present key is missing, or the new one is missing or the same.
        """
        protection = self.checked_settings().protection
        if key and protection and key.fingerprint == protection.key and self.finish_wipe():  # a retry
            return self.use_key(key)
        rekeying = Rekeying(self.path, self.key, force)
        rekeying.check_new_key(key)
        by_id: dict[str, list[Sample]] = {}
        for given, own in samples.items():
            by_id.setdefault(among(given, rekeying.enrolled) or given, []).extend(own)
        rekeying.check_covered(by_id)
        for sample in (sample for eye_id in rekeying.enrolled for sample in by_id[eye_id]):
            trait_of(sample)
            sample.require_usable()
        if unknown := [repr(given) for given in by_id if given not in rekeying.enrolled]:
            warnings.warn(f"not enrolled, and so left out: {listed(unknown)}", InputWarning, stacklevel=2)
        rekeying.check({eye_id: numbered(own) for eye_id, own in by_id.items()})
        rekeying.commit(rekeying.old.trait, by_id, key, source)
        self.use_key(key)

    def use_key(self, key: "Key | None") -> None:
        """Go on under the key of a rekey, and forget the old templates' summaries."""
        self.key = key
        self._trait_name = None
        self._index = None

    def upgrade(self) -> int:
        """Bring the file to the newest format, whole or not at all. Earlier releases then refuse it.

        Returns:
            The format that it had.
        """
        with self.opened(write=True) as store:
            before = store.format
            migrate(self.path, store)
        return before

    def copy_to(self, destination: Where) -> "Gallery":
        """Copy it as it is at one moment, whole or not at all. The copy has the newest format, and needs the same key.

        Args:
            destination: A file or URL that has no gallery.

        Raises:
            GalleryExists: It has one.
        """
        copy = Gallery(destination, self.key)
        refusal = GalleryExists(f"{copy.path}: the gallery already exists")
        if copy.exists():  # first, since it may be this very one, and would wait for itself
            raise refusal
        with self.opened() as source:
            settings = self._settings_in(source)
            with transaction(copy.path, create=True) as target:
                assert isinstance(target, LoggedStore)
                if target.settings():
                    raise refusal
                settings.write(target)
                target.add_rows(source.all_rows(), source.id_count())
        return copy

    @contextmanager
    def opened(self, create: bool = False, write: bool = False, erase: bool = False) -> Iterator[Store]:
        """One transaction on its store."""
        with transaction(self.path, create, write, erase) as store:
            self._was_found |= not create
            yield store
        self._was_found = True

    def _settings_in(self, store: Store) -> GallerySettings:
        settings = GallerySettings.read(self.path, store)
        settings.check_trait(self._trait_name)
        return settings

    def _scorer_in(self, store: Store) -> Scorer:
        return Scorer(self._settings_in(store), self.key)

    def _unknown(self, eye_id: str, remark: str = "") -> UnknownId:
        return UnknownId(f"{self.path}: no eye is enrolled as {eye_id!r}{remark}")

    def _rank(
        self,
        store: Store,
        scorer: Scorer,
        probes: Sequence[Probe],
        top: int,
        threshold: float | None = None,
        excluding: str | None = None,
    ) -> Ranking:
        if store.is_empty():
            return Ranking([], math.nan if threshold is None else threshold)
        index = self._index = Index.of(self.path, store, probes[0].template, self._index)
        return scorer.rank(store, index, probes, top, threshold, excluding)


def check_top(top: int) -> None:
    """Raises `InputError` unless a search is asked for at least one candidate."""
    if top < 1:
        raise InputError(f"`top` must be at least 1, got {top}")
