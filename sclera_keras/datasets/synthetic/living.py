"""One eye in front of one camera, following a dot on the screen. Angles are in degrees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sclera_keras.datasets.synthetic import lifelike
from sclera_keras.datasets.synthetic.capture import Capture, Pose
from sclera_keras.datasets.synthetic.identity import Identity
from sclera_keras.datasets.synthetic.render import Rendering, render_raw
from sclera_keras.io import images
from sclera_keras.io.cutting import turn

SIZE = (700, 490)  # width and height: 5 iris widths by 3.5
IRIS_WIDTH = 140.0
_DOT = 8.0  # from the middle of a phone's screen to its edge, at 20 cm
_DISTANCE = 17.0  # iris widths from the camera: 20 cm
# Standard deviations from one frame to the next.
_DRIFT = 0.15  # of the head's place, in iris widths
_WOBBLE = 0.7  # of the head's turn
_AIM = 0.5  # of the gaze
# The parts of the face that stand out: x towards the nose, y down, their reach each way, and height. In iris widths.
_RELIEF = ((0, 0, 0.8, 0.7, 0.5), (0, -1.7, 3, 0.6, 0.6), (2.8, 0.5, 0.9, 3, 1.2), (-3.5, 0, 1.2, 4, -0.8))


@dataclass(frozen=True)
class Sitting:
    """What stays the same while one person follows the dot.

    Attributes:
        capture: The light, the camera, and the pose for the middle of the screen.
        reach: How far the gaze turns to a dot at the screen's edge, across and up.
        head_share: The share of that turn which the head makes.
        unrest: Multiplies the movements of the head and the errors of aim.
    """

    capture: Capture
    reach: tuple[float, float] = (_DOT, _DOT)
    head_share: float = 0.0
    unrest: float = 0.3

    @classmethod
    def steady(cls, rng: np.random.Generator, size: tuple[int, int], iris_width: float) -> "Sitting":
        """A still head and a wide-open eye, before a sharp camera."""
        capture = _framed(Capture.draw(rng, "straight", size), iris_width, yaw=0, pitch=0, roll=0, opening=1.1)
        camera = replace(capture.camera, exposure=0, defocus=0.001, depth_blur=0, shake=0, noise=1.5, jpeg_quality=92)
        return cls(replace(capture, camera=camera))

    @classmethod
    def draw(cls, rng: np.random.Generator, size: tuple[int, int], iris_width: float) -> "Sitting":
        """Anyone before any camera, as in `lifelike`. The camera is above the screen, so the eye looks down."""
        capture = lifelike.capture(rng, "straight", size)
        capture = _framed(capture, iris_width, yaw=rng.normal(0, 4), pitch=-rng.uniform(0, 10), lid_pull=0.0)
        across, up = _DOT * rng.uniform(0.75, 1.25, 2)
        return cls(capture, (across, up), head_share=rng.triangular(0, 0, 0.4), unrest=rng.uniform(0.5, 1.5))

    def look(
        self, identity: Identity, target: Sequence[float], rng: np.random.Generator, opening: float = 1.0
    ) -> Rendering:
        """One frame, with the eye on `target`. `opening` multiplies that of the lids: 0 is a blink."""
        rest = self.capture.pose
        drift = rng.normal(0, _DRIFT * self.unrest, 2)
        # The person's right is the picture's left. A head that drifts must also look back at the dot.
        gaze = np.multiply(self.reach, target) * (-1, 1)
        head = self.head_share * gaze + rng.normal(0, _WOBBLE * self.unrest, 2)
        gaze = gaze + rng.normal(0, _AIM * self.unrest, 2) + np.degrees(drift / _DISTANCE) * (-1, 1)
        in_head = complex(*(gaze - head)) * turn(rest.roll)  # the renderer's angles are along the face's own axes
        yaw, pitch = in_head.real, in_head.imag
        x, y = rest.centre + rest.iris_width * drift
        slide_x, slide_y = rest.slide + lifelike.SLIDE_PER_DEGREE * np.array([-yaw, pitch])
        capture = replace(self.capture, moment=int(rng.integers(2**31))).with_pose(
            centre=(float(x), float(y)),
            iris_width=rest.iris_width * rng.lognormal(0, 0.01 * self.unrest),
            roll=rest.roll + rng.normal(0, _WOBBLE * self.unrest),
            yaw=rest.yaw + yaw,
            pitch=rest.pitch + pitch,
            torsion=rest.torsion + rng.normal(0, 0.5 * self.unrest),
            opening=rest.opening * opening * rng.lognormal(0, 0.03 * self.unrest),
            pupil=rest.pupil * rng.lognormal(0, 0.05),
            slide=(float(slide_x), float(slide_y)),
        )
        raw = render_raw(identity, capture)
        sources = _head_turn(capture.pose, identity.side, head)
        image, sclera, iris, cover = (
            cv2.remap(plane, *sources, interpolation, borderMode=cv2.BORDER_REFLECT)
            for plane, interpolation in (
                (raw.image, cv2.INTER_CUBIC),
                (raw.sclera.astype(np.uint8), cv2.INTER_NEAREST),
                (raw.iris.astype(np.uint8), cv2.INTER_NEAREST),
                (raw.vessel_cover, cv2.INTER_NEAREST),
            )
        )
        return Rendering(images.encode_jpeg(image, capture.camera.jpeg_quality), sclera > 0, iris > 0, cover)


def follow(
    identity: Identity,
    targets: Sequence[Sequence[float]],
    rng: np.random.Generator,
    *,
    size: tuple[int, int] = SIZE,
    iris_width: float = IRIS_WIDTH,
) -> list[Rendering]:
    """One frame for each of a challenge's `targets`, from a `Sitting.steady`. `size` is the width and height."""
    sitting = Sitting.steady(rng, size, iris_width)
    return [sitting.look(identity, target, rng) for target in targets]


def _framed(capture: Capture, iris_width: float, **pose: float) -> Capture:
    width, height = capture.pose.size
    return capture.with_pose(iris_width=iris_width, centre=(width / 2, height / 2), **pose)


def _head_turn(pose: Pose, side: str, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The column and row that each pixel comes from, after a turn by small `angles` to the picture's right and up.

    The renderer's face is flat, so its relief is put in here: what stands out moves furthest.
    """
    columns, rows = np.meshgrid(*(np.arange(length, dtype=np.float32) for length in pose.size), sparse=True)
    x = (columns - pose.centre[0]) / pose.iris_width * (1 if side == "R" else -1)
    y = (rows - pose.centre[1]) / pose.iris_width
    height = sum(
        peak * np.exp(-(((x - at_x) / across) ** 2) / 2) * np.exp(-(((y - at_y) / down) ** 2) / 2)
        for at_x, at_y, across, down, peak in _RELIEF
    )
    right, up = (pose.iris_width * np.sin(np.radians(angles))).tolist()
    return np.float32(columns - right * height), np.float32(rows + up * height)  # type: ignore[return-value]
