"""Replacing every template of a gallery, so that no ID changes hands and no eye is lost."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress

from sclera_keras.errors import DoubtfulEnrolment, GalleryUnavailable, InputError, InputWarning, WrongKey
from sclera_keras.metrics.thresholds import Threshold
from sclera_keras.protection.sealing import AnyKey, SealingKey
from sclera_keras.recogniser.gallery import identity
from sclera_keras.recogniser.gallery.decisions import EnrolmentWarning, listed
from sclera_keras.recogniser.gallery.enrolment import UNCHECKED, Named, row_of
from sclera_keras.recogniser.gallery.index import Index
from sclera_keras.recogniser.gallery.migrations import migrate
from sclera_keras.recogniser.gallery.scorer import Scorer
from sclera_keras.recogniser.gallery.sealing import new_seal, opened_under
from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import Location, Row, Store
from sclera_keras.traits import Probe, Sample
from sclera_keras.traits.sampling import refusal_of

_IDS_NAMED = 5  # in a message about many


class Rekeying:
    """One rekey, begun before any photograph is read: `check`, and then `commit`.

    Args:
        path: The gallery.
        old_key: The key that it has now, where that is at hand.
        force: Go on despite any doubt of who is who, and warn of it.
    """

    def __init__(self, path: Location, old_key: AnyKey | None, force: bool) -> None:
        self._path = path
        self._old_key = old_key
        self._force = force
        self._index: Index | None = None
        with opened_under(old_key, path) as store:
            self.old = GallerySettings.read(path, store)
            self.format = store.format
            self.enrolled = store.counts()
            self._revision = store.revision()
        self.old.plain_trait()  # raises if a later release wrote it
        lacks_key = self.old.protection and old_key is None
        self._scorer = None if lacks_key else Scorer(self.old, old_key)
        self._is_unsigned = bool(lacks_key) and not self.old.is_hashed
        if lacks_key and (self.enrolled or self._is_unsigned) and not force:
            raise WrongKey(
                f"{path}: nothing was changed: checking who is who takes the present key (--old-key). If that is lost, "
                "insist with --force",
                code="missing_key",
            )

    def check_new_key(self, key: AnyKey | None) -> None:
        """Raise `WrongKey` unless a protected gallery is given a key other than its present one."""
        if self.old.protection and (key is None or key.fingerprint == self.old.protection.key):
            raise WrongKey(f"{self._path}: a protected gallery is rekeyed under a new key")

    def check_covered(self, samples: Mapping[str, Sequence[object]]) -> None:
        """Raise `InputError` if an enrolled ID has no sample. Not even `force` drops an ID."""
        if missing := [repr(eye_id) for eye_id in self.enrolled if not samples.get(eye_id)]:
            named = listed(missing, _IDS_NAMED)
            raise InputError(f"{self._path}: nothing was changed, since there is no usable photograph of {named}")

    def can_check(self, sample: Sample) -> bool:
        """Whether a sample can be set against the old templates."""
        return isinstance(sample, self.old.plain_trait().sample_type) and self.old.takes(sample.fingerprint, sample)

    def check(self, samples: Mapping[str, Sequence[Named]]) -> None:
        """Hold each ID's samples to its old templates. Raises `DoubtfulEnrolment`, unless this rekey is forced."""
        if not self.enrolled:
            return
        if self._scorer is None:
            return _warn("without the old key, nothing checked who the photographs show")
        if self._scorer.threshold is None:
            return _warn(UNCHECKED.message)
        if all(self.can_check(each.sample) for eye_id in self.enrolled for each in samples[eye_id]):
            doubts = [doubt for eye_id in self.enrolled for doubt in self._doubts_about(eye_id, samples[eye_id])]
        else:
            message = "the preset or filters that read the old templates are not at hand, to check who is who"
            doubts = [EnrolmentWarning("unchecked", message)]
        if doubts and not self._force:
            causes = listed(doubt.message for doubt in doubts)
            message = f"{self._path}: nothing was changed, since {causes}. Mend that, or insist with --force"
            raise DoubtfulEnrolment(message, warnings=doubts)
        for doubt in doubts:
            _warn(doubt.message)

    def commit(
        self, trait: str, samples: Mapping[str, Sequence[Sample]], key: AnyKey | None, source: Mapping[str, str] | None
    ) -> None:
        """Replace the templates, all or none."""
        self.check_new_key(key)
        with opened_under(self._old_key, self._path, erase=True) as store:
            old = self._unchanged_settings(store)
            if isinstance(key, SealingKey):
                store = migrate(self._path, store)
            new = GallerySettings.new(self._path, trait, key, source, store.format)
            if self.enrolled:
                new = new.first_read_by(samples[next(iter(self.enrolled))][0], source)
            scorer = Scorer(new, key)
            rows = {eye_id: self._new_rows(store, scorer, eye_id, samples[eye_id]) for eye_id in self.enrolled}
            tokens = {name: value for name, value in store.settings().items() if name == "tokens"}
            store.clear()
            store.seal = new_seal(self._path, key)
            for eye_id, own in rows.items():
                store.add_to(eye_id, own)
            threshold = self._carried_threshold(old, scorer)
            replace(new, threshold=threshold).write(store)
            store.update_settings(tokens)
        fewer = [
            f"{eye_id!r} ({len(samples[eye_id])} in place of {count})"
            for eye_id, count in self.enrolled.items()
            if len(samples[eye_id]) < count
        ]
        if self._is_unsigned and (tokens or threshold):
            _warn("without the old key, nothing checked the tokens or the threshold that were kept: look through them")
        if fewer:
            _warn(f"some IDs now have fewer templates: {listed(fewer)}")
        if old.is_hashed and not (threshold or scorer.threshold):
            _warn(f"a sealed {new.trait} gallery has no threshold until it is calibrated: calibrate it now")
        elif old.threshold and threshold != old.threshold:
            _warn("the calibrated threshold was for the old templates: calibrate again")

    def _new_rows(self, store: Store, scorer: Scorer, eye_id: str, samples: Sequence[Sample]) -> list[Row]:
        """A photograph that gives an old template again keeps its date. Any other gets the ID's first."""
        dates = [each.enrolled_at for each in store.enrolled(eye_id)]
        first = min(dates, key=lambda date: date or "")
        old = self._scorer if len(set(dates)) > 1 else None
        known = {row.template: row.enrolled_at for row in store.rows_of(eye_id).values()} if old else {}
        rows = []
        for sample in samples:
            date = known.get(old.template(sample).stored, first) if old and self.can_check(sample) else first
            rows.append(row_of(eye_id, scorer.template(sample), sample, date))
        return list({row.template: row for row in rows}.values())

    def _doubts_about(self, eye_id: str, named: Sequence[Named]) -> Iterator[EnrolmentWarning]:
        scorer = self._scorer
        assert scorer
        usable = [each for each in named if not refusal_of(each.sample)]
        probes = [Probe(scorer.template(each.sample), each.sample) for each in usable]
        with opened_under(self._old_key, self._path) as store:
            self._unchanged_settings(store)
            held = store.templates(eye_id)
            # A lenient limit lets some strangers through, and a search tells if they belong to another ID.
            misfiled = [self._has_other_owner(store, eye_id, each) for each in probes if scorer.trait.scale.lenience]
        strangers = identity.strangers_in_addition(scorer, identity.eyes_among(scorer, probes), probes, held)
        odd = [usable[index].name for index in strangers]
        odd += [each.name for each in compress(usable, misfiled)]
        odd += [each.name for each in named if all(each.name != other.name for other in usable)]
        if odd:
            message = f"there is no match between {listed(odd)} and what {eye_id!r} holds"
            yield EnrolmentWarning("different_people", message)
        elif lost := identity.unmatched_templates(scorer, probes, held):
            message = f"no photograph shows the eye or gaze in {len(lost)} of the {len(held)} templates of {eye_id!r}"
            yield EnrolmentWarning("eye_lost", message)

    def _has_other_owner(self, store: Store, eye_id: str, probe: Probe) -> bool:
        assert self._scorer
        self._index = Index.of(self._path, store, probe.template, self._index)
        best, *others = self._scorer.rank(store, self._index, [probe], top=_IDS_NAMED).candidates
        return best.match and all(each.id != eye_id for each in (best, *others) if each.score == best.score)

    def _unchanged_settings(self, store: Store) -> GallerySettings:
        settings = GallerySettings.read(self._path, store)
        if (store.revision(), settings.protection) != (self._revision, self.old.protection):
            raise GalleryUnavailable(
                f"{self._path}: nothing was changed, since another program changed the gallery meanwhile: make sure "
                "that the folder has the newest enrolments too, and rekey again"
            )
        return settings

    def _carried_threshold(self, old: GallerySettings, new: Scorer) -> Threshold | None:
        """A calibration stays while scores keep their scale. Otherwise it stays as many steps above the shipped one."""
        if old.threshold is None:
            return None
        is_same_reader = (old.template_version, old.fingerprint) == (
            new.settings.template_version,
            new.settings.fingerprint,
        )
        schemes = [each.is_hashed and each.protection and each.protection.scheme for each in (old, new.settings)]
        is_fitted = new.settings.is_hashed and new.settings.trait != "sclera"  # each such key has its own scale
        if is_same_reader and schemes[0] == schemes[1] and not is_fitted:
            return old.threshold
        before = self._scorer and self._scorer.trait.default_threshold
        after = new.trait.default_threshold
        if not (before and after and before.per_decade and old.threshold.value > before.value):
            return None
        steps = (old.threshold.value - before.value) / before.per_decade
        return after._replace(value=after.value + steps * after.per_decade).within(new.trait.scale.top)


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)
