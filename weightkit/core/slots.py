"""The protocol of each slot of a scheme. A part is any object that has its slot's methods."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import attrs

from weightkit.core.arrays import Floats
from weightkit.core.errors import SchemeError
from weightkit.core.rule import Rule
from weightkit.core.sample import Rows, Sample
from weightkit.core.settings import Validator

if TYPE_CHECKING:
    from weightkit.core.fit import Fit, FitRequest, Trained
    from weightkit.core.outputs import MemberOutputs
    from weightkit.core.round import Round


@runtime_checkable
class Initial(Protocol):
    """Where the weights start."""

    def log_weights(self, sample: Sample, seed: int) -> Floats:
        """Return one log-weight per row, `sample.mass` included. They need not be normalised."""


@runtime_checkable
class Trainer(Protocol):
    """How weighted rows become a model, for members and auxiliary learners alike."""

    def train(self, request: FitRequest) -> Trained:
        """Return ``request.learn(weights)``, or ``request.adopt(model)`` for a model of its own."""


@runtime_checkable
class Member(Protocol):
    """Which fit of a round joins the ensemble."""

    def choose(self, round: Round) -> Fit:
        """Return one of the round's fits."""


@runtime_checkable
class Loss(Protocol):
    """How wrong a fit is on each row."""

    def per_row(self, fit: Fit, rows: Rows) -> Floats:
        """Return a loss between 0 and 1 for each of `rows`."""


@runtime_checkable
class Error(Protocol):
    """The one number that says how wrong a round's member is."""

    def measure(self, round: Round) -> float:
        """Return the error of ``round.member``."""


@runtime_checkable
class Vote(Protocol):
    """How much a round's member counts."""

    def cast(self, round: Round) -> float:
        """Return a finite vote of 0 or more."""


@attrs.frozen
class Halt:
    """A decision to stop boosting.

    Parameters
    ----------
    reason : str
        Becomes the model's `stop_reason_`.
    keep_member : bool
        Whether this round's member stays. The first member always does.
    """

    reason: str
    keep_member: bool = True


@runtime_checkable
class Stop(Protocol):
    """When to stop before the last round."""

    def check(self, round: Round, settled: bool) -> Halt | None:
        """Return a `Halt`, or None to go on. `settled` says that the next round would repeat this one."""


@runtime_checkable
class Combiner(Protocol):
    """How the members' outputs become one prediction."""

    def weigh(self, votes: Floats, errors: Floats) -> Floats:
        """Return each member's weight in the prediction, its `say`: none negative, and not all 0."""

    def combine(self, outputs: MemberOutputs, say: Floats) -> Floats:
        """Return class probabilities, shape (n_rows, n_classes), or numbers, shape (n_rows,)."""


SLOTS: dict[str, type] = {
    "initial": Initial,
    "trainer": Trainer,
    "member": Member,
    "loss": Loss,
    "error": Error,
    "vote": Vote,
    "stop": Stop,
    "combiner": Combiner,
}


def fills(slot: str) -> Validator:
    """Return an attrs validator for a field that holds a part for `slot`."""

    def validate(owner: Any, field: attrs.Attribute[Any], part: Any) -> None:
        if isinstance(part, type):
            raise SchemeError(f"{field.name} is the class {part.__name__}. Call it: {part.__name__}().")
        if not isinstance(part, SLOTS[slot]):
            methods = " and ".join(name for name in vars(SLOTS[slot]) if not name.startswith("_"))
            raise SchemeError(
                f"{part!r} cannot fill the {slot} slot, whose parts define {methods}. See weightkit.parts."
            )

    return validate


class Composition(Protocol):
    """What a round needs of its scheme."""

    @property
    def rules(self) -> Mapping[str, Rule]: ...
    @property
    def trainer(self) -> Trainer: ...
    @property
    def member(self) -> Member: ...
    @property
    def loss(self) -> Loss: ...
    @property
    def error(self) -> Error: ...
    @property
    def vote(self) -> Vote: ...
