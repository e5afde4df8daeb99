"""Giving every fit the same surroundings: one BLAS thread, and its own list of warnings."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeAlias

from threadpoolctl import ThreadpoolController

Caught: TypeAlias = list[tuple[type[Warning], str]]

_lock = threading.Lock()
_caught: dict[int, Caught] = {}
_process_wide = ExitStack()


@contextmanager
def isolated(threadpools: ThreadpoolController) -> Iterator[Caught]:
    """Run a fit on one thread, since sums round differently on more, and yield the warnings that it raises.

    Warning filters and BLAS limits belong to the process, so when fits run in several threads the first
    one in sets them and the last one out restores them.
    """
    thread = threading.get_ident()
    with _lock:
        if not _caught:
            _process_wide.enter_context(threadpools.select(user_api="blas").limit(limits=1))
            _process_wide.enter_context(warnings.catch_warnings(action="always"))
            # Before Python 3.14 this hook is the only place to catch a learner's warnings, and there is one
            # for the whole process: `catch_warnings(record=True)` swaps it too, and would take other threads'
            # warnings for this fit's. `_route` passes those on untouched.
            warnings.showwarning = partial(_route, warnings.showwarning)
        _caught[thread] = []
    try:
        with threadpools.select(user_api="openmp").limit(limits=1):
            yield _caught[thread]
    finally:
        with _lock:
            del _caught[thread]
            if not _caught:
                _process_wide.close()


def _route(show: Any, message: Warning | str, category: type[Warning], *where: Any) -> None:
    caught = _caught.get(threading.get_ident())
    if caught is None:
        show(message, category, *where)
    else:
        caught.append((category, str(message)))
