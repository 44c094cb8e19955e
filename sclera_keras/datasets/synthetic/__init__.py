"""The eye renderer: seeded identities, captures of them, and exact masks. Start at `render`.

Lengths on the face are in mm, with x towards the nose and y down. Sizes are (width, height), unlike the cascade's.
Pictures are painted in linear light, as planes: (3, rows, columns).

Neither paper has a renderer. The manual's figures depend on the picture that each seed gives, and so on every
number here and on the order of the random draws.

Example:
    >>> import numpy as np
    >>> capture = Capture.draw(np.random.default_rng(0), "straight", size=(300, 170))
    >>> render(Identity.draw(seed=0, subject=1), capture).image.shape
    (170, 300, 3)
"""

from sclera_keras.datasets.synthetic.capture import Capture
from sclera_keras.datasets.synthetic.identity import Identity
from sclera_keras.datasets.synthetic.render import Rendering, render
from sclera_keras.datasets.synthetic.vessels import Vessels

__all__ = ["Capture", "Identity", "Rendering", "Vessels", "render"]
