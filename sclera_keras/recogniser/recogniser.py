"""A gallery, with the pipeline and the key that it needs."""

import math
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sclera_keras.datasets import find_photographs
from sclera_keras.errors import DoubtfulEnrolment, GalleryExists, InputError, TraitMismatch, UnusablePhotograph
from sclera_keras.io.images import Photograph, rereadable
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.pipeline import EyeReader, Pipeline
from sclera_keras.pipeline.finder.frames import check_source
from sclera_keras.recogniser import inspection
from sclera_keras.recogniser.answers import Enrolment, Identification, Refusal, Verification
from sclera_keras.recogniser.gallery import Gallery, check_id
from sclera_keras.recogniser.gallery.calibration import Calibration
from sclera_keras.recogniser.gallery.gallery import check_top
from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import Where, locate
from sclera_keras.recogniser.inspection import Check, Explanation
from sclera_keras.recogniser.key_files import KeyOrFile, is_new_file, open_key, write_new_key
from sclera_keras.recogniser.mistakes import advice_for, warnings_for
from sclera_keras.traits import DEFAULT_TRAIT, KEY_TRAIT, ReaderOptions, Sample, Sampler, trait_named
from sclera_keras.traits.sampling import OnError

PathLike = str | os.PathLike[str]
MAX_IN_ATTEMPT = 16  # photographs and videos
_PERIOCULAR_WHEN_PROTECTED = ("sclera", "both")  # as in the first release


