"""Choosing the pipeline that reads scleras for a gallery."""

from functools import partial
from pathlib import Path

from sclera_keras.errors import FingerprintMismatch, InputError
from sclera_keras.eye import Description
from sclera_keras.pipeline.presets import DEFAULT_PRESET, shipped_presets, shipped_reader_of
from sclera_keras.traits.sampling import ReaderOptions, Sampler
from sclera_keras.traits.trait import Trait


class ScleraTrait(Trait[Description]):
    """What the plain and the protected forms of the sclera trait share: their samples are a pipeline's eyes."""

    name = "sclera"
    sample_type = Description

    def sampler(self, options: ReaderOptions, fingerprint: str | None = None) -> Sampler[Description]:
        """Open what was asked for; else a shipped preset that reads the gallery; else the gallery's own."""
        if options.filters:
            raise InputError("BSIF filters are for the periocular trait")
        source = {}
        pipeline = options.pipeline
        if pipeline is None:
            source["preset"] = _preset_for(options, fingerprint)
            pipeline = options.open_pipeline(source["preset"])
        look = partial(pipeline.read_eyes, pictures=options.pictures, nearest_only=True)
        return Sampler(look, pipeline.fingerprint, source, pipeline)


def _preset_for(options: ReaderOptions, fingerprint: str | None) -> str:
    """A shipped preset's name, or a folder that can be found from any working directory."""
    if options.preset in shipped_presets():
        return str(options.preset)
    if options.preset:
        folder = Path(options.preset)
        return str(folder.resolve() if folder.is_dir() else folder)
    noted = options.noted.get("preset", "")
    if fingerprint is None:  # a bare name may be that of a preset which no longer ships
        return noted if noted in shipped_presets() or Path(noted).is_absolute() else DEFAULT_PRESET
    # A gallery that was filled from Python or through a server notes no name.
    if preset := shipped_reader_of(fingerprint) or noted:
        return preset
    raise FingerprintMismatch(f"no shipped preset has the gallery's fingerprint, {fingerprint}: name its own preset")
