"""Challenges and photographs, as plain calls that block. The recogniser decides; this chooses who is told what."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from sclera_keras.errors import GalleryUnavailable, InputError, NotLive, UnusablePhotograph
from sclera_keras.recogniser import Recogniser
from sclera_keras.recogniser.gallery.challenges import Challenges
from sclera_keras.recogniser.gallery.failures import forget
from sclera_keras.service import schemas
from sclera_keras.service.callers import Caller
from sclera_keras.service.locks import Locks
from sclera_keras.service.metrics import Metrics


class Attempts:
    """Threads may share it. The recogniser's gallery must exist."""

    def __init__(self, recogniser: Recogniser, threshold: float | None, locks: Locks, metrics: Metrics) -> None:
        self._recogniser = recogniser
        self._gallery = recogniser.gallery
        self._threshold = threshold
        self._locks = locks
        self._metrics = metrics

    def check_health(self) -> None:
        """Raise what a verification would of the gallery, its key and threshold, the counts, or a served model."""
        scorer = self._gallery.scorer()
        if self._threshold is None:
            scorer.lowest_match()
        self._locks.check()
        Challenges(self._gallery.path).issue((), holder="\nhealth")  # which is no token's name
        self._recogniser.prepare()

    def challenge(self, caller: Caller) -> schemas.Challenge:
        self._gallery.check()  # so that a wrong key costs the token nothing
        self._locks.pay_for_draw(caller)
        drawn = self._recogniser.challenge(caller.name)
        seconds = round(drawn.expires - time.time(), 1)
        return schemas.Challenge(**asdict(drawn), seconds=seconds)

    def check(self, options: schemas.NoOptions, photographs: Sequence[bytes], caller: Caller) -> schemas.Checked:
        return schemas.Checked.of(self._recogniser.check(*photographs))

    def verify(self, options: schemas.VerifyOptions, photographs: Sequence[bytes], caller: Caller) -> schemas.Verified:
        is_admin = caller.role == "admin"
        self._locks.admit(options.id)
        self._locks.pay_for_answer(caller, options.challenge)
        decision = self._recogniser.verify(
            options.id,
            *photographs,
            threshold=self._threshold,
            discreet=not is_admin,
            challenge=options.challenge,
            holder=caller.name,
        )
        if decision.reason in ("", NotLive.code):  # any other refusal is the camera's fault, or a blink
            self._locks.settle(options.id, decision.match)
        if decision.match and decision.live:
            self._locks.reward(caller, options.id)
        self._metrics.observe(caller.name, decision.score if decision.match else math.nan, decision.iris_width)

        answer = schemas.Verified.of(decision)
        if is_admin:
            answer.score = schemas.finite(decision.score)
            answer.threshold = schemas.finite(decision.threshold)
        if is_admin and options.explain:
            explanation = None if decision.reason else self._recogniser.explain(options.id, *photographs)
            answer.explanation = schemas.Explanation.of(explanation) if explanation else None
        return answer

    def identify(
        self, options: schemas.IdentifyOptions, photographs: Sequence[bytes], caller: Caller
    ) -> schemas.Identified:
        is_admin = caller.role == "admin"
        self._locks.pay_for_answer(caller, options.challenge)
        found = self._recogniser.identify(
            *photographs,
            top=options.top if is_admin else schemas.DEFAULT_TOP,
            threshold=self._threshold,
            challenge=options.challenge,
            holder=caller.name,
        )
        if found.match and found.live:
            self._locks.reward(caller, found[0].id)
        self._metrics.observe(caller.name, found[0].score if found.match else math.nan, found.iris_width)

        answer = schemas.Identified.of(found, id=found[0].id if found.match else None)
        if is_admin:
            answer.threshold = schemas.finite(found.threshold)
            answer.candidates = [schemas.Candidate.model_validate(candidate) for candidate in found]
        return answer

    def enroll(self, options: schemas.EnrollOptions, photographs: Sequence[bytes], caller: Caller) -> schemas.Enrolled:
        self._locks.pay_for_answer(caller, options.challenge)
        enrolment = self._recogniser.enroll(
            options.id,
            *photographs,
            strict=options.strict,
            force=options.force,
            replace=options.replace,
            challenge=options.challenge,
            holder=caller.name,
            on_error=_unless_refusal,
        )
        refusals = [schemas.Refused.of(refusal) for refusal in enrolment.refused]
        if enrolment.enrolled:
            with suppress(GalleryUnavailable):  # the enrolment has been stored, and must be confirmed
                forget(self._gallery.path, options.id)
        if enrolment.enrolled and enrolment.live:
            self._locks.reward(caller, enrolment.id)
        return schemas.Enrolled(
            id=enrolment.id,
            enrolled=enrolment.enrolled,
            photographs_held=enrolment.photographs_held,
            refused=[refusal.photograph for refusal in refusals],
            refusals=refusals,
            warnings=[schemas.Doubt.model_validate(warning) for warning in enrolment.warnings],
            reason="" if enrolment.enrolled else refusals[0].reason,
            advice=enrolment.advice if enrolment.enrolled else refusals[0].advice,
            live=enrolment.live,
            retake=list(enrolment.retake),
        )


def _unless_refusal(error: InputError | UnusablePhotograph) -> None:
    if isinstance(error, InputError):
        raise error
