import re
import subprocess
import sys
from typing import ClassVar

import attrs
import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR, LinearSVC

import weightkit as wk
from tests.registry.installing import installer, offering
from weightkit.core import REGRESSION, RegistryError
from weightkit.registry import Registry
from weightkit.rules import Clip, Constraint, Factor
from weightkit.testing import check_learner, check_part, check_scheme, parametrize_with_checks
from weightkit.testing.checks import check_component

SMALL = {
    "boosted": {"scheme": wk.schemes.adaboost_r2(), "n_rounds": 2},
    "two_stage_tradaboost_r2": {"inner_rounds": 2, "n_folds": 2},
}


@pytest.mark.parametrize("component", Registry(autoload=False).components(), ids=lambda one: one.name)
def test_every_built_in_obeys_the_laws(component):
    check_component(component.build(**SMALL.get(component.name, {})))


def part(**methods):
    return type("Custom", (), {name: staticmethod(method) for name, method in methods.items()})()


def combiner(weigh=lambda votes, errors: votes + 1, combine=lambda outputs, say: outputs.mean(say)):
    return part(weigh=weigh, combine=combine)


def fits_the_learner_itself(request):
    rows = request.rows
    return request.adopt(request.learner.fit(request.sample.features(rows), request.sample.y[rows]))


def rescaled_loss(fit, rows):
    size = np.abs(fit.sample.X[fit.sample.indices(rows), 0])
    return size / size.max()


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (part(log_weights=lambda sample, seed: sample.mass * np.nan), "valid_output.*NaN"),
        (part(log_weights=lambda sample, seed: sample.X[:, 0]), "weights_count.*sample.mass"),
        (part(log_weights=lambda sample, seed: np.cumsum(sample.mass)), "row_order"),
        (part(train=lambda request: request.learn(request.weights).model), "valid_output.*request.adopt"),
        (part(train=fits_the_learner_itself), "untouched.*changed the request"),
        (part(choose=lambda round: round.fit("all").model), "valid_output.*round.fit"),
        (part(per_row=lambda fit, rows: 2.0 * fit.sample.rows(rows)), "valid_output.*between 0 and 1"),
        (part(per_row=rescaled_loss), "valid_output.*which other rows"),
        (part(measure=lambda round: -0.1), "valid_output.*below 0"),
        (part(measure=lambda round: np.random.default_rng().random()), "deterministic"),
        (part(cast=lambda round: np.log(1 / max(round.error, 1e-9) - 0.999)), "valid_output.*0 or more"),
        (part(check=lambda round, settled: settled), "valid_output.*Halt or None"),
        (combiner(weigh=lambda votes, errors: votes), "valid_output.*not all 0"),
        (combiner(combine=lambda outputs, say: 2 * outputs.mean(say)), "valid_output.*sum to 1"),
        (combiner(combine=lambda outputs, say: outputs.mean(say).T), "valid_output.*shape"),
        (combiner(combine=lambda outputs, say: outputs.mean(say) / 0), "valid_output.*NaN"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_part_is_caught(broken, message):
    with pytest.raises(AssertionError, match=rf"^Custom\(\) breaks the law '{message}"):
        check_part(broken)


def test_a_part_may_draw_from_its_seed():
    def log_weights(sample, seed):
        return np.log(sample.mass) + np.random.default_rng(seed).random(sample.n_rows)

    check_part(part(log_weights=log_weights))


class Mean(RegressorMixin, BaseEstimator):
    """Predicts the weighted mean, with whichever fault it is told to have."""

    def __init__(self, fault=None):
        self.fault = fault

    def fit(self, X, y, sample_weight=None):
        self.mean_ = np.average(y, weights=None if self.fault == "ignores weights" else sample_weight)
        if self.fault == "unseeded":
            self.mean_ += np.random.default_rng().random()
        if self.fault == "centres X":
            X -= X.mean()
        if self.fault == "holds a lambda":
            self.link_ = lambda value: value
        return self

    def predict(self, X):
        return np.full(len(X), np.nan if self.fault == "NaN" else self.mean_)

    def __getstate__(self):
        return {**vars(self), "mean_": 0.0} if self.fault == "forgets" else vars(self)


class PreparedMean(Mean):
    def prepare(self, sample):
        return Bound(self, sample)

    @staticmethod
    def output_together(models, method, X):
        return [model.predict(X) for model in (models[::-1] if models[0].fault == "together" else models)]


class Bound:
    def __init__(self, learner, sample):
        self.learner, self.sample, self.fault, self.calls = learner, sample, learner.fault, 0
        self.reused = clone(learner)

    def fit(self, rows, weights, *, warm, seed):
        self.calls += 1
        model = self.reused if self.fault == "reuses" else clone(self.learner)
        model.fit(self.sample.X[rows], self.sample.y[rows], None if self.fault == "differs" else weights)
        if self.fault == "counts":
            model.mean_ += 1e-5 * self.calls
        if self.fault == "keeps X":
            model.rows_ = self.sample.X[:5]
        if self.fault == "changes warm" and warm:
            warm.append(1)
        return model, [0]

    def output(self, model, method, rows):
        return model.predict(self.sample.X[rows]) + (self.fault == "output")


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (Mean("NaN"), "valid_output"),
        (Mean("centres X"), "untouched"),
        (Mean("unseeded"), "deterministic"),
        (Mean("holds a lambda"), "pickle"),
        (Mean("forgets"), "pickle.*predicts differently"),
        (Mean("ignores weights"), "weights_count"),
        (PreparedMean("changes warm"), "prepared.*changed the warm start"),
        (PreparedMean("reuses"), "prepared.*changed an earlier model"),
        (PreparedMean("counts"), "prepared.*more than its arguments"),
        (PreparedMean("output"), "prepared.*output differs"),
        (PreparedMean("keeps X"), "prepared.*reference to the sample"),
        (PreparedMean("differs"), "prepared.*another model than fit"),
        (PreparedMean("together"), "prepared.*output_together"),
    ],
    ids=str,
)
def test_a_broken_learner_is_caught(learner, message):
    with pytest.raises(AssertionError, match=f"breaks the law '{message}"):
        check_learner(learner)


