import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

import weightkit as wk
from tests.data import Data, booster, fit, make
from weightkit import parts, rules, schemes

DATA = make()


@pytest.mark.parametrize(
    ("named", "scheme"),
    [
        (
            wk.GapBoostClassifier(rho_source=-1, rho_target=-0.5, gamma_max=0.1),
            schemes.gapboost(-1, -0.5, 0.1),
        ),
        (wk.GapBoostClassifier(rho_target=0.3), schemes.gapboost_agreement(rho_target=0.3)),
        (wk.TrAdaBoostClassifier(soft=True), schemes.tradaboost(soft=True)),
        (wk.TransferBoostClassifier(n_folds=2), schemes.transferboost(n_folds=2)),
        (wk.GapBoostRegressor(rho_source=-1, loss="square"), schemes.gapboost_r(-1, loss="square")),
    ],
)
def test_a_named_estimator_runs_its_scheme(named, scheme):
    data = make(n_classes=2 * ("classification" in scheme.tasks))
    named.set_params(n_estimators=6, random_state=0).fit(data.X, data.y, sample_domain=data.domain)
    assert named.scheme_ == scheme
    assert_array_equal(named.row_relevance_, fit(scheme, data).row_relevance_)


def test_the_history_describes_the_weights_that_each_round_started_from():
    names = np.array(["books", "dvd", "kitchen"])
    data = make(n_sources=2)
    model = fit("gapboost", data._replace(domain=names[data.domain]), target_domain="kitchen")
    history, weights = model.history_, model.sample_weights_
    assert model.domain_shares_.columns.tolist() == ["kitchen", "books", "dvd"]
    assert_allclose(history["share:dvd"], weights[:, data.domain == 1].sum(axis=1))
    assert_allclose(history["max_weight"], weights.max(axis=1))
    assert_allclose(history["effective_size"], 1 / (weights**2).sum(axis=1))
    assert_allclose(model.row_relevance_, np.average(weights, axis=0, weights=history["vote"]))
    assert history["moved:gap"].min() > 0
    assert not history["moved:clip"].any()


def test_a_lone_rule_moves_the_total_variation_between_rounds():
    model = fit("adaboost", DATA)
    assert_allclose(
        model.history_["moved:error"][:-1], np.abs(np.diff(model.sample_weights_, axis=0)).sum(axis=1) / 2
    )


def test_a_fitted_model_pickles_and_holds_no_rows():
    X, y, domain = make(0, 3000)
    wide = Data(np.tile(X, 10), y, domain)
    for learner in (None, LogisticRegression()):
        model = fit("gapboost", wide, learner, keep_weights=False)
        stored = pickle.dumps(model)
        assert len(stored) < wide.X.nbytes / 10
        assert_array_equal(pickle.loads(stored).predict_proba(wide.X), model.predict_proba(wide.X))


def test_verbose_prints_a_line_a_round(capsys):
    fit("gapboost", DATA, verbose=1, n_estimators=3)
    assert [line[:9] for line in capsys.readouterr().out.splitlines()] == [
        "round 1/3",
        "round 2/3",
        "round 3/3",
    ]


@pytest.mark.parametrize("make_state", [np.random.RandomState, np.random.default_rng, np.int64])
def test_any_kind_of_random_state_repeats(make_state):
    scheme = attrs.evolve(schemes.gapboost(), trainer=parts.Resampled())
    first, again = (fit(scheme, DATA, random_state=make_state(3)) for _ in range(2))
    assert_array_equal(first.sample_weights_, again.sample_weights_)


def test_a_refit_leaves_nothing_stale_and_a_failed_one_leaves_the_model_whole():
    model = fit("gapboost", DATA, select_rounds=2).set_params(keep_weights=False, select_rounds=None)
    before = model.fit(DATA.X, DATA.y, sample_domain=DATA.domain).predict(DATA.X)
    assert not hasattr(model, "sample_weights_")
    assert not hasattr(model, "validation_losses_")
    with pytest.raises(ValueError, match="NaN"):
        model.fit(DATA.X[:, :2] * np.nan, DATA.y + 5, sample_domain=DATA.domain)
    assert_array_equal(model.predict(DATA.X), before)


