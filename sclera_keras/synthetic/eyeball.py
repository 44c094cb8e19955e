"""Paints what lies between the lids: sclera, iris, the corners, the tear line and reflections."""

import cv2
import numpy as np

from sclera_keras.synthetic.capture import Capture
from sclera_keras.synthetic.fields import blur, bump, colour, mix, noise, ramp
from sclera_keras.synthetic.vessels import EYEBALL_RADIUS
from sclera_keras.synthetic.view import View

# Absorption relative to green. Blood looks bluer the deeper it lies.
_BARE_BLOOD = colour([0.04, 1, 1.15])
_DEEP_BLOOD = colour([0.5, 1, 0.72])
_MELANIN = colour([0.55, 0.85, 1.2])
_CORNEA_RADIUS = 7.8


def paint_eyeball(view: View, capture: Capture, lash_shadow: np.ndarray) -> np.ndarray:
    """Linear light, (3, rows, columns)."""
    rng = np.random.default_rng([view.identity.seed, 1])
    x, y = view.xy
    z = np.sqrt(np.maximum(EYEBALL_RADIUS**2 - x * x - y * y, 1))
    normal = np.stack([x, y, z]) / np.float32(EYEBALL_RADIUS)
    radius = view.iris_plane[2]
    limbus_width = rng.uniform(0.035, 0.1)
    on_iris = ramp(radius, 1 + limbus_width, 1 - limbus_width)

    corner_softness = rng.uniform(0.35, 1.2)
    on_flesh = ramp(view.flesh, -corner_softness, corner_softness)
    albedo = mix(_sclera(view, normal, rng), _flesh(view, rng), on_flesh)
    albedo = mix(albedo, _iris(view, rng), on_iris)
    # The caruncle stands out of the shadow in which the eyeball's side lies.
    shading = mix(_shading(view, capture, normal, on_iris), 0.8, on_flesh * rng.uniform(0, 0.9))
    lit = albedo * shading * (1 - lash_shadow)
    return lit + _reflections(view, capture, normal, on_iris, on_flesh) * np.clip(1 - 2.5 * lash_shadow, 0, 1)