class Waives(PreparedMean):
    waiver = "it learns from the whole sample"


@pytest.mark.parametrize(
    "learner", [PreparedMean(), Waives("differs"), KNeighborsRegressor(3), LinearSVC(), SVR()], ids=str
)
def test_a_sound_learner_passes(learner):
    check_learner(learner)


@attrs.frozen
class Floor(Constraint):
    tasks: ClassVar = REGRESSION

    def project(self, log_weights, round):
        return np.maximum(log_weights, -50)


@attrs.frozen
class Echo(Factor):
    of: str

    def log_factor(self, round):
        return round.term(self.of)


def test_a_scheme_answers_for_its_rules_and_parts_however_deep():
    inner = attrs.evolve(wk.schemes.adaboost_r2(), rules=[Floor()])
    with pytest.raises(AssertionError, match=r"Floor\(\) breaks the law 'zero_stays_zero'"):
        check_scheme(attrs.evolve(wk.schemes.adaboost_r2(), trainer=wk.Boosted(inner)))
    with pytest.raises(AssertionError, match=r"Custom\(\) breaks the law 'valid_output'"):
        check_scheme(wk.Scheme(error=part(measure=lambda round: -1)))


def test_a_scheme_whose_terms_form_a_cycle_is_caught():
    with pytest.raises(AssertionError, match="cycle"):
        check_scheme(wk.Scheme({"a": Echo("b"), "b": Echo("a")}))


def test_a_scheme_that_suits_no_task_is_caught():
    with pytest.raises(AssertionError, match="suits no task"):
        check_scheme(wk.Scheme(combiner=wk.parts.WeightedMedian()))


def test_the_wrong_check_names_the_right_one():
    with pytest.raises(AssertionError, match=r"is not a scheme\. Use check_rule"):
        check_scheme(Clip())


def test_the_parametriser_makes_one_test_for_each_law():
    mark = parametrize_with_checks([Floor()], skip={"pickle": "never stored"})
    tests = {param.id.removeprefix("Floor()-"): param for param in mark.args[1]}
    assert len(tests) == 9
    assert tests["pickle"].marks[0].kwargs == {"reason": "never stored"}
    tests["valid_output"].values[0]()
    with pytest.raises(AssertionError, match="zero_stays_zero"):
        tests["zero_stays_zero"].values[0]()


def test_the_parametriser_takes_an_installed_plugin(tmp_path):
    with installer(tmp_path) as install:
        install("good", offering('{"doubt": Doubt}'))
        install("bad", "1 / 0")
        assert "Doubt()-row_order" in [param.id for param in parametrize_with_checks("good").args[1]]
        with pytest.raises(RegistryError, match="'bad': ZeroDivisionError"):
            parametrize_with_checks("bad")


def test_the_checks_need_neither_pytest_nor_hypothesis():
    script = """
import sys
sys.modules["pytest"] = sys.modules["hypothesis"] = None
from weightkit.rules import ErrorUpweight
from weightkit.testing import check_rule
try:
    check_rule(ErrorUpweight(strength=-1))
except AssertionError as error:
    print(error)
import weightkit.testing.strategies
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert re.findall(r"breaks the law '(\w+)'", result.stdout) == ["principle"]
    assert "pip install hypothesis" in result.stderr