@pytest.mark.parametrize(
    ("name", "n_classes"), [("tradaboost", 2), ("gapboost", 3), ("gapboost_r", 0), ("adaboost", 2)]
)
def test_selected_rounds_are_the_best_prefix_of_the_full_fit(name, n_classes):
    data = make(1, n_classes=n_classes)
    chosen, full = fit(name, data, n_estimators=12, select_rounds=3), fit(name, data, n_estimators=12)
    n_chosen = min(chosen.validation_losses_.argmin() + 1, len(full.estimators_))
    assert len(chosen.validation_losses_) == 12
    assert_array_equal(chosen.sample_weights_, full.sample_weights_[:n_chosen])
    assert_allclose(chosen.predict(data.X), list(full.staged_predict(data.X))[n_chosen - 1])


def test_rounds_are_selected_on_rows_that_the_fit_never_saw():
    X, y, domain = data = make(0, 30, 6, n_classes=0)
    residuals = [
        Ridge().fit(np.delete(X, row, 0), np.delete(y, row)).predict(X[[row]])[0] - y[row]
        for row in np.flatnonzero(domain < 0)
    ]
    model = fit("gapboost_r", data, select_rounds=10)
    assert model.validation_losses_[0] == pytest.approx(np.mean(np.square(residuals)))
    assert len(list(model.staged_score(X, y))) == len(model.estimators_)


def test_grids_reach_rules_slots_and_nested_schemes():
    model = wk.BoostingClassifier("tradaboost").set_params(
        scheme__error__strength=0.5,
        scheme__error_slot=parts.OverallError(),
        scheme__combiner__of=parts.SoftVote(),
        scheme__initial=parts.TargetShare(),
        scheme__initial__share=0.9,
    )
    assert model.scheme == wk.Scheme(
        {"error": rules.ErrorUpweight(on="target", strength=0.5), "decay": rules.SourceDecay()},
        combiner=parts.LastHalf(parts.SoftVote()),
        initial=parts.TargetShare(0.9),
    )
    assert model.get_params()["scheme__initial__share"] == 0.9
    assert clone(model).set_params(**model.get_params()).scheme == model.scheme
    nested = wk.BoostingRegressor("two_stage_tradaboost_r2").set_params(
        scheme__trainer__scheme__loss__shape="square"
    )
    assert nested.scheme.trainer.scheme.loss == parts.ScaledResidual("square")


def test_a_grid_reaches_a_copy_of_an_estimator_held_by_a_rule():
    @attrs.frozen
    class Holder(rules.ErrorUpweight):
        judge: object = None

    original = wk.Scheme({"holder": Holder(DecisionTreeClassifier())})
    model = wk.BoostingClassifier(original).set_params(scheme__holder__judge__max_depth=2)
    assert model.get_params()["scheme__holder__judge__max_depth"] == 2
    assert original.rules["holder"].judge.max_depth is None


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("scheme__clip__cup", "Did you mean 'scheme__clip__cap'"),
        ("scheme__clap__cap", "scheme__gap, scheme__target"),
    ],
)
def test_a_mistyped_grid_name_lists_the_valid_ones(name, message):
    with pytest.raises(ValueError, match=message):
        wk.BoostingClassifier().set_params(**{name: 0.1})