def _sclera(view: View, normal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    identity, radius = view.identity, view.iris_plane[2]
    # Stereographic coordinates on the eyeball, so that blotches turn with the gaze.
    a, b, c = np.tensordot(view.rotation.T, normal, 1)
    u, v = (2 * EYEBALL_RADIUS * axis / (1.001 + c) for axis in (a, b))
    surface, deep, _ = view.vessel_layers
    surface, deep = blur(surface, 0.012 * view.scale), blur(deep, 0.06 * view.scale)

    blotches = noise(u * 2.5, v * 2.5, identity.seed, rough=True)
    flush = rng.uniform(0.02, 0.4) * ramp(view.flesh, -rng.uniform(2, 7), 0.5) + rng.uniform(0, 0.12)
    pigment = ramp(noise(u * 1.3, v * 1.3, identity.seed + 1, rough=True), 0, 2.5) + 0.7 * ramp(radius, 1.3, 0.95)
    pigment *= identity.skin_tone**2 * rng.uniform(0, 0.8) + rng.uniform(0, 0.08)
    absorbed = (
        mix(_BARE_BLOOD, _DEEP_BLOOD, rng.uniform(0, 0.55)) * (surface + flush * (1 + 0.25 * blotches))
        + _DEEP_BLOOD * (deep + 0.025 * blotches)
        + _MELANIN * pigment
        + colour([1, 0.9, 0.72]) * (rng.uniform(0.05, 0.45) * ramp(radius, 1.25, 0.95))
    )
    return colour(identity.sclera) * np.exp(-absorbed)


def _flesh(view: View, rng: np.random.Generator) -> np.ndarray:
    x, y = view.xy
    pink = np.array([0.62, 0.25, 0.22]) * np.exp(rng.normal(0, 0.22) * np.array([0.3, 1, 1]))
    pink = mix(pink, view.identity.skin, rng.uniform(0.1, 0.55))
    lumps = noise(x * 1.2, y * 0.7, view.identity.seed + 2)
    furrow = rng.uniform(0.1, 0.8) * bump(view.flesh - rng.uniform(0.8, 1.7) + 0.15 * lumps, 0.3)
    return colour(pink) * np.exp(colour([0.55, 1, 1]) * (0.16 * lumps - furrow))


def _iris(view: View, rng: np.random.Generator) -> np.ndarray:
    identity, pupil = view.identity, view.pose.pupil
    u, v, radius = view.iris_plane
    angle = cv2.phase(u, v)
    outwards = (radius - pupil) / (1 - pupil)
    warp = noise(angle * 3, outwards * 2, identity.seed + 3)
    fibres = noise(angle * 27.16 + 0.5 * warp, outwards * 2.2, identity.seed + 4)
    crypts = noise(angle * 13.58, outwards * 9, identity.seed + 5, rough=True)
    collarette = rng.uniform(0.25, 0.5)
    tint = mix(
        colour(identity.iris_centre_colour),
        colour(identity.iris),
        ramp(outwards + 0.07 * warp, collarette - 0.2, collarette + 0.2),
    )
    texture = rng.uniform(0.1, 0.3) * fibres + rng.uniform(0.1, 0.35) * crypts - 0.9 * ramp(crypts, -1.3, -2.2)
    texture += 0.3 * bump(outwards + 0.05 * warp - collarette, 0.07)
    ring = rng.uniform(0.3, 0.95) * ramp(radius, rng.uniform(0.68, 0.88), 0.97)
    # Age clouds the rim of the cornea.
    rim = colour([0.03, 0.033, 0.042]) * float(rng.uniform(0.4, 1.5) if rng.random() < 0.85 else rng.uniform(3, 7))
    iris = mix(tint * np.exp(texture), rim, ring)
    return mix(iris, colour([0.004, 0.004, 0.005]), ramp(radius, pupil + 0.02, pupil - 0.02))


def _shading(view: View, capture: Capture, normal: np.ndarray, on_iris: np.ndarray) -> np.ndarray:
    light = capture.light
    facing = np.tensordot(light.direction.astype(np.float32), normal, 1)
    # Light spreads under the surface, so the far side dims slowly.
    diffuse = light.fill + (1 - light.fill) * mix(ramp(facing, -0.25, 1.1), 0.85, 0.7 * on_iris)
    reach = 1.2 + 4 * max(0.0, -float(light.direction[1]))
    under_lid = light.lid_shadow * ramp(view.grid_above, -reach, 0.3)
    by_the_rim = 0.25 * ramp(view.grid_gap, -0.9, 0.2) + 0.55 * light.lid_shadow * ramp(np.abs(view.grid_x), 6, 14)
    shadow = view.to_frame((1 - under_lid) * (1 - by_the_rim)) * diffuse
    # What light reaches a shadow has bounced off skin.
    return shadow * (1 + (1 - shadow) * colour([0.3, -0.05, -0.15]))


def _reflections(
    view: View, capture: Capture, normal: np.ndarray, on_iris: np.ndarray, on_flesh: np.ndarray
) -> np.ndarray:
    light, rng = capture.light, np.random.default_rng([capture.seed, 1])
    x, y = view.xy
    grain = rng.uniform(0.9, 3.2)
    ripple_x, ripple_y = (noise(x * grain, y * grain, capture.seed + axis) for axis in (0, 1))
    roughness = (1 - on_iris) * (rng.uniform(0.004, 0.03) + 0.16 * ramp(view.flesh, -2.5, 0.5))
    cornea_x, cornea_y = view.rotation[:2, 2] * 5.7
    slope_x = mix(normal[0] * (1 - 0.75 * on_flesh), (x - cornea_x) / _CORNEA_RADIUS, on_iris) + roughness * ripple_x
    slope_y = mix(normal[1], (y - cornea_y) / _CORNEA_RADIUS, on_iris) + roughness * ripple_y

    glints = np.zeros_like(x)
    for lamp in range(rng.integers(1, 4)):
        halfway = light.direction + [0, 0, 1] + (rng.normal(0, (0.7, 0.4, 0)) if lamp else 0)
        centre_x, centre_y, _ = (halfway / np.linalg.norm(halfway)).tolist()
        size = light.size / 2 * (rng.uniform(0.3, 1) if lamp else 1)
        across, down = np.abs(slope_x - centre_x) * rng.uniform(0.7, 1.4), np.abs(slope_y - centre_y)
        distance = np.maximum(across, down) if rng.random() < 0.5 else cv2.magnitude(across, down)
        shape = ramp(distance, size + 0.012, size * rng.uniform(0.5, 0.95))
        glints += shape * min(5, 0.06 / size**1.3) * light.glare
    room = rng.uniform(0, 0.22) ** 2 * on_iris * ramp(noise(slope_x * 2, slope_y * 2, capture.seed + 2), -0.5, 1)

    # The tear meniscus is a thin mirror along the lower lid, broken where the lid is uneven.
    below = view.to_frame(view.grid_below)
    breaks = ramp(noise(x * 0.8, y * 0.8, capture.seed + 3) + 0.4 * ripple_x, rng.uniform(-1, 1), 1.6)
    tear_line = bump(below + rng.uniform(0.1, 0.3) + 0.02 * ripple_y, max(rng.uniform(0.03, 0.07), 0.4 / view.scale))
    # The conjunctiva is duller than the cornea, except where it is freshly wet.
    wetness = mix(rng.uniform() ** 3, 1.0, np.maximum(on_iris, on_flesh))
    return glints * wetness + room + tear_line * breaks * light.glare * rng.uniform(0.1, 1.2)
