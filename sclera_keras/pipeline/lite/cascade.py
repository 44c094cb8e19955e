"""The cascade on a preset's LiteRT file."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from itertools import product
from typing import Any, Generic, TypeVar

import cv2
import numpy as np

from sclera_keras.eye import WINDOW, WINDOW_IRIS
from sclera_keras.pipeline.limits import REASONS, Limits
from sclera_keras.pipeline.lite import quick_resampling, resampling
from sclera_keras.pipeline.lite.boxes import Box
from sclera_keras.pipeline.lite.interpreter import LiteModel
from sclera_keras.pipeline.settings import MIN_IRIS_RADIUS, SHARPENING_SIGMA, Settings

ValueT = TypeVar("ValueT")


def signature_of(stage: str, size: Sequence[int] | np.ndarray) -> str:
    """The name of a `stage` that is converted once for each `size` of its input."""
    return f"{stage}_{size[0]}x{size[1]}"


class _step(Generic[ValueT]):
    """A cached property. Python 3.11's own has one lock for all instances, which would make threads take turns."""

    def __init__(self, method: Callable[["LiteCascade"], ValueT]) -> None:
        self._method = method
        self.__doc__ = method.__doc__

    def __get__(self, cascade: "LiteCascade", owner: type) -> ValueT:
        value = vars(cascade)[self._method.__name__] = self._method(cascade)
        return value


