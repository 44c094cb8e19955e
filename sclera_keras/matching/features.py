"""Local vessel features: keypoints along the vessels of the flattened eyeball, and a descriptor of each.

A descriptor is rotated to face away from the iris, so it does not change with the camera's roll, yet it keeps the
direction of each vessel, which a rotation-invariant one would throw away.

Stored templates depend on every number here, so a better value belongs in a new template version. Lengths are in
window pixels, where the iris is 256 wide, unless they say otherwise.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from sclera_keras.errors import DamagedFile
from sclera_keras.matching import sphere
from sclera_keras.matching.dense_map import DenseMap
from sclera_keras.matching.flat_map import MAP_PIXEL, blur, flatten
from sclera_keras.matching.placement import Placement

# Keypoints are Shi-Tomasi corners of the strength.
MAX_KEYPOINTS = 480
_MIN_CORNER_QUALITY = 1e-3  # of the best corner's
_MIN_CORNER_DISTANCE = 4  # map pixels
_MIN_STRENGTH = 0.08

# A descriptor holds three values for each cell of a grid that fills a disc.
_CELL_SPACING = 9.0
_DISC_RADIUS = 3  # cells
CELL_SIGMA = 4.0
LOCAL_MEAN_SIGMA = 12
_AXIS = np.arange(-_DISC_RADIUS, _DISC_RADIUS + 1)
_SQUARE = (_AXIS + 1j * _AXIS[:, None]).ravel()
_CELL_OFFSETS = _CELL_SPACING * _SQUARE[np.abs(_SQUARE) <= _DISC_RADIUS]
DESCRIPTOR_SIZE = 3 * len(_CELL_OFFSETS)
DESCRIPTOR_NORM = 127  # the most that int8 holds
# A mirror swaps the cells on the two sides of the line from the iris, and negates each sine.
_MIRRORED_CELLS = np.abs(_CELL_OFFSETS - _CELL_OFFSETS.conj()[:, None]).argmin(1)
_MIRRORED_SIGNS = np.array([1, 1, -1], np.int8)

_GAZE = np.dtype("<c8")
_PLACEMENT = np.dtype(("<f4", len(Placement._fields)))
# One stored keypoint.
POINT = np.dtype([("position", "<c8"), ("descriptor", "i1", DESCRIPTOR_SIZE)])


@dataclass(frozen=True, eq=False)
class Features:
    """A template for the geometric matcher.

    Attributes:
        points: The keypoints on the flat map, strongest first, complex64 (n,).
        descriptors: One for each, int8 (n, 87), of length about 127.
        gaze: The gaze under which the map was flattened.
        placement: Where the eye was in the photograph. Templates of version 1 do not have it.
        dense: The vessels between the keypoints too. Templates have it from version 4.
    """

    points: np.ndarray = field(repr=False)
    descriptors: np.ndarray = field(repr=False)
    gaze: complex = 0j
    placement: Placement | None = field(default=None, repr=False)
    dense: DenseMap | None = field(default=None, repr=False)

    def mirrored(self) -> "Features":
        """The features of this eye's mirror image."""
        cells = self.descriptors.reshape(len(self.points), len(_CELL_OFFSETS), 3)[:, _MIRRORED_CELLS] * _MIRRORED_SIGNS
        return Features(
            -self.points.conj(),
            cells.reshape(len(self.points), DESCRIPTOR_SIZE),
            gaze=-self.gaze.conjugate(),
            placement=self.placement and self.placement.mirrored(),
            dense=self.dense and self.dense.mirrored(),
        )

    def rows(self) -> np.ndarray:
        """The keypoints with their descriptors, as a `POINT` array (n,)."""
        rows = np.empty(len(self.points), POINT)
        rows["position"] = self.points
        rows["descriptor"] = self.descriptors
        return rows

    def to_bytes(self) -> bytes:
        """The stored form, little-endian: any `dense` map, the gaze, the `rows`, and any `placement` as float32."""
        placement = np.array(self.placement or (), _PLACEMENT.base)
        dense = self.dense.to_bytes() if self.dense else b""
        return dense + np.array(self.gaze, _GAZE).tobytes() + self.rows().tobytes() + placement.tobytes()

    @classmethod
    def from_bytes(cls, stored: bytes, is_dense: bool = False) -> "Features":
        """Undo `to_bytes`, or raise `DamagedFile`."""
        dense, stored = DenseMap.at_start_of(stored) if is_dense else (None, stored)
        count, beside_rows = divmod(len(stored), POINT.itemsize)
        if beside_rows not in (_GAZE.itemsize, _GAZE.itemsize + _PLACEMENT.itemsize):
            raise DamagedFile("a stored template is damaged")
        gaze = complex(np.frombuffer(stored, _GAZE, count=1)[0])
        rows = np.frombuffer(stored, POINT, count, offset=_GAZE.itemsize)
        tail = np.frombuffer(stored[_GAZE.itemsize + rows.nbytes :], _PLACEMENT.base).tolist()
        placement = Placement(*tail) if tail else None
        return cls(rows["position"].copy(), rows["descriptor"].copy(), gaze, placement, dense)


