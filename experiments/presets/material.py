"""The material that the shipped recipes name. Each public class is a `sclera_keras.training.material.Material`.

Eyes, faces and drawings give `RegionExample`s. Tiles give `VesselExample`s or, if marked, `MarkedExample`s. Maps give
`MapPair`s. `first` is the number of the first rendered identity, and `part` picks the London subjects.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from experiments import real_data
from experiments.presets import macros, maps, regions, tiles, windows
from sclera_keras.datasets.synthetic.marks import Ink, Mark
from sclera_keras.errors import InputError
from sclera_keras.io.files import read_arrays
from sclera_keras.training.material import ExampleReader, Material, Workspace
from sclera_keras.training.objectives import MapPair, MarkedExample, RegionExample, VesselExample

_MIN_ZOOM = 0.85
_UNDERLAYS = 2  # the tiles that fill a tile's black parts
_OTHER_GAZE_HANDICAP = 0.3  # added to that view's uniform draw, of which the lowest two are taken
_MARKS = 600  # shapes, each used at many places, sizes and inks


@dataclass(frozen=True)
class RenderedEyes:
    """One capture of each rendered identity, a third of them set in real skin.

    Attributes:
        skin: The London subjects who lend it.
        max_zoom: The closest framing.
        lifelike: Draw them from `synthetic.lifelike`, with spectacles and lids that are pulled down.
    """

    first: int = 0
    skin: real_data.TrainingPart = "train"
    max_zoom: float = 1.6
    lifelike: bool = False

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        make = partial(regions.rendered_eye, _london_photographs(self.skin), self.lifelike)
        name = f"{'lifelike' if self.lifelike else 'rendered'}-eyes-{self.skin}"
        files = workspace.files(name, _numbers(self.first, count), make)
        return _RegionReader(files, self.max_zoom)


@dataclass(frozen=True)
class LondonEyes:
    """The London photographs that have a sclera mask. An eye is small in its crop, so `max_zoom` is large."""

    part: real_data.TrainingPart = "train"
    max_zoom: float = 3.2

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        pairs = real_data.london(self.part)[:count]
        files = workspace.files(
            f"london-{self.part}", range(len(pairs)), lambda number: regions.london_eye(*pairs[number]), parallel=False
        )
        return _RegionReader(files, self.max_zoom)


@dataclass(frozen=True)
class Macros:
    """The training macros, each cut and recoloured in many ways. A pool's count is of copies."""

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        make = partial(macros.region_picture, real_data.macros("train"))
        return _RegionReader(workspace.files("macros", _numbers(0, count), make), max_zoom=1.3)


@dataclass(frozen=True)
class NoEye:
    """Crops of scikit-image's photographs, and of the London training subjects' cheeks."""

    max_zoom: float = 2.0

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        make = partial(regions.no_eye, _london_photographs("train"))
        return _RegionReader(workspace.files("no-eye", _numbers(0, count), make), self.max_zoom)


@dataclass(frozen=True)
class LondonFaces:
    """Whole London faces and any part of them: pictures that are no close-up."""

    part: real_data.TrainingPart = "train"

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        make = partial(regions.london_face, real_data.london_faces(self.part))
        return _RegionReader(workspace.files(f"london-faces-{self.part}", _numbers(0, count), make), max_zoom=1.3)


@dataclass(frozen=True)
class Drawings:
    """Patterns and dark discs on a plain ground, with no eye."""

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        return _RegionReader(workspace.files("drawings", _numbers(0, count), regions.drawing), max_zoom=2.0)


@dataclass(frozen=True)
class Marked:
    """Other material for the sclera network, with a mark over a `share` of its pictures."""

    material: Material
    share: float = 0.3

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        reader = self.material.prepare(count, workspace)
        return _MarkedRegionReader(reader, _mark_files(0, count or _MARKS, workspace), self.share)


@dataclass(frozen=True)
class Barred:
    """Other material for the sclera network, with bars around a `share` of its pictures, as in a screenshot."""

    material: Material
    share: float = 0.12

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        return _BarredRegionReader(self.material.prepare(count, workspace), self.share)


@dataclass(frozen=True)
class RenderedTiles:
    """Tiles of four close-ups of each rendered identity. A pool's count is of identities.

    Attributes:
        side: A tile's, in pixels. Small ones give a CPU more steps.
        tiles_per_view: How many are cut from each close-up.
    """

    side: int
    first: int = 0
    tiles_per_view: int = 2

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        make = partial(tiles.rendered_tiles, self.side, self.tiles_per_view)
        name = f"photograph-tiles-{self.side}x{self.tiles_per_view}"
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
        retinas = real_data.chase("train")[:count]
        make = partial(tiles.retinal_tiles, self.side, self.tiles_per_scale, self.zoom, retinas)
        name = f"retinal-tiles-{self.side}x{self.tiles_per_scale}-{self.zoom}"
        return _TileReader(workspace.files(name, range(len(retinas)), make))


@dataclass(frozen=True)
class MarkedTiles:
    """Tiles of lifelike eyes under any camera, over half of them marked. A pool's count is of identities.

    Attributes:
        side: A tile's, in pixels.
        first: The number of the first identity, and of the first mark.
        bloodlike_share: Of the marks, how many have the colour of blood. The pattern cancels those of any other colour.
    """

    side: int
    first: int = 0
    bloodlike_share: float = 0.0

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        files = workspace.files("windows", _numbers(self.first, count), windows.rendered_views)
        return _MarkedTileReader(files, _mark_files(self.first, len(files), workspace), self.side, self.bloodlike_share)


