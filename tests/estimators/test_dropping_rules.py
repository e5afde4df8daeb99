"""``"drop"`` in `set_params` and in grids."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import weightkit as wk
from weightkit.core import SchemeError
from weightkit.model_selection import TargetKFold
from weightkit.rules import GapPenalty

CLASSES = wk.datasets.make_shift(120, 45, flip=0.3, random_state=0)
NUMBERS = wk.datasets.make_shift(120, 45, regression=True, random_state=0)
BOOSTERS = [
    wk.BoostingClassifier,
    wk.BoostingRegressor,
    wk.GradientTransferClassifier,
    wk.GradientTransferRegressor,
]


def fit(model):
    data = CLASSES if is_classifier(model) else NUMBERS
    return model.fit(data.X, data.y, sample_domain=data.sample_domain)


@pytest.mark.parametrize("kind", BOOSTERS)
@pytest.mark.parametrize("given", ["default", "name", "object"])
def test_a_dropped_rule_is_removed_however_the_scheme_was_given(kind, given):
    scheme = kind().get_scheme()
    settings = {"default": {}, "name": {"scheme": kind().scheme}, "object": {"scheme": scheme}}[given]
    model = clone(kind(**settings).set_params(scheme__gap="drop"))
    assert model.get_scheme() == scheme.without("gap")
    assert "scheme__gap" not in model.get_params()
    assert "gap" in scheme.rules


@pytest.mark.parametrize("kind", BOOSTERS)
def test_every_rule_can_be_dropped(kind):
    model = kind(n_estimators=3, random_state=0)
    scheme = model.get_scheme()
    expected = fit(model.with_scheme(scheme.without(*scheme.rules)))
    fit(model.set_params(**{f"scheme__{name}": "drop" for name in scheme.rules}))
    assert not model.scheme_.rules
    np.testing.assert_array_equal(model.predict(CLASSES.X), expected.predict(CLASSES.X))


def test_a_rule_is_dropped_from_a_nested_scheme_or_from_one_set_in_the_same_call():
    model = wk.BoostingRegressor().set_params(
        scheme__trainer__scheme__hold="drop", scheme="two_stage_tradaboost_r2"
    )
    assert list(model.scheme.trainer.scheme.rules) == ["error"]


def test_dropping_a_rule_leaves_the_slot_of_its_name():
    model = wk.BoostingClassifier().set_params(
        scheme__error="drop", scheme__error_slot=wk.parts.TargetError()
    )
    assert list(model.scheme.rules) == ["gap", "target", "clip"]
    assert model.scheme.error == wk.parts.TargetError()


@pytest.mark.parametrize("kind", [wk.TargetSearchCV, GridSearchCV, RandomizedSearchCV])
def test_one_grid_searches_over_compositions_and_settings(kind):
    booster = wk.BoostingClassifier(n_estimators=4, random_state=0)
    pipeline = Pipeline([("scale", StandardScaler()), ("boost", booster)])
    rule, rho = "boost__scheme__gap", "boost__scheme__gap__rho"
    settings = {"cv": TargetKFold(CLASSES.sample_domain, 3), "scoring": "neg_brier_score"}
    domains = {"boost__sample_domain": CLASSES.sample_domain}
    if kind is wk.TargetSearchCV:
        domains = {"sample_domain": CLASSES.sample_domain}
    if kind is RandomizedSearchCV:
        settings |= {"n_iter": 4, "random_state": 0}

    def scores(search):
        results = clone(search).fit(CLASSES.X, CLASSES.y, **domains).cv_results_
        return list(zip(results["params"], results["mean_test_score"], strict=True))

    found = scores(kind(pipeline, {rule: ["drop", GapPenalty()], rho: [-3.0, -0.5]}, **settings))
    gapboost = booster.get_scheme()
    by_hand = [
        gapboost.without("gap"),
        *(gapboost.replace(gap=GapPenalty(rho=each)) for each in (-3.0, -0.5)),
    ]
    settings = {name: settings[name] for name in ("cv", "scoring")}
    kind = GridSearchCV if kind is RandomizedSearchCV else kind
    without, strong, weak = (
        score for _, score in scores(kind(pipeline, {"boost__scheme": by_hand}, **settings))
    )
    assert len({without, strong, weak}) == 3
    assert {(params[rule] == "drop", params[rho]): score for params, score in found} == {
        (True, -3.0): without,
        (True, -0.5): without,
        (False, -3.0): strong,
        (False, -0.5): weak,
    }


def test_the_winner_of_a_search_runs_without_its_dropped_rule():
    search = fit(wk.TargetSearchCV(wk.BoostingClassifier(n_estimators=2), {"scheme__gap": ["drop"]}, cv=2))
    assert search.best_params_ == {"scheme__gap": "drop"}
    assert list(search.scheme_.rules) == ["error", "target", "clip"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"scheme__gpa": "drop"}, "no parameter scheme__gpa. Did you mean 'scheme__gap'"),
        ({"scheme__gap": "Drop"}, "scheme__gap takes a rule, or 'drop'"),
        ({"scheme__gap": None}, "scheme__gap takes a rule, or 'drop'"),
        ({"scheme__gap": GapPenalty}, r"Call it: GapPenalty\(\)"),
        ({"scheme__stop": "drop"}, "is a slot.*error, gap, target, clip"),
    ],
)
def test_what_cannot_be_dropped_is_refused(params, message):
    with pytest.raises(SchemeError, match=message):
        wk.BoostingClassifier().set_params(**params)
    grid = {name: [value] for name, value in params.items()}
    with pytest.raises(SchemeError, match=message):
        fit(wk.TargetSearchCV(wk.BoostingClassifier(), grid, scoring="accuracy"))


def test_a_published_algorithm_names_the_estimator_whose_rules_can_be_dropped():
    model = wk.GapBoostClassifier(rho_source=-2.0)
    with pytest.raises(SchemeError, match=r"with_scheme\(model.get_scheme\(\)\).*BoostingClassifier"):
        model.set_params(scheme__clip="drop")
    general = model.with_scheme(model.get_scheme()).set_params(scheme__clip="drop")
    assert general.get_scheme() == model.get_scheme().without("clip")
