"""Instance-weighting rules for transfer learning: compose them, publish them, ablate them."""

from importlib import metadata

import lazy_loader

from weightkit import migrations as _migrations  # noqa: F401  Lets old pickles find their classes.

# The public names are listed in __init__.pyi and imported on first use, so that `--help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = metadata.version("weightkit")
