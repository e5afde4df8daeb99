"""The protocol of a rule, and the bases of the rules that keep no state."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeAlias, runtime_checkable

import attrs
import numpy as np
from numpy.typing import ArrayLike

from weightkit.core.arrays import Floats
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
    A rule may also declare the class attributes `needs`, `principle`, `waiver` and `tasks` of `Factor`, and:

    - ``precedes_rounds = True``, to be updated once, before the first round, and never again;
    - ``is_at_rest(state, next_state)``, whether the two states would act alike. Without it, a rule whose
      state is not None keeps a vote from settling;
    - ``memory_in(state)``, the part of its state that `rule_states_` shows;
    - ``unlearn(rows, round, state)``, the change to the log-weights that undoes what the labels of `rows`
      taught a rule that precedes the rounds. A fit that holds those rows out applies it.
    """

    def start(self, sample: Sample) -> Any:
        """Return the state for the first round."""

    def update(self, log_weights: Floats, round: Round, state: Any) -> tuple[Floats, Any]:
        """Return new log-weights, which need not be normalised, and the state for the next round."""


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
        return log_weights + term if term.any() else log_weights, state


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
    # Checked again, since a negative strength turns -inf into +inf.
    return term if rule.strength == 1 else check(rule.strength * term)
