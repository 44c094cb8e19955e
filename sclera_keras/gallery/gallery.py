"""Enrol, verify and identify."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.gallery.calibration import Calibration, score_labelled
from sclera_keras.gallery.schemes import PLAIN_SCHEMES, ProtectedScheme, Scheme, trait_of
from sclera_keras.gallery.store import NoGallery, Store, Template, transaction
from sclera_keras.io.parallel import Progress, silently
from sclera_keras.matching.matchers import Sample
from sclera_keras.metrics.thresholds import Threshold, fit_threshold

if TYPE_CHECKING:
    from sclera_keras.protection.keys import Key

LONGEST_ID = 256


class Decision(NamedTuple):
    """True only when it is a match."""

    match: bool
    score: float
    threshold: float

    def __bool__(self) -> bool:
        return self.match


class Candidate(NamedTuple):
    id: str
    score: float
    match: bool


class _Index(NamedTuple):
    """Every summary, kept in memory from one search to the next."""

    revision: object
    numbers: Sequence[int]
    ids: Sequence[str]
    eyes: int
    summaries: np.ndarray


def check_id(eye_id: str) -> None:
    """Any line of text is an ID, and stays that text."""
    unfit = not isinstance(eye_id, str) or any(ord(c) < 32 or 0xD800 <= ord(c) <= 0xDFFF for c in eye_id)
    if unfit or not eye_id.strip() or len(eye_id) > LONGEST_ID:
        raise InputError(f"an ID is 1 to {LONGEST_ID} characters of text, with no control characters")


class Gallery:
    """Templates of enrolled eyes, never photographs, in one SQLite file that `create` or the first enrolment makes.

    A protected gallery needs its `key` for all but listing and removing. Nothing stays open between calls, and any
    number of processes may share the file.
    """

    def __init__(self, path: str | os.PathLike[str], key: "Key | None" = None) -> None:
        self.path, self._key = Path(path), key
        self._index: _Index | None = None

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        trait: str = "sclera",
        key: "Key | None" = None,
        source: Mapping[str, str] | None = None,
    ) -> "Gallery":
        """A new, empty gallery. With a `key` it is protected, and its trait is the periocular one."""
        if trait not in PLAIN_SCHEMES:
            raise InputError(f"unknown trait {trait!r}: expected one of {', '.join(PLAIN_SCHEMES)}")
        with transaction(Path(path), create=True) as store:
            if store.settings():
                raise InputError(f"{path}: the gallery already exists")
            store.update_settings({**(_protection(key) if key else {"trait": trait}), **(source or {})})
        return cls(path, key)

    def exists(self) -> bool:
        """Whether it has been made. A file that is something else raises InputError."""
        try:
            return bool(self.settings())
        except NoGallery:
            return False

    def settings(self) -> dict[str, Any]:
        """What the file records of itself: docs/gallery.md lists the names."""
        with transaction(self.path) as store:
            return store.settings()

    def ids(self) -> dict[str, int]:
        """Each enrolled ID, with its number of photographs."""
        with transaction(self.path) as store:
            return store.counts()

    def check(self, fingerprint: str | None = None, eye_id: str | None = None) -> None:
        """Refuse a wrong or missing key, a `fingerprint` other than the enrolled samples', or an unknown `eye_id`."""
        with transaction(self.path) as store:
            self._scheme(store.settings(), fingerprint)
            if eye_id is not None:
                self._enrolled(store, eye_id)

    def check_covered(self, samples: Mapping[str, Sequence[Sample]]) -> None:
        """Refuse samples that `rekey` could not use, since they leave out an enrolled eye."""
        self._check_covered(self.ids(), samples)

    def threshold(self, eyes: int = 1) -> float:
        """The score of a match, in a search among so many `eyes`: the calibrated one, or else the shipped one."""
        settings = self.settings()
        return _threshold(settings, self._scheme(settings)).among(eyes)

    def enroll(self, eye_id: str, *samples: Sample, source: Mapping[str, str] | None = None) -> int:
        """Add photographs of one eye, all or none, and return how many it now has.

        `source` says where the first samples' `preset` or `filters` are, so that the command line finds them again.
        """
        check_id(eye_id)
        if not samples:
            raise InputError("nothing to enrol: give at least one photograph")
        fresh = _protection(self._key) if self._key else {"trait": trait_of(samples[0])}
        for sample in samples:
            trait_of(sample)
            sample.require_usable()  # before any file is made
        with transaction(self.path, create=True) as store:
            settings = store.settings()
            if "fingerprint" not in settings:
                settings = {"fingerprint": samples[0].fingerprint, **(settings or fresh), **(source or {})}
                store.update_settings(settings)
            held = store.templates(eye_id)
            # The same photograph again, as when a command is repeated, adds nothing.
            new = [template for template in self._templates(settings, samples) if template not in held]
            store.add(eye_id, new)
        return len(held) + len(new)

    def verify(self, eye_id: str, sample: Sample, threshold: float | None = None) -> Decision:
        """Whether a photograph shows the eye enrolled as `eye_id`, by its best score against that eye's photographs."""
        with transaction(self.path) as store:
            settings, references = store.settings(), self._enrolled(store, eye_id)
        scheme, (probe,) = self._scheme(settings), self._templates(settings, [sample])
        score = float(scheme.scores(probe, references).max())
        threshold = _threshold(settings, scheme).value if threshold is None else threshold
        return Decision(score >= threshold, score, threshold)

    def identify(self, sample: Sample, top: int = 5, threshold: float | None = None) -> list[Candidate]:
        """The `top` likeliest eyes, best first. Unless `threshold` is given, it rises with the number of eyes."""
        if top < 1:
            raise InputError(f"`top` must be at least 1, got {top}")
        with transaction(self.path) as store:
            settings = store.settings()
            scheme, (probe,), index = self._scheme(settings), self._templates(settings, [sample]), self._indexed(store)
            if index is None:
                return []
            shortlist = scheme.shortlist(probe, index.summaries)
            references = [store.template(index.numbers[row]) for row in shortlist]
        scores = scheme.scores(probe, references)
        best: dict[str, float] = {}
        for place in np.argsort(-scores, kind="stable"):
            best.setdefault(index.ids[shortlist[place]], float(scores[place]))
        threshold = _threshold(settings, scheme).among(index.eyes) if threshold is None else threshold
        return [Candidate(eye_id, score, score >= threshold) for eye_id, score in best.items()][:top]

    def remove(self, eye_id: str) -> int:
        """Erase an eye, overwriting its templates and its ID in the file. Returns how many photographs it had."""
        with transaction(self.path, erase=True) as store:
            removed = len(self._enrolled(store, eye_id))
            store.remove(eye_id)
        self._index = None
        return removed

    def calibrate(
        self, labelled: Iterable[tuple[str, Sample]], far: float, progress: Progress = silently
    ) -> Calibration:
        """Set the threshold for a false-match rate `far`, from photographs labelled by eye. They are not enrolled."""
        settings, labels, templates = self.settings(), [], []
        for label, sample in labelled:
            settings.setdefault("fingerprint", sample.fingerprint)
            labels.append(label)
            templates += self._templates(settings, [sample])
        scheme = self._scheme(settings)
        genuine, impostor = score_labelled(scheme, labels, templates, far, progress)
        with transaction(self.path, write=True) as store:
            self._scheme(store.settings(), settings["fingerprint"])  # it may have been rekeyed meanwhile
            # Each enrolled photograph is another chance of a false match.
            photographs = float(np.mean([*store.counts().values()] or 1))
            threshold = fit_threshold(impostor, far / photographs).within(scheme.top_score)
            store.update_settings({"threshold": threshold, "fingerprint": settings["fingerprint"]})
        return Calibration.of(threshold.value, genuine, impostor)

    def rekey(
        self, samples: Mapping[str, Sequence[Sample]], key: "Key | None" = None, source: Mapping[str, str] | None = None
    ) -> None:
        """Replace every template, all or none, from new `samples` by ID, under a new `key` or a new preset.

        The old key is not needed. The old templates are erased, and a calibrated threshold goes with them.
        """
        successor = Gallery(self.path, key)
        with transaction(self.path, erase=True) as store:
            old, enrolled = store.settings(), store.counts()
            if "key" in old and (key is None or key.fingerprint == old["key"]):
                raise InputError(f"{self.path}: a protected gallery is rekeyed under a new key")
            self._check_covered(enrolled, samples)
            settings = {**(_protection(key) if key else {"trait": old["trait"]}), **(source or {})}
            store.clear()
            for eye_id in enrolled:
                settings.setdefault("fingerprint", samples[eye_id][0].fingerprint)
                store.add(eye_id, successor._templates(settings, samples[eye_id]))
            store.update_settings(settings)
        self._key, self._index = key, None

    def _enrolled(self, store: Store, eye_id: str) -> list[Template]:
        check_id(eye_id)
        if not (templates := store.templates(eye_id)):
            raise InputError(f"{self.path}: no eye is enrolled as {eye_id!r}")
        return templates

    def _check_covered(self, enrolled: Iterable[str], samples: Mapping[str, Sequence[Sample]]) -> None:
        if missing := [eye_id for eye_id in enrolled if not samples.get(eye_id)]:
            named = ", ".join(map(repr, missing[:5])) + (f" and {len(missing) - 5} more" if missing[5:] else "")
            raise InputError(f"{self.path}: nothing was changed, since there is no usable photograph of {named}")

    def _templates(self, settings: Mapping[str, Any], samples: Iterable[Sample]) -> list[Template]:
        """Without repeats."""
        templates = []
        for sample in samples:
            if trait_of(sample) != settings["trait"]:
                raise InputError(f"{self.path}: this gallery's trait is {settings['trait']}, not {trait_of(sample)}")
            templates.append(self._scheme(settings, sample.fingerprint).template_of(sample))
        return list(dict.fromkeys(templates))

    def _scheme(self, settings: Mapping[str, Any], fingerprint: str | None = None) -> Scheme:
        if fingerprint and settings.get("fingerprint", fingerprint) != fingerprint:
            what = (
                "BSIF filters" if settings["trait"] == "periocular" else f"preset {settings.get('preset', '')}".strip()
            )
            raise InputError(
                f"{self.path}: enrolled under {what} with fingerprint {settings['fingerprint']}, "
                f"but the weights and settings given have {fingerprint}"
            )
        if "key" not in settings:
            if self._key:
                raise InputError(f"{self.path}: this gallery is not protected, and takes no key")
            return PLAIN_SCHEMES[settings["trait"]]
        if not self._key:
            raise InputError(f"{self.path}: the key is missing: this gallery is protected by key {settings['key']}")
        if self._key.fingerprint != settings["key"]:
            raise InputError(f"{self.path}: wrong key: it needs {settings['key']}, and got {self._key.fingerprint}")
        return ProtectedScheme(self._key)

    def _indexed(self, store: Store) -> _Index | None:
        revision = store.revision()
        if not revision[0]:
            return None
        if self._index is None or self._index.revision != revision:
            numbers, ids, summaries = zip(*store.summaries(), strict=True)
            matrix = np.frombuffer(b"".join(summaries), np.uint8).reshape(len(ids), -1)
            self._index = _Index(revision, numbers, ids, len(set(ids)), matrix)
        return self._index


def _protection(key: "Key") -> dict[str, Any]:
    return {"trait": "periocular", "protect": key.scheme, "key": key.fingerprint, "fingerprint": key.filters}


def _threshold(settings: Mapping[str, Any], scheme: Scheme) -> Threshold:
    threshold = settings.get("threshold", scheme.default_threshold)
    if threshold is None:
        raise InputError("an unprotected periocular gallery has no threshold until it is calibrated, or one is given")
    return Threshold(*threshold)
