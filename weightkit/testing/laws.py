"""What a law is, and the laws that rules, parts, learners and schemes share."""

import dataclasses
import random
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import attrs
import numpy as np

from weightkit.core import DataError, Labels, Sample, Task, TransferWarning
from weightkit.core.rule import tasks_of
from weightkit.core.sample import ANY_TASK
from weightkit.core.side import MissingColumnError
from weightkit.registry.component import cause_of
from weightkit.scheme import Scheme, describe
from weightkit.testing.cases import Case, all_cases
from weightkit.testing.columns import declared, draw_side
from weightkit.testing.copies import snapshot, through_pickle

Outcome: TypeAlias = list[Labels]
"""What a component gave on a case. Values per row are in the order of the unshuffled case."""

LAWS = {
    "valid_output": "the output is valid",
    "untouched": "inputs and self stay untouched, never mutated",
    "deterministic": "the same input gives the same output",
    "zero_stays_zero": "a weight of zero stays zero",
    "row_order": "row order does not matter: permuting the rows permutes the output",
    "pickle": "it survives pickling",
    "scheme_file": "it survives a scheme file",
    "inert": "it is inert at strength 0",
    "principle": "it obeys the law of the principle that it claims",
    "needs": "it reads only the side columns that it declares",
    "level": "its effect is its level now, whatever the number of rounds",
    "memory": "its memory is plain data, which can be copied and pickled",
    "fixed": "a fixed level is the same in every round, and does not read the member",
    "per_batch": "a level for single batches needs only a batch's own outputs, however few its rows",
    "no_past": "today's weights do not depend on earlier rounds' levels",
    "effective_size": "a factor's terms do not pile up on a few rows",
    "weights_count": "the rows' weights count",
    "prepared": "what prepare returns stands in for fit and predict",
    "signature": "it has the methods of a transfer estimator",
    "domain_codes": "only the sign of a domain's number says whether it is the target",
    "zero_weight": "a row of weight 0 does not count",
    "groups_and_time": "it fits with groups and time",
    "side": "side columns are no features, and the fitted model holds none",
    "attributes": "its optional attributes follow the protocol",
    "methods": "its optional methods follow the protocol",
    "transfer_estimator": "it follows the protocol of a transfer estimator",
}

_OTHER_SEEDS = range(1, 6)


class LawViolation(Exception):
    """Says how a law is broken. `law` names it, if it is not the law that was being checked."""

    def __init__(self, detail: str, law: str | None = None) -> None:
        super().__init__(detail)
        self.law = law


def require(condition: object, detail: str) -> None:
    """Raise a `LawViolation` unless `condition` holds."""
    if not condition:
        raise LawViolation(detail)


def agree(first: Outcome, second: Outcome, tolerance: float = 1e-9) -> bool:
    """Tell whether two outcomes are the same but for rounding."""
    return len(first) == len(second) and all(
        one.shape == other.shape
        and (
            np.allclose(one, other, rtol=tolerance, atol=tolerance)
            if one.dtype.kind == other.dtype.kind == "f"
            else np.array_equal(one, other)
        )
        for one, other in zip(first, second, strict=True)
    )


@contextmanager
def unchanged(what: str, *values: Any) -> Iterator[None]:
    """Raise a `LawViolation` if the block changes any of `values`."""
    before = list(map(snapshot, values))
    yield
    if list(map(snapshot, values)) != before:
        raise LawViolation(f"it changed {what}. Work on a copy.", "untouched")


