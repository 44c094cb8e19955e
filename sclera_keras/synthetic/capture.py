"""What changes from one photograph of an eye to the next."""

from dataclasses import dataclass, replace

import numpy as np

FRAME = (1500, 850)  # width, height
# Degrees towards the picture's right, and up. Left and right are the subject's own.
_GAZE_ANGLES = {"left": (27, 0), "right": (-27, 0), "straight": (0, 0), "up": (0, 19)}


@dataclass(frozen=True)
class Pose:
    """Where the eye is and where it looks."""

    size: tuple[int, int]  # width, height
    iris_width: float  # px
    centre: tuple[float, float]  # of the eyeball, px
    roll: float  # degrees
    yaw: float
    pitch: float
    torsion: float
    opening: float  # 1 is relaxed, 0 closed
    lid_shift: tuple[float, float]  # mm, from the turn of the head
    pupil: float  # share of the iris's radius


@dataclass(frozen=True)
class Light:
    """One main light over an even fill."""

    direction: np.ndarray  # unit vector: x towards the nose, y down, z to the camera
    fill: float  # share of the light that comes from everywhere
    size: float  # angular half-width: a flash is small, a window large
    glare: float
    lid_shadow: float


@dataclass(frozen=True)
class Camera:
    """From light to 8-bit pixels."""

    exposure: float  # stops; the sclera burns out from about +0.7
    white_balance: np.ndarray
    contrast: float
    saturation: float
    defocus: float  # Gaussian sigma as a share of the iris's width
    depth_blur: float  # the same, added towards one side of the frame
    shake: float  # length of a motion streak, likewise
    noise: float  # sigma at mid grey, in grey levels
    sharpening: float
    jpeg_quality: int


@dataclass(frozen=True)
class Capture:
    """One photograph's circumstances."""

    gaze: str
    pose: Pose
    light: Light
    camera: Camera
    seed: int

    @classmethod
    def draw(cls, rng: np.random.Generator, gaze: str, size: tuple[int, int] = FRAME, harsh: bool = False) -> "Capture":
        """A random capture. `harsh` widens the faults: blur, noise, glare, exposure, roll and narrowed lids."""
        return cls(
            gaze, _draw_pose(rng, gaze, size, harsh), _draw_light(rng, harsh), _draw_camera(rng, harsh),
            int(rng.integers(2**31)),
        )  # fmt: skip

    def with_pose(self, **changes: object) -> "Capture":
        """The same capture with some fields of its pose changed."""
        return replace(self, pose=replace(self.pose, **changes))  # type: ignore[arg-type]


def _draw_pose(rng: np.random.Generator, gaze: str, size: tuple[int, int], harsh: bool) -> Pose:
    width, height = size
    iris_width = width * np.exp(rng.uniform(np.log(1 / 6), np.log(1 / 2)))
    yaw, pitch = _GAZE_ANGLES[gaze] + rng.normal(0, (4.5, 3))
    # The photographer aims between the eye's middle and its iris.
    aim = 0.4 * iris_width * np.sin(np.radians([-yaw, pitch]))
    slack = np.maximum(0.04 * np.array(size), 0.3 * (np.array(size) - iris_width * np.array([2.6, 1.4])))
    x, y = np.array([width, height]) / 2 + aim + slack * rng.uniform(-1, 1, 2)
    return Pose(
        size=size,
        iris_width=float(iris_width),
        centre=(float(x), float(y)),
        roll=float(np.clip(rng.normal(0, 7 if harsh else 4.5), -15, 15)),
        yaw=float(yaw),
        pitch=float(pitch),
        torsion=rng.normal(0, 1.5),
        opening=rng.uniform(0.75 if harsh else 0.85, 1.2),
        lid_shift=(rng.normal(0, 0.45), rng.normal(0, 0.3)),
        pupil=rng.uniform(0.2, 0.58),
    )


def _draw_light(rng: np.random.Generator, harsh: bool) -> Light:
    direction = np.array([rng.normal(0, 0.65 if harsh else 0.45), rng.normal(-0.3, 0.35), 1])
    return Light(
        direction=direction / np.linalg.norm(direction),
        fill=rng.uniform(0.08 if harsh else 0.15, 0.6),
        size=float(np.exp(rng.uniform(np.log(0.05), np.log(0.5)))),
        glare=rng.uniform(0.5, 1.6) if harsh else rng.uniform(0.2, 1.1),
        lid_shadow=rng.uniform(0.15, 0.85),
    )


def _draw_camera(rng: np.random.Generator, harsh: bool) -> Camera:
    warmth, tint = rng.normal(0, (0.2, 0.06) if harsh else (0.13, 0.04))
    return Camera(
        exposure=rng.uniform(-1.6, 1.4) if harsh else rng.triangular(-1.3, 0.2, 1.3),
        white_balance=np.exp([warmth, tint, -warmth]),
        contrast=rng.uniform(0.85, 1.3),
        saturation=rng.uniform(0.75, 1.3),
        defocus=rng.triangular(0.0005, 0.002, 0.0065) if harsh else rng.triangular(0.0005, 0.001, 0.004),
        depth_blur=rng.uniform(0, 0.006 if harsh else 0.003),
        shake=rng.uniform(0, 0.02 if harsh else 0.008) * (rng.random() < 0.3),
        noise=rng.uniform(1, 5.5) if harsh else rng.uniform(0.5, 3.5),
        sharpening=rng.uniform(0, 0.9) * (rng.random() < 0.5),
        jpeg_quality=int(rng.integers(62, 94) if harsh else rng.integers(78, 97)),
    )
