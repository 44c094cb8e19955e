"""A gallery, with the pipeline and the key that it needs."""

import dataclasses
import math
import os
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from sclera_keras.datasets import read_labelled
from sclera_keras.errors import DoubtfulEnrolment, InputError, InputWarning, NotLive, UnusablePhotograph
from sclera_keras.io.images import Photograph, name_of
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.pipeline import EyeReader, Pipeline
from sclera_keras.pipeline.finder.frames import check_source
from sclera_keras.recogniser import checks, inspection
from sclera_keras.recogniser.advice import quality_warnings, what_to_add, with_channel_order
from sclera_keras.recogniser.answers import Enrolment, Refusal, Verification
from sclera_keras.recogniser.attempt import (
    Attempt,
    Purpose,
    open_attempt,
    open_frames,
    samples_to_store,
    without_folders,
)
from sclera_keras.recogniser.creating import create_gallery
from sclera_keras.recogniser.folders import read_records
from sclera_keras.recogniser.gallery import Gallery, check_id
from sclera_keras.recogniser.gallery.calibration import Calibration
from sclera_keras.recogniser.gallery.challenges import Challenge, Challenges
from sclera_keras.recogniser.gallery.decisions import Identification
from sclera_keras.recogniser.gallery.enrolment import Named
from sclera_keras.recogniser.gallery.gallery import check_top
from sclera_keras.recogniser.gallery.rekeying import Rekeying
from sclera_keras.recogniser.gallery.scorer import Scorer
from sclera_keras.recogniser.gallery.stores import Where
from sclera_keras.recogniser.importing import Imported, import_people
from sclera_keras.recogniser.inspection import Check, Explanation
from sclera_keras.recogniser.key_files import KeyOrFile, is_new_file, open_key
from sclera_keras.recogniser.liveness.following import FOLLOW
from sclera_keras.recogniser.liveness.paths import draw_targets
from sclera_keras.recogniser.rekey import rekey_from_folder, reseal
from sclera_keras.traits import ReaderOptions, Sampler, trait_named
from sclera_keras.traits.samples import near_limit
from sclera_keras.traits.sampling import OnError

PathLike = str | os.PathLike[str]


