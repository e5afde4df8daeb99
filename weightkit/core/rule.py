"""The protocol of a rule, and the bases of the rules that keep no state."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol, TypeAlias, runtime_checkable

import attrs
import numpy as np
from numpy.typing import ArrayLike

from weightkit.core.arrays import Floats, Indices
from weightkit.core.logweights import checked
from weightkit.core.sample import ANY_TASK, ROW_NAMES, RowName, Sample, Task
from weightkit.core.settings import number, one_of

if TYPE_CHECKING:
    from weightkit.core.round import Round

Principle: TypeAlias = Literal["error", "balance", "target", "gap"]

PRINCIPLES: dict[Principle, str] = {
    "error": "minimise the weighted loss",
    "balance": "keep the weights balanced",
    "target": "prefer the target",
    "gap": "keep the performance gap small",
}
"""Rules 1 to 4 of Wang et al. (2019), in their order."""


@runtime_checkable
class Rule(Protocol):
    """A map from log-weights to log-weights: all that the engine knows of a rule.

    Settings are frozen fields and state travels outside the rule, so one instance is safe in two threads.
    A rule may also declare the class attributes `needs`, `principle`, `waiver` and `tasks` of `Factor`, and
    any of the `Hooks`.
    """

    def start(self, sample: Sample) -> Any:
        """Return the state for the first round."""

    def update(self, log_weights: Floats, round: Round, state: Any) -> tuple[Floats, Any]:
        """Return new log-weights, which need not be normalised, and the state for the next round."""


def _whole_state(state: Any) -> Any:
    return state


def _keeps_no_state(state: Any, next_state: Any) -> bool:
    return next_state is None


class Hooks(NamedTuple):
    """What a rule may define besides `start` and `update`, with what holds if it does not.

    Attributes
    ----------
    precedes_rounds : bool
        Whether the rule is updated once, before the first round, and never again. By default it is updated
        in every round.
    memory_in : method of (state)
        Returns the part of the state that `rule_states_` shows. By default, all of it.
    is_at_rest : method of (state, next_state)
        Returns whether the two states would act alike. By default, any state but None keeps a vote from
        settling.
    unlearn : method of (rows, round, state)
        Returns the change to the log-weights that undoes what the labels of `rows` taught a rule that
        precedes the rounds. A fit that holds those rows out applies it. By default there is nothing to undo.
    """

    precedes_rounds: bool = False
    memory_in: Callable[[Any], Any] = _whole_state
    is_at_rest: Callable[[Any, Any], bool] = _keeps_no_state
    unlearn: Callable[[Indices, Round, Any], Floats | float] | None = None


def hooks_of(rule: Rule) -> Hooks:
    """Return the rule's own hooks, and the defaults of the others. A rule needs no base class for this."""
    return Hooks._make(getattr(rule, name, default) for name, default in Hooks._field_defaults.items())


class _Base(ABC):
    __slots__ = ()

    principle: ClassVar[Principle | None] = None
    waiver: ClassVar[str | None] = None
    tasks: ClassVar[frozenset[Task]] = ANY_TASK

    @property
    def needs(self) -> tuple[str, ...]:
        return ()

    def start(self, sample: Sample) -> None:
        return None

    @abstractmethod
    def update(self, log_weights: Floats, round: Round, state: Any) -> tuple[Floats, Any]: ...


@attrs.frozen
class RowRule(_Base):
    """What a factor and a level share: a logarithm for each row, which `on` and `strength` then scale."""

    on: RowName = attrs.field(default="all", kw_only=True, validator=one_of(*ROW_NAMES))
    strength: float = attrs.field(default=1.0, kw_only=True, validator=number())


@attrs.frozen
class Factor(RowRule):
    """A rule that adds a term to each row's log-weight in every round: write `log_factor`.

    The terms pile up over the rounds; for a multiplier that does not, see `Level`. A factor cannot see the
    running weights, so factors commute. A row that a level has left out collects no term meanwhile.

    Parameters
    ----------
    on : {"all", "source", "target"}
        The rows that get the term.
    strength : float
        Multiplies the term. 0 switches the rule off.

    Attributes
    ----------
    needs : tuple of str
        Class attribute, or a property: the side columns that the rule reads.
    principle : {"error", "gap", "target", "balance"} or None
        Class attribute: the principle that the rule serves, whose law the conformance kit then checks.
    waiver : str or None
        Class attribute: why the rule cannot obey that law.
    tasks : frozenset of str
        Class attribute: which of ``"classification"`` and ``"regression"`` the rule suits.

    Examples
    --------
    >>> import attrs
    >>> @attrs.frozen
    ... class DoubtSource(Factor):
    ...     rho: float = -0.5
    ...
    ...     def log_factor(self, round):
    ...         return self.rho * round.fit("target").loss * round.sample.rows("source")
    >>> DoubtSource(strength=2.0)
    DoubtSource(on='all', strength=2.0, rho=-0.5)
    """

    @abstractmethod
    def log_factor(self, round: Round) -> ArrayLike:
        """Return the logarithm of each row's multiplier, shape (n_rows,). ``-inf`` zeroes a row."""

    def update(self, log_weights: Floats, round: Round, state: None) -> tuple[Floats, None]:
        term = round.term_of(self)
        if not term.any():
            return log_weights, state  # The same array tells the engine that nothing moved.
        return log_weights + term, state


@attrs.frozen
class Constraint(_Base):
    """A rule that reshapes the running weights: write `project`. Its place in the scheme matters.

    Beside a level it is applied to two sets of weights: those that are trained on, and those without any
    level, which the next round builds on. The round's `weights` and auxiliary fits then hold no earlier
    round's level, so what it does today cannot depend on one.

    It has the class attributes `needs`, `principle`, `waiver` and `tasks` of `Factor`.
    """

    @abstractmethod
    def project(self, log_weights: Floats, round: Round) -> Floats:
        """Return new log-weights. The given ones are read-only, and their weights sum to 1."""

    def update(self, log_weights: Floats, round: Round, state: None) -> tuple[Floats, None]:
        return self.project(log_weights, round), state


def tasks_of(component: object) -> frozenset[Task]:
    """Return the kinds of task that a rule or part suits: both, unless it says otherwise."""
    return frozenset(getattr(component, "tasks", ANY_TASK))


def needs_of(component: object) -> tuple[str, ...]:
    """Return the side columns that a rule or part says it reads."""
    needs = getattr(component, "needs", ())
    return (needs,) if isinstance(needs, str) else tuple(needs)


# Functions and not methods, which a subclass's setting of the same name would hide.
def is_idle(rule: RowRule, sample: Sample) -> bool:
    """Return whether the rule is switched off, or has no rows to act on."""
    return rule.strength == 0 or not len(sample.indices(rule.on))


def scaled_logs(rule: RowRule, logs: ArrayLike, round: Round) -> Floats:
    """Return the rule's logarithms, checked, after its `on` and `strength`."""
    check = partial(checked, n_rows=round.sample.n_rows, author=partial(round.blame, rule), all_zero_ok=True)
    term = check(logs)
    if rule.on != "all":
        term = np.where(round.sample.rows(rule.on), term, 0.0)
    if rule.strength == 1:
        return term
    return check(rule.strength * term)  # Again, since a negative strength turns -inf into +inf.
