"""From a photograph to a decision. The command line, the service and Python users all come through here."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