class Recogniser:
    """Enrols and recognises people from photographs.

    A photograph or a video is a path, the bytes of a file, an open binary file, or a data URL. A photograph may also
    be a PIL image, or an RGB uint8 array or tensor. The preset is opened on first use.
    Threads may share a recogniser, and other processes its gallery. Any method may raise the errors of `Gallery`.

    Args:
        gallery: The gallery's file or `postgresql://` URL. The first enrolment makes it if there is none.
        key: A protected gallery's key, or the key's file.
        trait: The trait that the gallery must have, or is to get: `sclera` for a new one by default.
        preset: A shipped preset's name, or a folder. Otherwise the default preset if it `matches` the gallery's, and
            the gallery's own if not.
        pipeline: An open `Pipeline` or `ServedPipeline`, in place of a preset.
        runtime: As for `Pipeline`.
        filters: A folder of the BSIF authors' filters. By default, the gallery's own.
        open_pipeline: Takes a preset's name or folder to a pipeline. A cached one lets galleries share a pipeline.

    Raises:
        InputError: The key cannot be read, the trait is unknown, or both a preset and a pipeline are given.

    Attributes:
        gallery: The `Gallery`, which also lists, removes and upgrades.

    Example:
        >>> door = Recogniser("people.db")
        >>> door.enroll("ann", "first.jpg", "second.jpg")
        >>> decision = door.verify("ann", upload)
        >>> print("Welcome" if decision.match else decision.advice or "Not recognised")
    """

    def __init__(
        self,
        gallery: Where,
        key: KeyOrFile | None = None,
        *,
        trait: str | None = None,
        preset: PathLike | None = None,
        pipeline: EyeReader | None = None,
        runtime: str | None = None,
        filters: PathLike | None = None,
        open_pipeline: Callable[..., EyeReader] = Pipeline.from_preset,
    ) -> None:
        if (preset or runtime) and pipeline:
            raise InputError("a pipeline has its own preset and runtime: give one or the other")
        if runtime:
            open_pipeline = partial(open_pipeline, runtime=runtime)
        self.gallery = Gallery(gallery, None if key is None else open_key(key), trait and trait_named(trait).name)
        self._options = ReaderOptions(preset, pipeline, filters, open_pipeline)
        self._samplers: dict[str, Sampler[Any]] = {}  # by template version
        self._opening = threading.Lock()
        self._challenges = Challenges(self.gallery.path)

    @classmethod
    def create(
        cls,
        gallery: Where,
        trait: str | None = None,
        *,
        protect: str | None = None,
        key: KeyOrFile | None = None,
        fit: PathLike | None = None,
        filters: PathLike | None = None,
        progress: Progress = silently,
        on_error: OnError | None = None,
        open_pipeline: Callable[..., EyeReader] = Pipeline.from_preset,
    ) -> "Recogniser":
        """Make an empty gallery. A plain one needs no such call: its first enrolment makes it.

        Args:
            gallery: Its file or URL.
            trait: `sclera` by default; under `keyed` or `ksh`, `periocular` or that of an existing key.
            protect: The scheme of a protected gallery: `sealed`, `keyed`, or for the skin's traits `ksh`.
            key: The key file to write; or with no `fit`, an existing key or its file.
            fit: A labelled folder to fit a new key to. The sclera needs none, and reads none.
            filters: A folder of the BSIF authors' filters.
            progress: Reports on the reading of `fit`.
            on_error: Hears of each photograph of `fit` that is left out. Without it, an unreadable one raises.
            open_pipeline: As for a `Recogniser`.

        Raises:
            GalleryExists: There is one already.
            InputError: The arguments do not go together, or a new key's file exists.
        """
        folders = (Path(fit) if fit else None, Path(filters) if filters else None)
        made = create_gallery(gallery, trait, protect, key, *folders, progress, on_error, open_pipeline)
        return cls(made.path, made.key, open_pipeline=open_pipeline)

    def challenge(self, holder: str = "") -> Challenge:
        """Draw a path for an eye to follow, which a picture cannot. It can be answered once, within a minute.

        Args:
            holder: The name of a device or a caller. It then has one challenge open at a time, and only it can answer.

        Returns:
            Its `id`, its `targets` and when it `expires`. Where there is no gallery yet, one is made to hold it, and
            an `InputWarning` says so.
        """
        self.gallery.scorer(may_be_new=True)  # raises for a wrong key, or a gallery that has gone
        if not self.gallery.exists():
            self.gallery.create_if_missing()
            warnings.warn(f"{self.gallery.path}: made a new gallery", InputWarning, stacklevel=2)
        return self._challenges.issue(draw_targets(), holder)

    def enroll(
        self,
        eye_id: str,
        *photographs: Photograph,
        strict: bool = False,
        force: bool = False,
        replace: bool = False,
        challenge: str | None = None,
        holder: str = "",
        progress: Progress = silently,
        on_error: OnError | None = None,
    ) -> Enrolment:
        """Add what is usable of one person: one eye or both, from close-ups, faces or videos.

        Args:
            eye_id: A line of text. It is trimmed, and its accents are composed.
            *photographs: Photographs, videos, or folders of them. One that shows several people is refused.
            strict: Also store nothing if the photographs are poor.
            force: Store them even if they may show different people, or someone who has another ID.
            replace: Erase the ID's other templates in the same step.
            challenge: The `id` of a `challenge`, which the photographs answer with one frame for each target.
            holder: As was given to `challenge`.
            progress: Reports on the reading.
            on_error: Hears of each photograph that is left out. With it, none of them raises.

        Returns:
            What was stored, the `reason` and `advice` of each photograph that was not, and any `warnings`.

        Raises:
            InvalidId: The ID is blank, too long or not plain text.
            UnreadablePhotograph: One cannot be read. Nothing is stored.
            UnusablePhotograph: All were refused. It has the first one's `reason` and `advice`.
            NotLive: The challenge was not met.
            DoubtfulEnrolment: It is not clear that they all show this ID's person, and nobody else's; or it is
                `strict`, and they are poor. Nothing is stored.
        """
        check_id(eye_id)
        given = without_folders(photographs) if challenge is None else list(photographs)
        if on_error is None and challenge is None:
            for photograph in given:
                check_source(photograph)
        scorer = self.gallery.scorer(may_be_new=True)
        sampler = self._sampler(scorer)
        refused: dict[int, InputError | UnusablePhotograph] = {}
        try:
            if challenge is None:
                attempt = Attempt("enroll", list(sampler.each(given, progress, on_error, alone=True)), scorer)
            else:
                attempt = self._read("enroll", given, scorer, challenge, holder)
            refused = {place: each.error for place, each in enumerate(attempt.readings) if each.error}
            if on_error and challenge is None and not attempt.samples:  # it has heard of each already
                return Enrolment(eye_id, 0, None, tuple(map(Refusal.of, given, refused.values())))
            attempt = self._checked(attempt)
        except UnusablePhotograph as refusal:
            if on_error is None:
                raise
            on_error(refusal)
            own = {} if isinstance(refusal, NotLive) else refused
            everything = tuple(Refusal.of(each, own.get(place, refusal)) for place, each in enumerate(given))
            return Enrolment(eye_id, 0, None, everything, retake=_retake(refusal))
        left_out = tuple(Refusal.of(given[place], error) for place, error in refused.items())

        poor = quality_warnings(attempt.samples, [each.photograph for each in attempt.readings if each.samples])
        try:
            named = _named_samples(attempt)
            stored = self.gallery.admit(eye_id, named, sampler.source, force, poor if strict else [], replace)
        except DoubtfulEnrolment as error:
            error.refused = left_out
            raise
        remarks = (*poor, *stored.warnings)
        enrolled = sum(bool(each.samples) for each in attempt.readings)
        advice = what_to_add(stored.held)
        live = challenge is not None
        return Enrolment(stored.id, enrolled, stored.held, left_out, remarks, advice, stored.is_new_gallery, live)

    def import_people(
        self, folder: PathLike, *, strict: bool = False, progress: Progress = silently, on_error: OnError | None = None
    ) -> Imported:
        """Enrol each sub-folder under its name, by the rules of `enroll`. Run again, it goes on where it stopped.

        Args:
            folder: It has a sub-folder for each ID.
            strict: As for `enroll`.
            progress: Reports on the people.
            on_error: Hears of each photograph that is left out.

        Returns:
            Who was enrolled, and who was left out and why.
        """
        return import_people(
            self.enroll, self.gallery, Path(folder), strict=strict, progress=progress, on_error=on_error
        )

    def verify(
        self,
        eye_id: str,
        *photographs: Photograph,
        threshold: float | None = None,
        discreet: bool = False,
        challenge: str | None = None,
        holder: str = "",
    ) -> Verification:
        """Check one attempt against one enrolled ID.

        Args:
            eye_id: The ID given to `enroll`.
            *photographs: Photographs, videos, or folders of them, any way up. Of each, the nearest person is taken.
            threshold: The lowest matching score. By default the gallery's own, which rises with each further frame
                and eye. A turned or mirrored photograph must clear either by a margin.
            discreet: Answer an unknown ID as a stranger, after as much work. Its score is NaN.
            challenge: The `id` of a `challenge`, which the photographs answer with one frame for each target.
            holder: As was given to `challenge`.

        Returns:
            The decision. If the attempt is refused, it is no match, and has a `reason` and `advice`.

        Raises:
            UnknownId: Nothing is enrolled under `eye_id`, and it is not `discreet`.
            UnreadablePhotograph: A photograph is missing, damaged, too large or no image.
            NoThreshold: None is given, and the gallery has none.
            InputError: There are more than 16; or a challenge does not get one still picture for each target.
        """
        claim = self.gallery.claim(eye_id, discreet)
        own_threshold = claim.scorer.lowest_match() if threshold is None else threshold
        iris_width = math.nan
        try:
            attempt = self._read("verify", photographs, claim.scorer, challenge, holder)
            iris_width = attempt.iris_width
            attempt = self._checked(attempt)
        except UnusablePhotograph as refusal:
            advice = with_channel_order(refusal.advice, photographs)
            return Verification(
                False, math.nan, own_threshold, refusal.reason, advice, False, _retake(refusal), iris_width
            )
        decision = claim.decide(attempt.probes, threshold)
        advice = "" if decision else with_channel_order("", photographs)
        return Verification(*decision, advice=advice, live=challenge is not None, iris_width=iris_width)

    def identify(
        self,
        *photographs: Photograph,
        top: int = 5,
        threshold: float | None = None,
        challenge: str | None = None,
        holder: str = "",
    ) -> Identification:
        """Search every enrolled ID for one attempt.

        Args:
            *photographs: As for `verify`.
            top: How many candidates to return.
            threshold: As for `verify`. The gallery's own also rises with its number of IDs.
            challenge: As for `verify`.
            holder: As for `verify`.

        Returns:
            The candidates, best first, each with an `id`, a `score` and a `match`. The list is true only when one
            is a match. If the attempt is refused there are none, and the list has a `reason` and `advice`.

        Raises:
            UnreadablePhotograph: A photograph is missing, damaged, too large or no image.
            NoThreshold: None is given, and the gallery has none.
            InputError: As for `verify`.
        """
        check_top(top)
        scorer = self.gallery.scorer()
        reason = advice = ""
        retake: tuple[int, ...] = ()
        live = challenge is not None
        iris_width = math.nan
        try:
            attempt = self._read("identify", photographs, scorer, challenge, holder)
            iris_width = attempt.iris_width
            attempt = self._checked(attempt)
        except UnusablePhotograph as refusal:
            reason, advice, retake, live = refusal.reason, refusal.advice, _retake(refusal), False
        else:
            ranking = self.gallery.rank(scorer, attempt.probes, top, threshold)
            if ranking.candidates:
                advice = "" if ranking else with_channel_order("", photographs)
                return Identification(*ranking, reason, advice, live, retake, iris_width)
        if threshold is None:
            threshold = scorer.lowest_match(self.gallery.id_count())
        return Identification([], threshold, reason, with_channel_order(advice, photographs), live, retake, iris_width)

    def check(self, *photographs: Photograph) -> Check:
        """Tell whether `photographs` would do, as a camera's guidance must. Nothing is compared or stored.

        Raises:
            UnreadablePhotograph: A photograph is missing, damaged, too large or no image.
            InputError: There are more than 16.
        """
        scorer = self.gallery.scorer(may_be_new=True)
        attempt = self._read("check", photographs, scorer)
        pipeline = self._sampler(scorer).pipeline
        eyes = tuple(eye for reading in attempt.readings for eye in inspection.eyes_found(reading, pipeline))
        try:
            self._checked(attempt)
        except UnusablePhotograph as refusal:
            return Check(eyes, refusal.reason, with_channel_order(refusal.advice, photographs))
        faults = [near_limit(sample) for sample in attempt.samples]
        return Check(eyes, advice=with_channel_order(faults[0] if all(faults) else "", photographs))

    def explain(self, eye_id: str, *photographs: Photograph) -> Explanation | None:
        """Show what `verify` went by. It takes the same `eye_id` and `photographs`, and raises the same errors.

        Returns:
            The eye, its vessels and the places that matched. None for a refusal, and for a trait of the skin alone.
        """
        claim = self.gallery.claim(eye_id)
        return inspection.explain(self._read("verify", photographs, claim.scorer), claim.references)

    def prepare(self) -> None:
        """Open now what the first call would, and raise what it would of the gallery, the key or a served model."""
        pipeline = self._sampler(self.gallery.scorer(may_be_new=True)).pipeline
        if pipeline:
            pipeline.ping()

    def calibrate(
        self,
        folder: PathLike,
        far: float,
        *,
        force: bool = False,
        progress: Progress = silently,
        on_error: OnError | None = None,
    ) -> Calibration:
        """Set the gallery's threshold from photographs that are not enrolled.

        Args:
            folder: It has a sub-folder for each eye, or a known dataset's names.
            far: The false-match rate of one verification, such as 0.001.
            force: Keep photographs that seem misfiled, and let a few eyes lower the threshold to the shipped one.
            progress: Reports on the reading and scoring.
            on_error: Hears of each photograph that is left out. Without it, an unreadable one raises.

        Returns:
            The new threshold, and its errors on these photographs.

        Raises:
            InputError: A photograph seems misfiled, or too few eyes would lower the threshold or set a first one.
        """
        sampler = self._sampler(self.gallery.scorer())
        read = read_records(sampler, read_labelled(folder, videos=True), progress, on_error)
        labelled = ((str(record.identity), samples[0], str(record.path)) for record, samples in read)
        return self.gallery.calibrate(labelled, far, progress, sampler.source, force=force)

    def rekey(
        self,
        folder: PathLike | None = None,
        *,
        key: KeyOrFile | None = None,
        old_key: KeyOrFile | None = None,
        protect: str | None = None,
        trait: str | None = None,
        fit: PathLike | None = None,
        preset: PathLike | None = None,
        force: bool = False,
        progress: Progress = silently,
        on_error: OnError | None = None,
    ) -> None:
        """Move every ID, all or none, to a new key or preset.

        Sealing a plain gallery, or changing a sealed one's key, takes no `folder`. Any other change enrols everybody
        again: each ID's photographs must match its old templates, and show each eye that those do.

        Args:
            folder: It has a sub-folder for each ID, which is searched to any depth.
            key: For a protected gallery, the new key file to write; or an existing key other than the present one.
            old_key: A protected gallery's present key, unless this recogniser was given it.
            protect: The new scheme. By default the gallery's own, if it has one.
            trait: The new trait of a protected gallery. By default it keeps its own.
            fit: A labelled folder to fit the new key to, in place of `folder`.
            preset: The new preset. By default this recogniser's if it was given one, and otherwise the default preset.
            force: Go on where the photographs do not match, or cannot be checked because the old key is lost.
            progress: Reports on the reading.
            on_error: Hears of each photograph that is left out. Without it, an unreadable one raises.

        Raises:
            DoubtfulEnrolment: An ID might change hands or lose an eye.
            WrongKey: The present key is missing or wrong.
            GalleryUnavailable: Another program changed the gallery meanwhile.
            InputError: An enrolled ID has no usable photograph, or the arguments do not go together.
        """
        if folder is None:
            if trait or fit or preset:
                raise InputError("a new trait, fit or preset needs a folder of everybody's photographs")
            return self.gallery.use_key(reseal(self.gallery, key, old_key, protect))
        protection = self.gallery.checked_settings().protection
        if self.gallery.finish_wipe() and protection and key and not is_new_file(key):
            given = open_key(key)
            if given.fingerprint == protection.key:  # a retry, with no more to do
                return self.gallery.use_key(given)
        options = dataclasses.replace(self._options, preset=preset, pipeline=None) if preset else self._options
        new_key, sampler = rekey_from_folder(
            Rekeying(self.gallery.path, open_key(old_key) if old_key else self.gallery.key, force),
            Path(folder),
            options,
            trait=trait,
            protect=protect,
            key=key,
            fit=Path(fit) if fit else None,
            progress=progress,
            on_error=on_error,
        )
        self.gallery.use_key(new_key)
        self._options = options
        self._samplers = {self.gallery.checked_settings().template_version: sampler}

    def _sampler(self, scorer: Scorer) -> Sampler[Any]:
        """Looked up for each call, since another process may have made or rekeyed the gallery."""
        settings, trait = scorer.settings, scorer.trait
        with self._opening:
            sampler = self._samplers.get(trait.version)
            if sampler is None or not settings.takes(sampler.fingerprint):
                sampler = trait.sampler(dataclasses.replace(self._options, noted=settings.source), settings.fingerprint)
                self._samplers[trait.version] = sampler
        settings.check_fingerprint(sampler.fingerprint)
        return sampler

    def _read(
        self,
        purpose: Purpose,
        photographs: Sequence[Photograph],
        scorer: Scorer,
        challenge_id: str | None = None,
        holder: str = "",
    ) -> Attempt:
        """Files are opened first, so that a bad one is refused before the wait for a pipeline."""
        if challenge_id is None:
            opened, challenge = open_attempt(photographs), None
        else:
            opened = open_frames(photographs)
            challenge = self._challenges.take(challenge_id, holder, len(opened))
        return Attempt(purpose, list(self._sampler(scorer).each(opened)), scorer, challenge)

    def _checked(self, attempt: Attempt) -> Attempt:
        """What the checks leave of the attempt. Raises `UnusablePhotograph` if nothing is usable, or one refuses it."""
        if not attempt.samples:
            raise next(reading.error for reading in attempt.readings if reading.error)
        try:
            for check in checks.CHECKS:
                attempt = check(attempt) or attempt
        except NotLive as refusal:
            if refusal.retake and attempt.challenge and not self._challenges.reopen(attempt.challenge.id):
                raise NotLive(FOLLOW) from None  # that was the second answer
            raise
        return attempt


def _retake(refusal: UnusablePhotograph) -> tuple[int, ...]:
    return refusal.retake if isinstance(refusal, NotLive) else ()


def _named_samples(attempt: Attempt) -> list[Named]:
    """Bytes and arrays all have one name, so they are also given their place among the photographs."""
    names = [name_of(reading.photograph) for reading in attempt.readings]
    uses = Counter(names)
    return [
        Named(f"{name} {place}" if uses[name] > 1 else name, sample)
        for place, (name, reading) in enumerate(zip(names, attempt.readings, strict=True), start=1)
        for sample in samples_to_store(reading)
    ]
