"""Instance-weighting rules for transfer learning: compose them, publish them, ablate them."""

from importlib import metadata

import lazy_loader

from weightkit import migrations as _migrations  # noqa: F401  Lets old pickles find their classes.

# The public names are listed in __init__.pyi and imported on first use, so that `--help` is quick.
_import, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = metadata.version("weightkit")


def __getattr__(name: str) -> object:
    value = _import(name)
    if callable(value):  # Not for a submodule, which the package's own modules ask for while they load.
        globals().update({each: _import(each) for each in __all__})
    return value
