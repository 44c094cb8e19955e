"""Paints the lids and the face around them."""

import numpy as np

from sclera_keras.datasets.synthetic.capture import Capture
from sclera_keras.datasets.synthetic.fields import bump, colour, mix, noise, ramp
from sclera_keras.datasets.synthetic.streams import IdentityStream, IdentityTexture
from sclera_keras.datasets.synthetic.view import View

# Absorption of red, green and blue in the skin, relative to green.
_BLOOD = colour([0.15, 1, 0.8])
_MELANIN = colour([0.75, 1, 1.15])
# The shares of eyes that are made up.
_EYE_SHADOW_PROBABILITY = 0.1
_EYELINER_PROBABILITY = 0.2


def paint_skin(view: View, capture: Capture) -> np.ndarray:
    """Paint skin over a whole view, the eye's opening included."""
    identity = view.identity
    light = capture.light
    rng = np.random.default_rng([identity.seed, IdentityStream.SKIN])

    # Shape and colour are smooth, so they are worked out on the coarse grid.
    height, exposed = _relief(view, rng)
    normal = _normals(view, height)
    facing = _cosine(light.direction, normal)
    shading = (light.fill + (1 - light.fill) * ramp(facing, -0.35, 1.05)) * exposed
    # Red light travels furthest in skin, so shadows are warm.
    on_grid = _albedo(view, rng) * shading ** colour([0.85, 1.08, 1.15])
    skin = np.stack([view.to_frame(plane) for plane in on_grid])

    x, y = view.xy
    resolved = min(1.0, view.scale / 14)  # texture finer than a pixel averages away
    pores = resolved * noise(x * 4.5, y * 4.5, identity.seed + IdentityTexture.PORES)
    wrinkles = resolved * noise(x * 0.55, view.gap * 3 + 0.06 * pores, identity.seed + IdentityTexture.WRINKLES)
    texture = rng.uniform(0.02, 0.07) * pores + rng.uniform(0.02, 0.1) * wrinkles * ramp(view.gap, 16, 3)
    dry = ramp(view.gap, 0.6 * identity.lids.margin, 1.4 * identity.lids.margin)
    skin *= 1 + texture * dry

    halfway = light.direction + np.array([0, 0, 1])  # the normal that mirrors the light into the camera
    sheen = view.to_frame(ramp(_cosine(halfway, normal), 0.86, 1.02) * exposed**2)
    oiliness = rng.uniform(0.15, 0.7) ** 2 * light.glare
    sparkle = ramp(pores + 0.6 * wrinkles + 1.5 * sheen, 1.6, 3.6)
    skin += oiliness * sheen * (0.15 + sparkle)
    return skin * _lash_line(view, rng)


def _normals(view: View, height: np.ndarray) -> np.ndarray:
    """Unit vectors (3, rows, columns) on the coarse grid."""
    step = float(view.grid_x[0, 1] - view.grid_x[0, 0])
    slope_y, slope_x = np.gradient(height, step)
    return np.stack([-slope_x, -slope_y, np.ones_like(height)]) / np.sqrt(1 + slope_x**2 + slope_y**2)


def _cosine(direction: np.ndarray, normal: np.ndarray) -> np.ndarray:
    return np.tensordot(direction / np.linalg.norm(direction), normal, axes=1)


