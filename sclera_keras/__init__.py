"""Eye recognition from a colour photograph. Names are imported on first use, so TensorFlow loads only when needed."""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
