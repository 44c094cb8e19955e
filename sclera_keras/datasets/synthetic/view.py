"""Where the parts of one eye lie in one frame, seen from far away (an orthographic view)."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from sclera_keras.datasets.synthetic.capture import Pose
from sclera_keras.datasets.synthetic.fields import ramp, stroke_width, strokes, supersampled
from sclera_keras.datasets.synthetic.identity import Identity
from sclera_keras.datasets.synthetic.vessels import EYEBALL_RADIUS

_GRID_PER_MM = 6.0  # points of the coarse grid, unless the pixels are coarser still
_LIMBUS_ASPECT = 1.04  # the limbus is a little wider than it is high
_CLOSING = 0.6  # the opening below which the upper lid comes down to meet the lower
_EVERSION = 0.8  # mm of the lid's inner face that show, for each mm that it is pulled
# Vessels are drawn on a uint8 canvas.
_CANVAS_PER_MM = 70  # pixels, as near as 2 to 4 times the frame's resolution comes
_LEVELS_PER_DENSITY = 160
_BINS_PER_LOG = 6  # widths and densities are rounded to so many steps for each factor of e
_LID_OVERLAP = 0.6  # mm behind the lids, within which vessels are still drawn


class IrisPlane(NamedTuple):
    """Where each pixel's ray meets the plane of the limbus: float32 (rows, columns), in iris radii from its centre."""

    u: np.ndarray  # across
    v: np.ndarray  # down
    radius: np.ndarray  # 1 all round the limbus


