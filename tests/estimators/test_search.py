"""`TargetSearchCV`."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import RegressorMixin, clone, is_classifier
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge, RidgeClassifier
from sklearn.metrics import f1_score, mean_pinball_loss, mean_squared_error
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import weightkit as wk
from tests.cli.sample_table import sample_table
from weightkit.estimators import TransferEstimator
from weightkit.model_selection import TargetKFold, TargetSearchCV
from weightkit.tables import TableEncoder, read_table
from weightkit.testing import check_transfer_estimator

RNG = np.random.default_rng(0)
ROWS = np.arange(90)
X = RNG.normal(size=(90, 2))
Y = X[:, 0] + RNG.normal(size=90) / 3
CLASSES = np.where(Y > 0, "yes", "no")
DOMAIN = np.repeat([0, -1], [60, 30])
NAMES = np.repeat(["old", "new"], [60, 30])
ALPHAS = {"estimator__alpha": [1e5, 1.0]}
STRENGTHS = {"estimator__C": [1e-5, 1.0]}


def regressor(**settings):
    return TargetSearchCV(wk.BoostingRegressor("pooled"), ALPHAS, **{"cv": 3} | settings)


def classifier(**settings):
    return TargetSearchCV(wk.BoostingClassifier("pooled"), STRENGTHS, **{"cv": 3} | settings)


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
@parametrize_with_checks([regressor(cv=2), classifier(cv=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("search", [regressor(cv=2), classifier(cv=2)], ids=["regressor", "classifier"])
def test_it_is_a_transfer_estimator(search):
    check_transfer_estimator(search)
    check_dataframe_column_names_consistency("TargetSearchCV", search)


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss", "roc_auc"])
def test_it_agrees_with_scikit_learns_search_on_the_same_folds(scoring):
    model = wk.BoostingClassifier("gapboost", n_estimators=2)
    grid, cv = {"scheme__gap__rho": [-3.0, -0.1], **STRENGTHS}, TargetKFold(DOMAIN, 3)
    ours, theirs = (
        kind(model, grid, cv=cv, scoring=scoring).fit(X, CLASSES, sample_domain=DOMAIN)
        for kind in (wk.TargetSearchCV, GridSearchCV)
    )
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for key in ("mean_test_score", "std_test_score", "rank_test_score"):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key])
    assert (ours.best_params_, ours.best_index_, ours.n_splits_) == (
        theirs.best_params_,
        theirs.best_index_,
        3,
    )
    assert ours.score(X, CLASSES) == pytest.approx(theirs.score(X, CLASSES))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(ours)).predict_proba(X), theirs.predict_proba(X))


def held_out_score(model, y, grid=None):
    """Return a search's default score on the last ten rows, and the model that it scored."""
    search = TargetSearchCV(model, grid or {}, cv=[(ROWS[:80], ROWS[80:])]).fit(X, y)
    return search.best_score_, clone(search.best_estimator_).fit(X[:80], y[:80])


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    ("model", "grid", "quantile"),
    [
        (
            wk.GradientTransferRegressor("gradient_pooled", n_estimators=5),
            {"loss": ["quantile"], "quantile": [0.2]},
            0.2,
        ),
        (make_pipeline(StandardScaler(), QuantileRegressor(quantile=0.8, alpha=0.1)), {}, 0.8),
        (wk.BoostingRegressor("pooled", QuantileRegressor(quantile=0.8, alpha=0.1)), {}, 0.8),
        (GradientBoostingRegressor(loss="quantile", alpha=0.7, n_estimators=5), {}, 0.7),
        (HistGradientBoostingRegressor(loss="quantile", quantile=0.3, max_iter=5), {}, 0.3),
        (lightgbm.LGBMRegressor(objective="quantile", n_estimators=5, n_jobs=1, verbose=-1), {}, 0.9),
        (QuantileRegressor(quantile=0.8), {"quantile": [0.6, 0.7]}, 0.8),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_quantile_model_is_scored_by_its_pinball_loss(model, grid, quantile):
    found, fitted = held_out_score(model, Y, grid)
    assert -found == pytest.approx(mean_pinball_loss(Y[80:], fitted.predict(X[80:]), alpha=quantile))


@pytest.mark.parametrize(("loss", "power"), [("absolute_error", 1), ("squared_error", 2)])
def test_a_median_or_a_mean_is_scored_by_its_own_error(loss, power):
    found, fitted = held_out_score(
        wk.GradientTransferRegressor("gradient_pooled", loss=loss, n_estimators=5), Y
    )
    assert -found == pytest.approx(np.mean(np.abs(Y[80:] - fitted.predict(X[80:])) ** power))


@pytest.mark.parametrize(("y", "halved"), [(CLASSES, True), (np.digitize(Y, [-0.5, 0.5]), False)])
def test_a_classifier_is_scored_by_the_brier_score_if_it_has_probabilities(y, halved):
    found, fitted = held_out_score(LogisticRegression(), y)
    errors = fitted.predict_proba(X[80:]) - (y[80:, np.newaxis] == fitted.classes_)
    assert -found == pytest.approx((errors**2).sum(axis=1).mean() / (1 + halved))
    found, fitted = held_out_score(RidgeClassifier(), y)
    assert found == pytest.approx(fitted.score(X[80:], y[80:]))


def test_the_default_score_counts_every_held_out_row_alike():
    folds = [(ROWS[:50], ROWS[50:52]), (ROWS[:50], ROWS[52:])]
    search = TargetSearchCV(DummyRegressor(), {}, cv=folds).fit(X, Y)
    assert -search.best_score_ == pytest.approx(np.mean((Y[50:] - Y[:50].mean()) ** 2))


def test_labels_that_are_mostly_near_zero_do_not_make_the_constant_win():
    x = np.r_[np.linspace(0, 0.01, 37), 5, 6, 7]
    y = x + np.random.default_rng(0).normal(size=40) * np.where(x > 1, 0.1, 1e-4) - 0.005 * np.sign(x - 0.005)
    search = TargetSearchCV(Ridge(fit_intercept=False), {"alpha": [1e9, 1e-3]})
    assert search.fit(x[:, np.newaxis], y).best_params_ == {"alpha": 1e-3}


class Remembers(RegressorMixin, TransferEstimator):
    def fit_sample(self, sample):
        self.sample_ = sample

    def predict(self, X):
        return np.zeros(len(X))


def folds_of(cv=3, **arguments):
    """Return each fold's training sample and test rows. X holds the row numbers."""
    folds = []

    def score(model, X, y, sample_weight=None):
        folds.append((model.sample_, X[:, 0]))
        return 0.0

    TargetSearchCV(Remembers(), {}, cv=cv, scoring=score).fit(
        ROWS[:, None], Y, sample_domain=DOMAIN, **arguments
    )
    assert len(folds) == 3
    return folds


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_folds_test_the_target_and_cut_all_that_is_known_of_a_row(cv):
    weights, groups = ROWS % 5, ROWS % 45 // 3
    folds = folds_of(cv, sample_weight=weights, groups=groups, side={"row": list(ROWS)})
    assert sorted(np.concatenate([test for _, test in folds])) == [row for row in ROWS[60:] if row % 5]
    for train, test in folds:
        rows = train.X[:, 0]
        assert set(groups[rows]).isdisjoint(groups[test])
        assert train.side["row"].tolist() == rows.tolist()
        assert train.mass.tolist() == weights[rows].tolist()


def test_with_time_a_fold_is_later_than_its_labelled_rows():
    for train, test in folds_of(time=-ROWS):
        assert train.features("target").min() > test.max()


def test_weights_count_in_the_scores():
    weights, (train, test) = 1.0 + ROWS % 4, (ROWS[:80], ROWS[80:])
    search = TargetSearchCV(Ridge(), {}, cv=[(train, test)], scoring="neg_mean_squared_error")
    search.fit(X, Y, weights, DOMAIN)
    predicted = Ridge().fit(X[train], Y[train], weights[train]).predict(X[test])
    assert -search.best_score_ == pytest.approx(
        mean_squared_error(Y[test], predicted, sample_weight=weights[test])
    )


@pytest.mark.parametrize("scoring", ["neg_max_error", lambda model, X, y: 0.0])
def test_a_scorer_that_would_drop_the_weights_is_refused(scoring):
    with pytest.raises(wk.WeightkitError, match="takes no sample_weight"):
        regressor(scoring=scoring).fit(X, Y, 1.0 + ROWS % 4, DOMAIN)


def test_the_best_model_reports_on_every_row_under_the_users_names():
    inner = wk.BoostingRegressor("pooled", target_domain="new")
    for search in (regressor(target_domain="new"), TargetSearchCV(inner, ALPHAS)):
        search.fit(X, Y, ROWS % 3, NAMES)
        assert search.best_params_ == {"estimator__alpha": 1.0}
        assert search.domain_shares_.columns.tolist() == ["new", "old"]
        np.testing.assert_array_equal(search.row_relevance_ > 0, ROWS % 3 > 0)
        assert {each.target_domain for each in search.baselines().values()} == {"new"}


def test_an_estimator_that_cannot_be_told_the_targets_name_is_given_signs():
    search = TargetSearchCV(Remembers(), {}, target_domain="new").fit(X, Y, sample_domain=NAMES)
    assert search.best_estimator_.sample_.domains.codes.tolist() == DOMAIN.tolist()


def test_it_has_the_methods_and_tags_of_its_estimator():
    assert is_classifier(classifier())
    assert not is_classifier(regressor())
    assert not any(hasattr(regressor(), name) for name in ("predict_proba", "predict_interval", "scheme_"))
    assert not hasattr(TargetSearchCV(Ridge(), {}), "baselines")
    model = make_pipeline(StandardScaler(), wk.AutoTransferRegressor(["pooled"], n_folds=2))
    search = TargetSearchCV(model, {}, cv=2).fit(X, Y, sample_domain=DOMAIN)
    scale, best = search.best_estimator_
    np.testing.assert_array_equal(
        search.predict_interval(X, 0.5), best.predict_interval(scale.transform(X), 0.5)
    )


def test_few_target_rows_make_fewer_folds_and_one_is_refused():
    search = regressor(cv=5).fit(X[:63], Y[:63], sample_domain=DOMAIN[:63])
    assert (search.n_splits_, search.best_params_) == (3, {"estimator__alpha": 1.0})
    with pytest.raises(wk.WeightkitError, match="two target rows"):
        search.fit(X[:61], Y[:61], sample_domain=DOMAIN[:61])


def test_a_rare_class_spoils_no_score():
    y = np.where((Y > 0) & (DOMAIN == 0), "rare", "usual")
    y[60 + np.argsort(Y[60:])[-2:]] = "rare"
    assert np.isfinite(classifier(scoring="neg_log_loss").fit(X, y, sample_domain=DOMAIN).best_score_)
    search = classifier(scoring="f1").fit(X, y, sample_domain=DOMAIN)
    assert search.score(X[:60], y[:60]) == f1_score(y[:60], search.predict(X[:60]), pos_label="rare")
    with pytest.warns(wk.TransferWarning, match="on 1 of the 3 folds"):
        assert classifier(scoring="roc_auc").fit(X, y, sample_domain=DOMAIN).best_score_ > 0.8
    with pytest.raises(wk.WeightkitError, match="No candidate has a score"):
        classifier(scoring="roc_auc", cv=30).fit(X, y, sample_domain=DOMAIN)


def test_a_candidate_that_fails_loses_and_if_all_do_the_cause_is_raised():
    search = TargetSearchCV(wk.BoostingRegressor("pooled"), {"n_estimators": [0, 1]}, cv=2)
    with pytest.warns(wk.TransferWarning, match="1 of 2 candidates failed.*n_estimators"):
        assert search.fit(X, Y, sample_domain=DOMAIN).best_params_ == {"n_estimators": 1}
    with pytest.raises(wk.WeightkitError, match=r"^n_estimators"):
        search.set_params(param_grid={"n_estimators": [0]}).fit(X, Y, sample_domain=DOMAIN)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cv": 1}, "cv, the number of folds"),
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"estimator": "gapboost"}, "estimator must be an instance"),
        ({"param_grid": {"depth": [1]}}, "depth"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        classifier().set_params(**settings).fit(X, CLASSES, sample_domain=DOMAIN)


def test_it_works_in_a_pipeline_and_in_cross_validation_with_routing_on_or_off():
    pipeline, cv = make_pipeline(StandardScaler(), regressor()), TargetKFold(DOMAIN, 2)
    off = cross_val_score(pipeline, X, Y, cv=cv, params={"targetsearchcv__sample_domain": DOMAIN})
    with sklearn.config_context(enable_metadata_routing=True):
        on = cross_val_score(pipeline, X, Y, cv=cv, params={"sample_domain": DOMAIN})
    assert on.tolist() == off.tolist()
    assert on.min() > 0.5


def test_in_a_study_it_scores_as_the_candidate_that_it_picks():
    models = {"tuned": regressor(), "best": wk.BoostingRegressor("pooled")}
    study = wk.compare(models, X, Y, sample_domain=NAMES, target_domain="new", repeats=2)
    scores = study.scores.groupby("method")["score"].apply(list)
    assert scores["tuned"] == scores["best"]
    assert len(scores) == 5


def test_a_study_names_it_as_the_cure_for_a_search_of_all_the_rows():
    search = GridSearchCV(wk.BoostingRegressor("pooled"), ALPHAS, cv=TargetKFold(DOMAIN))
    with pytest.raises(wk.WeightkitError, match="TargetSearchCV"):
        wk.compare({"tuned": make_pipeline(search)}, X, Y, sample_domain=DOMAIN)


def test_it_is_a_candidate_of_an_automatic_estimator():
    auto = wk.AutoTransferRegressor({"tuned": regressor()}, n_folds=2, target_domain="new")
    assert auto.fit(X, Y, sample_domain=NAMES).report_.candidate_weights["tuned"] > 0


def test_it_takes_a_raw_table_and_opens_from_a_model_file_without_trust(tmp_path):
    sample_table().to_csv(tmp_path / "t.csv", index=False)
    table = read_table(tmp_path / "t.csv", label="ill", domain="site", target="new")
    pipeline = make_pipeline(TableEncoder(), wk.BoostingClassifier("pooled"))
    grid = {
        "boostingclassifier__estimator__C": np.array([0.1, 1]),
        "boostingclassifier__n_estimators": range(1, 2),
    }
    model = wk.TableModel(TargetSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss")).fit(table)
    wk.save_model(model, tmp_path / "m.skops")
    loaded = wk.load_model(tmp_path / "m.skops")
    np.testing.assert_array_equal(loaded.predict_proba(tmp_path / "t.csv"), model.predict_proba(table.X))
    assert len(pd.DataFrame(loaded.estimator_.cv_results_)) == 2
    assert clone(loaded.estimator_).cv == 2


def test_it_shows_the_rule_states_of_the_best():
    data = wk.datasets.make_shift(40, 20, random_state=0)
    search = wk.TargetSearchCV(wk.BoostingClassifier(keep_weights=True), {"n_estimators": [2]}, cv=2)
    search.fit(data.X, data.y, sample_domain=data.sample_domain)
    assert list(search.rule_states_) == list(search.scheme_.rules)


@pytest.mark.parametrize("weights", [None, 1 + ROWS % 3])
def test_a_scorer_gets_the_side_columns_of_the_rows_that_it_scores(weights):
    scored = []

    def by_side(model, X, y, side, sample_weight=None):
        assert side["truth"].tolist() == y.tolist()
        scored.extend(side["row"].tolist())
        return -mean_squared_error(side["truth"], model.predict(X), sample_weight=sample_weight)

    side = {"row": ROWS, "truth": Y}
    search = regressor(scoring=by_side).fit(X, Y, weights, DOMAIN, side=side)
    assert sorted(scored) == sorted(2 * ROWS[DOMAIN < 0].tolist())
    expected = regressor(scoring="neg_mean_squared_error").fit(X, Y, weights, DOMAIN)
    assert search.cv_results_["mean_test_score"] == pytest.approx(expected.cv_results_["mean_test_score"])
    assert search.score(X, Y, side=side) == pytest.approx(expected.score(X, Y))
    with pytest.raises(ValueError, match="reads side columns, and there are none"):
        search.score(X, Y)
    with pytest.raises(ValueError, match="reads side columns, and there are none"):
        search.fit(X, Y, weights, DOMAIN)
