"""Where the parts of one eye lie in one frame, seen from far away (an orthographic view)."""

from functools import cached_property

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from sclera_keras.synthetic.capture import Pose
from sclera_keras.synthetic.fields import ramp, stroke_width, strokes
from sclera_keras.synthetic.identity import Identity
from sclera_keras.synthetic.vessels import EYEBALL_RADIUS

_GRID_PER_MM = 6.0


class View:
    """Maps the face's plane (mm; x towards the nose, y down) to pixels.

    Smooth fields are worked out on a coarse grid over the face (`grid_*`), and `to_frame` resamples them.
    """

    def __init__(self, identity: Identity, pose: Pose) -> None:
        self.identity, self.pose = identity, pose
        self.scale = float(pose.iris_width / (2 * identity.iris_radius))  # px per mm
        mirror = 1 if identity.side == "R" else -1
        cos, sin = np.cos(np.radians(pose.roll)), np.sin(np.radians(pose.roll))
        self.matrix = np.column_stack([self.scale * np.array([[cos * mirror, -sin], [sin * mirror, cos]]), pose.centre])
        turn = Rotation.from_euler("zxy", [pose.torsion, pose.pitch, mirror * pose.yaw], degrees=True)
        self.rotation = turn.as_matrix().astype(np.float32)  # eyeball frame to face frame
        self.iris_depth = float(np.sqrt(EYEBALL_RADIUS**2 - identity.iris_radius**2))

        width, height = pose.size
        self._inverse = cv2.invertAffineTransform(self.matrix)
        corners = np.array([[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1]]) @ self._inverse.T
        self._grid_step = 1 / min(_GRID_PER_MM, self.scale)
        x, y = (np.arange(axis.min() - 1, axis.max() + 1, self._grid_step, dtype=np.float32) for axis in corners.T)
        self.grid_x, self.grid_y = x[None, :], y[:, None]

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        """Face points (..., 2) in pixels."""
        return points @ self.matrix[:, :2].T + self.matrix[:, 2]

    def to_frame(self, field: np.ndarray) -> np.ndarray:
        """A field on the coarse grid, resampled at every pixel."""
        to_grid = (self._inverse - [[0, 0, self.grid_x[0, 0]], [0, 0, self.grid_y[0, 0]]]) / self._grid_step
        field = np.ascontiguousarray(np.broadcast_to(field, (self.grid_y.size, self.grid_x.size)), np.float32)
        return cv2.warpAffine(field, to_grid, self.pose.size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def lid(self, x: np.ndarray, upper: bool) -> np.ndarray:
        """The y of a lid's edge. Lids follow the gaze, and beyond the corners they stay at the corners' height."""
        lids, pose = self.identity.lids, self.pose
        (left, left_y), (right, right_y) = lids.outer_corner, lids.inner_corner
        along = np.clip((x - pose.lid_shift[0] - left) / (right - left), 0, 1)
        towards_nose, down = self.rotation[:2, 2]

        def arch(skew: float, fullness: float) -> np.ndarray:
            t = along ** (skew * (1 + 0.35 * towards_nose))
            return (4 * t * (1 - t)) ** fullness * (1 - lids.pinch * np.exp(-(((along - 0.87) / 0.11) ** 2)))

        y = left_y + (right_y - left_y) * along + pose.lid_shift[1]
        lower = (lids.lower * (0.6 + 0.4 * pose.opening) + 4 * down) * arch(lids.lower_skew, lids.fullness + 0.08)
        if not upper:
            return (y + lower).astype(np.float32)
        raised = (lids.upper * max(pose.opening, 0.6) - 6 * down) * arch(lids.upper_skew, lids.fullness)
        return (y + lower - (lower + raised) * min(pose.opening / 0.6, 1)).astype(np.float32)

    @property
    def corners(self) -> tuple[float, float]:
        """The x of the outer and the inner corner."""
        lids, shift = self.identity.lids, self.pose.lid_shift[0]
        return lids.outer_corner[0] + shift, lids.inner_corner[0] + shift

    def _grid_distance(self, upper: bool) -> np.ndarray:
        x = self.grid_x[0]
        edge = self.lid(x, upper)
        slope = cv2.GaussianBlur(np.gradient(edge, x)[None], (0, 0), 2 / self._grid_step)
        return (edge - self.grid_y) * (1 if upper else -1) / np.sqrt(1 + slope**2)

    @cached_property
    def grid_above(self) -> np.ndarray:
        """Distance above the upper lid's edge."""
        return self._grid_distance(upper=True)

    @cached_property
    def grid_below(self) -> np.ndarray:
        """Distance below the lower lid's edge."""
        return self._grid_distance(upper=False)

    @cached_property
    def grid_gap(self) -> np.ndarray:
        """Distance from the opening; negative inside it."""
        outer, inner = self.corners
        beyond = np.maximum(np.maximum(outer - self.grid_x, self.grid_x - inner), 0)
        across = np.maximum(self.grid_above, self.grid_below)
        return np.where(beyond > 0, np.hypot(beyond, across), across)

    @cached_property
    def gap(self) -> np.ndarray:
        return self.to_frame(self.grid_gap)

    @cached_property
    def flesh(self) -> np.ndarray:
        """Distance into the pink tissue of either corner; negative on the eyeball."""
        lids = self.identity.lids
        fold = lids.caruncle + self.pose.lid_shift[0] + 1.2 * self.rotation[0, 2]
        inner = self.grid_x - fold + 0.09 * (self.grid_y - lids.inner_corner[1]) ** 2
        return self.to_frame(np.maximum(inner, np.hypot(self.grid_x, self.grid_y) - (EYEBALL_RADIUS - 0.25)))

    @cached_property
    def xy(self) -> tuple[np.ndarray, np.ndarray]:
        """The face's coordinates at every pixel."""
        return self.to_frame(self.grid_x), self.to_frame(self.grid_y)

    @cached_property
    def iris_plane(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each pixel's ray meets the plane of the limbus: u, v and their length, in iris radii."""
        x, y = self.xy
        centre_x, centre_y = self.rotation[:2, 2] * self.iris_depth
        (a, b), (c, d) = (np.linalg.inv(self.rotation[:2, :2]) / self.identity.iris_radius).tolist()
        u, v = a * (x - centre_x) + b * (y - centre_y), c * (x - centre_x) + d * (y - centre_y)
        return u, v, cv2.magnitude(u, v * 1.04)  # the limbus is a little wider than it is high

    @property
    def iris_centre(self) -> np.ndarray:
        """In pixels."""
        return self.to_pixels(self.rotation[:2, 2] * self.iris_depth)

    @cached_property
    def sclera_mask(self) -> np.ndarray:
        return (self.gap < 0) & (self.flesh < 0) & (self.iris_plane[2] >= 1)

    @cached_property
    def iris_mask(self) -> np.ndarray:
        """Iris and pupil, where the lids leave them visible."""
        return (self.gap < 0) & (self.iris_plane[2] < 1)

    @cached_property
    def opening(self) -> np.ndarray:
        """1 between the lids, with a soft edge."""
        softness = max(0.07, 0.8 / self.scale)
        return ramp(self.gap, softness, -softness)

    def opening_box(self, border: float = 0.5) -> tuple[int, int, int, int]:
        """Left, top, right and bottom pixel of the opening with a `border` in mm, cut to the frame; never empty."""
        x = np.linspace(*self.corners, 40)
        outline = self.to_pixels(np.concatenate([np.stack([x, self.lid(x, upper)], 1) for upper in (True, False)]))
        size = np.array(self.pose.size)
        low = np.clip(outline.min(0) - border * self.scale, 0, size - 2).astype(int)
        high = np.clip(outline.max(0) + border * self.scale, low + 2, size).astype(int)
        return int(low[0]), int(low[1]), int(high[0]), int(high[1])

    @cached_property
    def vessel_layers(self) -> np.ndarray:
        """(3, rows, columns): optical density of surface vessels, of deep ones, and the share of a pixel covered."""
        vessels, (width, height) = self.identity.vessels, self.pose.size
        ends = vessels.ends @ self.rotation.T
        pixels = self.to_pixels(ends[..., :2])
        x, y, z = ends[:, 0].T
        seen = (z > 0) & (y > self.lid(x, True) - 0.6) & (y < self.lid(x, False) + 0.6)
        fineness = int(np.clip(np.ceil(70 / self.scale), 2, 4))
        lines = (pixels[seen] + 0.5) * fineness - 0.5
        # Pieces of like width and density are drawn in one call, deep ones first.
        classes = np.stack([~vessels.deep[seen], np.log(vessels.width[seen]) * 6, np.log(vessels.density[seen]) * 6], 1)
        classes = np.round(classes).astype(int)
        _, first, members = np.unique(classes @ [10**4, 100, 1], return_index=True, return_inverse=True)
        canvas = np.zeros((height * fineness, width * fineness, 3), np.uint8)
        for index, (surface, log_width, log_density) in enumerate(classes[first]):
            wanted = np.exp(log_width / 6) * self.scale * fineness
            thickness, drawn = stroke_width(wanted)
            density = min(255.0, 160 * np.exp(log_density / 6) * wanted / drawn)
            value = (density * surface, density * (1 - surface), 255 * min(1, wanted / drawn))
            strokes(canvas, lines[members == index], value, thickness)
        layers = np.stack(cv2.split(cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)))
        return layers / np.array([160, 160, 255], np.float32)[:, None, None]