def test_a_learner_may_be_named():
    model = booster("gapboost", DATA, "logistic").set_params(estimator__C=0.5)
    assert model.fit(DATA.X, DATA.y, sample_domain=DATA.domain).estimators_[0].C == 0.5


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (wk.BoostingClassifier("gapbost"), "Did you mean 'gapboost'"),
        (wk.BoostingClassifier(schemes.gapboost), "Call it first"),
        (wk.BoostingClassifier(LogisticRegression()), "goes in estimator="),
        (wk.BoostingClassifier(estimator=LogisticRegression), "must be an instance"),
        (wk.BoostingClassifier(estimator=Ridge()), "Ridge is a regressor"),
        (wk.BoostingRegressor(estimator=LogisticRegression()), "is a classifier"),
        (wk.BoostingClassifier(n_estimators=0), "n_estimators must be a whole number, at least 1"),
        (wk.BoostingClassifier(select_rounds=True), "number of folds"),
        (wk.BoostingClassifier(random_state="a"), "random_state must be"),
        (wk.BoostingClassifier(target_domain="-1"), "target_domain='-1' is not a value"),
        (wk.BoostingClassifier(target_domain=[-1]), "one value"),
        (wk.GapBoostClassifier(rho_source=-0.1, rho_target=-0.5), "rho_source <= rho_target"),
        (wk.GapBoostClassifier(rho_source=0.5), "rho_source must be a finite number, at most 0"),
        (wk.GapBoostClassifier(gamma_max=0), "gamma_max must be a finite number, above 0"),
        (wk.GapBoostRegressor(loss="huber"), "linear, square, exponential"),
        (wk.BoostingClassifier("gapboost_r"), "Use the scheme 'gapboost'"),
        (wk.BoostingRegressor("tradaboost"), "Use the scheme 'tradaboost_r2'"),
        (wk.BoostingRegressor(schemes.gapboost(-2).without("clip")), "Use the scheme 'gapboost_r'"),
        (wk.BoostingRegressor(wk.Scheme()), r"Replace loss=ZeroOneLoss\(\) and combiner=WeightedVote"),
    ],
)
def test_bad_settings_are_refused(model, message):
    with pytest.raises(wk.WeightkitError, match=message):
        model.fit(DATA.X, DATA.y, sample_domain=DATA.domain)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": DATA.y[1:]}, "105 rows and y has 104"),
        ({"y": np.zeros(105)}, "one class only"),
        ({"y": np.array([1, "a"] * 52 + [1], dtype=object)}, "mixes text and numbers"),
        ({"y": pd.Series([None, *"ab" * 52])}, "missing .* first for row 0"),
        ({"X": "some text"}, "one item per row"),
        ({"sample_domain": DATA.domain[1:]}, r"shape \(104,\) and X has 105"),
        ({"sample_domain": ["a", None] * 52 + ["target"]}, "missing for 52 rows, first for row 1"),
        ({"sample_weight": np.ones(3)}, r"shape \(3,\)"),
        ({"sample_weight": np.r_[1, -2, np.ones(103)]}, "row 1 has -2"),
        ({"sample_weight": np.r_[np.nan, np.ones(104)]}, "row 0 has nan"),
        ({"sample_weight": DATA.domain >= 0}, "No target rows"),
    ],
)
def test_bad_data_is_refused(change, message):
    with pytest.raises(wk.WeightkitError, match=message):
        wk.BoostingClassifier().fit(**{"X": DATA.X, "y": DATA.y, "sample_domain": DATA.domain, **change})


def test_a_regressor_refuses_text_labels():
    with pytest.raises(wk.WeightkitError, match="use a classifier"):
        wk.BoostingRegressor().fit(DATA.X, np.array(["a", "b"])[DATA.y])


def test_selecting_rounds_needs_two_target_rows():
    with pytest.raises(wk.WeightkitError, match="two target rows"):
        fit("gapboost", make(0, 30, 1), select_rounds=5)


def test_object_labels_that_are_numbers_or_booleans_are_classes():
    for kind in (int, bool):
        model = fit("gapboost", DATA._replace(y=DATA.y.astype(kind).astype(object)))
        assert_array_equal(model.predict(DATA.X), fit("gapboost", DATA).predict(DATA.X))
