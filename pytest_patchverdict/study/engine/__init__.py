"""From a case and the settings to its row. The plugin, the command and the API all go this way."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