class Checker:
    """Holds one subject to its `laws`. `pools` has the values from which side columns are drawn.

    Each law is a method of that name. It raises a `LawViolation`, or returns the text of a warning.
    """

    laws: tuple[str, ...]

    def __init__(self, subject: Any, pools: Mapping[str, Labels]) -> None:
        self.subject = subject
        self.pools = pools

    @property
    def label(self) -> str:
        """The subject in one line, for messages and the names of tests."""
        if isinstance(self.subject, Scheme):
            return f"Scheme({', '.join(self.subject.rules)})"
        # The default repr holds an address, which would make a test's name differ between processes.
        if repr(self.subject) == object.__repr__(self.subject):
            return f"{type(self.subject).__name__}()"
        return " ".join(describe(self.subject).split())

    def check(self, law: str) -> None:
        """Raise an `AssertionError` if the subject breaks `law`, or raises any error while it is tried."""
        __tracebackhide__ = True
        try:
            advice = getattr(self, law)()
        except LawViolation as violation:
            raise self._failure(violation.law or law, str(violation)) from violation.__cause__
        except Exception as error:
            raise self._failure(law, cause_of(error)) from error
        if advice:
            warnings.warn(f"{self.label} {advice}", TransferWarning, stacklevel=4)

    def _failure(self, law: str, detail: str) -> AssertionError:
        return AssertionError(f"{self.label} breaks the law {law!r} ({LAWS[law]}). {detail}")


