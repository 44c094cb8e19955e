"""The segmentation cascade (Rot et al., eqs. 13.1-13.3): a photograph to its sclera, then to its vessels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import tensorflow as tf

from sclera_keras.eye import WINDOW
from sclera_keras.segmentation import perturb
from sclera_keras.segmentation.image_ops import resize
from sclera_keras.segmentation.iris import fit_iris
from sclera_keras.segmentation.patches import trace_by_patches
from sclera_keras.segmentation.settings import Settings
from sclera_keras.segmentation.window import Box, Window

# RGB in 0-255 (batch, rows, columns, 3) to class probabilities; class 1 is the sclera, or a vessel.
Segmenter = Callable[[tf.Tensor], tf.Tensor]


@dataclass(frozen=True)
class Classical:
    """A method of `segmentation.classical` in a network's place. It runs in Python, so it cannot be exported."""

    method: Callable[..., np.ndarray]

    def __call__(self, image: tf.Tensor, *mask: tf.Tensor) -> tf.Tensor:
        return tf.ensure_shape(tf.numpy_function(self.method, [image, *mask], tf.float32, False), [None, None])


def apply_mask(image: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Eq. 13.2."""
    return image * tf.cast(mask, image.dtype)[..., None]


class Cascade:
    """The cascade on one RGB uint8 photograph. Each step is a property, so a graph holds only those that it reads."""

    def __init__(
        self, image: tf.Tensor, settings: Settings, sclera: Segmenter | Classical, vessels: Segmenter | Classical
    ) -> None:
        self.image, self.size, self.settings = image, tf.shape(image)[:2], settings
        self._sclera_network, self._vessel_network = sclera, vessels
        self._windowed = settings.tracing == "window"

    @cached_property
    def reduced(self) -> tf.Tensor:
        """The sclera network's input."""
        return resize(self.image, self.settings.sclera_size)

    @cached_property
    def overview(self) -> tf.Tensor:
        """Class probabilities over the whole photograph, at the size of `reduced`."""
        if isinstance(self._sclera_network, Classical):
            sclera = resize(self._sclera_network(self.image)[..., None], self.settings.sclera_size)
            return tf.concat([1 - sclera, sclera], -1)
        return tf.ensure_shape(self._sclera_network(self.reduced[None])[0], [*self.settings.sclera_size, None])

    @cached_property
    def focus(self) -> Box:
        """The part of the photograph that `regions` covers."""
        if self.settings.second_look:
            return Box.around_iris(fit_iris(self.overview, self.size), self.size)
        return Box(self.size, tf.zeros(2, tf.int32), self.size)

    @cached_property
    def regions(self) -> tf.Tensor:
        if not self.settings.second_look:
            return self.overview
        mirrored = resize(self.focus.cut(self.image), self.settings.sclera_size)[None, :, ::-1]
        closer = self._sclera_network(mirrored)[0, :, ::-1]
        return tf.ensure_shape((closer + self.focus.magnify(self.overview)) / 2, self.overview.shape)

    @cached_property
    def sclera_probability(self) -> tf.Tensor:
        """At the photograph's size."""
        return self.focus.paste(tf.image.resize(self.regions[..., 1:2], self.focus.size)[..., 0])

    @cached_property
    def sclera(self) -> tf.Tensor:
        """Eq. 13.1."""
        return self.sclera_probability > self.settings.sclera_threshold

    @cached_property
    def iris(self) -> tf.Tensor:
        return fit_iris(self.regions, self.focus.size) + self.focus.corner

    @cached_property
    def window(self) -> Window:
        return Window(self.iris, self.size)

    @cached_property
    def window_image(self) -> tf.Tensor:
        """Black outside `box`, which no later step reads."""
        return tf.ensure_shape(self.box.paste(self.window.view(self.image, self.box)), [*WINDOW, 3])

    @cached_property
    def window_sclera(self) -> tf.Tensor:
        window = Window(self.iris - self.focus.corner, self.focus.size)
        return window.view(self.regions[..., 1:2])[..., 0] > self.settings.sclera_threshold

    @cached_property
    def box(self) -> Box:
        """Around the sclera in the window."""
        return Box.around_mask(self.window_sclera)

    @cached_property
    def vessels(self) -> tf.Tensor:
        """The vessel probability at the photograph's size; 0 off the sclera."""
        if isinstance(self._vessel_network, Classical):
            return self._vessel_network(self.image, self.sclera)
        if self._windowed:
            return self.window.restore(self.window_vessels) * tf.cast(self.sclera, tf.float32)
        trace = partial(trace_by_patches, self._vessel_network, size=self.settings.patch_size)
        return self._traced(trace, self.image, self.sclera)

    @cached_property
    def window_vessels(self) -> tf.Tensor:
        if not self._windowed:
            return self.window.view(self.vessels[..., None])[..., 0]

        def trace(masked: tf.Tensor) -> tf.Tensor:
            box = Box.around_mask(tf.reduce_max(masked, -1) > 0)
            return box.paste(self._vessel_network(box.cut(masked)[None])[0, ..., 1])

        return self._traced(trace, self.window_image, self.window_sclera)

    @cached_property
    def vessel_map(self) -> tf.Tensor:
        """ScleraNET's input (rows, columns, 1)."""
        seen = self.window_vessels if self.settings.map_view == "window" else self.vessels
        return resize(seen[..., None], self.settings.map_size)

    def _traced(self, trace: Callable[[tf.Tensor], tf.Tensor], image: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        perturbations = perturb.draw_perturbations(self.settings.augmented_copies, self.settings.augmentation_seed)
        return perturb.averaged(trace, apply_mask(image, mask), perturbations) * tf.cast(mask, tf.float32)
