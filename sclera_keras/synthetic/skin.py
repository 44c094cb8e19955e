"""Paints the lids and the face around them."""

import numpy as np

from sclera_keras.synthetic.capture import Capture
from sclera_keras.synthetic.fields import bump, colour, mix, noise, ramp
from sclera_keras.synthetic.view import View


def paint_skin(view: View, capture: Capture) -> np.ndarray:
    """Linear light, (3, rows, columns)."""
    identity, light = view.identity, capture.light
    rng = np.random.default_rng([identity.seed, 2])
    height, occlusion = _relief(view, rng)
    step = float(view.grid_x[0, 1] - view.grid_x[0, 0])
    slope_y, slope_x = np.gradient(height, step)
    normal = np.stack([-slope_x, -slope_y, np.ones_like(height)]) / np.sqrt(1 + slope_x**2 + slope_y**2)
    halfway = light.direction + np.array([0, 0, 1])
    facing, mirroring = (np.tensordot(to / np.linalg.norm(to), normal, 1) for to in (light.direction, halfway))
    shade = (light.fill + (1 - light.fill) * ramp(facing, -0.35, 1.05)) * occlusion
    # Red light travels furthest in skin, so shadows are warm.
    smooth = _albedo(view, rng) * shade ** colour([0.85, 1.08, 1.15])
    skin = np.stack([view.to_frame(plane) for plane in smooth])

    x, y = view.xy
    fineness = min(1.0, view.scale / 14)  # texture finer than a pixel averages away
    pores = fineness * noise(x * 4.5, y * 4.5, identity.seed + 10)
    wrinkles = fineness * noise(x * 0.55, view.gap * 3 + 0.06 * pores, identity.seed + 11)
    dry = ramp(view.gap, 0.6 * identity.lids.margin, 1.4 * identity.lids.margin)
    relief = rng.uniform(0.02, 0.07) * pores + rng.uniform(0.02, 0.1) * wrinkles * ramp(view.gap, 16, 3)
    skin *= 1 + relief * dry
    sheen = view.to_frame(ramp(mirroring, 0.86, 1.02) * occlusion**2)
    oil = rng.uniform(0.15, 0.7) ** 2 * light.glare
    skin += oil * sheen * (0.15 + ramp(pores + 0.6 * wrinkles + 1.5 * sheen, 1.6, 3.6))
    return skin * _lash_line(view, rng)


def _relief(view: View, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The face's height in mm, and the share of light that reaches into its folds."""
    lids, x, y, gap = view.identity.lids, view.grid_x, view.grid_y, view.grid_gap
    upper = ramp(view.grid_above - view.grid_below, -3, 3)
    uneven = noise(x * 0.15, y * 0.15, view.identity.seed + 12)
    over_the_eye = bump(x - 0.5, 11)
    fold = gap - lids.crease * (0.55 + 0.45 * over_the_eye) * (1.7 - 0.7 * view.pose.opening) + 0.12 * uneven
    crease = upper * lids.crease_depth * ramp(np.abs(x), 19, 10)
    bag = (1 - upper) * over_the_eye * rng.uniform(0.1, 1)
    roll = rng.uniform(2.8, 5.5)
    height = (
        rng.uniform(4, 10) * bump(x, 9) * bump(y, 8)
        + rng.uniform(2, 8) * bump(y + 20, 6.5)
        + rng.uniform(8, 20) * ramp(x - 0.12 * y, 15, 36)
        + rng.uniform(1, 4) * bump(y - 24, 8)
        - 0.012 * np.minimum(x + 6, 0) ** 2
        + crease * 0.9 * ramp(fold, -0.3, 1.6)
        - bag * (0.35 * bump(gap - roll + 0.3 * uneven, 0.7) + 0.7 * bump(gap - 2.2 * roll, 1.8))
        + 0.12 * uneven
    )
    occlusion = (
        (1 - crease * (0.62 * bump(fold, rng.uniform(0.18, 0.4)) + 0.3 * bump(fold + 0.6, 1)))
        * (1 - 0.22 * bag * bump(gap - roll + 0.3 * uneven, 0.3))
        * (1 - rng.uniform(0.05, 0.5) * bump(x - 15, 5) * bump(y + 4, 7))
    )
    return height, occlusion


def _albedo(view: View, rng: np.random.Generator) -> np.ndarray:
    identity, x, y, gap = view.identity, view.grid_x, view.grid_y, view.grid_gap
    blood, melanin = (noise(x * 1.2, y * 1.2, identity.seed + index, rough=True) for index in (13, 14))
    freckles = rng.uniform(0, 0.6) * ramp(noise(x * 0.6, y * 0.6, identity.seed + 15), 2, 2.9)
    absorbed = colour([0.15, 1, 0.8]) * (0.05 * blood + rng.uniform(0, 0.3) * ramp(gap, 5, 0))
    absorbed += colour([0.75, 1, 1.15]) * (0.05 * melanin + freckles + rng.uniform(0, 0.45) * ramp(gap, 11, 2))
    albedo = colour(identity.skin) * np.exp(-identity.pigment * absorbed)
    if rng.random() < 0.1:  # eye shadow
        powder = colour(rng.uniform(0.03, 0.4) * np.exp(rng.normal((0.1, -0.25, -0.25), 0.2)))
        albedo = mix(albedo, powder, rng.uniform(0.3, 0.8) * ramp(gap, 9, 2) * ramp(view.grid_above, -2, 1))
    # The wet rim is paler than the skin, and seen mostly on the lower lid.
    rim = colour(mix(np.array([0.74, 0.42, 0.38]) * rng.uniform(0.8, 1.15), identity.skin, rng.uniform(0.1, 0.75)))
    paleness = rng.uniform(0, 0.3) * bump(x - rng.uniform(-4, 4), 7)
    rim = rim * np.exp((rng.normal(-0.12, 0.13) + paleness - 0.05 * blood) * colour([0.1, 1, 1]))
    lower = ramp(view.grid_below - view.grid_above, -1.5, 1.5)
    width, feather = identity.lids.margin * (0.3 + 0.7 * lower * bump(x, 14)), rng.uniform(0.3, 1.3)
    return mix(albedo, rim, ramp(gap / width, 1 + feather, 1 - 0.6 * feather))


def _lash_line(view: View, rng: np.random.Generator) -> np.ndarray:
    """Darkens the roots of the lashes, and the seam where lid meets eyeball."""
    lined = rng.random() < 0.2
    along = ramp(view.grid_x, view.corners[1], view.corners[1] - 6)
    upper = ramp(view.grid_above - view.grid_below, -1, 1)
    strength = along * (upper * (0.95 if lined else rng.uniform(0.35, 0.85)) + (1 - upper) * 0.7 * lined * rng.random())
    middle = upper * rng.uniform(0.2, 0.9) + (1 - upper) * (view.identity.lids.margin + 0.3)
    roots = view.to_frame(1 - strength * bump(view.grid_gap - middle, rng.uniform(0.35, 0.8)))
    return roots * (1 - colour([0.55, 1, 1]) * rng.uniform(0.05, 0.4) * bump(view.gap, 0.11))
