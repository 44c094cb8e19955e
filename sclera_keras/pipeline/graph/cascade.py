"""The segmentation cascade (Rot et al., eqs. 13.1-13.3): a photograph to its sclera, then to its vessels.

The paper's steps are `reduced`, `overview`, `sclera`, `vessels` and `vessel_map`. The others are this package's own:
a second look at the surroundings of the iris, and the window, which shows every eye at the same scale.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import tensorflow as tf

from sclera_keras.eye import WINDOW
from sclera_keras.pipeline.graph import perturb
from sclera_keras.pipeline.graph.image_ops import blur, resize
from sclera_keras.pipeline.graph.iris import certainty_of, fit_iris
from sclera_keras.pipeline.graph.patches import trace_by_patches
from sclera_keras.pipeline.graph.window import Box, Window
from sclera_keras.pipeline.settings import SHARPENING_SIGMA, Settings

# RGB in 0-255 (batch, rows, columns, 3) to class probabilities; class 1 is the sclera, or a vessel.
Segmenter = Callable[[tf.Tensor], tf.Tensor]
_MARK = 2  # its class number


@dataclass(frozen=True)
class Classical:
    """Puts a method of `pipeline.classical` in a network's place. It runs in Python, so it cannot be exported."""

    method: Callable[..., np.ndarray]

    def __call__(self, image: tf.Tensor, *mask: tf.Tensor) -> tf.Tensor:
        """Map RGB uint8, and for a vessel method the sclera's mask, to a plane in 0-1."""
        probability = tf.numpy_function(self.method, [image, *mask], tf.float32, stateful=False)
        return tf.ensure_shape(probability, [None, None])


