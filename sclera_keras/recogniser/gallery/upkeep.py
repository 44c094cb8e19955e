"""The part of a `Gallery` that calibrates, rekeys, upgrades and copies it."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Self

from sclera_keras.errors import GalleryExists, InputWarning
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.metrics.thresholds import check_rate
from sclera_keras.protection.sealing import AnyKey
from sclera_keras.recogniser.gallery.calibration import Calibration, ScoredPairs, check_filing, supported_threshold
from sclera_keras.recogniser.gallery.decisions import listed
from sclera_keras.recogniser.gallery.enrolment import numbered
from sclera_keras.recogniser.gallery.ids import among
from sclera_keras.recogniser.gallery.migrations import migrate
from sclera_keras.recogniser.gallery.people import People
from sclera_keras.recogniser.gallery.rekeying import Rekeying
from sclera_keras.recogniser.gallery.scorer import Scorer
from sclera_keras.recogniser.gallery.stores import Where, transaction
from sclera_keras.recogniser.gallery.stores.seals import UNWIPED, Seal
from sclera_keras.recogniser.gallery.stores.store import LoggedStore
from sclera_keras.traits import Sample, trait_of


class Upkeep(People):
    """Changes to a gallery as a whole."""

    def finish_wipe(self) -> bool:
        """Rebuild the file if an earlier removal or rekey could not, and say whether that was so."""
        with transaction(self.path) as store:  # under any key
            if UNWIPED not in store.settings():
                return False
        with transaction(self.path, erase=True):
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
        key: AnyKey | None = None,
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

    def upgrade(self) -> int:
        """Bring the file to the newest format, whole or not at all. Earlier releases then refuse it.

        Returns:
            The format that it had.
        """
        with self.opened(write=True) as store:
            before = store.format
            migrate(self.path, store)
        return before

    def copy_to(self, destination: Where) -> Self:
        """Copy it as it is at one moment, whole or not at all. The copy has the newest format, and the same key.

        Args:
            destination: A file or URL that has no gallery.

        Raises:
            GalleryExists: It has one.
        """
        copy = type(self)(destination, self.key)
        refusal = GalleryExists(f"{copy.path}: the gallery already exists")
        if copy.exists():  # first, since it may be this very one, and would wait for itself
            raise refusal
        with self.opened() as source:
            settings = self._settings_in(source)
            stored = source.stored_settings() | {"template_version": settings.template_version}
            stored.pop(UNWIPED, None)
            source.seal = Seal()  # sealed rows are copied as they are, under their own numbers
            with transaction(copy.path, create=True) as target:
                assert isinstance(target, LoggedStore)
                if target.settings():
                    raise refusal
                target.update_settings(stored)
                target.add_batches(source.batches(), source.id_count())
        return copy
