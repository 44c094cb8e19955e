"""Refuses an attempt that does not follow its challenge, and keeps only the eye that did."""

import secrets
from collections import Counter
from dataclasses import replace

from sclera_keras.errors import NotLive, UnusablePhotograph
from sclera_keras.eye import ADVICE
from sclera_keras.recogniser.attempt import Attempt
from sclera_keras.recogniser.liveness.following import Proof, followed
from sclera_keras.recogniser.liveness.glances import Glance, glances_in, tracks_through
from sclera_keras.recogniser.liveness.paths import MAX_RETAKES
from sclera_keras.traits.sampling import refusal_of

_COMPARED = 3  # frames of each eye. Each further one raises the threshold.


def living_eye(attempt: Attempt) -> Attempt:
    """An attempt with no challenge passes as it is. An enrolment keeps the best frame at each gaze."""
    if attempt.challenge is None:
        return attempt
    targets = attempt.challenge.targets
    frames = [glances_in(frame) for frame in attempt.frames]
    pair = secrets.randbits(62) + 1
    proofs: list[list[Proof]] = []
    refusals: list[UnusablePhotograph] = []
    for track in tracks_through(frames):
        try:
            if track.count(None) > MAX_RETAKES:
                raise _why_unread(attempt, track)
            proofs.append(followed(targets, track, pair))
        except UnusablePhotograph as refusal:
            refusals.append(refusal)

    # A sample of the skin may cover both eyes, and then both must have followed.
    living = {proof.glance for eye in proofs for proof in eye}
    doubted = {id(glance.sample) for frame in frames for glance in frame if glance not in living}
    kept: list[dict[int, Proof]] = [{} for _ in targets]
    for eye in proofs:
        sound = [frame for frame, proof in enumerate(eye) if proof.worth and id(proof.glance.sample) not in doubted]
        at_each_gaze = {targets[frame]: frame for frame in sorted(sound, key=lambda frame: eye[frame].worth)}
        best = sorted(at_each_gaze.values(), key=lambda frame: -eye[frame].worth)
        for frame in best if attempt.purpose == "enroll" else best[:_COMPARED]:
            kept[frame][id(eye[frame].glance.sample)] = eye[frame]
    if not any(kept):
        raise min(refusals, key=_hopelessness)
    readings = [
        replace(reading, samples=[proof.sample() for proof in own.values()])
        for reading, own in zip(attempt.readings, kept, strict=True)
    ]
    return replace(attempt, readings=readings)


def _why_unread(attempt: Attempt, track: list[Glance | None]) -> UnusablePhotograph:
    """The commonest refusal among the frames that a `track` lacks."""
    lacking = [frame for frame, glance in zip(attempt.frames, track, strict=True) if not glance]
    refusals = [refusal for frame in lacking for sample in frame.samples if (refusal := refusal_of(sample))]
    counts = Counter(refusal.reason for refusal in refusals)
    return max(
        refusals, key=lambda each: counts[each.reason], default=UnusablePhotograph(ADVICE["no_eye"], reason="no_eye")
    )


def _hopelessness(refusal: UnusablePhotograph) -> int:
    """Of two eyes' refusals, a request for few frames is told first, and a poor picture last."""
    return (len(refusal.retake) or MAX_RETAKES + 1) if isinstance(refusal, NotLive) else MAX_RETAKES + 2