def _relief(view: View, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The face's height in mm, and the share of light that reaches into its folds; both on the coarse grid."""
    lids = view.identity.lids
    x = view.grid_x
    y = view.grid_y
    gap = view.grid_gap
    on_upper_lid = ramp(view.grid_above - view.grid_below, -3, 3)
    over_the_eye = bump(x - 0.5, 11)
    unevenness = noise(x * 0.15, y * 0.15, view.identity.seed + IdentityTexture.UNEVENNESS)

    crease_height = lids.crease * (0.55 + 0.45 * over_the_eye) * (1.7 - 0.7 * view.pose.opening)
    past_crease = gap - crease_height + 0.12 * unevenness
    crease = on_upper_lid * lids.crease_depth * ramp(np.abs(x), 19, 10)
    bag = (1 - on_upper_lid) * over_the_eye * rng.uniform(0.1, 1)
    furrow_distance = rng.uniform(2.8, 5.5)  # below the lower lid
    past_furrow = gap - furrow_distance + 0.3 * unevenness

    eyeball = rng.uniform(4, 10) * bump(x, 9) * bump(y, 8)
    brow = rng.uniform(2, 8) * bump(y + 20, 6.5)
    nose = rng.uniform(8, 20) * ramp(x - 0.12 * y, 15, 36)
    cheek = rng.uniform(1, 4) * bump(y - 24, 8)
    temple = 0.012 * np.minimum(x + 6, 0) ** 2
    fold = crease * 0.9 * ramp(past_crease, -0.3, 1.6)
    furrows = bag * (0.35 * bump(past_furrow, 0.7) + 0.7 * bump(gap - 2.2 * furrow_distance, 1.8))
    height = eyeball + brow + nose + cheek - temple + fold - furrows + 0.12 * unevenness

    crease_shadow = crease * (0.62 * bump(past_crease, rng.uniform(0.18, 0.4)) + 0.3 * bump(past_crease + 0.6, 1))
    furrow_shadow = 0.22 * bag * bump(past_furrow, 0.3)
    nose_shadow = rng.uniform(0.05, 0.5) * bump(x - 15, 5) * bump(y + 4, 7)
    return height, (1 - crease_shadow) * (1 - furrow_shadow) * (1 - nose_shadow)


def _albedo(view: View, rng: np.random.Generator) -> np.ndarray:
    """(3, rows, columns) on the coarse grid."""
    identity = view.identity
    x = view.grid_x
    y = view.grid_y
    gap = view.grid_gap
    blood = noise(x * 1.2, y * 1.2, identity.seed + IdentityTexture.SKIN_BLOOD, rough=True)
    melanin = noise(x * 1.2, y * 1.2, identity.seed + IdentityTexture.SKIN_MELANIN, rough=True)
    spots = noise(x * 0.6, y * 0.6, identity.seed + IdentityTexture.FRECKLES)
    freckles = rng.uniform(0, 0.6) * ramp(spots, 2, 2.9)
    red_lids = rng.uniform(0, 0.3) * ramp(gap, 5, 0)
    dark_lids = rng.uniform(0, 0.45) * ramp(gap, 11, 2)

    absorbed = _BLOOD * (0.05 * blood + red_lids)
    absorbed += _MELANIN * (0.05 * melanin + freckles + dark_lids)
    albedo = colour(identity.skin) * np.exp(-identity.pigment * absorbed)
    if rng.random() < _EYE_SHADOW_PROBABILITY:
        powder = colour(rng.uniform(0.03, 0.4) * np.exp(rng.normal((0.1, -0.25, -0.25), 0.2)))
        powdered = rng.uniform(0.3, 0.8) * ramp(gap, 9, 2) * ramp(view.grid_above, -2, 1)
        albedo = mix(albedo, powder, powdered)
    return _with_wet_rim(albedo, view, blood, rng)


def _with_wet_rim(albedo: np.ndarray, view: View, blood: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The lids' wet rim is paler than the skin, and seen mostly on the lower lid."""
    identity = view.identity
    pink = np.array([0.74, 0.42, 0.38]) * rng.uniform(0.8, 1.15)
    rim = colour(mix(pink, identity.skin, rng.uniform(0.1, 0.75)))
    pale_patch = rng.uniform(0, 0.3) * bump(view.grid_x - rng.uniform(-4, 4), 7)
    paleness = rng.normal(-0.12, 0.13) + pale_patch - 0.05 * blood
    rim = rim * np.exp(paleness * colour([0.1, 1, 1]))

    on_lower_lid = ramp(view.grid_below - view.grid_above, -1.5, 1.5)
    width = identity.lids.margin * (0.3 + 0.7 * on_lower_lid * bump(view.grid_x, 14))
    feather = rng.uniform(0.3, 1.3)
    on_rim = ramp(view.grid_gap / width, 1 + feather, 1 - 0.6 * feather)
    albedo = mix(albedo, rim, on_rim)
    return _with_inner_lid(albedo, view, rim) if view.pose.lid_pull else albedo


def _with_inner_lid(albedo: np.ndarray, view: View, rim: np.ndarray) -> np.ndarray:
    """The red, streaked inner face of a lid that is pulled down, with the rim beyond it."""
    outer, inner = view.corners
    across = np.clip((view.grid_x - outer) / (inner - outer), 0, 1)
    turned_out = (view.rim_width - view.identity.lids.margin) * 4 * across * (1 - across)
    below = ramp(view.grid_below - view.grid_above, -1.5, 1.5) * ramp(turned_out, 0, 0.5)
    past_face = view.grid_below - turned_out
    streaks = noise(view.grid_x * 2.5, view.grid_y * 0.5, view.identity.seed + IdentityTexture.INNER_LID, rough=True)
    face = colour([0.72, 0.3, 0.28]) * np.exp(-_BLOOD * (0.25 * streaks + 0.5 * view.identity.redness - 0.2))
    albedo = mix(albedo, rim, below * ramp(past_face, 1.3 * view.identity.lids.margin, 0))
    return mix(albedo, face, below * ramp(past_face, 0.4, -0.6))


def _lash_line(view: View, rng: np.random.Generator) -> np.ndarray:
    """Factors (3, rows, columns) that darken the roots of the lashes, and the seam where lid meets eyeball."""
    has_eyeliner = rng.random() < _EYELINER_PROBABILITY
    _, inner_corner = view.corners
    clear_of_corner = ramp(view.grid_x, inner_corner, inner_corner - 6)
    on_upper_lid = ramp(view.grid_above - view.grid_below, -1, 1)
    upper_darkness = on_upper_lid * (0.95 if has_eyeliner else rng.uniform(0.35, 0.85))
    lower_darkness = (1 - on_upper_lid) * 0.7 * has_eyeliner * rng.random()
    darkness = clear_of_corner * (upper_darkness + lower_darkness)

    root_distance = on_upper_lid * rng.uniform(0.2, 0.9) + (1 - on_upper_lid) * (view.rim_width + 0.3)
    roots = view.to_frame(1 - darkness * bump(view.grid_gap - root_distance, rng.uniform(0.35, 0.8)))
    seam = 1 - colour([0.55, 1, 1]) * rng.uniform(0.05, 0.4) * bump(view.gap, 0.11)
    return roots * seam