def apply_mask(image: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Blacken a picture outside a bool mask (eq. 13.2)."""
    return image * tf.cast(mask, image.dtype)[..., None]


class Cascade:
    """The cascade on one RGB uint8 `image`. Each step is a property, so a graph holds only the steps that it uses.

    The `sclera` network's classes are background and sclera, and perhaps those of the iris: see `fit_iris`. The
    `vessels` network's are background and vessel, and perhaps mark.
    """

    def __init__(
        self, image: tf.Tensor, settings: Settings, sclera: Segmenter | Classical, vessels: Segmenter | Classical
    ) -> None:
        self.image = image
        self.size = tf.shape(image)[:2]
        self.settings = settings
        self._sclera_network = sclera
        self._vessel_network = vessels
        self._traces_in_window = settings.tracing != "patches"
        self._traces_unmasked = settings.tracing == "unmasked"

    @cached_property
    def reduced(self) -> tf.Tensor:
        """The sclera network's input: float32 RGB in 0-255, at `settings.sclera_size`."""
        return resize(self.image, self.settings.sclera_size)

    @cached_property
    def overview(self) -> tf.Tensor:
        """Class probabilities over the whole photograph, at the size of `reduced`."""
        if isinstance(self._sclera_network, Classical):
            full_size = self._sclera_network(self.image)
            sclera = resize(full_size[..., None], self.settings.sclera_size)
            return tf.concat([1 - sclera, sclera], axis=-1)
        probabilities = self._sclera_network(self.reduced[None])[0]
        return tf.ensure_shape(probabilities, [*self.settings.sclera_size, None])

    @cached_property
    def focus(self) -> Box:
        """The part of the photograph that `regions` covers: all of it, unless there is a second look."""
        if self.settings.second_look:
            rough_iris = fit_iris(self.overview, self.size)
            return Box.around_iris(rough_iris, self.size)
        return Box(self.size, first=tf.zeros(2, tf.int32), last=self.size)

    @cached_property
    def regions(self) -> tf.Tensor:
        """The final class probabilities over `focus`, at the size of `reduced`."""
        if not self.settings.second_look:
            return self.overview
        close_up = resize(self.focus.cut(self.image), self.settings.sclera_size)
        mirrored = close_up[None, :, ::-1]
        second_look = self._sclera_network(mirrored)[0, :, ::-1]
        first_look = self.focus.magnify(self.overview)
        return tf.ensure_shape((second_look + first_look) / 2, self.overview.shape)

    @cached_property
    def sclera_probability(self) -> tf.Tensor:
        """float32 in 0-1, at the photograph's size; 0 outside `focus`."""
        in_focus = tf.image.resize(self.regions[..., 1:2], self.focus.size)
        return self.focus.paste(in_focus[..., 0])

    @cached_property
    def sclera(self) -> tf.Tensor:
        """The sclera mask (eq. 13.1): bool, at the photograph's size."""
        return self.sclera_probability > self.settings.sclera_threshold

    @cached_property
    def iris(self) -> tf.Tensor:
        """(x, y, radius) in the photograph's pixels."""
        return fit_iris(self.regions, self.focus.size) + self.focus.corner

    @cached_property
    def certainty(self) -> tf.Tensor:
        """How surely this is an eye, from 0 to 1."""
        iris = self.iris - self.focus.corner
        return certainty_of(self.regions, self.focus.size, iris, self.settings.sclera_threshold)

    @cached_property
    def window(self) -> Window:
        """The mapping between the photograph and the window around `iris`."""
        return Window(self.iris, self.size)

    @cached_property
    def window_image(self) -> tf.Tensor:
        """The photograph in the window: float32 RGB in 0-255. Black outside `box`, which no later step reads."""
        in_box = self.window.view(self.image, self.box)
        return tf.ensure_shape(self.box.paste(in_box), [*WINDOW, 3])

    @cached_property
    def window_sclera(self) -> tf.Tensor:
        """The sclera mask in the window, straight from `regions`: bool. None of it lies outside `box`."""
        if self._traces_unmasked:
            return tf.ensure_shape(self.box.paste(self.box.cut(self._all_window_sclera)), WINDOW)
        return self._all_window_sclera

    @cached_property
    def box(self) -> Box:
        """The part of the window that holds the sclera."""
        if self._traces_unmasked:
            return Box.over_mask(self._all_window_sclera, *self.settings.box_sizes)
        return Box.around_mask(self._all_window_sclera)

    @cached_property
    def vessels(self) -> tf.Tensor:
        """The vessel probability (eq. 13.3): float32 at the photograph's size; 0 off the sclera."""
        if isinstance(self._vessel_network, Classical):
            return self._vessel_network(self.image, self.sclera)
        if self._traces_in_window:
            return self.window.restore(self._sharpened(self.window_vessels)) * tf.cast(self.sclera, tf.float32)
        trace = partial(trace_by_patches, self._vessel_network, size=self.settings.patch_size)
        return self._trace_on_mask(trace, self.image, self.sclera)

    @cached_property
    def window_vessels(self) -> tf.Tensor:
        """The vessel probability in the window: float32."""
        if not self._traces_in_window:
            return self.window.view(self.vessels[..., None])[..., 0]
        if self._traces_unmasked:
            return self.box.paste(self._unmasked_vessels) * tf.cast(self.window_sclera, tf.float32)
        return self._trace_on_mask(self._trace_in_one_piece, self.window_image, self.window_sclera)

    @cached_property
    def marks(self) -> tf.Tensor | None:
        """The probability of a mark in `box`. None unless the network has that class and traces "unmasked"."""
        if self._traces_unmasked and self._unmasked_classes.shape[-1] > _MARK:
            return self._unmasked_classes[..., _MARK]
        return None

    @cached_property
    def vessel_map(self) -> tf.Tensor:
        """ScleraNET's input: float32 (*settings.map_size, 1) in 0-1."""
        vessels = self.window_vessels if self.settings.map_view == "window" else self.vessels
        return resize(vessels[..., None], self.settings.map_size)

    @cached_property
    def _all_window_sclera(self) -> tf.Tensor:
        window_on_focus = Window(self.iris - self.focus.corner, self.focus.size)
        probability = window_on_focus.view(self.regions[..., 1:2])[..., 0]
        return tf.ensure_shape(probability > self.settings.sclera_threshold, WINDOW)

    @cached_property
    def _unmasked_classes(self) -> tf.Tensor:
        return self._classify(self.box.cut(self.window_image))

    @cached_property
    def _unmasked_vessels(self) -> tf.Tensor:
        if not self.settings.augmented_copies:
            return self._unmasked_classes[..., 1]
        return self._averaged(lambda patch: self._classify(patch)[..., 1], self.box.cut(self.window_image))

    def _sharpened(self, vessels: tf.Tensor) -> tf.Tensor:
        if not self.settings.sharpening:
            return vessels
        return tf.clip_by_value(vessels + self.settings.sharpening * (vessels - blur(vessels, SHARPENING_SIGMA)), 0, 1)

    def _classify(self, patch: tf.Tensor) -> tf.Tensor:
        size = (None, None) if self.settings.snug_sizes else self.settings.patch_size
        return self._vessel_network(tf.ensure_shape(patch, [*size, 3])[None])[0]

    def _trace_in_one_piece(self, masked: tf.Tensor) -> tf.Tensor:
        # Not `self.box`: in a perturbed copy the sclera has moved.
        box = Box.around_mask(tf.reduce_max(masked, axis=-1) > 0)
        probabilities = self._vessel_network(box.cut(masked)[None])
        return box.paste(probabilities[0, ..., 1])

    def _trace_on_mask(self, trace: Callable[[tf.Tensor], tf.Tensor], image: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        """Mask the image, trace it and any perturbed copies, and clear whatever was found off the mask."""
        return self._averaged(trace, apply_mask(image, mask)) * tf.cast(mask, tf.float32)

    def _averaged(self, trace: Callable[[tf.Tensor], tf.Tensor], image: tf.Tensor) -> tf.Tensor:
        copies, seed = self.settings.augmented_copies, self.settings.augmentation_seed
        perturbations = perturb.draw_perturbations(copies, seed, self.settings.augmentation_crop / 2)
        return perturb.averaged(trace, image, perturbations)
