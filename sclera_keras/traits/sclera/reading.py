"""Choosing the pipeline that reads scleras for a gallery."""

from functools import partial
from pathlib import Path

from sclera_keras.errors import FingerprintMismatch, InputError
from sclera_keras.eye import Description
from sclera_keras.io.images import Photograph
from sclera_keras.pipeline import EyeReader
from sclera_keras.pipeline.presets import DEFAULT_PRESET, default_preset_matches, shipped_preset_with, shipped_presets
from sclera_keras.traits.sampling import ReaderOptions, Sampler, Sight


def sclera_sampler(options: ReaderOptions, fingerprint: str | None) -> Sampler[Description]:
    """Open what was asked for; else the default preset if it reads the gallery; else the gallery's own.

    See `Trait.sampler`.
    """
    if options.filters:
        raise InputError("BSIF filters are for the periocular trait")
    source = {}
    pipeline = options.pipeline
    if pipeline is None:
        source["preset"] = _preset_for(options, fingerprint)
        pipeline = options.open_pipeline(source["preset"])
    return Sampler(partial(_look, pipeline, options.pictures), pipeline.fingerprint, source, pipeline)


def _look(pipeline: EyeReader, pictures: bool, photograph: Photograph) -> Sight[Description]:
    eyes = pipeline.read_eyes(photograph, pictures, nearest_only=True)
    return Sight(eyes, eyes[0].people)


def _preset_for(options: ReaderOptions, fingerprint: str | None) -> str:
    """A shipped preset's name, or a folder that can be found from any working directory."""
    if options.preset in shipped_presets():
        return str(options.preset)
    if options.preset:
        folder = Path(options.preset)
        return str(folder.resolve() if folder.is_dir() else folder)
    if fingerprint is None:
        return options.noted.get("preset", DEFAULT_PRESET)
    if default_preset_matches(fingerprint):
        return DEFAULT_PRESET
    # A gallery that was filled from Python or through a server notes no name.
    if preset := shipped_preset_with(fingerprint) or options.noted.get("preset"):
        return preset
    raise FingerprintMismatch(f"no shipped preset has the gallery's fingerprint, {fingerprint}: name its own preset")
