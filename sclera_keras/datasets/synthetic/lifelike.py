"""Eyes and captures that are as hard as real close-ups. Plain ones are redder, sharper and evenly exposed."""

from dataclasses import replace

import numpy as np

from sclera_keras.datasets.synthetic.capture import FRAME, Camera, Capture, Light, Pose
from sclera_keras.datasets.synthetic.identity import Identity
from sclera_keras.datasets.synthetic.streams import IdentityStream
from sclera_keras.datasets.synthetic.vessels import Vessels

_TYPICAL_REDNESS = 0.5  # as a share of a plain eye's
SLIDE_PER_DEGREE = 0.012  # mm: the conjunctiva lags behind the turning eyeball
# Shares of the identities.
_WEATHERED = 0.2  # of those with the lightest skin, and three times this of those with the darkest
_ARCUS = 0.15
# Shares of the captures.
_FLASH = 0.5
_SPECTACLES = 0.06
_LID_PULLED = 0.06
_LOOKING_DOWN = 0.25  # of the strained ones


def identity(seed: int, subject: int, side: str = "R", vessels: Vessels | None = None) -> Identity:
    """As `Identity.draw`, with faint and deep vessels, a blemished sclera, and lashes that may hang in front of it.

    Some have a freckled or yellowed sclera, more often with dark skin, and some a grey ring round the iris.
    """
    plain = Identity.draw(seed, subject, side, Vessels.none())
    rng = np.random.default_rng([seed, subject, 0, IdentityStream.LIFELIKE])
    whiteness = rng.uniform()
    eye = replace(
        plain,
        vessels=vessels or Vessels.grow_lifelike(np.random.default_rng([plain.seed, IdentityStream.LIFELIKE])),
        sclera=plain.sclera ** (1 - whiteness) * (plain.sclera[0] * np.array([0.97, 1, 1])) ** whiteness,
        redness=_TYPICAL_REDNESS * rng.lognormal(0, 0.45),
        blemishes=rng.uniform(0.2, 1),
        lash_droop=rng.uniform() ** 1.5,
    )
    if rng.random() < _WEATHERED * (1 + 2 * eye.skin_tone):
        eye = replace(eye, freckles=rng.uniform(), yellowing=rng.uniform())
    return replace(eye, arcus=rng.uniform(0.3, 0.9)) if rng.random() < _ARCUS else eye


def capture(rng: np.random.Generator, gaze: str, size: tuple[int, int] = FRAME, harsh: bool = False) -> Capture:
    """As `Capture.draw`, with the day's redness, wet glare, a flash, shallow focus, at times spectacles or a finger."""
    plain = Capture.draw(rng, gaze, size, harsh)
    flash = rng.random() < _FLASH
    return replace(
        plain,
        pose=_pose(plain.pose, rng),
        light=_flash(plain.light, rng) if flash else replace(plain.light, lash_shadow=rng.uniform(0.8, 1.6)),
        camera=_camera(plain.camera, flash, rng),
        redness=rng.lognormal(0, 0.25),
        wetness=rng.uniform() ** 2,
        spectacles=rng.random() < _SPECTACLES,
    )


def strained(capture: Capture, rng: np.random.Generator) -> Capture:
    """Turn the eye far up or down, and frame it carelessly. The iris may be partly, or wholly, out of sight."""
    pose = capture.pose
    is_down = rng.random() < _LOOKING_DOWN
    pitch = -rng.uniform(12, 30) if is_down else rng.uniform(18, 48)
    x, y = pose.centre + pose.iris_width * rng.normal(0, (0.3, 0.2))
    return capture.with_pose(
        centre=(float(x), float(y)),
        yaw=rng.normal(0, 12),
        pitch=pitch,
        opening=rng.uniform(1, 1.5) if is_down else rng.uniform(0.85, 1.3),
        lid_pull=0.0 if is_down or rng.random() < 0.4 else rng.uniform(1, 6),
        lid_droop=0.0 if is_down else rng.uniform(0, pitch / 8),
    )


def _pose(pose: Pose, rng: np.random.Generator) -> Pose:
    x, y = SLIDE_PER_DEGREE * np.array([-pose.yaw, pose.pitch]) + rng.normal(0, 0.12, 2)
    lid_pull = rng.uniform(1.5, 5) * (rng.random() < _LID_PULLED)
    return replace(pose, slide=(float(x), float(y)), lid_pull=lid_pull, opening=pose.opening * rng.uniform(0.9, 1.1))


def _flash(light: Light, rng: np.random.Generator) -> Light:
    """Small, and just above the lens, so that it throws the lashes' shadows down the sclera."""
    direction = np.array([rng.normal(0, 0.12), rng.normal(-0.4, 0.12), 1])
    return replace(
        light,
        direction=direction / np.linalg.norm(direction),
        size=rng.uniform(0.04, 0.25),
        lid_shadow=rng.uniform(0.1, 0.6),
        lash_shadow=rng.uniform(1, 2.2),
    )


def _camera(camera: Camera, flash: bool, rng: np.random.Generator) -> Camera:
    """A macro lens has little depth of field, and a flash often burns out part of the white."""
    return replace(
        camera,
        exposure=rng.triangular(-0.5, 0.5, 1.5) if flash else camera.exposure,
        white_balance=camera.white_balance**0.5 if flash else camera.white_balance,
        contrast=camera.contrast * rng.uniform(0.75, 1),
        depth_blur=camera.depth_blur + 0.012 * rng.uniform() ** 2,
        lash_blur=0.012 * rng.uniform() ** 2,
    )
