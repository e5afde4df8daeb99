import contextlib
import dataclasses
import itertools
import re
import threading
from typing import Any, ClassVar

import attrs
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from weightkit.core import CLASSIFICATION, REGRESSION, SchemeError, TransferWarning
from weightkit.rules import Clip, Constraint, ErrorUpweight, Factor, GapPenalty, TargetRelief, disagreement
from weightkit.testing import check_rule


def factor(log_factor, **attributes):
    body = {"log_factor": lambda self, round: log_factor(round), **attributes}
    return type("Custom", (Factor,), body)()


def constraint(project, **attributes):
    body = {"project": lambda self, log_weights, round: project(log_weights, round), **attributes}
    return type("Custom", (Constraint,), body)()


def broken_laws(rule, **options):
    with pytest.raises(AssertionError) as caught:
        check_rule(rule, **options)
    return re.findall(r"breaks the law '(\w+)'", str(caught.value))


@attrs.frozen
class Holds(Factor):
    tasks: ClassVar = REGRESSION
    value: Any = None

    def log_factor(self, round):
        return round.member.loss


@dataclasses.dataclass(frozen=True)
class Momentum:
    decay: float = 0.5

    def start(self, sample):
        return {"sum": np.zeros(sample.n_rows)}

    def update(self, log_weights, round, state):
        state["sum"] = self.decay * state["sum"] + round.member.loss
        return log_weights + state["sum"], state


@attrs.frozen
class OwnLearner(Factor):
    tasks: ClassVar = REGRESSION
    learner: Any = attrs.field(factory=LogisticRegression)

    def log_factor(self, round):
        sample = round.sample
        if round.index:
            return np.zeros(sample.n_rows)
        return clone(self.learner).fit(sample.X, sample.rows("target")).decision_function(sample.X)


def test_a_rule_from_a_notebook_passes_without_registration():
    cell = """
@attrs.frozen
class Doubt(Factor):
    rho: float = -0.5

    def log_factor(self, round):
        return self.rho * round.fit("target").loss * round.sample.rows("source")
"""
    notebook = {"__name__": "__main__", "attrs": attrs, "Factor": Factor}
    exec(cell, notebook)
    check_rule(notebook["Doubt"](on="source", strength=0.5))


LEGITIMATE = {
    "stateful": Momentum(),
    "holds an unregistered learner": OwnLearner(),
    "random": factor(lambda round: round.random("noise").normal(size=round.sample.n_rows)),
    "reads terms": factor(lambda round: -round.term("error") / 2 + round.term("absent")),
    "classes only": factor(lambda round: round.member.probabilities.max(axis=1), tasks=CLASSIFICATION),
    "drops rows": factor(
        lambda round: np.where(round.sample.rows("source") & (disagreement(round) > 0.5), -np.inf, 0),
        principle="gap",
    ),
    "drops the source": factor(
        lambda round: np.where(round.sample.rows("source"), -np.inf, 0), principle="gap"
    ),
    "tempers": constraint(lambda log_weights, round: log_weights / 2, principle="balance"),
    "raises wrong rows unevenly": factor(
        lambda round: round.member.loss * (2 + np.tanh(round.sample.X[:, 0])), principle="error"
    ),
    "waives its law": factor(lambda round: -round.member.loss, principle="error", waiver="it is robust"),
    "NumPy settings": Holds((np.float64(0.5), np.arange(3))),
    "exact clip": Clip(0.03, exact=True),
}


@pytest.mark.parametrize("name", LEGITIMATE)
def test_a_legitimate_rule_passes(name):
    piles_up = name in ("random", "NumPy settings")
    with pytest.warns(TransferWarning, match="Level") if piles_up else contextlib.nullcontext():
        check_rule(LEGITIMATE[name])


@attrs.frozen
class Remembers(Factor):
    seen: list = attrs.field(factory=list)

    def log_factor(self, round):
        self.seen.append(round.index)
        return round.member.loss


@attrs.frozen
class Assigns(Factor):
    def log_factor(self, round):
        self.strength = 2
        return round.member.loss


@attrs.frozen
class IgnoresStrength(Holds):
    def update(self, log_weights, round, state):
        return log_weights + self.log_factor(round), state


@attrs.frozen
class NoPair(Holds):
    def update(self, log_weights, round, state):
        return log_weights


class ForgetsInPickle(Momentum):
    def __reduce__(self):
        return type(self), ()


class HidesASetting(Momentum):
    def __init__(self):
        super().__init__()


def with_hidden_setting():
    rule = HidesASetting()
    vars(rule)["decay"] = 0.9
    return rule


def in_place(log_weights, round):
    log_weights += 1
    return log_weights


def forced(array):
    array.base[1] += 1e-3
    return np.zeros(len(array))


def refits(round):
    round.member.model.fit(round.sample.X, round.sample.y)
    return round.member.loss


