"""The critic: a model reads the patch, and the sandbox runs its objections."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
