"""The eye renderer: seeded identities, captures of them, and exact masks."""

from sclera_keras.synthetic.capture import Capture
from sclera_keras.synthetic.identity import Identity
from sclera_keras.synthetic.render import Rendering, render
from sclera_keras.synthetic.vessels import Vessels

__all__ = ["Capture", "Identity", "Rendering", "Vessels", "render"]
