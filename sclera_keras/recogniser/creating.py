"""Making an empty gallery, and its key if that is new."""

from collections.abc import Callable
from pathlib import Path

from sclera_keras.datasets import read_labelled
from sclera_keras.errors import GalleryExists, InputError
from sclera_keras.io.parallel import Progress
from sclera_keras.pipeline import EyeReader
from sclera_keras.protection.sealing import SEALED
from sclera_keras.recogniser.folders import labelled_samples
from sclera_keras.recogniser.gallery import Gallery
from sclera_keras.recogniser.gallery.settings import GallerySettings
from sclera_keras.recogniser.gallery.stores import Where, locate
from sclera_keras.recogniser.key_files import KeyOrFile, check_protect, is_new_file, open_key, write_new_key
from sclera_keras.traits import DEFAULT_TRAIT, KEY_TRAIT, ReaderOptions, trait_named
from sclera_keras.traits.sampling import OnError


def create_gallery(
    gallery: Where,
    trait: str | None,
    protect: str | None,
    key: KeyOrFile | None,
    fit: Path | None,
    filters: Path | None,
    progress: Progress,
    on_error: OnError | None,
    open_pipeline: Callable[..., EyeReader],
) -> Gallery:
    """`Recogniser.create`, which describes the arguments."""
    path = locate(gallery)
    if bool(protect) != bool(key) or (fit and not protect):
        raise InputError("a protected gallery takes a scheme (--protect) and a --key together, and --fit for a new key")
    check_protect(protect, fit)
    if Gallery(path).exists():
        raise GalleryExists(f"{path}: the gallery already exists")

    opened = None
    if protect == SEALED and key and is_new_file(key):
        opened = write_new_key(key, protect, trait_named(trait or DEFAULT_TRAIT), [], path)
    elif protect and key and (fit or is_new_file(key)):
        protected = trait_named(trait or KEY_TRAIT)
        GallerySettings.new(path, protected.name, None, None).check_can_be_protected(protect)
        if protected.protection and protected.protection.needs_fitting and not fit:
            raise InputError(f"{key}: no such key file; to make a new one, give a folder to fit it to (--fit)")
        sampler = protected.sampler(ReaderOptions(filters=filters, open_pipeline=open_pipeline))
        labelled = labelled_samples(sampler, read_labelled(fit, videos=True) if fit else [], progress, on_error)
        opened = write_new_key(key, protect, protected, labelled, path)
    elif key:
        opened = open_key(key, protect, trait)
    source = {"filters": str(filters.resolve())} if filters else None
    return Gallery.create(path, trait or DEFAULT_TRAIT, opened, source)
