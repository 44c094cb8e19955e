"""What changes from one photograph of an eye to the next."""

from dataclasses import dataclass, replace

import numpy as np

FRAME = (1500, 850)  # width, height: half of SBVPI's each way
# Degrees towards the picture's right, and up. Left and right are the subject's own.
_GAZE_ANGLES = {"left": (27, 0), "right": (-27, 0), "straight": (0, 0), "up": (0, 19)}
_GAZE_SPREAD = (4.5, 3)  # their standard deviations
_IRIS_SHARES = (1 / 6, 1 / 2)  # the narrowest and the widest iris, as a share of the frame's width
_EYE_SIZE = (2.6, 1.4)  # width and height, in iris widths
_MAX_ROLL = 15  # degrees


@dataclass(frozen=True)
class Pose:
    """Where the eye is and where it looks. Angles are in degrees."""

    size: tuple[int, int]  # the frame's width and height, in pixels
    iris_width: float  # pixels
    centre: tuple[float, float]  # the eyeball's x and y, in pixels
    roll: float  # of the whole face, clockwise
    yaw: float  # of the gaze, towards the picture's right
    pitch: float  # of the gaze, upwards
    torsion: float  # of the eyeball, about its line of sight
    opening: float  # of the lids: 1 is relaxed, and 0 closed
    lid_shift: tuple[float, float]  # mm by which the turn of the head moves the lids over the eyeball
    pupil: float  # its share of the iris's radius
    lid_pull: float = 0.0  # mm by which a finger pulls the lower lid down
    lid_droop: float = 0.0  # mm by which the upper lid fails to follow an upward gaze
    slide: tuple[float, float] = (0.0, 0.0)  # mm by which the conjunctiva, with its vessels, has slid over the sclera


@dataclass(frozen=True)
class Light:
    """One main light over an even fill."""

    direction: np.ndarray  # a unit vector towards the light: x towards the nose, y down, z to the camera
    fill: float  # the share of the light that comes from everywhere
    size: float  # its angular half-width: a flash is small, and a window large
    glare: float  # multiplies the reflections
    lid_shadow: float  # the share of light that the upper lid takes from the eyeball below it
    lash_shadow: float = 1.0  # multiplies the length of the lashes' shadows


@dataclass(frozen=True)
class Camera:
    """From light to 8-bit pixels."""

    exposure: float  # stops. The sclera burns out from about +0.7.
    white_balance: np.ndarray  # the gains of red, green and blue
    contrast: float  # 1 is neutral
    saturation: float  # 1 is neutral, and 0 grey
    defocus: float  # a Gaussian's σ, in iris widths
    depth_blur: float  # as `defocus`, added away from the part of the frame that is in focus
    shake: float  # the length of a motion streak, in iris widths
    noise: float  # its σ at mid grey, in grey levels
    sharpening: float  # the amount of unsharp masking
    jpeg_quality: int
    lash_blur: float = 0.0  # as `defocus`, added on the lashes, which stand in front of the eye


@dataclass(frozen=True)
class Capture:
    """One photograph's circumstances."""

    gaze: str  # only a label, one of `GAZES`. What is rendered follows `pose`.
    pose: Pose
    light: Light
    camera: Camera
    seed: int  # for its reflections, blur and noise
    redness: float = 1.0  # multiplies the blood in the sclera on that day
    wetness: float = 0.0  # from 0 to 1: how much the tear film sparkles on the sclera
    spectacles: bool = False
    moment: int = 0  # frames that differ in this share their reflections, and differ in blur and noise

    @classmethod
    def draw(cls, rng: np.random.Generator, gaze: str, size: tuple[int, int] = FRAME, harsh: bool = False) -> "Capture":
        """Draw a capture whose iris takes from a sixth to a half of the frame's width.

        `harsh` widens the faults: blur, noise, glare, exposure, roll and narrowed lids.
        """
        return cls(
            gaze=gaze,
            pose=_draw_pose(rng, gaze, size, harsh),
            light=_draw_light(rng, harsh),
            camera=_draw_camera(rng, harsh),
            seed=int(rng.integers(2**31)),
        )

    def with_pose(self, **changes: object) -> "Capture":
        """A copy with some fields of its `Pose` changed, such as `opening=0.0`."""
        return replace(self, pose=replace(self.pose, **changes))  # type: ignore[arg-type]


def _draw_pose(rng: np.random.Generator, gaze: str, size: tuple[int, int], harsh: bool) -> Pose:
    frame = np.array(size)
    narrowest, widest = _IRIS_SHARES
    iris_width = size[0] * np.exp(rng.uniform(np.log(narrowest), np.log(widest)))
    yaw, pitch = _GAZE_ANGLES[gaze] + rng.normal(0, _GAZE_SPREAD)

    # The photographer aims between the eye's middle and its iris, and misses by more where the frame leaves room.
    aim = 0.4 * iris_width * np.sin(np.radians([-yaw, pitch]))
    room = frame - iris_width * np.array(_EYE_SIZE)
    max_miss = np.maximum(0.04 * frame, 0.3 * room)
    x, y = frame / 2 + aim + max_miss * rng.uniform(-1, 1, 2)

    roll = rng.normal(0, 7 if harsh else 4.5)
    return Pose(
        size=size,
        iris_width=float(iris_width),
        centre=(float(x), float(y)),
        roll=float(np.clip(roll, -_MAX_ROLL, _MAX_ROLL)),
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
