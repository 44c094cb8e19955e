"""The material that the shipped recipes name. Each class is a `sclera_keras.training.material.Material`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf

from experiments import real_data
from experiments.presets import maps, regions, tiles
from experiments.presets.close_ups import VIEWS
from sclera_keras.errors import InputError
from sclera_keras.io.files import read_arrays
from sclera_keras.pipeline.presets import Network
from sclera_keras.training.material import ExampleReader, Workspace
from sclera_keras.training.objectives import MapPair, RegionExample, VesselExample

_MIN_ZOOM = 0.85
_UNDERLAYS = 2  # the tiles that fill a tile's black parts
_OTHER_GAZE_HANDICAP = 0.3  # added to that view's uniform draw, of which the lowest two are taken
_TRACING_MULTIPLE = 128  # pictures are padded to a multiple of this, so that the network meets few shapes


@dataclass(frozen=True)
class RenderedEyes:
    """One capture of each rendered identity, a third of them set in real skin.

    Attributes:
        first: The number of the first identity.
        skin: The London subjects who lend it.
        max_zoom: The closest framing.
    """

    first: int = 0
    skin: real_data.TrainingPart = "train"
    max_zoom: float = 1.6

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        """See `Material.prepare`. An example is a `RegionExample`."""
        make = partial(regions.rendered_eye, _london_photographs(self.skin))
        files = workspace.files(f"rendered-eyes-{self.skin}", _numbers(self.first, count), make)
        return _RegionReader(files, self.max_zoom)


@dataclass(frozen=True)
class LondonEyes:
    """The London photographs that have a sclera mask.

    Attributes:
        part: Which subjects.
        max_zoom: The closest framing. An eye is small in its crop, so this is closer than a rendered eye's.
    """

    part: real_data.TrainingPart = "train"
    max_zoom: float = 3.2

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        """See `Material.prepare`. An example is a `RegionExample`."""
        pairs = real_data.london(self.part)[:count]
        files = workspace.files(
            f"london-{self.part}", range(len(pairs)), lambda number: regions.london_eye(*pairs[number]), parallel=False
        )
        return _RegionReader(files, self.max_zoom)


@dataclass(frozen=True)
class NoEye:
    """Crops of scikit-image's photographs, and of the London training subjects' cheeks.

    Attributes:
        max_zoom: The closest framing.
    """

    max_zoom: float = 2.0

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        """See `Material.prepare`. An example is a `RegionExample`."""
        make = partial(regions.no_eye, _london_photographs("train"))
        return _RegionReader(workspace.files("no-eye", _numbers(0, count), make), self.max_zoom)


@dataclass(frozen=True)
class RenderedTiles:
    """Tiles of four close-ups of each rendered identity. A pool's count is of identities.

    Attributes:
        side: A tile's, in pixels. Small ones give a CPU more steps.
        at_window_scale: For a preset that traces the window, and not the photograph's own pixels.
        first: The number of the first identity.
        tiles_per_view: How many are cut from each close-up.
    """

    side: int
    at_window_scale: bool
    first: int = 0
    tiles_per_view: int = 2

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        """See `Material.prepare`. An example is a `VesselExample`."""
        make = partial(tiles.rendered_tiles, self.side, self.tiles_per_view, self.at_window_scale)
        name = f"{'window' if self.at_window_scale else 'photograph'}-tiles-{self.side}x{self.tiles_per_view}"
        return _TileReader(workspace.files(name, _numbers(self.first, count), make))


@dataclass(frozen=True)
class RetinalTiles:
    """Tiles of the CHASE_DB1 training subjects, repainted on white. A pool's count is of photographs.

    Attributes:
        side: A tile's, in pixels.
        zoom: Brings the vessels to about the width of scleral ones, as the network sees those.
        tiles_per_scale: How many are cut from each photograph, at each of two scales.
    """

    side: int
    zoom: float
    tiles_per_scale: int = 2

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        """See `Material.prepare`. An example is a `VesselExample`."""
        retinas = real_data.chase("train")[:count]
        make = partial(tiles.retinal_tiles, self.side, self.tiles_per_scale, self.zoom, retinas)
        name = f"retinal-tiles-{self.side}x{self.tiles_per_scale}-{self.zoom}"
        return _TileReader(workspace.files(name, range(len(retinas)), make))


@dataclass(frozen=True)
class TrueMaps:
    """Maps drawn from the vessels of rendered identities. No photograph is made, so they are cheap.

    Attributes:
        size: The rows and columns at which they are kept.
        first: The number of the first identity.
    """

    size: tuple[int, int]
    first: int = 0

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        """See `Material.prepare`. An example is a `MapPair`."""
        name = f"true-maps-{self.size[0]}x{self.size[1]}"
        return _PairReader(workspace.files(name, _numbers(self.first, count), partial(maps.true_maps, self.size)))


@dataclass(frozen=True)
class TracedMaps:
    """The trained vessel network's own maps of rendered identities. The stage must name `vessels` in its `needs`.

    Attributes:
        size: The rows and columns at which they are kept.
        at_window_scale: For a preset that traces the window, and not the photograph's own pixels.
        first: The number of the first identity.
    """

    size: tuple[int, int]
    at_window_scale: bool
    first: int = 0

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        """See `Material.prepare`. An example is a `MapPair`."""
        if "vessels" not in workspace.networks:
            raise InputError("traced maps need the vessel network: name `vessels` in the stage's `needs`")
        network = workspace.networks["vessels"]
        make = partial(maps.traced_maps, self.size, _tracer(network), self.at_window_scale)
        scale = "window" if self.at_window_scale else "photograph"
        name = f"traced-{scale}-maps-{self.size[0]}x{self.size[1]}-{network.digest[:8]}"
        return _PairReader(workspace.files(name, _numbers(self.first, count), make, parallel=False))


@dataclass(frozen=True)
class _FileReader:
    files: Sequence[Path]

    def __len__(self) -> int:
        return len(self.files)


@dataclass(frozen=True)
class _RegionReader(_FileReader):
    max_zoom: float

    def read(self, index: int, rng: np.random.Generator) -> RegionExample:
        zoom = np.exp(rng.uniform(np.log(_MIN_ZOOM), np.log(self.max_zoom)))
        return RegionExample(read_arrays(self.files[index])["picture"], np.float32(zoom))


class _TileReader(_FileReader):
    def read(self, index: int, rng: np.random.Generator) -> VesselExample:
        indices = [index, *rng.integers(len(self), size=_UNDERLAYS)]
        return VesselExample(np.stack([rng.choice(read_arrays(self.files[each])["tiles"]) for each in indices]))


class _PairReader(_FileReader):
    def read(self, index: int, rng: np.random.Generator) -> MapPair:
        draws = rng.random(VIEWS)
        draws[-1] += _OTHER_GAZE_HANDICAP
        two_views = np.argsort(draws)[:2]
        identity = read_arrays(self.files[index])
        return MapPair(identity["maps"][two_views], identity["gazes"][two_views])


def _numbers(first: int, count: int | None) -> range:
    if count is None:
        raise InputError("rendered material has no end: give its pool a count")
    return range(first, first + count)


def _london_photographs(part: real_data.TrainingPart) -> list[Path]:
    return [photograph for photograph, _ in real_data.london(part)]


def _tracer(network: Network) -> maps.Tracer:
    model = network.build()

    @tf.function(input_signature=[tf.TensorSpec((None, None, 3), tf.uint8)], autograph=False)
    def levels(masked: tf.Tensor) -> tf.Tensor:
        probabilities = model(tf.cast(masked, tf.float32)[None], training=False)[0, ..., 1]
        return tf.cast(tf.round(probabilities * 255), tf.uint8)

    def trace(masked: np.ndarray) -> np.ndarray:
        rows, columns, _ = masked.shape
        padded = np.pad(masked, ((0, -rows % _TRACING_MULTIPLE), (0, -columns % _TRACING_MULTIPLE), (0, 0)))
        return levels(padded).numpy()[:rows, :columns]

    return trace
