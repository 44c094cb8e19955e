"""The papers' protocols, the figures that they give, and the reports of those figures."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
