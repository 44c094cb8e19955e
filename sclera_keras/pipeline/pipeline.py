"""A photograph to an `Eye`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sclera_keras.errors import InputError
from sclera_keras.eye import Deferred, Description, Eye, probabilities_of
from sclera_keras.io.images import Photograph, Rereadable, pixels_of
from sclera_keras.pipeline.agt import above_local_mean
from sclera_keras.pipeline.finding import FindingReader
from sclera_keras.pipeline.judge import reason_in_pattern, reason_to_refuse
from sclera_keras.pipeline.limits import Limits
from sclera_keras.pipeline.lite.boxes import Box
from sclera_keras.pipeline.presets import DEFAULT_PRESET, STAGES, Preset
from sclera_keras.pipeline.retired import retired_presets
from sclera_keras.pipeline.runtimes import LiteRuntime, Part, TensorFlowRuntime, choose_runtime
from sclera_keras.pipeline.views import View

if TYPE_CHECKING:
    from sclera_keras.pipeline.graph.eye_graph import EyeGraph
    from sclera_keras.pipeline.methods import Method


class Pipeline(FindingReader):
    """Runs a preset in this process. `from_preset` opens one by name.

    Args:
        preset: The networks and their settings.
        runtime: `litert` or `tensorflow`. By default LiteRT, which is quicker and never loads TensorFlow, unless it
            cannot run the preset, or TensorFlow is already in use on a GPU. Their templates match each other.

    Raises:
        InputError: That runtime cannot run the preset.

    Example:
        >>> pipeline = Pipeline.from_preset()
        >>> eye = pipeline("eye.jpg")
        >>> pipeline.compare(eye, pipeline("other.jpg"))
    """

    def __init__(self, preset: Preset, runtime: str | None = None) -> None:
        self.preset = preset
        self._tensorflow = TensorFlowRuntime(preset)
        self._runtime: LiteRuntime | TensorFlowRuntime = self._tensorflow
        if choose_runtime(preset, runtime) == "litert":
            self._runtime = LiteRuntime(preset)
        else:
            self._tensorflow.build()  # so that a preset that cannot be built is refused now

    @classmethod
    def from_preset(
        cls,
        preset: str | os.PathLike[str] = DEFAULT_PRESET,
        *,
        augment: int = 0,
        seed: int = 0,
        sclera: "Method | None" = None,
        vessels: "Method | None" = None,
        descriptor: "Method | None" = None,
        runtime: str | None = None,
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
            runtime: As for `Pipeline`.

        Raises:
            InputError: The preset or a method cannot be opened, or `augment` or the runtime does not go with it.
        """
        loaded = Preset.load(preset)
        methods = dict(zip(STAGES, (sclera, vessels, descriptor), strict=True))
        changed = _changed(loaded, methods, augment, seed)
        if changed is loaded:
            return cls(loaded, runtime)
        # A gallery may have been filled with the same changes made to a preset that this one matches.
        earlier = [preset for preset in retired_presets() if preset.fingerprint in loaded.matches]
        matches = tuple(_changed(other, methods, augment, seed).fingerprint for other in earlier)
        return cls(replace(changed, matches=matches), runtime)

    @property
    def fingerprint(self) -> str:
        return self.preset.fingerprint

    @property
    def runtime(self) -> str:
        """The runtime in use: `litert` or `tensorflow`."""
        return self._runtime.name

    @property
    def graph(self) -> "EyeGraph":
        """The preset as a TensorFlow module, under either runtime. It reads one upright close-up."""
        return self._tensorflow.build()

    @property
    def limits(self) -> Limits:
        return self.preset.limits

    def read_close_up(self, pixels: np.ndarray, pictures: bool, file: Rereadable | None = None) -> Description:
        outputs = self._runtime.read(pixels, pictures)
        if not outputs["reason"]:
            is_judged = self.preset.is_judged
            outputs["reason"] = reason_to_refuse(pixels) if is_judged else reason_in_pattern(outputs["pattern"])
        outputs |= {"fingerprint": self.fingerprint, "matches": self.preset.matches}
        run_scleranet = partial(self._runtime.heads, outputs.pop("vessel_map"))
        if self.preset.networks["scleranet"].foreign:  # its owner may train it before the descriptor is read
            outputs |= run_scleranet()
        else:
            outputs["descriptor"] = outputs["gaze"] = Deferred(run_scleranet)
        if not pictures:
            return Description.from_outputs(outputs)
        return Eye.from_outputs(outputs, sclera=outputs["sclera"], vessels=probabilities_of(outputs["vessels"]))

    def view_of(self, photograph: Rereadable) -> View:
        settings = self.preset.settings
        needs_every_pixel = self.runtime == "tensorflow" or settings.exact_resampling or settings.tracing == "patches"
        return View.whole(photograph) if needs_every_pixel else View.reduced(photograph)

    def probability(self, photograph: Photograph, part: Part) -> np.ndarray:
        """Compute one probability map of an upright close-up. The finder is not used.

        Args:
            photograph: As for calling the pipeline.
            part: `sclera` or `vessels`.

        Returns:
            float32 (rows, columns) in 0-1, before any threshold.

        Raises:
            UnreadablePhotograph: It is missing, damaged, too large or no image.
        """
        return self._runtime.probability(pixels_of(photograph), part)

    def vessel_mask(self, eye: Eye) -> np.ndarray:
        """Make the vessel map binary by adaptive Gaussian thresholding, to score it against a true mask.

        Args:
            eye: From this pipeline.

        Returns:
            bool (rows, columns).
        """
        settings = self.preset.settings
        box = Box.around_mask(eye.sclera)
        return box.paste(above_local_mean(box.cut(eye.vessels), settings.agt_window) > settings.agt_offset)


def _changed(preset: Preset, methods: Mapping[str, "Method | None"], augment: int, seed: int) -> Preset:
    """Apply other methods and the run-time augmentation. It returns `preset` itself if nothing changes."""
    for stage, method in methods.items():
        if method is not None:
            from sclera_keras.pipeline.methods import with_method  # it brings the classical methods, and SciPy

            preset = with_method(preset, stage, method)
    if augment < 0:
        raise InputError(f"`augment` must be 0 or more, got {augment}")
    if not augment:
        return preset
    if preset.networks["vessels"].classical:
        raise InputError("the run-time augmentation is for vessel networks, not for classical methods")
    return replace(preset, settings=replace(preset.settings, augmented_copies=augment, augmentation_seed=seed))
