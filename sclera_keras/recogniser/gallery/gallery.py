"""Enrol, verify and identify."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sclera_keras.errors import GalleryExists, InputError, NoGallery, UnknownId, WrongKey
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.metrics.thresholds import fit_threshold
from sclera_keras.recogniser.gallery.attempts import Probe, Round, chances_against, chances_of, first_match, rounds_of
from sclera_keras.recogniser.gallery.calibration import Calibration, score_labelled, warn_of_suspects
from sclera_keras.recogniser.gallery.decisions import Candidate, Decision, Ranking
from sclera_keras.recogniser.gallery.ids import check_id
from sclera_keras.recogniser.gallery.index import Index, check_summaries
from sclera_keras.recogniser.gallery.migrations import migrate
from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import Store, Where, locate, transaction
from sclera_keras.recogniser.gallery.stores.store import UNWIPED, LoggedStore
from sclera_keras.traits import DEFAULT_TRAIT, Sample, Template, Trait, trait_named, trait_of

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

_IDS_NAMED = 5  # in a message about many


class Gallery:
    """Templates of enrolled eyes, never photographs, in an SQLite file or a PostgreSQL database.

    It takes samples that you have read yourself; a `Recogniser` takes photographs. Nothing stays open between calls,
    and any number of processes may share it. Every method that opens it may raise `NoGallery`,
    `GalleryUnavailable`, `DamagedFile` or `NewerFormat`, and each that takes a sample, `WrongKey`, `TraitMismatch`,
    `FingerprintMismatch` or `UnusablePhotograph`.

    Args:
        path: The file, or a `postgresql://` URL, where `create` or the first enrolment makes it.
        key: A protected gallery's, which is needed for all but listing, removing and upgrading.
        trait: The trait that the gallery must have, or is to get. By default, the first that takes its first sample.
    """

    def __init__(self, path: Where, key: "Key | None" = None, trait: str | None = None) -> None:
        self.path = locate(path)
        self.key = key
        self._trait_name = trait
        self._index: Index | None = None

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
            InputError: No trait has that name.
        """
        path = locate(path)
        settings = GallerySettings.new(path, trait_named(trait).name, key, source)
        with transaction(path, create=True) as store:
            if store.settings():
                raise GalleryExists(f"{path}: the gallery already exists")
            settings.write(store)
        return cls(path, key)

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
        with transaction(self.path) as store:
            return store.format

    def settings(self) -> dict[str, Any]:
        """What it records of itself, as it is stored: docs/formats.md lists the names."""
        with transaction(self.path) as store:
            return store.settings()

    def checked_settings(self) -> GallerySettings:
        """The same, checked and typed."""
        with transaction(self.path) as store:
            return self._settings_in(store)

    def ids(self) -> dict[str, int]:
        """Each enrolled ID, with its number of photographs."""
        with transaction(self.path) as store:
            return store.counts()

    def id_count(self) -> int:
        """How many IDs are enrolled. Unlike `ids`, it takes no longer for a million."""
        with transaction(self.path) as store:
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
        with transaction(self.path) as store:
            settings = self._settings_in(store)
            if fingerprint:
                settings.check_fingerprint(fingerprint)
            settings.trait_under(self.key)
            if eye_id is not None:
                self._enrolled(store, eye_id)

    def check_covered(self, samples: Mapping[str, Sequence[Sample]]) -> None:
        """Raises `InputError` if `rekey` could not use these `samples` by ID, since they leave out an enrolled one."""
        self._check_covered(self.ids(), samples)

    def threshold(self, eyes: int = 1) -> float:
        """The lowest matching score: the calibrated one, or else the shipped one.

        Args:
            eyes: How many IDs are searched. Each is another chance of a false match.

        Raises:
            NoThreshold: The trait ships none, and the gallery has not been calibrated.
        """
        return self._threshold(self.checked_settings(), eyes)

    def enroll(self, eye_id: str, *samples: Sample, source: Mapping[str, str] | None = None) -> int:
        """Add photographs of one person, all or none. One that the ID already holds adds nothing.

        Args:
            eye_id: Any line of text.
            *samples: Eyes from `Pipeline.describe`, or another trait's samples.
            source: Where their `preset` or `filters` are, so that a `Recogniser` finds them again.

        Returns:
            How many photographs the ID now has.

        Raises:
            InvalidId: The ID is blank, too long or not plain text.
        """
        check_id(eye_id)
        if not samples:
            raise InputError("nothing to enrol: give at least one photograph")
        for sample in samples:  # before any file is made
            trait_of(sample)
            sample.require_usable()
        fresh = GallerySettings.new(self.path, self._trait_name or trait_of(samples[0]), self.key, source)

        with transaction(self.path, create=True) as store:
            stored = self._settings_in(store) if store.settings() else None
            settings = _first_read_by(stored or fresh, samples[0], source)
            if settings != stored:
                settings.write(store)
            held = store.templates(eye_id)
            added = [template for template in _templates(settings, self.key, samples) if template not in held]
            store.add(eye_id, added, samples[0].fingerprint)
        return len(held) + len(added)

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
        a score of NaN, after the work that a stranger takes.
        """
        check_id(eye_id)
        with transaction(self.path) as store:
            settings = self._settings_in(store)
            references = store.templates(eye_id) if discreet else self._enrolled(store, eye_id)
            stand_in = None if references else store.newest_id()
            decoys = store.templates(stand_in) if stand_in else []
        probes = _probes(settings, self.key, samples)
        if not references:
            for each in self._rounds(settings, probes) if decoys else ():
                each.decide(decoys, math.inf)
            return Decision(False, math.nan, self._threshold(settings) if threshold is None else threshold)
        check_summaries(self.path, (reference.summary for reference in references), probes[0].template)
        if threshold is None:
            # Calibration has already allowed for the photographs that an ID has.
            chances = chances_of(len(probes)) if settings.threshold else chances_against(len(probes), len(references))
            threshold = self._threshold(settings, chances)
        return first_match(each.decide(references, threshold) for each in self._rounds(settings, probes))

    def identify(self, sample: Sample, top: int = 5, threshold: float | None = None) -> list[Candidate]:
        """Search every enrolled ID for a photograph.

        Args:
            sample: An eye from `Pipeline.describe`, or another trait's sample.
            top: How many candidates to return.
            threshold: The lowest matching score. By default the gallery's own, which rises with its number of IDs.

        Returns:
            The likeliest IDs, best first.

        Raises:
            NoThreshold: None is given, and the gallery has none.
        """
        return self.search([sample], top, threshold).candidates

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
        with transaction(self.path) as store:
            settings = self._settings_in(store)
            probes = _probes(settings, self.key, samples)
            if store.is_empty():
                return Ranking([], math.nan if threshold is None else threshold)
            index = self._index = Index.of(self.path, store, probes[0].template, self._index)
            if threshold is None:
                threshold = self._threshold(settings, index.eyes * chances_of(len(probes)))
            rounds = self._rounds(settings, probes)
            ranking = first_match(each.rank(store, index, threshold, top, excluding) for each in rounds)
        return ranking._replace(candidates=ranking.candidates[:top])

    def templates(self, eye_id: str) -> list[Template]:
        """What is stored under `eye_id`, oldest first. An unknown ID has nothing."""
        check_id(eye_id)
        with transaction(self.path) as store:
            return store.templates(eye_id)

    def remove(self, eye_id: str) -> int:
        """Erase an ID, overwriting it and its templates in a file.

        Args:
            eye_id: The ID given to `enroll`.

        Returns:
            How many photographs it had. It is 0 for a retry that only finishes an earlier wipe.

        Raises:
            UnknownId: Nothing is enrolled under `eye_id`.
        """
        with transaction(self.path, erase=True) as store:
            if UNWIPED in store.settings() and not store.templates(eye_id):
                return 0
            removed = len(self._enrolled(store, eye_id))
            store.remove(eye_id)
            index = self._index
            if index:  # its summaries leave the memory too
                index = Index.of(self.path, store, Template(bytes(index.summaries.shape[1])), index)
        self._index = index
        return removed

    def finish_wipe(self) -> bool:
        """Rebuild the file if an earlier removal or rekey could not, and say whether that was so."""
        if UNWIPED not in self.settings():
            return False
        with transaction(self.path, erase=True):
            return True

    def calibrate(
        self,
        labelled: Iterable[tuple[str, Sample] | tuple[str, Sample, str]],
        far: float,
        progress: Progress = silently,
        source: Mapping[str, str] | None = None,
    ) -> Calibration:
        """Set the threshold from photographs that are labelled by eye. They are not enrolled.

        Args:
            labelled: Each is a label and a sample, and perhaps the photograph's name for messages.
            far: The false-match rate of one verification, such as 0.001.
            progress: Reports on the scoring.
            source: As for `enroll`.

        Returns:
            The new threshold, and its errors on these photographs. An `InputWarning` names pairs that seem to be one
            eye under two labels, and gives the threshold without them too.

        Raises:
            InputError: There are too few pairs of different eyes to show `far`.
        """
        settings = self.checked_settings()
        trait = settings.trait_under(self.key)
        labels = []
        templates = []
        names: list[str] = []
        for label, sample, *name in labelled:
            names.append(name[0] if name else f"photograph {len(names) + 1} ({label})")
            settings = _first_read_by(settings, sample, source)
            labels.append(label)
            templates.append(_trait_for(settings, self.key, [sample]).template_of(sample))
        genuine, impostor, pairs = score_labelled(trait, labels, templates, far, progress)

        with transaction(self.path, write=True) as store:
            current = _first_read_by(self._settings_in(store), sample, source)
            _trait_for(current, self.key, [sample])  # raises if the gallery was rekeyed meanwhile
            # Each enrolled photograph is another chance of a false match.
            photographs_per_id = float(np.mean([*store.counts().values()] or 1))
            threshold = fit_threshold(impostor, far / photographs_per_id).within(trait.top_score)
            replace(current, threshold=threshold).write(store)
        warn_of_suspects(genuine, impostor, pairs, names, far / photographs_per_id)
        return Calibration.of(threshold.value, genuine, impostor)

    def rekey(
        self, samples: Mapping[str, Sequence[Sample]], key: "Key | None" = None, source: Mapping[str, str] | None = None
    ) -> None:
        """Replace every template, all or none, under a new key or a new preset.

        The old key is not needed. The old templates are erased, and a calibrated threshold goes with them.

        Args:
            samples: New samples of every enrolled ID.
            key: The new key, which a protected gallery must have. It makes a plain one protected.
            source: As for `enroll`.

        Raises:
            InputError: An enrolled ID has no sample.
            WrongKey: A protected gallery is given no key, or its present one.
        """
        with transaction(self.path, erase=True) as store:
            old = self._settings_in(store)
            if old.protection and (key is None or key.fingerprint == old.protection.key):
                if key and UNWIPED in store.settings():  # a retry
                    return
                raise WrongKey(f"{self.path}: a protected gallery is rekeyed under a new key")
            enrolled = store.counts()
            self._check_covered(enrolled, samples)
            settings = GallerySettings.new(self.path, old.plain_trait().name, key, source, store.format)
            store.clear()
            for eye_id in enrolled:
                first = samples[eye_id][0]
                settings = _first_read_by(settings, first, source)
                store.add(eye_id, _templates(settings, key, samples[eye_id]), first.fingerprint)
            settings.write(store)
        self.key = key
        self._trait_name = None
        self._index = None

    def upgrade(self) -> int:
        """Bring the file to the newest format, whole or not at all. Earlier releases then refuse it.

        Returns:
            The format that it had.
        """
        with transaction(self.path, write=True) as store:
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
        with transaction(self.path) as source:
            settings = self._settings_in(source)
            with transaction(copy.path, create=True) as target:
                assert isinstance(target, LoggedStore)
                if target.settings():
                    raise refusal
                settings.write(target)
                target.add_rows(source.all_rows(), source.id_count())
        return copy

    def _settings_in(self, store: Store) -> GallerySettings:
        settings = GallerySettings.read(self.path, store)
        settings.check_trait(self._trait_name)
        return settings

    def _threshold(self, settings: GallerySettings, chances: float = 1) -> float:
        return settings.threshold_for(settings.trait_under(self.key)).among(chances)

    def _rounds(self, settings: GallerySettings, probes: Sequence[Probe]) -> list[Round]:
        trait = settings.trait_under(self.key)
        return rounds_of(trait, probes, settings.threshold or trait.default_threshold)

    def _enrolled(self, store: Store, eye_id: str) -> list[Template]:
        check_id(eye_id)
        templates = store.templates(eye_id)
        if not templates:
            raise UnknownId(f"{self.path}: no eye is enrolled as {eye_id!r}")
        return templates

    def _check_covered(self, enrolled: Iterable[str], samples: Mapping[str, Sequence[Sample]]) -> None:
        missing = [eye_id for eye_id in enrolled if not samples.get(eye_id)]
        if not missing:
            return
        named = ", ".join(map(repr, missing[:_IDS_NAMED]))
        if len(missing) > _IDS_NAMED:
            named += f" and {len(missing) - _IDS_NAMED} more"
        raise InputError(f"{self.path}: nothing was changed, since there is no usable photograph of {named}")


def check_top(top: int) -> None:
    """Raises `InputError` unless a search is asked for at least one candidate."""
    if top < 1:
        raise InputError(f"`top` must be at least 1, got {top}")


def _first_read_by(settings: GallerySettings, sample: Sample, source: Mapping[str, str] | None) -> GallerySettings:
    """A gallery that has no fingerprint yet takes that of its first sample."""
    if settings.fingerprint is not None:
        return settings
    trait_of(sample)
    return replace(settings, fingerprint=sample.fingerprint, source={**settings.source, **(source or {})})


def _trait_for(settings: GallerySettings, key: "Key | None", samples: Iterable[Sample]) -> Trait[Any]:
    """Every sample comes through here, so each check guards enrolment and recognition alike."""
    trait = settings.trait_under(key)
    for sample in samples:
        if not isinstance(sample, trait.sample_type):
            settings.check_trait(trait_of(sample))
        settings.check_fingerprint(sample.fingerprint, sample)
    return trait


def _probes(settings: GallerySettings, key: "Key | None", samples: Sequence[Sample]) -> list[Probe]:
    """Without repeats, which are no further chance."""
    if not samples:
        raise InputError("nothing to recognise: give at least one photograph")
    trait = _trait_for(settings, key, samples)
    return list(dict.fromkeys(Probe(trait.probe_of(sample), trait.pose(sample)) for sample in samples))


def _templates(settings: GallerySettings, key: "Key | None", samples: Sequence[Sample]) -> list[Template]:
    """Without repeats."""
    trait = _trait_for(settings, key, samples)
    return list(dict.fromkeys(trait.template_of(sample).stored for sample in samples))