class Recogniser:
    """Enrols and recognises people from photographs.

    A photograph is a path, the bytes of a file, an open binary file, a PIL image, or an RGB uint8 array or tensor.
    A video is any of the first three. The gallery's trait reads it, with a preset that is opened on first use.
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
        self._trait_name = trait and trait_named(trait).name
        self.gallery = Gallery(gallery, None if key is None else open_key(key), self._trait_name)
        self._options = ReaderOptions(preset, pipeline, filters, open_pipeline)
        self._samplers: dict[str, Sampler[Any]] = {}  # by template version
        self._opening = threading.Lock()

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
            trait: `sclera` by default, and for a protected gallery `periocular`, or that of an existing key.
            protect: The scheme of a protected gallery: `keyed` or `ksh`.
            key: The key file to write; or with no `fit`, an existing key or its file.
            fit: A labelled folder to fit a new key to. The sclera under `keyed` needs none, and reads none.
            filters: A folder of the BSIF authors' filters.
            progress: Reports on the reading of `fit`.
            on_error: Hears of each photograph of `fit` that is left out. Without it, an unreadable one raises.
            open_pipeline: As for a `Recogniser`.

        Raises:
            GalleryExists: There is one already.
            InputError: The arguments do not go together, or a new key's file exists.
        """
        path = locate(gallery)
        if bool(protect) != bool(key) or (fit and not protect):
            raise InputError(
                "a protected gallery takes a scheme (--protect) and a --key together, and --fit for a new key"
            )
        if protect and trait and not trait_named(trait).can_be_protected:
            raise TraitMismatch(f"the {trait} trait has no protected form")
        if Gallery(path).exists():
            raise GalleryExists(f"{path}: the gallery already exists")

        opened = None
        if protect and key and (fit or is_new_file(key)):
            protected = trait_named(trait or KEY_TRAIT)
            if protected.needs_fitting(protect) and not fit:
                raise InputError(f"{key}: no such key file; to make a new one, give a folder to fit it to (--fit)")
            sampler = protected.sampler(ReaderOptions(filters=filters, open_pipeline=open_pipeline))
            labelled = sampler.labelled(Path(fit), (), progress, on_error) if fit else ()
            opened = write_new_key(key, protect, protected, labelled, path)
        elif key:
            opened = open_key(key, protect, trait)
        source = {"filters": str(Path(filters).resolve())} if filters else None
        Gallery.create(path, trait or DEFAULT_TRAIT, opened, source)
        return cls(path, opened, open_pipeline=open_pipeline)

    def enroll(
        self,
        eye_id: str,
        *photographs: Photograph,
        strict: bool = False,
        progress: Progress = silently,
        on_error: OnError | None = None,
    ) -> Enrolment:
        """Add what is usable of one person: one eye or both, from close-ups, faces or videos.

        Args:
            eye_id: Any line of text.
            *photographs: Photographs, videos, or folders of them. One that shows several people is refused.
            strict: Store nothing if there is a warning.
            progress: Reports on the reading.
            on_error: Hears of each photograph that is left out. With it, none of them raises.

        Returns:
            What was stored, the `reason` and `advice` of each photograph that was not, and any `warnings`.

        Raises:
            InvalidId: The ID is blank, too long or not plain text.
            UnreadablePhotograph: One cannot be read. Nothing is stored.
            UnusablePhotograph: All were refused. It has the first one's `reason` and `advice`.
            DoubtfulEnrolment: It is `strict`, and there are `warnings`.
        """
        check_id(eye_id)
        given = _without_folders(photographs)
        if on_error is None:
            for photograph in given:
                check_source(photograph)
        settings = self._settings(may_be_new=True)
        sampler = self._sampler(settings)
        readings = list(sampler.each(given, progress, on_error, alone=True))

        samples = [sample for reading in readings for sample in reading.samples]
        errors = [(reading.photograph, reading.error) for reading in readings if reading.error]
        refused = tuple(Refusal.of(*error) for error in errors)
        if not samples and on_error is None:
            raise errors[0][1]
        if not samples:
            return Enrolment(eye_id, 0, None, refused)

        warnings = tuple(warnings_for(self.gallery, settings, eye_id, samples))
        if strict and warnings:
            causes = "; ".join(warning.message for warning in warnings)
            raise DoubtfulEnrolment(f"nothing was enrolled, since {causes}", warnings=warnings, refused=refused)
        held = self.gallery.enroll(eye_id, *samples, source=sampler.source)
        return Enrolment(eye_id, len(readings) - len(refused), held, refused, warnings, advice_for(held))

    def verify(
        self, eye_id: str, *photographs: Photograph, threshold: float | None = None, discreet: bool = False
    ) -> Verification:
        """Check one attempt against one enrolled ID.

        Args:
            eye_id: The ID given to `enroll`.
            *photographs: Photographs, videos, or folders of them, any way up. Of each, the nearest person is taken.
            threshold: The lowest matching score. By default the gallery's own, which rises with each further frame
                and eye. A turned or mirrored photograph must clear either by a margin.
            discreet: Answer an unknown ID as a stranger, after as much work. Its score is NaN.

        Returns:
            The decision. If every photograph is refused, it is no match, and has a `reason` and `advice`.

        Raises:
            UnknownId: Nothing is enrolled under `eye_id`, and it is not `discreet`.
            UnreadablePhotograph: A photograph is missing, damaged, too large or no image.
            NoThreshold: None is given, and the gallery has none.
            InputError: There are more than `MAX_IN_ATTEMPT`.
        """
        check_id(eye_id)
        self.gallery.check(eye_id=None if discreet else eye_id)
        own_threshold = self.gallery.threshold() if threshold is None else threshold
        try:
            return Verification(*self.gallery.verify_attempt(eye_id, self._attempt(photographs), threshold, discreet))
        except UnusablePhotograph as refusal:
            return Verification(False, math.nan, own_threshold, refusal.reason, refusal.advice)

    def identify(self, *photographs: Photograph, top: int = 5, threshold: float | None = None) -> Identification:
        """Search every enrolled ID for one attempt.

        Args:
            *photographs: As for `verify`.
            top: How many candidates to return.
            threshold: As for `verify`. The gallery's own also rises with its number of IDs.

        Returns:
            The candidates, best first, each with an `id`, a `score` and a `match`. If every photograph is refused
            there are none, and the list has a `reason` and `advice`.

        Raises:
            UnreadablePhotograph: A photograph is missing, damaged, too large or no image.
            NoThreshold: None is given, and the gallery has none.
            InputError: There are more than `MAX_IN_ATTEMPT`.
        """
        check_top(top)
        self.gallery.check()
        try:
            ranking = self.gallery.search(self._attempt(photographs), top, threshold)
        except UnusablePhotograph as refusal:
            return Identification([], self._search_threshold(threshold), refusal.reason, refusal.advice)
        return Identification(*ranking) if ranking.candidates else Identification([], self._search_threshold(threshold))

    def check(self, *photographs: Photograph) -> Check:
        """Tell whether `photographs` would do, as a camera's guidance must. Nothing is compared or stored.

        Raises:
            UnreadablePhotograph: A photograph is missing, damaged, too large or no image.
            InputError: There are more than `MAX_IN_ATTEMPT`.
        """
        given = _one_attempt(photographs)
        return inspection.check(self._sampler(self._settings(may_be_new=True)), given)

    def explain(self, eye_id: str, *photographs: Photograph) -> Explanation | None:
        """Show what `verify` went by. It takes the same `eye_id` and `photographs`, and raises the same errors.

        Returns:
            The eye, its vessels and the places that matched. None for a refusal, and for a trait of the skin alone.
        """
        self.gallery.check(eye_id=eye_id)
        given = _one_attempt(photographs)
        settings = self._settings()
        trait = settings.trait_under(self.gallery.key)
        return inspection.explain(trait, self._sampler(settings), given, self.gallery.templates(eye_id))

    def prepare(self) -> None:
        """Open now what the first call would, and raise what it would of the gallery, the key or a served model."""
        pipeline = self._sampler(self._settings(may_be_new=True)).pipeline
        if pipeline:
            pipeline.ping()

    def calibrate(
        self, folder: PathLike, far: float, *, progress: Progress = silently, on_error: OnError | None = None
    ) -> Calibration:
        """Set the gallery's threshold from photographs that are not enrolled.

        Args:
            folder: It has a sub-folder for each eye, or a known dataset's names.
            far: The false-match rate of one verification, such as 0.001.
            progress: Reports on the reading and scoring.
            on_error: Hears of each photograph that is left out. Without it, an unreadable one raises.

        Returns:
            The new threshold, and its errors on these photographs. An `InputWarning` names any that seem misfiled.

        Raises:
            InputError: There are too few pairs of different eyes to show `far`.
        """
        sampler = self._sampler(self._settings())
        labelled = sampler.named(Path(folder), (), progress, on_error)
        return self.gallery.calibrate(labelled, far, progress, sampler.source)

    def rekey(
        self,
        folder: PathLike,
        *,
        key: KeyOrFile | None = None,
        protect: str | None = None,
        fit: PathLike | None = None,
        preset: PathLike | None = None,
        progress: Progress = silently,
        on_error: OnError | None = None,
    ) -> None:
        """Enrol every ID again, all or none, under a new key or preset. The old key is not needed.

        Args:
            folder: It has a sub-folder for each ID.
            key: For a protected gallery, the new key file to write; or an existing key other than the present one.
            protect: The new scheme. By default the gallery's own, if it has one. A plain gallery of the sclera becomes
                a periocular one, unless this recogniser was given that `trait`.
            fit: A labelled folder to fit the new key to, in place of `folder`.
            preset: The new preset. By default this recogniser's if it was given one, and otherwise the default preset.
            progress: Reports on the reading.
            on_error: Hears of each photograph that is left out. Without it, an unreadable one raises.

        Raises:
            InputError: An enrolled ID has no usable photograph, or the arguments do not go together.
        """
        old = self.gallery.checked_settings()
        was_unwiped = self.gallery.finish_wipe()
        given = open_key(key) if was_unwiped and key and not is_new_file(key) else None
        if given and old.protection and given.fingerprint == old.protection.key:  # a retry, with no more to do
            return
        protect = protect or (old.protection and old.protection.scheme)
        if bool(protect) != bool(key):
            raise InputError("a protected gallery takes a new key file (--key); to protect a plain one, add --protect")
        options = replace(self._options, preset=preset, pipeline=None) if preset else self._options
        becomes_periocular = protect and not old.protection and old.trait in _PERIOCULAR_WHEN_PROTECTED
        trait = (self._trait_name or KEY_TRAIT) if becomes_periocular else old.trait
        new = GallerySettings.new(old.path, trait, None, None, self.gallery.format())
        if protect and not new.plain_trait().can_be_protected:
            cause = "in format 1: upgrade it first" if trait_named(trait).can_be_protected else "at all"
            raise TraitMismatch(f"{old.path}: the {trait} trait cannot be protected {cause}")
        noted = {name: place for name, place in old.source.items() if name != "preset"}
        sampler = new.plain_trait().sampler(replace(options, noted=noted))

        labelled = list(sampler.labelled(Path(folder), self.gallery.ids(), progress, on_error, every_sample=True))
        samples = defaultdict(list)
        for label, sample in labelled:
            samples[label].append(sample)
        self.gallery.check_covered(samples)

        opened = None
        if protect and key and (fit or is_new_file(key)):
            fitting = sampler.labelled(Path(fit), (), progress, on_error) if fit else labelled
            opened = write_new_key(key, protect, new.plain_trait(), fitting, old.path)
        elif key:  # as when an interrupted run is repeated
            opened = open_key(key, protect, trait)
        self.gallery.rekey(samples, opened, sampler.source)
        self._options = options
        self._samplers = {new.template_version: sampler}

    def _settings(self, may_be_new: bool = False) -> GallerySettings:
        """Read for each call, since another process may have made or rekeyed the gallery."""
        if not may_be_new or self.gallery.exists():
            return self.gallery.checked_settings()
        settings = GallerySettings.new(self.gallery.path, self._trait_name or DEFAULT_TRAIT, self.gallery.key, None)
        settings.check_trait(self._trait_name)
        return settings

    def _sampler(self, settings: GallerySettings) -> Sampler[Any]:
        trait = settings.trait_under(self.gallery.key)
        with self._opening:
            sampler = self._samplers.get(trait.version)
            if sampler is None or not settings.takes(sampler.fingerprint):
                sampler = trait.sampler(replace(self._options, noted=settings.source), settings.fingerprint)
                self._samplers[trait.version] = sampler
        settings.check_fingerprint(sampler.fingerprint)
        return sampler

    def _attempt(self, photographs: Sequence[Photograph]) -> list[Sample]:
        """The usable samples. Raises the first `UnusablePhotograph` if there is none."""
        given = _one_attempt(photographs)
        readings = list(self._sampler(self._settings()).each(given))
        if samples := [sample for reading in readings for sample in reading.samples]:
            return samples
        assert readings[0].error
        raise readings[0].error

    def _search_threshold(self, given: float | None) -> float:
        return self.gallery.threshold(eyes=self.gallery.id_count()) if given is None else given


def _one_attempt(photographs: Sequence[Photograph]) -> list[Photograph]:
    """Checked by their headers, before the wait for a pipeline."""
    given = _without_folders(photographs)
    if len(given) > MAX_IN_ATTEMPT:
        raise InputError(f"{len(given)} photographs are over the limit of {MAX_IN_ATTEMPT} in one attempt")
    for photograph in given:
        check_source(photograph)
    return given


def _without_folders(photographs: Sequence[Photograph]) -> list[Photograph]:
    """The files that the paths name or hold, once each, and then all that is no path."""
    if not photographs:
        raise InputError("give at least one photograph")
    paths = [photograph for photograph in photographs if isinstance(photograph, str | os.PathLike)]
    others = [rereadable(photograph) for photograph in photographs if not isinstance(photograph, str | os.PathLike)]
    files = [found.path for found in find_photographs(paths, videos=True)] if paths else []
    return [*files, *others]
