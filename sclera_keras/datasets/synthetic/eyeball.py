"""Paints what lies between the lids: sclera, iris, the corners, the tear line and reflections."""

import cv2
import numpy as np

from sclera_keras.datasets.synthetic.capture import Capture, Light
from sclera_keras.datasets.synthetic.conjunctiva import blemishes, weathering, wet_glare
from sclera_keras.datasets.synthetic.fields import blur, bump, colour, mix, noise, ramp
from sclera_keras.datasets.synthetic.streams import CaptureStream, CaptureTexture, IdentityStream, IdentityTexture
from sclera_keras.datasets.synthetic.vessels import EYEBALL_RADIUS
from sclera_keras.datasets.synthetic.view import View

# Absorption of red, green and blue; blood's is relative to green. Blood looks bluer the deeper it lies.
_BARE_BLOOD = colour([0.04, 1, 1.15])
_DEEP_BLOOD = colour([0.5, 1, 0.72])
_MELANIN = colour([0.55, 0.85, 1.2])
_LIMBAL_SHADE = colour([1, 0.9, 0.72])
# Albedos.
_CORNEAL_RIM = colour([0.03, 0.033, 0.042])
_ARCUS = colour([0.3, 0.34, 0.4])
_PUPIL = colour([0.004, 0.004, 0.005])

_CORNEA_RADIUS = 7.8  # mm, of its curvature
_CORNEA_OFFSET = 5.7  # mm from the eyeball's centre to the centre of that curvature


def paint_eyeball(view: View, capture: Capture, lash_shadow: np.ndarray) -> np.ndarray:
    """Paint the eyeball over a whole view, as if no lids hid it. `lash_shadow` is from `paint_hair`."""
    rng = np.random.default_rng([view.identity.seed, IdentityStream.EYEBALL])
    x, y = view.xy
    z = np.sqrt(np.maximum(EYEBALL_RADIUS**2 - x * x - y * y, 1))
    normal = np.stack([x, y, z]) / np.float32(EYEBALL_RADIUS)

    limbus_width = rng.uniform(0.035, 0.1) + 0.05 * view.identity.blemishes  # iris radii
    on_iris = ramp(view.iris_plane.radius, 1 + limbus_width, 1 - limbus_width)
    corner_softness = rng.uniform(0.35, 1.2)
    on_flesh = ramp(view.flesh, -corner_softness, corner_softness)

    albedo = _sclera_albedo(view, capture, normal, rng)
    albedo = mix(albedo, _flesh_albedo(view, rng), on_flesh)
    albedo = mix(albedo, _iris_albedo(view, rng), on_iris)
    shading = _shading(view, capture.light, normal, on_iris)
    # The caruncle stands out of the shadow in which the eyeball's side lies.
    shading = mix(shading, 0.8, on_flesh * rng.uniform(0, 0.9))

    diffuse = albedo * shading * (1 - lash_shadow)
    specular = _reflections(view, capture, normal, on_iris, on_flesh) * np.clip(1 - 2.5 * lash_shadow, 0, 1)
    if capture.wetness:
        specular += wet_glare(view, capture) * (1 - on_iris)
    return diffuse + specular