def reseeds(round):
    np.random.seed(round.index + next(COUNTER))  # noqa: NPY002
    return round.member.loss


COUNTER = itertools.count()
BROKEN = {
    "valid_output": {
        "wrong shape": factor(lambda round: round.member.loss[:-1]),
        "all zero": constraint(lambda log_weights, round: log_weights - np.inf),
        "NaN only at a weight of 0": constraint(lambda log_weights, round: log_weights - 0.1 * log_weights),
        "NaN only for a perfect member": factor(lambda round: round.member.loss / round.member.loss.max()),
        "inf only in a regression": factor(
            lambda round: round.member.loss + (np.inf if round.sample.task == "regression" else 0)
        ),
        "fails in the last round": factor(
            lambda round: round.member.loss / (round.n_rounds - 1 - round.index)
        ),
        "needs numeric labels": factor(lambda round: np.abs(round.member.predictions - round.sample.y)),
        "never runs": factor(lambda round: round.fit([]).loss),
        "no pair": NoPair(),
        "no task": factor(lambda round: round.member.loss, tasks=frozenset()),
    },
    "untouched": {
        "writes in place": constraint(in_place),
        "forces a write to the weights": factor(lambda round: forced(round.weights)),
        "forces a write to the sample": factor(lambda round: forced(round.sample.mass)),
        "forces a write to a shared loss": factor(lambda round: forced(round.fit("target").loss)),
        "refits the member": factor(refits),
        "remembers": Remembers(),
        "assigns": Assigns(),
        "reseeds NumPy": factor(reseeds),
    },
    "deterministic": {
        "unseeded": factor(lambda round: 1e-6 * np.random.default_rng().random(round.sample.n_rows)),
        "global counter": factor(lambda round: round.member.loss * next(COUNTER) / 1000),
    },
    "zero_stays_zero": {
        "floor": constraint(lambda log_weights, round: np.maximum(log_weights, -700)),
        "forgets earlier rules": constraint(lambda log_weights, round: round.log_weights / 2),
    },
    "row_order": {
        "by position": factor(lambda round: np.arange(round.sample.n_rows) / 1000),
        "expects the target last": factor(
            lambda round: np.arange(round.sample.n_rows) >= round.sample.rows("source").sum()
        ),
    },
    "pickle": {"forgets": ForgetsInPickle(0.9)},
    "scheme_file": {"holds a function": Holds(np.tanh), "hides a setting": with_hidden_setting()},
    "inert": {"ignores strength": IgnoresStrength()},
    "principle": {
        "error": ErrorUpweight(strength=-0.01),
        "error on the target alone": ErrorUpweight(on="target", strength=-1),
        "error in a regression": type("Custom", (Holds,), {"principle": "error"})(strength=-1),
        "gap": GapPenalty(strength=-1),
        "target": TargetRelief(strength=-1),
        "balance": constraint(lambda log_weights, round: 1.01 * log_weights, principle="balance"),
        "unknown": factor(lambda round: round.member.loss, principle="eror"),
        "waiver without a reason": factor(lambda round: round.member.loss, principle="error", waiver=True),
    },
}


@pytest.mark.parametrize(("law", "name"), [(law, name) for law in BROKEN for name in BROKEN[law]])
def test_a_broken_rule_is_caught_by_its_law_alone(law, name):
    assert broken_laws(BROKEN[law][name]) == [law]


def test_every_broken_law_is_named_and_any_can_be_skipped():
    rule = Holds(threading.Lock())
    assert broken_laws(rule) == ["pickle", "scheme_file"]
    assert broken_laws(rule, skip={"pickle": "it is never stored"}) == ["scheme_file"]


def test_terms_come_from_the_rules_beside_it():
    rule = TargetRelief(of="penalty")
    assert broken_laws(rule, beside={"penalty": ErrorUpweight()}) == ["principle"]


def test_a_rule_for_classes_is_told_to_say_so_and_the_traceback_is_kept():
    with pytest.raises(AssertionError, match=r"declare tasks = weightkit\.core\.CLASSIFICATION") as caught:
        check_rule(factor(lambda round: round.member.probabilities[:, 0]))
    assert isinstance(caught.value.__cause__, SchemeError)


@pytest.mark.parametrize(("thing", "cure"), [(Clip, r"Call it: Clip\(\)"), (3, "lacks the methods")])
def test_what_is_no_rule_is_refused(thing, cure):
    with pytest.raises(AssertionError, match=f"is not a rule.*{cure}"):
        check_rule(thing)


@pytest.mark.parametrize(
    ("skip", "message"), [({"pikle": "x"}, "Did you mean 'pickle'"), (["pickle"], "reason")]
)
def test_a_wrong_skip_is_refused(skip, message):
    with pytest.raises(SchemeError, match=message):
        check_rule(Clip(), skip=skip)