def extract(pattern: np.ndarray, placement: Placement | None = None, is_dense: bool = False) -> Features:
    """Find and describe up to `MAX_KEYPOINTS` keypoints in an `Eye`'s pattern. `frame` needs the `placement`."""
    gaze = sphere.estimate_gaze(pattern > 0)
    flat = flatten(pattern, gaze)
    dense = DenseMap.of(flat) if is_dense else None
    on_vessels = (flat.strength > _MIN_STRENGTH).astype(np.uint8)
    corners = cv2.goodFeaturesToTrack(
        flat.strength, MAX_KEYPOINTS, _MIN_CORNER_QUALITY, _MIN_CORNER_DISTANCE, mask=on_vessels
    )
    if corners is None:
        no_descriptors = np.zeros((0, DESCRIPTOR_SIZE), np.int8)
        return Features(np.zeros(0, np.complex64), no_descriptors, gaze, placement, dense)

    columns, rows = corners.reshape(-1, 2).T
    pixels = columns.astype(float) + 1j * rows
    points = flat.points_at(pixels)
    descriptors = _describe(line_channels(flat.strength, flat.sclera), pixels, points / np.abs(points))
    return Features(points.astype(np.complex64), descriptors, gaze, placement, dense)


def line_channels(strength: np.ndarray, sclera: np.ndarray) -> np.ndarray:
    """(rows, columns, 3): the amount of line around each pixel, and the cosine and sine of twice its angle."""
    xx = cv2.Sobel(strength, -1, 2, 0)
    yy = cv2.Sobel(strength, -1, 0, 2)
    xy = cv2.Sobel(strength, -1, 1, 1)
    line = np.maximum(-(xx + yy), 0)
    # Twice the larger magnitude of the Hessian's two eigenvalues.
    curvature = np.abs(xx + yy) + np.sqrt((xx - yy) ** 2 + 4 * xy**2)
    weight = 2 * line / (curvature + 1e-6)
    # With its local mean subtracted, the amount averages 0 on and off the sclera, so the mask's shape cannot match.
    local_mean = sclera * blur(line, LOCAL_MEAN_SIGMA) / (blur(sclera, LOCAL_MEAN_SIGMA) + 1e-3)
    return blur(cv2.merge([line - local_mean, (xx - yy) * weight, 2 * xy * weight]), CELL_SIGMA)


def _describe(channels: np.ndarray, pixels: np.ndarray, outwards: np.ndarray) -> np.ndarray:
    """The descriptors at `pixels` of the flat map (column + i·row), each facing along its unit vector `outwards`."""
    outwards = outwards[:, None]
    places = np.nan_to_num(pixels[:, None] + outwards * _CELL_OFFSETS / MAP_PIXEL).astype(np.complex64)
    cells = cv2.remap(channels, places.real.copy(), places.imag.copy(), cv2.INTER_LINEAR)
    # The angle is doubled, so it rotates twice as far as the grid.
    direction = (cells[..., 1] + 1j * cells[..., 2]) * np.conj(outwards) ** 2
    cells = np.stack([cells[..., 0], direction.real, direction.imag], -1)
    # One strong vessel must not outweigh the rest of the surroundings.
    cells = cells / np.sqrt(np.linalg.norm(cells, axis=-1, keepdims=True) + 1e-4)
    descriptors = cells.reshape(len(pixels), DESCRIPTOR_SIZE)
    descriptors *= DESCRIPTOR_NORM / (np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-9)
    return descriptors.round().astype(np.int8)
