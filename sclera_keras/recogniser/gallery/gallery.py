"""A gallery, and how it verifies and identifies. `people` and `upkeep` have its other methods."""

from collections.abc import Sequence

from sclera_keras.errors import InputError
from sclera_keras.recogniser.gallery.decisions import Decision, Identification, Ranking
from sclera_keras.recogniser.gallery.identity import refuse_a_crowd
from sclera_keras.recogniser.gallery.ids import check_id, look_up
from sclera_keras.recogniser.gallery.scorer import Claim, Scorer
from sclera_keras.recogniser.gallery.upkeep import Upkeep
from sclera_keras.traits import Probe, Sample


class Gallery(Upkeep):
    """Templates of enrolled eyes, never photographs, in an SQLite file or a PostgreSQL database.

    It takes samples that you have read yourself; a `Recogniser` takes photographs. Any number of processes may share
    it. Every method that opens it may raise `NoGallery`,
    `GalleryUnavailable`, `DamagedFile` or `NewerFormat`, and each that takes a sample, `WrongKey`, `TraitMismatch`,
    `FingerprintMismatch` or `UnusablePhotograph`.

    Args:
        path: The file, or a `postgresql://` URL, where `create` or the first enrolment makes it. An object that has
            once found its gallery never makes another.
        key: A protected gallery's, which is needed to enrol and to recognise. Listing, showing, removing, unlocking,
            upgrading and copying need none.
        trait: The trait that the gallery must have, or is to get. By default, the first that takes its first sample.
    """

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
            references = store.templates(look_up(store, eye_id, discreet))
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
            excluding = excluding and look_up(store, excluding)
            return self._rank(store, scorer, probes, top, threshold, excluding)


def check_top(top: int) -> None:
    """Raises `InputError` unless a search is asked for at least one candidate."""
    if top < 1:
        raise InputError(f"`top` must be at least 1, got {top}")
