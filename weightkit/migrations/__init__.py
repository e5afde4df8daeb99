"""Opening what an earlier release stored: its old import paths, and its old states.

A pickle or a model file names each class by the module that defined it, and holds its attributes as they
then were. To change a stored class:

- If it moves or is renamed, add it to `MOVED` in ``paths.py``, whether or not its module stays. Old files
  then find it, and trust it if they trust its new path (`weightkit.deployment.trusted` lists today's only).
- A new attrs field or constructor parameter needs only a default, which old objects take.
- Any other new attribute goes in `ADDED` in ``states.py``, with the value that old objects take.
- For any other change, raise `STATE_VERSION` there, and write the step in the class's module in
  ``upgrades/``, which `UPGRADES` names.

The last two need the class to inherit `VersionedState`, or to call `with_version` and `upgraded` itself.

This package loads at start-up, so what it imports here must not import NumPy.
"""

import sys

from weightkit.migrations.fields import fill_new_fields
from weightkit.migrations.importing import Migrator
from weightkit.migrations.paths import current_path
from weightkit.migrations.states import VersionedState, upgraded, with_version

__all__ = ["VersionedState", "current_path", "fill_new_fields", "upgraded", "with_version"]

sys.meta_path.insert(0, Migrator())
