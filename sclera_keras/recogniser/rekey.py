"""Rekeying a gallery from a folder of photographs, or sealing one without any."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from sclera_keras.datasets import Record, read_labelled
from sclera_keras.errors import InputError, InputWarning, TraitMismatch, WrongKey
from sclera_keras.io.parallel import Progress
from sclera_keras.protection.sealing import SEALED, AnyKey, SealingKey
from sclera_keras.recogniser.attempt import samples_to_store
from sclera_keras.recogniser.folders import labelled_samples, owners_in, read_records
from sclera_keras.recogniser.gallery import Gallery
from sclera_keras.recogniser.gallery.enrolment import Named
from sclera_keras.recogniser.gallery.rekeying import Rekeying
from sclera_keras.recogniser.gallery.sealing import seal_again
from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import FORMAT
from sclera_keras.recogniser.key_files import KeyOrFile, check_protect, is_new_file, open_key, write_new_key
from sclera_keras.traits import ReaderOptions, Sampler
from sclera_keras.traits.sampling import OnError


def reseal(gallery: Gallery, key: KeyOrFile | None, old_key: KeyOrFile | None, protect: str | None) -> AnyKey:
    """Do what `Recogniser.rekey` says of a call with no folder. Returns the new key."""
    check_protect(protect)
    path = gallery.path
    settings = gallery.checked_settings()
    present = settings.protection
    old = open_key(old_key) if old_key else gallery.key
    if settings.is_hashed:
        Gallery(path, old).settings()  # a sealing key tells if that is a forgery
        raise InputError(
            f"{path}: this gallery holds hashes, from which its templates cannot be made again: to rekey it, give a "
            "folder with a sub-folder of photographs for each ID"
        )
    if (protect or (present and present.scheme)) != SEALED:
        raise InputError("without a folder of photographs, a gallery can only be sealed: give --protect sealed")
    if key is None:
        raise InputError("sealing takes a new key file (--key)")
    new = None if is_new_file(key) else open_key(key, SEALED)
    if new and present and new.fingerprint == present.key:
        if new == old:
            raise WrongKey(f"{path}: a protected gallery is rekeyed under a new key")
        Gallery(path, new).check()  # a retry, with no more to do
        gallery.finish_wipe()
        warnings.warn(
            "the gallery is sealed under that key already, so nothing was changed", InputWarning, stacklevel=3
        )
        return new
    if present and old is None:
        raise WrongKey(f"{path}: nothing was changed: give the present key too (--old-key)", code="missing_key")
    Gallery(path, old).check()  # before a key file is written for nothing
    new = new or write_new_key(key, SEALED, settings.plain_trait(), [], path)
    assert isinstance(new, SealingKey)
    seal_again(path, old, new)
    return new


def rekey_from_folder(
    rekeying: Rekeying,
    folder: Path,
    options: ReaderOptions,
    *,
    trait: str | None,
    protect: str | None,
    key: KeyOrFile | None,
    fit: Path | None,
    progress: Progress,
    on_error: OnError | None,
) -> tuple[AnyKey | None, Sampler[Any]]:
    """Do what `Recogniser.rekey` says. Returns the new key, and what read the new templates."""
    old = rekeying.old
    protect = protect or (old.protection and old.protection.scheme)
    if bool(protect) != bool(key):
        raise InputError("a protected gallery takes a new key file (--key); to protect a plain one, add --protect")
    check_protect(protect, fit)
    if trait not in (None, old.trait) and not protect:
        raise TraitMismatch(f"{old.path}: this gallery's trait is {old.trait}, not {trait}")
    new = GallerySettings.new(
        old.path, trait or old.trait, None, None, FORMAT if protect == SEALED else rekeying.format
    )
    makes_key = key is not None and bool(fit or is_new_file(key))
    new_key = None
    if protect:
        new.check_can_be_protected(protect)
    if key and not makes_key:  # as when an interrupted run is repeated
        new_key = open_key(key, protect, new.trait)
        rekeying.check_new_key(new_key)
    noted = {name: place for name, place in old.source.items() if name != "preset"}
    sampler = new.plain_trait().sampler(replace(options, noted=noted))

    owned = owners_in(folder, rekeying.enrolled)
    owners = {record.path: owner for record, owner in owned if owner}
    read = list(read_records(sampler, [record for record, owner in owned if owner], progress, on_error))
    named: dict[str, list[Named]] = defaultdict(list)
    for record, samples in read:
        named[owners[record.path]] += [Named(str(record.path), sample) for sample in samples]
    rekeying.check_covered(named)
    if read and not rekeying.can_check(read[0][1][0]):
        rekeying.check(_read_as_before(old, [record for record, _ in read], owners, options, progress) or named)
    else:
        rekeying.check(named)

    if key and protect and makes_key:
        # The folder's photographs of people who are not enrolled help to fit a key, too.
        own = [(record.identity or owners[record.path], each) for record, samples in read for each in samples]
        others = (
            read_labelled(fit, videos=True) if fit else [each for each, owner in owned if each.identity and not owner]
        )
        fitting = chain([] if fit else own, labelled_samples(sampler, others, progress, on_error))
        new_key = write_new_key(key, protect, new.plain_trait(), fitting, old.path)
    by_id = {eye_id: [each.sample for each in own] for eye_id, own in named.items()}
    rekeying.commit(new.trait, by_id, new_key, sampler.source)
    return new_key, sampler


def _read_as_before(
    old: GallerySettings,
    records: Sequence[Record],
    owners: Mapping[Path, str],
    options: ReaderOptions,
    progress: Progress,
) -> dict[str, list[Named]] | None:
    """The same photographs under the old templates' preset or filters. None if those cannot be opened."""
    try:
        as_before = ReaderOptions(open_pipeline=options.open_pipeline, noted=old.source)
        sampler = old.plain_trait().sampler(as_before, old.fingerprint)
    except InputError:
        return None
    named: dict[str, list[Named]] = defaultdict(list)
    readings = sampler.each([record.path for record in records], progress, alone=True)
    for reading, record in zip(readings, records, strict=True):
        samples = samples_to_store(reading) or reading.frames[0].samples[:1]  # a refused one is named as a doubt
        named[owners[record.path]] += [Named(str(record.path), sample) for sample in samples]
    return named
