"""Eye recognition from a colour photograph. Names are imported on first use, so TensorFlow loads only when needed."""

import lazy_loader

from sclera_keras.errors import naming_what_to_install

__version__ = "0.3.0"
_import_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = naming_what_to_install()(_import_name)