class View:
    """Maps the face's plane (mm; x towards the nose, y down) to pixels, by the affine `matrix`.

    Smooth fields are worked out on a coarse grid over the face (`grid_*`), and `to_frame` resamples them. The other
    fields are (rows, columns) of the frame. `scale` is in pixels per mm. `rotation` goes from the eyeball's frame to
    the face's, so its last column is the line of sight. `iris_depth` is from the eyeball's centre to the limbus's
    plane.
    """

    def __init__(self, identity: Identity, pose: Pose) -> None:
        self.identity = identity
        self.pose = pose
        self.scale = float(pose.iris_width / (2 * identity.iris_radius))
        self.iris_depth = float(np.sqrt(EYEBALL_RADIUS**2 - identity.iris_radius**2))

        mirror = 1 if identity.side == "R" else -1
        cos = np.cos(np.radians(pose.roll))
        sin = np.sin(np.radians(pose.roll))
        linear = self.scale * np.array([[cos * mirror, -sin], [sin * mirror, cos]])
        self.matrix = np.column_stack([linear, pose.centre])
        self._inverse = cv2.invertAffineTransform(self.matrix)
        gaze = Rotation.from_euler("zxy", [pose.torsion, pose.pitch, mirror * pose.yaw], degrees=True)
        self.rotation = gaze.as_matrix().astype(np.float32)

        width, height = pose.size
        frame_corners = np.array([[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1]])
        x, y = (frame_corners @ self._inverse.T).T
        self._grid_step = 1 / min(_GRID_PER_MM, self.scale)
        self.grid_x = np.arange(x.min() - 1, x.max() + 1, self._grid_step, dtype=np.float32)[None, :]
        self.grid_y = np.arange(y.min() - 1, y.max() + 1, self._grid_step, dtype=np.float32)[:, None]

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        """Take `points` (..., 2) of the face, in mm, to the frame's pixels."""
        return points @ self.matrix[:, :2].T + self.matrix[:, 2]

    def to_frame(self, field: np.ndarray) -> np.ndarray:
        """Resample a `field` that broadcasts to the coarse grid, at every pixel."""
        grid_origin = [[0, 0, self.grid_x[0, 0]], [0, 0, self.grid_y[0, 0]]]
        pixels_to_grid = (self._inverse - grid_origin) / self._grid_step
        whole_grid = np.broadcast_to(field, (self.grid_y.size, self.grid_x.size))
        source = np.ascontiguousarray(whole_grid, np.float32)
        return cv2.warpAffine(source, pixels_to_grid, self.pose.size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def lid(self, x: np.ndarray, upper: bool) -> np.ndarray:
        """The y of a lid's edge at each `x`. Lids follow the gaze, and keep a corner's height beyond it."""
        lids = self.identity.lids
        opening = self.pose.opening
        shift_x, shift_y = self.pose.lid_shift
        outer_x, outer_y = lids.outer_corner
        inner_x, inner_y = lids.inner_corner
        gaze_inwards, gaze_down = self.rotation[:2, 2]

        along = np.clip((x - shift_x - outer_x) / (inner_x - outer_x), 0, 1)
        between_corners = outer_y + (inner_y - outer_y) * along + shift_y
        pinch = 1 - lids.pinch * np.exp(-(((along - 0.87) / 0.11) ** 2))

        def arch(skew: float, fullness: float) -> np.ndarray:
            t = along ** (skew * (1 + 0.35 * gaze_inwards))
            return (4 * t * (1 - t)) ** fullness * pinch

        depth = (lids.lower * (0.6 + 0.4 * opening) + 4 * gaze_down) * arch(lids.lower_skew, lids.fullness + 0.08)
        lower_edge = between_corners + depth
        if not upper:
            return (lower_edge + self.pose.lid_pull * arch(1, 0.85)).astype(np.float32)
        apex = lids.upper * max(opening, _CLOSING) - 6 * gaze_down - self.pose.lid_droop
        height = apex * arch(lids.upper_skew, lids.fullness)
        aperture = (depth + height) * min(opening / _CLOSING, 1)
        return (lower_edge - aperture).astype(np.float32)

    @property
    def rim_width(self) -> float:
        """That of the lower lid's wet rim. A lid that is pulled down turns its inner face out."""
        return self.identity.lids.margin + _EVERSION * self.pose.lid_pull

    @property
    def corners(self) -> tuple[float, float]:
        """The x of the outer and the inner corner."""
        lids = self.identity.lids
        shift = self.pose.lid_shift[0]
        return lids.outer_corner[0] + shift, lids.inner_corner[0] + shift

    def _grid_distance(self, upper: bool) -> np.ndarray:
        """From a lid's edge, at right angles to it; negative on the side of the opening."""
        x = self.grid_x[0]
        edge = self.lid(x, upper)
        slope = cv2.GaussianBlur(np.gradient(edge, x)[None], (0, 0), 2 / self._grid_step)
        vertical = (edge - self.grid_y) * (1 if upper else -1)
        return vertical / np.sqrt(1 + slope**2)

    @cached_property
    def grid_above(self) -> np.ndarray:
        """The distance above the upper lid's edge, on the coarse grid."""
        return self._grid_distance(upper=True)

    @cached_property
    def grid_below(self) -> np.ndarray:
        """The distance below the lower lid's edge, on the coarse grid."""
        return self._grid_distance(upper=False)

    @cached_property
    def grid_gap(self) -> np.ndarray:
        """The distance from the opening, on the coarse grid; negative inside it."""
        outer, inner = self.corners
        past_corners = np.maximum(np.maximum(outer - self.grid_x, self.grid_x - inner), 0)
        past_lids = np.maximum(self.grid_above, self.grid_below)
        return np.where(past_corners > 0, np.hypot(past_corners, past_lids), past_lids)

    @cached_property
    def gap(self) -> np.ndarray:
        """`grid_gap` at every pixel: float32."""
        return self.to_frame(self.grid_gap)

    @cached_property
    def flesh(self) -> np.ndarray:
        """The distance into the pink tissue of either corner: float32, negative on the eyeball."""
        lids = self.identity.lids
        gaze_inwards = self.rotation[0, 2]
        caruncle_x = lids.caruncle + self.pose.lid_shift[0] + 1.2 * gaze_inwards
        into_caruncle = self.grid_x - caruncle_x + 0.09 * (self.grid_y - lids.inner_corner[1]) ** 2
        past_eyeball = np.hypot(self.grid_x, self.grid_y) - (EYEBALL_RADIUS - 0.25)
        return self.to_frame(np.maximum(into_caruncle, past_eyeball))

    @cached_property
    def xy(self) -> tuple[np.ndarray, np.ndarray]:
        """The face's x and y at every pixel: each float32."""
        return self.to_frame(self.grid_x), self.to_frame(self.grid_y)

    @cached_property
    def iris_plane(self) -> IrisPlane:
        """Where each pixel's ray meets the plane of the limbus."""
        x, y = self.xy
        centre_x, centre_y = self.rotation[:2, 2] * self.iris_depth
        across = x - centre_x
        down = y - centre_y
        to_u, to_v = (np.linalg.inv(self.rotation[:2, :2]) / self.identity.iris_radius).tolist()
        u = to_u[0] * across + to_u[1] * down
        v = to_v[0] * across + to_v[1] * down
        return IrisPlane(u, v, radius=cv2.magnitude(u, v * _LIMBUS_ASPECT))

    @property
    def iris_centre(self) -> np.ndarray:
        """Its (x, y) in pixels."""
        return self.to_pixels(self.rotation[:2, 2] * self.iris_depth)

    @cached_property
    def sclera_mask(self) -> np.ndarray:
        """bool: the sclera, where the lids leave it visible."""
        return (self.gap < 0) & (self.flesh < 0) & (self.iris_plane.radius >= 1)

    @cached_property
    def iris_mask(self) -> np.ndarray:
        """bool: iris and pupil, where the lids leave them visible."""
        return (self.gap < 0) & (self.iris_plane.radius < 1)

    @cached_property
    def opening(self) -> np.ndarray:
        """float32 in 0-1: 1 between the lids, with a soft edge."""
        softness = max(0.07, 0.8 / self.scale)
        return ramp(self.gap, softness, -softness)

    def opening_box(self, border: float = 0.5) -> tuple[int, int, int, int]:
        """Left, top, right and bottom in pixels, with a `border` in mm. It is cut to the frame, and never empty."""
        x = np.linspace(*self.corners, 40)
        upper_edge = np.stack([x, self.lid(x, upper=True)], axis=1)
        lower_edge = np.stack([x, self.lid(x, upper=False)], axis=1)
        outline = self.to_pixels(np.concatenate([upper_edge, lower_edge]))
        size = np.array(self.pose.size)
        low = np.clip(outline.min(axis=0) - border * self.scale, 0, size - 2).astype(int)
        high = np.clip(outline.max(axis=0) + border * self.scale, low + 2, size).astype(int)
        return int(low[0]), int(low[1]), int(high[0]), int(high[1])

    @cached_property
    def vessel_layers(self) -> np.ndarray:
        """float32 (3, rows, columns): the optical density of surface vessels, that of deep ones, and their cover.

        The cover is the share of a pixel that either kind takes, in 0-1.
        """
        vessels = self.identity.vessels
        ends = vessels.slid(self.pose.slide) @ self.rotation.T
        x, y, z = ends[:, 0].T
        between_lids = (y > self.lid(x, upper=True) - _LID_OVERLAP) & (y < self.lid(x, upper=False) + _LID_OVERLAP)
        visible = (z > 0) & between_lids
        supersampling = int(np.clip(np.ceil(_CANVAS_PER_MM / self.scale), 2, 4))
        lines = supersampled(self.to_pixels(ends[..., :2])[visible], supersampling)

        # Pieces of like width and density share a pen, and are drawn in one call; deep ones first.
        on_surface = ~vessels.deep[visible]
        width_bins = np.log(vessels.width[visible]) * _BINS_PER_LOG
        density_bins = np.log(vessels.density[visible]) * _BINS_PER_LOG
        pens = np.round(np.stack([on_surface, width_bins, density_bins], axis=1)).astype(int)
        sort_keys = pens @ [10**4, 100, 1]
        _, first_pieces, pen_of_piece = np.unique(sort_keys, return_index=True, return_inverse=True)

        columns, rows = self.pose.size
        canvas = np.zeros((rows * supersampling, columns * supersampling, 3), np.uint8)
        for pen, (is_surface, width_bin, density_bin) in enumerate(pens[first_pieces]):
            wanted_width = np.exp(width_bin / _BINS_PER_LOG) * self.scale * supersampling
            thickness, drawn_width = stroke_width(wanted_width)
            # A line that is too wide is drawn fainter, so that it absorbs as much in all.
            density = min(255.0, _LEVELS_PER_DENSITY * np.exp(density_bin / _BINS_PER_LOG) * wanted_width / drawn_width)
            cover = 255 * min(1, wanted_width / drawn_width)
            levels = (density, 0, cover) if is_surface else (0, density, cover)
            strokes(canvas, lines[pen_of_piece == pen], levels, thickness)
        reduced = cv2.resize(canvas, (columns, rows), interpolation=cv2.INTER_AREA)
        levels_per_unit = np.array([_LEVELS_PER_DENSITY, _LEVELS_PER_DENSITY, 255], np.float32)
        return np.stack(cv2.split(reduced)) / levels_per_unit[:, None, None]
