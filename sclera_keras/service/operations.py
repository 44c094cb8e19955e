"""What each route does, as plain calls that block. The recogniser decides; this chooses who is told what."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from sclera_keras.errors import GalleryUnavailable, InputError, UnusablePhotograph
from sclera_keras.recogniser import Recogniser
from sclera_keras.recogniser.gallery.failures import Failures, forget
from sclera_keras.service import schemas
from sclera_keras.service.access import Role
from sclera_keras.service.problems import Problem
from sclera_keras.service.settings import Settings


class Operations:
    """Threads may share it. The recogniser's gallery must exist."""

    def __init__(self, recogniser: Recogniser, settings: Settings) -> None:
        self._recogniser = recogniser
        self._gallery = recogniser.gallery
        self._threshold = settings.threshold
        self._failures = Failures(recogniser.gallery.path, settings.backoff)

    def check_health(self) -> None:
        """Raise what a verification would of the gallery, its key and threshold, the counts, or a served model."""
        scorer = self._gallery.scorer()
        if self._threshold is None:
            scorer.lowest_match()
        self._failures.admit("")
        self._recogniser.prepare()

    def check(self, photographs: Sequence[bytes]) -> schemas.Checked:
        return schemas.Checked.model_validate(self._recogniser.check(*photographs))

    def verify(self, options: schemas.VerifyOptions, photographs: Sequence[bytes], role: Role) -> schemas.Verified:
        is_admin = role == "admin"
        _refuse_for(self._failures.admit(options.id))
        decision = self._recogniser.verify(options.id, *photographs, threshold=self._threshold, discreet=not is_admin)
        if not decision.reason:  # a refused photograph was never compared, so it is not a failure
            _refuse_for(self._failures.settle(options.id, decision.match))
        answer = schemas.Verified(match=decision.match, reason=decision.reason, advice=decision.advice)
        if is_admin:
            answer.score = schemas.finite(decision.score)
            answer.threshold = schemas.finite(decision.threshold)
        if is_admin and options.explain:
            explanation = None if decision.reason else self._recogniser.explain(options.id, *photographs)
            answer.explanation = schemas.Explanation.of(explanation) if explanation else None
        return answer

    def enroll(self, options: schemas.EnrollOptions, photographs: Sequence[bytes]) -> schemas.Enrolled:
        enrolment = self._recogniser.enroll(
            options.id, *photographs, strict=options.strict, force=options.force, on_error=_unless_refusal
        )
        refusals = [schemas.Refused.of(refusal) for refusal in enrolment.refused]
        if enrolment.enrolled:
            with suppress(GalleryUnavailable):  # the enrolment has been stored, and must be confirmed
                forget(self._gallery.path, options.id)
        return schemas.Enrolled(
            id=enrolment.id,
            enrolled=enrolment.enrolled,
            photographs_held=enrolment.photographs_held,
            refused=[refusal.photograph for refusal in refusals],
            refusals=refusals,
            warnings=[schemas.Doubt.model_validate(warning) for warning in enrolment.warnings],
            reason="" if enrolment.enrolled else refusals[0].reason,
            advice=enrolment.advice if enrolment.enrolled else refusals[0].advice,
        )

    def identify(self, options: schemas.IdentifyOptions, photographs: Sequence[bytes]) -> schemas.Identified:
        found = self._recogniser.identify(*photographs, top=options.top, threshold=self._threshold)
        return schemas.Identified(
            match=found.match,
            threshold=schemas.finite(found.threshold),
            candidates=[schemas.Candidate.model_validate(candidate) for candidate in found],
            reason=found.reason,
            advice=found.advice,
        )

    def list_ids(self, search: str, offset: int, limit: int | None) -> schemas.Listed:
        wanted = search.casefold()
        found = {eye_id: count for eye_id, count in self._gallery.ids().items() if wanted in eye_id.casefold()}
        page = islice(found.items(), offset, limit and offset + limit)
        return schemas.Listed(eyes=[schemas.Entry(id=id_, photographs=count) for id_, count in page], total=len(found))

    def remove(self, eye_id: str) -> schemas.Removed:
        return schemas.Removed(id=eye_id, photographs_erased=self._gallery.remove(eye_id))


def _refuse_for(seconds: float) -> None:
    if seconds:
        message = "there have been too many failed attempts against this ID: wait, and try again"
        raise Problem(429, "too_many_failures", message, seconds)


def _unless_refusal(error: InputError | UnusablePhotograph) -> None:
    if isinstance(error, InputError):
        raise error
