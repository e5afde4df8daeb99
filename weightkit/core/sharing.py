"""Sharing work between boosted fits on the same rows, without changing any result."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class SharedFits:
    """Remembers prepared samples and recent fits, so that identical ones are computed once.

    Fits share work if they get equal rows and an equal learner. No `X` may be overwritten meanwhile.
    Use one instance in one thread at a time.

    Parameters
    ----------
    capacity : int
        How many results to remember; the least recently used one goes first.

    Examples
    --------
    >>> shared = SharedFits()
    >>> with shared.active():
    ...     pass  # fit any number of boosting estimators here
    """

    def __init__(self, capacity: int = 256) -> None:
        self.capacity = capacity
        self._results: OrderedDict[Hashable, Any] = OrderedDict()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Let the boosted fits inside the block use this memory."""
        token = ACTIVE.set(self)
        try:
            yield
        finally:
            ACTIVE.reset(token)

    def recall(self, key: Hashable, compute: Callable[[], _Value]) -> _Value:
        """Return the remembered result for `key`, computing it if there is none."""
        result: _Value = self._results.pop(key) if key in self._results else compute()
        self._results[key] = result
        if len(self._results) > self.capacity:
            self._results.popitem(last=False)
        return result


# Not an argument, since it has to reach fits inside pipelines and searches, which pass on no such thing.
ACTIVE: ContextVar[SharedFits | None] = ContextVar("shared_fits", default=None)


def recall(key: Hashable, compute: Callable[[], _Value]) -> _Value:
    """Return ``compute()``, from the active `SharedFits` if there is one."""
    shared = ACTIVE.get()
    return compute() if shared is None else shared.recall(key, compute)
