"""A photograph to an `Eye`."""

import os
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.eye import Description, Eye
from sclera_keras.io.images import Photograph, pixels_of
from sclera_keras.matching.matchers import MATCHERS, matcher_name
from sclera_keras.pipeline.methods import Method, with_method
from sclera_keras.pipeline.presets import DEFAULT_PRESET, STAGES, Preset


class EyeReader(ABC):
    """Whatever turns photographs into `Eye`s, here or on a server. Safe to call from several threads."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Of the preset behind it."""

    @abstractmethod
    def __call__(self, photograph: Photograph) -> Eye:
        """From a file or an RGB uint8 array. An unusable photograph gives an Eye too: see its `quality`."""

    @abstractmethod
    def describe(self, photograph: Photograph) -> Description:
        """As calling, but quicker: without the two full-size pictures."""

    def compare(self, first: Description, second: Description, matcher: str = "geometric") -> float:
        """Higher is more alike. NaN if either photograph is unusable, so that no threshold is ever met."""
        if first.fingerprint != second.fingerprint:
            raise InputError(f"cannot compare eyes from different presets ({first.fingerprint}, {second.fingerprint})")
        method = MATCHERS["sclera"][matcher_name("sclera", matcher)]
        if method.needs_pictures and not (isinstance(first, Eye) and isinstance(second, Eye)):
            raise InputError(f"{matcher} reads the vessel maps, which `describe` leaves out: call the pipeline instead")
        if not (first.quality.usable and second.quality.usable):
            return float("nan")
        return method.score(method.template(first), method.template(second))


class Pipeline(EyeReader):
    """Runs a preset in this process."""

    def __init__(self, preset: Preset) -> None:
        from sclera_keras.pipeline.graph import EyeGraph

        self.preset, self.graph = preset, EyeGraph(preset)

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
        """A shipped preset by name, or a folder. `augment` perturbed copies, drawn from `seed`, are traced as well.

        `sclera`, `vessels` and `descriptor` each replace one stage: with a classical method by name, with that stage
        of another preset, or with a Keras model or its `.keras` file.
        """
        loaded = Preset.load(preset)
        for stage, method in zip(STAGES, (sclera, vessels, descriptor), strict=True):
            loaded = loaded if method is None else with_method(loaded, stage, method)
        if augment < 0:
            raise InputError(f"`augment` must be 0 or more, got {augment}")
        if augment and loaded.networks["vessels"].classical:
            raise InputError("the run-time augmentation is for vessel networks, not for classical methods")
        if augment:
            loaded = replace(
                loaded, settings=replace(loaded.settings, augmented_copies=augment, augmentation_seed=seed)
            )
        return cls(loaded)

    @property
    def fingerprint(self) -> str:
        return self.preset.fingerprint

    def __call__(self, photograph: Photograph) -> Eye:
        outputs = _plain(self.graph.segment(pixels_of(photograph)))
        return Eye.from_outputs(outputs, sclera=outputs["sclera"], vessels=outputs["vessels"] / np.float32(255))

    def describe(self, photograph: Photograph) -> Description:
        return Description.from_outputs(_plain(self.graph.describe(pixels_of(photograph))))

    def probability(self, photograph: Photograph, part: Literal["sclera", "vessels"]) -> np.ndarray:
        """One stage's map alone, before any threshold: float32 (rows, columns) in 0-1."""
        step = {"sclera": self.graph.sclera_probability, "vessels": self.graph.vessel_probability}[part]
        return step(pixels_of(photograph)).numpy()

    def vessel_mask(self, eye: Eye) -> np.ndarray:
        """The vessels as bool, by adaptive Gaussian thresholding. For scoring: recognition takes the probability."""
        from sclera_keras.segmentation.image_ops import adaptive_gaussian_threshold
        from sclera_keras.segmentation.window import Box

        window, offset = self.preset.settings.agt_window, self.preset.settings.agt_offset
        box = Box.around_mask(eye.sclera, margin=1)
        return box.paste(adaptive_gaussian_threshold(box.cut(eye.vessels), window, offset)).numpy()


def _plain(outputs: dict[str, Any]) -> dict[str, Any]:
    values = {name: tensor.numpy() for name, tensor in outputs.items()}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}