class LiteCascade:
    """The cascade on one RGB uint8 close-up. `graph.cascade.Cascade` describes the steps, which run when first read."""

    def __init__(self, image: np.ndarray, settings: Settings, stages: LiteModel) -> None:
        self.image = image
        self.size = (image.shape[0], image.shape[1])
        self._settings = settings
        self._stages = stages
        self._resample = resampling.resample if settings.exact_resampling else quick_resampling.resample

    @_step
    def reduced(self) -> np.ndarray:
        return self._resize(self.image, self._settings.sclera_size)

    @_step
    def overview(self) -> np.ndarray:
        return self._stages.run("sclera", image=self.reduced)["regions"]

    @_step
    def focus(self) -> Box:
        if not self._settings.second_look:
            return Box.whole(self.size)
        return Box.around_iris(self._fit(self.overview, self.size)["iris"], self.size)

    @_step
    def regions(self) -> np.ndarray:
        if not self._settings.second_look:
            return self.overview
        size = self._settings.sclera_size
        mirrored = cv2.flip(self._resize(self.focus.cut(self.image), size), 1)
        second_look = cv2.flip(self._stages.run("sclera", image=mirrored)["regions"], 1)
        first_look = self._resample(
            self.overview, size, self.size / self.focus.size, -self.focus.first * size / self.focus.size
        )
        return (second_look + first_look) / 2

    @_step
    def sclera_probability(self) -> np.ndarray:
        return self.focus.paste(self._sclera_in_focus)

    @_step
    def sclera(self) -> np.ndarray:
        return self.focus.paste(self._sclera_in_focus > self._settings.sclera_threshold)

    @_step
    def iris(self) -> np.ndarray:
        return self._final_fit["iris"] + np.array([*self.focus.first[::-1], 0], np.float32)

    @_step
    def box(self) -> Box:
        if self._settings.tracing == "unmasked":
            return Box.over_mask(self._window_sclera, *self._settings.box_sizes)
        return Box.around_mask(self._window_sclera)

    @_step
    def box_image(self) -> np.ndarray:
        """The photograph in `box`: float32 RGB in 0-255."""
        return self._resample(self.image, self.box.size, self._zoom, self._shift - self.box.first)

    @_step
    def box_classes(self) -> dict[str, np.ndarray]:
        """The vessel network's probabilities of `vessels` and any `marks` in `box`, unless it runs on patches."""
        if self._settings.tracing == "unmasked":
            return self._trace(self.box_image)
        # A converted network has one size, so the box is traced in a black window.
        masked = self.box.paste(self.box_image) * self._window_sclera[..., None]
        return {"vessels": self.box.cut(self._trace(masked)["vessels"])}

    @_step
    def marked_share(self) -> float:
        """Of the sclera, by a vessel network that finds marks too."""
        return cv2.mean(self.box_classes["marks"], self.box.cut(self._window_sclera).astype(np.uint8))[0]

    @_step
    def window_vessels(self) -> np.ndarray:
        if self._settings.tracing == "patches":
            return self._resample(self.vessels, WINDOW, self._zoom, self._shift)
        return self.box.paste(self.box_classes["vessels"] * self.box.cut(self._window_sclera))

    @_step
    def vessels(self) -> np.ndarray:
        if self._settings.tracing == "patches":
            return self._traced_by_patches()
        return self.focus.paste(self._vessels_in_focus())

    @_step
    def vessel_levels(self) -> np.ndarray:
        """`vessels` as uint8."""
        is_patches = self._settings.tracing == "patches"
        in_focus = self.focus.cut(self.vessels) if is_patches else self._vessels_in_focus()
        return self.focus.paste(cv2.convertScaleAbs(in_focus, alpha=255))

    def pattern_and_quality(self, limits: Limits) -> dict[str, Any]:
        """The `pattern`, the `iris`, the quality's measures, and the `reason` that these `limits` give."""
        is_unmasked = self._settings.tracing == "unmasked"
        part = self.box if is_unmasked else Box.whole(WINDOW)
        has_marks = is_unmasked and "marks" in self.box_classes
        outputs: dict[str, Any] = self._stages.run(
            signature_of("reading", part.size),
            image=self.box_image if is_unmasked else self.box.paste(self.box_image),
            sclera=part.cut(self._window_sclera),
            vessels=part.cut(self.window_vessels),
            **{"marks": self.box_classes["marks"]} if has_marks else {},
            iris=self.iris,
            level=self.reduced.mean(),
            certainty=self._final_fit["certainty"],
            size=self.size,
            limits=astuple(limits),
        )
        reason = REASONS[int(outputs.pop("fault"))]
        return outputs | {"pattern": part.paste(outputs["pattern"]), "iris": self.iris, "reason": reason}

    @_step
    def vessel_map(self) -> np.ndarray:
        vessels = self.window_vessels if self._settings.map_view == "window" else self.vessels
        return self._resize(vessels, self._settings.map_size)

    @_step
    def _final_fit(self) -> dict[str, np.ndarray]:
        return self._fit(self.regions, self.focus.size)

    @_step
    def _zoom(self) -> float:
        return WINDOW_IRIS / (2 * max(float(self.iris[2]), MIN_IRIS_RADIUS))

    @_step
    def _shift(self) -> np.ndarray:
        return np.divide(WINDOW, 2) - self._zoom * self.iris[1::-1].astype(float)

    @_step
    def _sclera_in_focus(self) -> np.ndarray:
        return cv2.resize(cv2.extractChannel(self.regions, 1), self.focus.size[::-1].tolist())

    @_step
    def _window_sclera(self) -> np.ndarray:
        zoom = self._zoom * self.focus.size / self._settings.sclera_size
        shift = self._shift + self._zoom * self.focus.first
        return (
            self._resample(cv2.extractChannel(self.regions, 1), WINDOW, zoom, shift) > self._settings.sclera_threshold
        )

    def _resize(self, picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return self._resample(picture, size, np.divide(size, picture.shape[:2]))

    def _fit(self, regions: np.ndarray, size: np.ndarray | tuple[int, int]) -> dict[str, np.ndarray]:
        return self._stages.run("iris", regions=regions, size=size)

    def _trace(self, image: np.ndarray) -> dict[str, np.ndarray]:
        return self._stages.run(signature_of("vessels", image.shape), image=image)

    def _vessels_in_focus(self) -> np.ndarray:
        shift = -self._shift / self._zoom - self.focus.first
        restored = self._resample(self._sharpened(self.window_vessels), self.focus.size, 1 / self._zoom, shift)
        restored *= self.focus.cut(self.sclera)
        return restored

    def _sharpened(self, vessels: np.ndarray) -> np.ndarray:
        gain = self._settings.sharpening
        if not gain:
            return vessels
        return np.clip(vessels + gain * (vessels - cv2.GaussianBlur(vessels, (0, 0), SHARPENING_SIGMA)), 0, 1)

    def _traced_by_patches(self) -> np.ndarray:
        rows, columns = self._settings.patch_size
        traced = np.zeros(self.size, np.float32)
        for top, left in product(range(0, self.size[0], rows), range(0, self.size[1], columns)):
            place = np.s_[top : top + rows, left : left + columns]
            masked = self.image[place] * self.sclera[place][..., None]
            if masked.any():
                patch = Box(np.array([rows, columns]), np.zeros(2, int), np.array(masked.shape[:2]))
                traced[place] = patch.cut(self._trace(patch.paste(masked))["vessels"]) * self.sclera[place]
        return traced