class ComponentChecker(Checker):
    """Runs a rule, part, learner or scheme on each case that suits it. A subclass writes `observe`."""

    laws: tuple[str, ...] = (
        "valid_output",
        "untouched",
        "deterministic",
        "row_order",
        "pickle",
        "scheme_file",
    )

    may_use_global_random: ClassVar[bool] = False

    def __init__(self, subject: Any, pools: Mapping[str, Labels]) -> None:
        super().__init__(subject, pools)
        if pools:
            self.laws += ("needs",)
        self._as_given = snapshot(subject)
        self._used_global_random = False

    def observe(self, subject: Any, case: Case, sample: Sample) -> Outcome:
        """Use `subject` as the engine would, and raise if what it gives is not valid."""
        raise NotImplementedError

    def stored_copy(self) -> Any:
        """Return the subject as read back from a scheme file."""
        raise NotImplementedError

    @property
    def tasks(self) -> frozenset[Task]:
        return tasks_of(self.subject)

    def in_engines(self, cases: list[Case]) -> list[Case]:
        """Return `cases` for each kind of boosting in which the subject is tried."""
        return cases

    def needed(self) -> list[str]:
        """Return the side columns without which a fit would be refused."""
        return declared(self.subject)

    def with_side(self, case: Case) -> Case:
        """Return the case with the columns that are needed, and those for which values were given."""
        return attrs.evolve(case, side=draw_side(self.needed(), self.pools, case.y))

    @cached_property
    def cases(self) -> list[Case]:
        """Those of its tasks, with its side columns. All have groups or time, if it fails without."""
        suited = [case for case in all_cases() if case.task in self.tasks]
        require(suited and self.tasks <= ANY_TASK, "it suits no task. Take tasks from weightkit.core.")
        cases = self.in_engines([self.with_side(self._with_known_classes(case)) for case in suited])
        # Both only as a last resort: with them, which groups `held_out` trains on depends on the rows' order.
        for extras in ((), ("groups",), ("time",)):
            with suppress(LawViolation):  # A fault with any other cause shows again, under its own law.
                self.run(self.subject, attrs.evolve(cases[0], extras=extras))
                return [attrs.evolve(case, extras=extras or case.extras) for case in cases]
        return [attrs.evolve(case, extras=("groups", "time")) for case in cases]

    @cached_property
    def outcomes(self) -> dict[Case, Outcome]:
        return {case: self.run(self.subject, case) for case in self.cases}

    @contextmanager
    def trying(self, case: Case) -> Iterator[Sample]:
        """Yield the case's sample, and turn any error in the block into a `LawViolation` on that case."""
        sample, random_state = case.sample(), _global_random_state()
        try:
            # Outputs are checked, so NumPy's warnings would only make the verdict depend on the filters.
            arrays = (sample.X, sample.y, sample.mass, sample.domains.codes, sample.groups, sample.time)
            with np.errstate(all="ignore"), unchanged("the sample", *arrays, *sample.side.values()):
                yield sample
        except LawViolation as violation:
            raise LawViolation(f"On {case.description}, {violation}", violation.law) from violation.__cause__
        except MissingColumnError as error:
            raise LawViolation(
                "It read a side column that is not in its class attribute `needs`. Add it there, so that a "
                f"fit without it is refused before it starts. The error was: {error}",
                "needs",
            ) from error
        except Exception as error:
            detail = f"On {case.description}: {cause_of(error)}"
            frozen = attrs.exceptions.FrozenError | dataclasses.FrozenInstanceError
            if isinstance(error, frozen) or "read-only" in str(error):
                raise LawViolation(
                    f"{detail}. Work on a copy, and keep state outside.", "untouched"
                ) from error
            if case.task == "regression" and self.tasks == ANY_TASK:
                detail += "\nIf it is for classes only, declare tasks = weightkit.core.CLASSIFICATION."
            if numbers := [name for name in case.side if name not in self.pools]:
                detail += f"\nIf the kit's own values do not suit it, pass side={{{numbers[0]!r}: values}}."
            raise LawViolation(detail) from error
        self._used_global_random |= _global_random_state() != random_state

    def run(self, subject: Any, case: Case) -> Outcome:
        with self.trying(case) as sample:
            return self.observe(subject, case, sample)

    def draws_at_random(self) -> bool:
        """Tell whether the seed matters, as it may through `round.random`, folds or resampling."""
        return any(
            not agree(self.run(self.subject, attrs.evolve(case, seed=seed)), outcome)
            for seed in _OTHER_SEEDS
            for case, outcome in self.outcomes.items()
        )

    def valid_output(self) -> None:
        require(self.outcomes, "it gave nothing")

    def untouched(self) -> None:
        self.valid_output()
        require(
            snapshot(self.subject) == self._as_given,
            "Using it changed the object itself, which two fits may share. Keep its settings frozen; a "
            "rule's memory travels in the state that start and update return.",
        )
        require(
            self.may_use_global_random or not self._used_global_random,
            "It seeded or drew from a global random generator. Use round.random, or the seed it is given.",
        )

    def deterministic(self) -> None:
        # Backwards, so that anything left over from the case before differs too.
        for case, outcome in reversed(self.outcomes.items()):
            require(
                agree(self.run(self.subject, case), outcome, 1e-12),
                f"On {case.description}, two runs differed. Draw from round.random or the given seed, and "
                "keep nothing from one fit to the next.",
            )

    def row_order(self) -> None:
        for case in self._uneven_cases():
            if not agree(self.run(self.subject, case.shuffled()), self.outcomes[case], 1e-5):
                require(
                    self.draws_at_random(),
                    f"On {case.description}, shuffling the rows changed the result. Pick rows by their "
                    "values, never by position, and draw at random from round.random or the given seed.",
                )
                return

    def pickle(self) -> None:
        self._behaves_alike(through_pickle(self.subject), "The unpickled copy")

    def scheme_file(self) -> None:
        self._behaves_alike(self.stored_copy(), "The copy read from a file")

    def needs(self) -> None:
        for case in self._uneven_cases():
            self.run(self.subject, attrs.evolve(case, side={name: case.side[name] for name in self.needed()}))

    def _with_known_classes(self, case: Case) -> Case:
        """Number the case's named classes if the subject refuses them, as when a setting names class 1."""
        if case.y.dtype.kind == "U":
            try:
                self.run(self.subject, self.with_side(case))
            except LawViolation as violation:
                if isinstance(violation.__cause__, DataError):
                    return attrs.evolve(case, y=np.unique(case.y, return_inverse=True)[1])
        return case

    def _behaves_alike(self, copy: Any, name: str) -> None:
        for case in self._uneven_cases():
            require(
                agree(self.run(copy, case), self.outcomes[case]),
                f"{name} behaves differently on {case.description}. Keep all that it depends on in the "
                "arguments of its constructor.",
            )

    def _uneven_cases(self) -> list[Case]:
        return [case for case in self.cases if case.uneven]


def _global_random_state() -> object:
    return snapshot(np.random.get_state()), random.getstate()  # noqa: NPY002
