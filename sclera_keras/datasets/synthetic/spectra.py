"""Periocular pairs in visible and near-infrared light, in Cross-Eyed's layout."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sclera_keras.datasets.synthetic.capture import Capture
from sclera_keras.datasets.synthetic.dataset import subject_and_side
from sclera_keras.datasets.synthetic.identity import Identity
from sclera_keras.datasets.synthetic.render import render
from sclera_keras.datasets.synthetic.view import View
from sclera_keras.io import images

FRAME = (900, 800)  # width, height
_MM_ACROSS = 62  # of the face, in the frame's width
_PAIR_STREAM = 2  # ends a generator's seed, so that these draws differ from others with the same numbers


def in_infrared(identity: Identity) -> Identity:
    """The same eye near 850 nm, where melanin and blood absorb little: skins grow alike, and vessels fade."""
    return replace(
        identity,
        skin=np.full(3, 0.55 - 0.17 * identity.skin_tone),
        sclera=np.full(3, 0.45),
        iris=np.full(3, 0.2 - 0.2 * identity.iris.mean()),
        iris_centre_colour=np.full(3, 0.2),
        vessels=replace(identity.vessels, density=0.12 * identity.vessels.density),
        pigment=0.2,
    )


def paired_captures(identity: Identity, rng: np.random.Generator, size: tuple[int, int]) -> tuple[Capture, Capture]:
    """Draw one instant on a rig with a visible and an infrared sensor. The subject's position varies little."""
    drawn = Capture.draw(rng, "straight", size)
    scale = size[0] / _MM_ACROSS * np.exp(rng.normal(0, 0.04))  # pixels per mm
    x, y = np.array(size) * (0.5, 0.6) + scale * rng.normal(0, 1.5, 2)
    # The room's light changes less than it does between a user's photographs.
    direction = 0.35 * drawn.light.direction + (0, -0.25, 0.65)
    visible = replace(
        drawn.with_pose(iris_width=2 * identity.iris_radius * scale, centre=(x, y), opening=rng.normal(1, 0.06)),
        light=replace(drawn.light, direction=direction / np.linalg.norm(direction), fill=rng.uniform(0.3, 0.45)),
        camera=replace(drawn.camera, exposure=rng.normal(0.2, 0.25), noise=rng.uniform(1.5, 2.5), jpeg_quality=95),
    )
    infrared = replace(
        visible.with_pose(centre=(x + 0.4 * scale, y - 0.2 * scale)),
        # Lit by a lamp beside the lens. Infrared spreads further under the skin, and that sensor is noisier.
        light=replace(visible.light, direction=np.array([0, 0.28, 0.96]), size=0.05, fill=0.3, glare=0.3),
        camera=replace(
            visible.camera,
            exposure=rng.normal(-0.3, 0.2),
            white_balance=np.ones(3),
            contrast=0.85,
            saturation=0.0,
            defocus=visible.camera.defocus + 0.008,
            noise=rng.uniform(2.5, 4),
            sharpening=0.0,
        ),
        seed=visible.seed + 1,
    )
    return visible, infrared


def write_periocular_eye(
    folder: Path, index: int, seed: int = 0, count: int = 8, size: tuple[int, int] = FRAME
) -> None:
    """Write `count` pairs of eye `index` as `<L|R>/<subject>/<VW|NIR>/<number>.png`, with its opening blanked."""
    subject, side = subject_and_side(index)
    identity = Identity.draw(seed, subject, side)
    eye_folder = folder / side / f"{subject:03}"
    for number in range(1, count + 1):
        rng = np.random.default_rng([seed, index, number, _PAIR_STREAM])
        visible, infrared = paired_captures(identity, rng, size)
        visible_image = _render_blanked(identity, visible)
        images.write_png(eye_folder / "VW" / f"{number}.png", visible_image)
        infrared_image = _render_blanked(in_infrared(identity), infrared)
        images.write_png(eye_folder / "NIR" / f"{number}.png", infrared_image[..., 1])


def _render_blanked(identity: Identity, capture: Capture) -> np.ndarray:
    """RGB uint8, black between the lids."""
    outside_opening = View(identity, capture.pose).gap > 0
    return render(identity, capture).image * outside_opening[..., None]
