"""Real entry points without pip: a module and its metadata, in a folder on the path."""

import importlib
import sys
import textwrap
from contextlib import contextmanager

from weightkit.registry import default_registry

HEADER = """
import attrs
import numpy as np
import weightkit as wk
from weightkit.rules import Constraint, Factor

@attrs.frozen
class Doubt(Factor):
    '''Lower the source [bold]a little[/].'''
    rho: float = -0.5

    def log_factor(self, round):
        return self.rho * round.fit("target").loss * round.sample.rows("source")
"""


def offering(components, extra=""):
    hook = f"@wk.hookimpl\ndef weightkit_components():\n    return {components}\n"
    return f"{HEADER}\n{textwrap.dedent(extra)}\n{hook}"


@contextmanager
def installer(folder):
    """Yield a function that installs a plugin, and forget every plugin afterwards."""
    modules = []

    def install(plugin, source, *, package=None):
        package = package or f"weightkit-{plugin}"
        module = package.replace("-", "_")
        if source is not None:
            (folder / f"{module}.py").write_text(source)
        record = folder / f"{module}-1.2.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
        (record / "entry_points.txt").write_text(f"[weightkit]\n{plugin} = {module}\n")
        modules.append(module)
        importlib.invalidate_caches()
        default_registry.cache_clear()

    sys.path.insert(0, str(folder))
    try:
        yield install
    finally:
        sys.path.remove(str(folder))
        for name in [name for name in sys.modules if name.partition(".")[0] in modules]:
            del sys.modules[name]
        default_registry.cache_clear()