def _sclera_albedo(view: View, capture: Capture, normal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The white, less what blood and melanin absorb, by the Beer-Lambert law."""
    identity = view.identity
    radius = view.iris_plane.radius
    # Stereographic coordinates on the eyeball, so that blotches move with the gaze.
    x, y, z = np.tensordot(view.rotation.T, normal, axes=1)
    u = 2 * EYEBALL_RADIUS * x / (1.001 + z)
    v = 2 * EYEBALL_RADIUS * y / (1.001 + z)

    surface_vessels = blur(view.vessel_layers[0], 0.012 * view.scale)
    deep_vessels = blur(view.vessel_layers[1], 0.06 * view.scale)
    blotches = noise(u * 2.5, v * 2.5, identity.seed + IdentityTexture.SCLERA_BLOTCHES, rough=True)
    corner_flush = rng.uniform(0.02, 0.4) * ramp(view.flesh, -rng.uniform(2, 7), 0.5)
    flush = corner_flush + rng.uniform(0, 0.12)

    patches = noise(u * 1.3, v * 1.3, identity.seed + IdentityTexture.SCLERA_PIGMENT, rough=True)
    melanin = ramp(patches, 0, 2.5) + 0.7 * ramp(radius, 1.3, 0.95)
    melanin *= identity.skin_tone**2 * rng.uniform(0, 0.8) + rng.uniform(0, 0.08)

    surface_blood = mix(_BARE_BLOOD, _DEEP_BLOOD, rng.uniform(0, 0.55))
    limbal_shade = rng.uniform(0.05, 0.45) * ramp(radius, 1.25, 0.95)
    # A day's redness is uneven, and shows most in the vessels on the surface.
    unevenness = noise(u * 0.15, v * 0.15, capture.seed + CaptureTexture.DAILY_REDNESS)
    today = capture.redness ** (1 + 0.6 * unevenness)
    absorbed = (
        surface_blood * (surface_vessels + flush * (1 + 0.25 * blotches)) * (identity.redness * today)
        + _DEEP_BLOOD * (deep_vessels + 0.025 * blotches) * identity.redness
        + _MELANIN * melanin
        + _LIMBAL_SHADE * limbal_shade
    )
    if identity.blemishes:
        absorbed += identity.blemishes * blemishes(view, capture, u, v)
    if identity.freckles or identity.yellowing:
        absorbed += weathering(view, u, v)
    return colour(identity.sclera) * np.exp(-absorbed)


def _flesh_albedo(view: View, rng: np.random.Generator) -> np.ndarray:
    """The pink tissue of the corners."""
    x, y = view.xy
    pink = np.array([0.62, 0.25, 0.22]) * np.exp(rng.normal(0, 0.22) * np.array([0.3, 1, 1]))
    pink = mix(pink, view.identity.skin, rng.uniform(0.1, 0.55))
    lumps = noise(x * 1.2, y * 0.7, view.identity.seed + IdentityTexture.FLESH_LUMPS)
    furrow_depth = rng.uniform(0.1, 0.8)
    furrow_position = rng.uniform(0.8, 1.7)
    furrow = furrow_depth * bump(view.flesh - furrow_position + 0.15 * lumps, 0.3)
    return colour(pink) * np.exp(colour([0.55, 1, 1]) * (0.16 * lumps - furrow))


def _iris_albedo(view: View, rng: np.random.Generator) -> np.ndarray:
    """The iris and the pupil."""
    identity = view.identity
    pupil = view.pose.pupil
    u, v, radius = view.iris_plane
    angle = cv2.phase(u, v)
    outwards = (radius - pupil) / (1 - pupil)  # from 0 at the pupil's edge to 1 at the limbus
    warp = noise(angle * 3, outwards * 2, identity.seed + IdentityTexture.IRIS_WARP)
    # A full turn at these two rates is twice and once across the noise's tile, which leaves no seam.
    fibres = noise(angle * 27.16 + 0.5 * warp, outwards * 2.2, identity.seed + IdentityTexture.IRIS_FIBRES)
    crypts = noise(angle * 13.58, outwards * 9, identity.seed + IdentityTexture.IRIS_CRYPTS, rough=True)

    collarette = rng.uniform(0.25, 0.5)
    past_collarette = ramp(outwards + 0.07 * warp, collarette - 0.2, collarette + 0.2)
    tint = mix(colour(identity.iris_centre_colour), colour(identity.iris), past_collarette)
    texture = rng.uniform(0.1, 0.3) * fibres + rng.uniform(0.1, 0.35) * crypts - 0.9 * ramp(crypts, -1.3, -2.2)
    texture += 0.3 * bump(outwards + 0.05 * warp - collarette, 0.07)

    rim_opacity = rng.uniform(0.3, 0.95)
    on_rim = rim_opacity * ramp(radius, rng.uniform(0.68, 0.88), 0.97)
    is_clear = rng.random() < 0.85  # age clouds the rim of the cornea
    rim_lightness = rng.uniform(0.4, 1.5) if is_clear else rng.uniform(3, 7)
    iris = mix(tint * np.exp(texture), _CORNEAL_RIM * rim_lightness, on_rim)
    if identity.arcus:
        width = np.random.default_rng([identity.seed, IdentityStream.ARCUS]).uniform(0.04, 0.13)
        iris = mix(iris, _ARCUS, identity.arcus * bump(radius - 0.95 + 0.6 * width, width))
    return mix(iris, _PUPIL, ramp(radius, pupil + 0.02, pupil - 0.02))


def _shading(view: View, light: Light, normal: np.ndarray, on_iris: np.ndarray) -> np.ndarray:
    """(3, rows, columns): the share of the light that reaches each pixel."""
    facing = np.tensordot(light.direction.astype(np.float32), normal, axes=1)
    # Light spreads under the surface, so the far side dims slowly.
    direct = mix(ramp(facing, -0.25, 1.1), 0.85, 0.7 * on_iris)
    unshadowed = light.fill + (1 - light.fill) * direct

    shadow_length = 1.2 + 4 * max(0.0, -float(light.direction[1]))  # longer under a higher light
    under_lid = light.lid_shadow * ramp(view.grid_above, -shadow_length, 0.3)
    by_the_lids = 0.25 * ramp(view.grid_gap, -0.9, 0.2)
    in_corners = 0.55 * light.lid_shadow * ramp(np.abs(view.grid_x), 6, 14)
    lit = view.to_frame((1 - under_lid) * (1 - (by_the_lids + in_corners))) * unshadowed
    # What light reaches a shadow has bounced off skin.
    return lit * (1 + (1 - lit) * colour([0.3, -0.05, -0.15]))


def _reflections(
    view: View, capture: Capture, normal: np.ndarray, on_iris: np.ndarray, on_flesh: np.ndarray
) -> np.ndarray:
    """(rows, columns): the lamps, the room and the tear line, as the wet surface mirrors them."""
    rng = np.random.default_rng([capture.seed, CaptureStream.REFLECTIONS])
    x, y = view.xy
    ripples_per_mm = rng.uniform(0.9, 3.2)
    ripple_x = noise(x * ripples_per_mm, y * ripples_per_mm, capture.seed + CaptureTexture.RIPPLE_X)
    ripple_y = noise(x * ripples_per_mm, y * ripples_per_mm, capture.seed + CaptureTexture.RIPPLE_Y)
    roughness = (1 - on_iris) * (rng.uniform(0.004, 0.03) + 0.16 * ramp(view.flesh, -2.5, 0.5))

    # The surface's normal: the eyeball's or the cornea's, and then rippled.
    cornea_x, cornea_y = view.rotation[:2, 2] * _CORNEA_OFFSET
    normal_x = mix(normal[0] * (1 - 0.75 * on_flesh), (x - cornea_x) / _CORNEA_RADIUS, on_iris)
    normal_y = mix(normal[1], (y - cornea_y) / _CORNEA_RADIUS, on_iris)
    normal_x = normal_x + roughness * ripple_x
    normal_y = normal_y + roughness * ripple_y

    glints = _glints(capture.light, normal_x, normal_y, rng)
    room_shapes = noise(normal_x * 2, normal_y * 2, capture.seed + CaptureTexture.ROOM)
    room = rng.uniform(0, 0.22) ** 2 * on_iris * ramp(room_shapes, -0.5, 1)
    tear_line = _tear_line(view, capture, ripple_x, ripple_y, rng)
    # The conjunctiva is duller than the cornea, except where it is freshly wet.
    wetness = mix(rng.uniform() ** 3, 1.0, np.maximum(on_iris, on_flesh))
    return glints * wetness + room + tear_line * capture.light.glare * rng.uniform(0.1, 1.2)


def _glints(light: Light, normal_x: np.ndarray, normal_y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The images of the main light and of up to two smaller lamps near it."""
    glints = np.zeros(normal_x.shape, np.float32)
    for lamp in range(rng.integers(1, 4)):
        halfway = light.direction + np.array([0, 0, 1])  # the normal that mirrors the lamp into the camera
        size = light.size / 2
        if lamp > 0:
            halfway = halfway + rng.normal(0, (0.7, 0.4, 0))
            size *= rng.uniform(0.3, 1)
        centre_x, centre_y, _ = (halfway / np.linalg.norm(halfway)).tolist()
        across = np.abs(normal_x - centre_x) * rng.uniform(0.7, 1.4)
        down = np.abs(normal_y - centre_y)
        is_square = rng.random() < 0.5
        distance = np.maximum(across, down) if is_square else cv2.magnitude(across, down)
        shape = ramp(distance, size + 0.012, size * rng.uniform(0.5, 0.95))
        brightness = min(5, 0.06 / size**1.3)
        glints += shape * brightness * light.glare
    return glints


def _tear_line(
    view: View, capture: Capture, ripple_x: np.ndarray, ripple_y: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The tear meniscus, in 0-1: a thin mirror along the lower lid, broken where the lid is uneven."""
    x, y = view.xy
    unevenness = noise(x * 0.8, y * 0.8, capture.seed + CaptureTexture.TEAR_BREAKS) + 0.4 * ripple_x
    unbroken = ramp(unevenness, rng.uniform(-1, 1), 1.6)
    height = rng.uniform(0.1, 0.3)  # above the lid's edge
    width = max(rng.uniform(0.03, 0.07), 0.4 / view.scale)
    line = bump(view.to_frame(view.grid_below) + height + 0.02 * ripple_y, width)
    return line * unbroken
