"""Warning about a table once per call, however many candidates, folds or members read it."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from weightkit.core import TransferWarning

# From here on, the messages of two models about one column may differ.
_PARTICULARS = re.compile(r" (?:such as|the fitted|That concerns) ")
_Stage = TypeVar("_Stage")
_GATHERED: ContextVar[dict[str, str] | None] = ContextVar("gathered_warnings", default=None)
_CHECKS_DRIFT = ContextVar("checks_drift", default=True)


@contextmanager
def warning_once(*, drift: bool = True) -> Iterator[None]:
    """Gather what `warn` is given in a block, and issue each warning when the outermost block ends.

    Without `drift`, rows are not compared with the fitted ones. That suits a fit's own held-out rows, and
    rows that have been checked already.
    """
    outer = _GATHERED.get()
    gathered = {} if outer is None else outer
    with _gathering(gathered, drift):
        yield
    if outer is None:
        warn(gathered.values(), stacklevel=5)


def warning_at_first(stages: Iterator[_Stage]) -> Iterator[_Stage]:
    """Yield the stages of one prediction, with the first one's warnings: the others read the same rows."""
    with warning_once():
        stage = next(stages, None)
    while stage is not None:
        yield stage
        with _gathering({}, drift=False):
            stage = next(stages, None)


@contextmanager
def _gathering(gathered: dict[str, str], drift: bool) -> Iterator[None]:
    gathering, checking = _GATHERED.set(gathered), _CHECKS_DRIFT.set(drift and checks_drift())
    try:
        yield
    finally:
        _GATHERED.reset(gathering)
        _CHECKS_DRIFT.reset(checking)


def checks_drift() -> bool:
    """Return whether later rows are to be compared with the fitted ones."""
    return _CHECKS_DRIFT.get()


def warn(messages: Iterable[str], stacklevel: int = 4) -> None:
    """Issue each message as a `TransferWarning`, now or at the end of `warning_once`."""
    gathered = _GATHERED.get()
    for message in messages:
        if gathered is None:
            warnings.warn(message, TransferWarning, stacklevel=stacklevel)
        else:
            gathered.setdefault(_PARTICULARS.split(message)[0], message)
