import warnings
from typing import ClassVar

import attrs
import numpy as np
import pytest

import weightkit as wk
from tests.testing.test_check_rule import broken_laws, factor
from weightkit.core import CLASSIFICATION, DataError, TransferWarning, to_log
from weightkit.rules import Level
from weightkit.testing import check_part, check_rule, check_scheme, parametrize_with_checks


def level(log_level, **attributes):
    body = {"log_level": lambda self, round, memory: log_level(round, memory), **attributes}
    return type("Custom", (Level,), body)()


@attrs.frozen
class Recency(Level):
    needs = ("age",)
    fixed = True
    half_life: float = 365.0

    def log_level(self, round, memory):
        return -np.log(2) * round.sample.side["age"] / self.half_life


@attrs.frozen
class GroupDro(Level):
    principle = "error"
    waiver = "it raises whole groups"
    column: str = "subgroup"

    @property
    def needs(self):
        return (self.column,)

    def _groups(self, round):
        return np.unique(round.sample.side[self.column], return_inverse=True, return_counts=True)[1:]

    def remember(self, round, memory):
        group, sizes = self._groups(round)
        return (0 if memory is None else memory) + np.bincount(group, round.member.loss) / sizes

    def log_level(self, round, memory):
        group, sizes = self._groups(round)
        return (memory - np.log(sizes))[group]


@attrs.frozen
class SelfPaced(Level):
    def log_level(self, round, memory):
        size = np.abs(round.member.residuals).reshape(round.sample.n_rows, -1).sum(axis=1)
        return to_log(size <= np.quantile(size, round.progress) + 1e-9)


def log_focal(round, memory=None):
    return 2 * np.log(np.abs(round.member.residuals).max(axis=1))


def add_in_place(self, round, memory):
    memory = np.zeros(round.sample.n_rows) if memory is None else memory
    memory += round.member.loss
    return memory


LEGITIMATE = {
    "fixed, with a side column": Recency(),
    "a memory that adds up": GroupDro(),
    "lets rows back in": SelfPaced(),
    "lets source rows back in": SelfPaced(on="source", strength=0.5),
    "focal": level(log_focal, tasks=CLASSIFICATION),
    "raises wrong rows": level(lambda round, memory: round.member.loss, principle="error"),
    "adds to its copy of the memory": level(lambda round, memory: memory, remember=add_in_place),
    "fixed, from out-of-fold fits": level(lambda round, memory: -round.out_of_fold().loss, fixed=True),
    "fixed, from an auxiliary fit": level(lambda round, memory: -round.fit("target").loss, fixed=True),
    "fixed, from a random draw": level(
        lambda round, memory: round.random("bags").normal(size=round.sample.n_rows), fixed=True
    ),
    "fades, and still prefers the target": level(
        lambda round, memory: round.sample.rows("target") / round.progress, principle="target"
    ),
    "scales by a weighted mean": level(
        lambda round, memory: -round.member.loss / (0.1 + round.mean(round.member.loss))
    ),
    "reads the ensemble": level(lambda round, memory: round.ensemble.loss),
    "reads time": level(lambda round, memory: round.sample.time / round.sample.n_rows, fixed=True),
    "reads groups": level(
        lambda round, memory: -np.log(np.bincount(round.sample.groups))[round.sample.groups]
    ),
    "reads groups and time": level(lambda round, memory: np.sin(round.sample.groups + round.sample.time)),
    "reads a column if it is there": level(
        lambda round, memory: round.sample.side.get("trust", np.zeros(round.sample.n_rows))
    ),
    "reads first labels": level(
        lambda round, memory: np.searchsorted(np.unique(round.sample.y), round.sample.side["first_label"]),
        needs=("first_label",),
    ),
}


@pytest.mark.parametrize("name", LEGITIMATE)
def test_a_legitimate_level_passes(name):
    check_rule(LEGITIMATE[name])


class Forgets(Level):
    def log_level(self, round, memory):
        return round.member.loss

    def update(self, log_weights, round, state):
        return super().update(log_weights, round, self.start(round.sample))


class Overrules(Forgets):
    def update(self, log_weights, round, state):
        proposed, state = Level.update(self, log_weights, round, state)
        return proposed - self.strength * np.maximum(log_weights, -99) / 2, state


class Revives(Forgets):
    def update(self, log_weights, round, state):
        proposed, state = Level.update(self, log_weights, round, state)
        return np.where(np.isneginf(log_weights) & round.active & (self.strength > 0), -50, proposed), state


class Zeroes(Level):
    def log_level(self, round, memory):
        return to_log(round.sample.X[:, 0] > -1)

    def update(self, log_weights, round, state):
        return (log_weights + self.log_level(round, None) if self.strength else log_weights), state


@attrs.frozen
class KeepsItsMemory(Level):
    seen: list = attrs.field(factory=list)

    def log_level(self, round, memory):
        self.seen.append(round.index)
        return round.member.loss