@dataclass(frozen=True)
class PlainTiles:
    """Tiles of plain rendered close-ups with their exact masks. They keep the vessel map sharp on a good photograph."""

    side: int
    first: int = 0

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        files = workspace.files("plain-windows", _numbers(self.first, count), windows.plain_view)
        return _PlainTileReader(files, self.side)


@dataclass(frozen=True)
class MarkedRetinalTiles:
    """As `MarkedTiles`, of CHASE_DB1's training subjects repainted on white. A pool's count is of photographs."""

    side: int

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        retinas = real_data.chase("train")[:count]
        make = partial(windows.retinal_views, retinas)
        files = workspace.files("retinal-windows", range(len(retinas)), make, parallel=False)
        return _MarkedTileReader(files, _mark_files(0, count or _MARKS, workspace), self.side)


@dataclass(frozen=True)
class MarkedMacroTiles:
    """As `MarkedTiles`, of the training macros. The sharp photograph says what is to be seen in its degraded copy."""

    side: int
    bloodlike_share: float = 0.0
    views: int = 4

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        make = partial(macros.window_views, real_data.macros("train"), self.views)
        files = workspace.files(f"macro-windows-{self.views}", _numbers(0, count), make)
        return _MarkedTileReader(files, _mark_files(0, 5 * len(files), workspace), self.side, self.bloodlike_share)


@dataclass(frozen=True)
class MarkedLondonTiles:
    """As `MarkedTiles`, of London's enlarged crops: real eyes with no vessel to see."""

    side: int
    part: real_data.TrainingPart = "train"
    bloodlike_share: float = 0.0

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        pairs = real_data.london(self.part)[:count]
        numbers = range(len(pairs))
        name = f"london-windows-{self.part}"
        files = workspace.files(name, numbers, lambda number: windows.london_view(*pairs[number]), parallel=False)
        return _MarkedTileReader(files, _mark_files(0, count or _MARKS, workspace), self.side, self.bloodlike_share)


@dataclass(frozen=True)
class TrueMaps:
    """Maps drawn from the vessels of rendered identities. No photograph is made, so they are cheap.

    Attributes:
        size: The rows and columns at which they are kept.
        lifelike: Draw them from `synthetic.lifelike`.
    """

    size: tuple[int, int]
    first: int = 0
    lifelike: bool = False

    def prepare(self, count: int | None, workspace: Workspace) -> ExampleReader:
        name = f"{'lifelike' if self.lifelike else 'true'}-maps-{self.size[0]}x{self.size[1]}"
        make = partial(maps.true_maps, self.size, self.lifelike)
        return _PairReader(workspace.files(name, _numbers(self.first, count), make))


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


@dataclass(frozen=True)
class _MarkedRegionReader:
    unmarked: ExampleReader
    marks: Sequence[Path]
    share: float

    def __len__(self) -> int:
        return len(self.unmarked)

    def read(self, index: int, rng: np.random.Generator) -> RegionExample:
        picture, zoom = self.unmarked.read(index, rng)
        if rng.random() < self.share:
            cover = read_arrays(self.marks[int(rng.integers(len(self.marks)))])["cover"]
            picture[..., :3] = Mark(cover, Ink.draw(rng)).apply(picture[..., :3])
        return RegionExample(picture, zoom)


@dataclass(frozen=True)
class _BarredRegionReader:
    bare: ExampleReader
    share: float

    def __len__(self) -> int:
        return len(self.bare)

    def read(self, index: int, rng: np.random.Generator) -> RegionExample:
        picture, zoom = self.bare.read(index, rng)
        if rng.random() < self.share:
            return RegionExample(regions.between_bars(picture, float(zoom), rng), np.float32(1))
        return RegionExample(picture, zoom)


class _TileReader(_FileReader):
    def read(self, index: int, rng: np.random.Generator) -> VesselExample:
        indices = [index, *rng.integers(len(self), size=_UNDERLAYS)]
        return VesselExample(np.stack([rng.choice(read_arrays(self.files[each])["tiles"]) for each in indices]))


@dataclass(frozen=True)
class _MarkedTileReader(_FileReader):
    marks: Sequence[Path]
    side: int
    bloodlike_share: float = 0.0

    def read(self, index: int, rng: np.random.Generator) -> MarkedExample:
        views = _held(self.files[index])["views"]
        cover = _held(self.marks[int(rng.integers(len(self.marks)))])["cover"]
        return windows.marked_tile(views[rng.integers(len(views))], cover, self.side, self.bloodlike_share, rng)


@dataclass(frozen=True)
class _PlainTileReader(_FileReader):
    side: int

    def read(self, index: int, rng: np.random.Generator) -> MarkedExample:
        return windows.plain_tile(_held(self.files[index])["views"][0], self.side, rng)


class _PairReader(_FileReader):
    def read(self, index: int, rng: np.random.Generator) -> MapPair:
        identity = read_arrays(self.files[index])
        draws = rng.random(len(identity["maps"]))
        draws[-1] += _OTHER_GAZE_HANDICAP
        two_views = np.argsort(draws)[:2]
        return MapPair(identity["maps"][two_views], identity["gazes"][two_views])


_held = cache(read_arrays)  # about 3 GB in all. Reading a view would take longer than cutting its tile.


def _numbers(first: int, count: int | None) -> range:
    if count is None:
        raise InputError("rendered material has no end: give its pool a count")
    return range(first, first + count)


def _mark_files(first: int, count: int, workspace: Workspace) -> list[Path]:
    return workspace.files("marks", _numbers(first, min(count, _MARKS)), windows.mark_cover)


def _london_photographs(part: real_data.TrainingPart) -> list[Path]:
    return [photograph for photograph, _ in real_data.london(part)]
