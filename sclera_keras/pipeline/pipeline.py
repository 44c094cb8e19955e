"""A photograph to an `Eye`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.eye import Description, Eye
from sclera_keras.io.images import Photograph, Rereadable, pixels_of
from sclera_keras.pipeline.finding import FindingReader
from sclera_keras.pipeline.limits import Limits
from sclera_keras.pipeline.methods import Method, with_method
from sclera_keras.pipeline.presets import DEFAULT_PRESET, STAGES, Preset, shipped_preset_with
from sclera_keras.pipeline.reader import EyeReader

__all__ = ["EyeReader", "Pipeline"]


class Pipeline(FindingReader):
    """Runs a preset in this process. `from_preset` opens one by name.

    Args:
        preset: The networks and their settings.

    Example:
        >>> pipeline = Pipeline.from_preset()
        >>> eye = pipeline("eye.jpg")
        >>> pipeline.compare(eye, pipeline("other.jpg"))
    """

    def __init__(self, preset: Preset) -> None:
        from sclera_keras.pipeline.graph import EyeGraph

        self.preset = preset
        self.graph = EyeGraph(preset)

    @classmethod
    def from_preset(
        cls,
        preset: str | os.PathLike[str] = DEFAULT_PRESET,
        *,
        augment: int = 0,
        seed: int = 0,
        sclera: Method | None = None,
        vessels: Method | None = None,
        descriptor: Method | None = None,
    ) -> "Pipeline":
        """Open a preset, with any of its stages replaced.

        Args:
            preset: A shipped preset's name, or a folder.
            augment: How many perturbed copies of each photograph are traced as well, and averaged.
            seed: Draws those perturbations.
            sclera: In place of that stage: a classical method's name, another preset's name or folder, or a Keras
                model or its `.keras` file.
            vessels: Likewise.
            descriptor: Likewise, in place of ScleraNET.

        Raises:
            InputError: The preset or a method cannot be opened, or `augment` does not go with it.
        """
        loaded = Preset.load(preset)
        methods = dict(zip(STAGES, (sclera, vessels, descriptor), strict=True))
        changed = _changed(loaded, methods, augment, seed)
        if changed is loaded:
            return cls(loaded)
        # The same call may have filled a gallery while an earlier preset was the default.
        earlier = [Preset.load(name) for name in map(shipped_preset_with, loaded.matches) if name]
        matches = tuple(_changed(other, methods, augment, seed).fingerprint for other in earlier)
        return cls(replace(changed, matches=matches))

    @property
    def fingerprint(self) -> str:
        return self.preset.fingerprint

    @property
    def limits(self) -> Limits:
        return self.preset.limits

    def read_close_up(self, pixels: np.ndarray, pictures: bool, file: Rereadable | None = None) -> Description:
        tensors = (self.graph.segment if pictures else self.graph.describe)(pixels)
        values = {name: tensor.numpy() for name, tensor in tensors.items()}
        outputs: dict[str, Any] = {
            name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()
        }
        outputs["matches"] = self.preset.matches
        if not pictures:
            return Description.from_outputs(outputs)
        return Eye.from_outputs(outputs, sclera=outputs["sclera"], vessels=outputs["vessels"] / np.float32(255))

    def probability(self, photograph: Photograph, part: Literal["sclera", "vessels"]) -> np.ndarray:
        """Run the cascade as far as one map, on the whole of an upright close-up. The finder has no part in it.

        Args:
            photograph: As for calling the pipeline.
            part: Which map.

        Returns:
            float32 (rows, columns) in 0-1, before any threshold.

        Raises:
            UnreadablePhotograph: It is missing, damaged, too large or no image.
        """
        step = {"sclera": self.graph.sclera_probability, "vessels": self.graph.vessel_probability}[part]
        return step(pixels_of(photograph)).numpy()

    def vessel_mask(self, eye: Eye) -> np.ndarray:
        """Cut the vessel map by adaptive Gaussian thresholding, to score it. Recognition takes the probability.

        Args:
            eye: From this pipeline.

        Returns:
            bool (rows, columns).
        """
        from sclera_keras.segmentation.image_ops import adaptive_gaussian_threshold
        from sclera_keras.segmentation.window import Box

        settings = self.preset.settings
        box = Box.around_mask(eye.sclera, margin=1)
        mask = adaptive_gaussian_threshold(box.cut(eye.vessels), settings.agt_window, settings.agt_offset)
        return box.paste(mask).numpy()


def _changed(preset: Preset, methods: Mapping[str, Method | None], augment: int, seed: int) -> Preset:
    """With other methods by stage, and the run-time augmentation. It is `preset` itself if nothing changes."""
    for stage, method in methods.items():
        if method is not None:
            preset = with_method(preset, stage, method)
    if augment < 0:
        raise InputError(f"`augment` must be 0 or more, got {augment}")
    if not augment:
        return preset
    if preset.networks["vessels"].classical:
        raise InputError("the run-time augmentation is for vessel networks, not for classical methods")
    return replace(preset, settings=replace(preset.settings, augmented_copies=augment, augmentation_seed=seed))