BROKEN = {
    "level": {
        "adds its whole value again": Forgets(),
        "undoes what others did": Overrules(),
        "zeroes for good": Zeroes(),
        "feeds on the weights": level(
            lambda round, memory: np.maximum(round.log_weights, -99) - round.member.loss
        ),
    },
    "zero_stays_zero": {"returns a row that another rule zeroed": Revives()},
    "memory": {
        "holds a fit": level(
            lambda round, memory: memory.loss, remember=lambda self, round, memory: round.member
        ),
        "holds a function": level(lambda round, memory: round.member.loss, remember=lambda *_: lambda: 0),
    },
    "untouched": {"keeps it on the rule": KeepsItsMemory()},
    "fixed": {
        "reads the member": level(lambda round, memory: round.member.loss, fixed=True),
        "reads the ensemble": level(lambda round, memory: round.ensemble.loss, fixed=True),
        "reads the progress": level(lambda round, memory: round.progress * round.sample.X[:, 0], fixed=True),
    },
    "per_batch": {
        "asks for a fit": level(lambda round, memory: round.fit("target").loss, per_batch=True),
        "fails on one row": level(
            lambda round, memory: np.full(round.sample.n_rows, 1 / (round.sample.n_rows - 1)), per_batch=True
        ),
        "is fixed": level(lambda round, memory: round.sample.X[:, 0], per_batch=True, fixed=True),
    },
    "needs": {"declares nothing": level(lambda round, memory: round.sample.side["age"])},
    "principle": {
        "error": level(lambda round, memory: -round.member.loss, principle="error"),
        "target": level(lambda round, memory: 1.0 * round.sample.rows("source"), principle="target"),
    },
}


@pytest.mark.parametrize(("law", "name"), [(law, name) for law in BROKEN for name in BROKEN[law]])
def test_a_broken_level_is_caught_by_its_law_alone(law, name):
    assert broken_laws(BROKEN[law][name]) == [law]


@attrs.frozen
class Halfway:
    """Move the weights only half way from where the round started."""

    def start(self, sample):
        return None

    def update(self, log_weights, round, state):
        return (log_weights + round.log_weights) / 2, state


@attrs.frozen
class HalfwayConstraint(wk.rules.Constraint):
    def project(self, log_weights, round):
        return (log_weights + round.log_weights) / 2


def test_a_scheme_in_which_a_rule_keeps_a_past_level_is_caught_and_the_cure_works():
    with pytest.raises(AssertionError, match=r"breaks the law 'no_past'.*Subclass Constraint"):
        check_scheme(wk.Scheme([SelfPaced(), Halfway()]))
    with pytest.raises(AssertionError, match="breaks the law 'no_past'"):
        check_scheme(wk.Scheme(trainer=wk.Boosted(wk.Scheme([SelfPaced(), Halfway()]), 2)))
    check_scheme(wk.Scheme([SelfPaced(), HalfwayConstraint()]))


def test_a_column_that_is_supplied_must_still_be_declared():
    assert broken_laws(BROKEN["needs"]["declares nothing"], side={"age": [1, 2]}) == ["needs"]


@attrs.frozen
class PreferNorth(Level):
    tasks: ClassVar = CLASSIFICATION
    needs = ("site",)
    fixed = True

    def log_level(self, round, memory):
        return np.array([{"north": 1.0, "south": 0.0}[site] for site in round.sample.side["site"]])


@attrs.frozen
class StartNorth:
    tasks: ClassVar = CLASSIFICATION
    needs = ("site",)

    def log_weights(self, sample, seed):
        return np.log(sample.mass) + [site.startswith("north") for site in sample.side["site"]]


def check_each_law(component, **options):
    for test in parametrize_with_checks([component], **options).args[1]:
        test.values[0]()


@pytest.mark.parametrize(
    ("check", "component"),
    [
        (check_rule, PreferNorth()),
        (check_scheme, wk.Scheme([PreferNorth()])),
        (check_part, StartNorth()),
        (check_each_law, PreferNorth()),
    ],
)
def test_a_column_of_text_is_drawn_from_the_given_values(check, component):
    with pytest.raises(AssertionError, match=r"pass side=\{'site': values\}"):
        check(component)
    check(component, side={"site": ["north", "south"]})


@pytest.mark.parametrize("side", [["age"], {"age": []}, {"age": 3}, {"age": "old"}])
def test_values_that_cannot_be_drawn_from_are_refused(side):
    with pytest.raises(DataError, match="values to draw from"):
        check_rule(Recency(), side=side)


def test_focal_weights_as_a_factor_get_a_warning_that_names_the_cure():
    focal = factor(log_focal, tasks=CLASSIFICATION)
    with pytest.warns(TransferWarning, match=r"effective sample size.*200 rounds.*rules\.Level"):
        check_rule(focal)
    with warnings.catch_warnings(action="error"):
        check_rule(focal, skip={"effective_size": "it runs for five rounds"})
