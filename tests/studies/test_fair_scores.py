"""Scorers that fit the labels, and verdicts that do not mislead."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import weightkit as wk
from tests.data import make
from tests.studies.helpers import DATA, NUMBERS, booster, gapboost_study, printed, run, scores_of
from weightkit.estimators.cached_model import CachedModel
from weightkit.estimators.scorers import read_scorer
from weightkit.studies.planning.scoring import jackknife_score

THREE = make(n_source=60, n_target=90, n_classes=3)
RARE = (DATA.X[:, 0] + DATA.X[:, 1] > 0.8).astype(int)
MODEL = LogisticRegression().fit(DATA.X, RARE)


def scored(model, X, y, scoring, classes=None, pos_label=None):
    scorer = read_scorer(scoring, np.unique(y if classes is None else classes), y, pos_label)
    return jackknife_score(scorer, CachedModel(model, X), y, np.arange(0), 0)[0]


@pytest.mark.parametrize("labels", [["no", "yes"], ["well", "ill"], [7, 3], [False, True]], ids=str)
def test_any_two_labels_score_as_0_and_1_do_with_the_rarer_positive(labels):
    y = np.array(labels)[RARE]
    model = LogisticRegression().fit(DATA.X, y)
    names = [
        "f1",
        "precision",
        "recall",
        "jaccard",
        "average_precision",
        "neg_brier_score",
        "neg_log_loss",
        "roc_auc",
    ]
    for scoring in (*names, metrics.make_scorer(metrics.fbeta_score, beta=2)):
        expected = metrics.get_scorer(scoring)(MODEL, DATA.X, RARE)
        assert scored(model, DATA.X, y, scoring) == pytest.approx(expected, rel=1e-4), scoring


def test_the_label_1_stays_positive_when_it_is_the_commoner():
    model = LogisticRegression().fit(DATA.X, 1 - RARE)
    assert scored(model, DATA.X, 1 - RARE, "f1") == metrics.f1_score(1 - RARE, model.predict(DATA.X))


def test_the_positive_class_is_stated_and_can_be_changed():
    words = DATA._replace(y=np.array(["well", "ill"])[RARE])
    usual, other = (
        run(wk.compare, {"ours": booster()}, words, scoring="recall", pos_label=label, repeats=1)
        for label in (None, "well")
    )
    assert "recall with 'ill' as the positive class" in printed(usual)
    assert "recall with 'well' as the positive class" in printed(other)
    coded = run(wk.compare, {"ours": booster()}, DATA._replace(y=1 - RARE), scoring="recall", repeats=1)
    assert scores_of(other, "pooled") == scores_of(coded, "pooled") != scores_of(usual, "pooled")


def test_a_scorer_keeps_the_positive_class_that_it_was_made_with():
    scorer = metrics.make_scorer(metrics.recall_score, pos_label=0)
    assert scored(MODEL, DATA.X, RARE, scorer) == scorer(MODEL, DATA.X, RARE)


def test_a_users_metric_keeps_its_own_names_and_defaults():
    def mean_chance(labels, scores, pos_label="well"):
        return scores[labels == pos_label].mean()

    y = np.array(["well", "ill"])[RARE]
    model = LogisticRegression().fit(DATA.X, y)
    scorer = metrics.make_scorer(mean_chance, response_method="predict_proba")
    assert scored(model, DATA.X, y, scorer) == scorer(model, DATA.X, y)


def test_test_rows_that_lack_a_class_are_scored():
    model, kept = LogisticRegression().fit(THREE.X, THREE.y), THREE.y != 1
    X, y = THREE.X[kept], THREE.y[kept]
    p, predicted = model.predict_proba(X), model.predict(X)
    rarer = min((0, 2), key=lambda label: (y == label).sum())
    expected = {
        "neg_log_loss": np.log(p[np.arange(len(y)), y]).mean(),
        "roc_auc_ovr": np.mean([metrics.roc_auc_score(y == label, p[:, label]) for label in (0, 2)]),
        "roc_auc_ovo": np.mean([metrics.roc_auc_score(y == label, p[:, label]) for label in (0, 2)]),
        "roc_auc": metrics.roc_auc_score(y == 2, model.decision_function(X)[:, 2]),
        "f1": metrics.f1_score(y == rarer, predicted == rarer),
        "top_k_accuracy": np.mean(p.argmin(axis=1) != y),
    }
    found = {name: scored(model, X, y, name, THREE.y) for name in expected}
    assert found == pytest.approx(expected)


def test_a_model_that_never_saw_a_class_gives_it_no_chance():
    X, y, seen = THREE.X, THREE.y, THREE.y != 0
    model = LogisticRegression().fit(X[seen], y[seen])
    p = np.c_[np.zeros(len(y)), model.predict_proba(X)]
    assert scored(model, X, y, "neg_log_loss") == pytest.approx(-metrics.log_loss(y, p))
    margins = RidgeClassifier().fit(X[seen], y[seen])
    assert scored(margins, X, y, "top_k_accuracy") == seen.mean()


def test_one_of_three_classes_is_scored_against_the_rest():
    model = LogisticRegression().fit(THREE.X, THREE.y)
    expected = metrics.f1_score(THREE.y == 2, model.predict(THREE.X) == 2)
    assert scored(model, THREE.X, THREE.y, "f1", pos_label=2) == expected


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (THREE, {"scoring": "f1"}, "two classes, and the target has 3.*f1_macro"),
        (DATA, {"scoring": "f1", "pos_label": "1"}, "not a class of y.*Choose from: 0, 1"),
        (DATA, {"scoring": lambda *_: 0, "pos_label": 1}, "make_scorer"),
    ],
)
def test_a_scorer_that_cannot_suit_the_labels_is_refused_before_any_fit(data, settings, message):
    with pytest.raises(wk.WeightkitError, match=message):
        run(wk.compare, {"ours": booster()}, data, **settings)


def test_vote_shares_are_named_when_a_scorer_reads_them_as_probabilities():
    models = {
        "hard": make_pipeline(wk.TrAdaBoostClassifier(n_estimators=1)),
        "soft": booster(),
        "sum": wk.GradientTransferClassifier("gapboost", n_estimators=2),
    }
    (caveat, *_) = run(wk.compare, models, scoring="roc_auc", repeats=1).caveats
    assert caveat.startswith("The probabilities of 'hard' are vote shares")
    assert "SoftVote" in caveat
    assert not run(wk.compare, {"hard": models["hard"]}, repeats=1).caveats


def test_the_best_model_is_the_best_score_and_a_gain_over_a_constant_proves_nothing():
    data = make(0, 300, 200, turn=0)
    trees = LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)
    study = run(wk.compare, {"trees": trees, "linear": booster()}, data, repeats=3, scoring="roc_auc")
    summary = study.summary
    assert summary.loc["trees", "gain_low"] > summary.loc["linear", "gain_high"]
    assert (study.verdict.method, summary.loc["trees", "reading"]) == ("linear", "cannot tell")
    assert "'target_only [trees]' is a constant in 3 of 3 splits" in printed(study)


class FromSource(RegressorMixin, BaseEstimator):
    """A transfer estimator from elsewhere, which names its own baselines."""

    def __init__(self, names=("target_only", "pooled", "balanced")):
        self.names = names

    def fit(self, X, y, sample_domain):
        self.model_ = wk.learners.Ridge().fit(X[sample_domain >= 0], y[sample_domain >= 0])
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def baselines(self):
        return dict.fromkeys(self.names, DummyRegressor())


def test_a_model_that_surely_gains_is_named_when_the_best_one_does_not():
    data = make(n_source=400, n_target=200, n_classes=0, turn=0, noise=0.2)
    models = {"alone": wk.BoostingRegressor("target_only"), "neighbours": KNeighborsRegressor()}
    study = run(wk.compare, models, data, repeats=4)
    assert (study.verdict.method, study.verdict.answer) == ("alone", "cannot tell")
    assert "Transfer by 'neighbours', which scores less, does help" in printed(study)


def test_an_estimators_own_baselines_are_used_and_a_constant_one_gives_no_verdict():
    study = run(wk.compare, {"theirs": FromSource()}, make(n_target=100, n_classes=0, turn=0), repeats=4)
    assert study.verdict.low > 0
    assert study.verdict.answer == "cannot tell"
    with pytest.raises(wk.WeightkitError, match="must have the keys"):
        run(wk.compare, {"theirs": FromSource(["pooled"])}, NUMBERS)


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
def test_a_score_that_a_constant_reaches_is_called_so():
    y = np.r_[DATA.y[:60], np.arange(50) % 25 == 0]
    said = printed(run(wk.compare, {"ours": booster()}, DATA._replace(y=y)))
    assert "always predicting 0, scores 0.960, the majority rate (96.0% of the target rows)" in said
    assert "Score by roc_auc" in said
    renamed = run(wk.compare, {"ours": booster()}, DATA._replace(y=y), scoring={"right": "accuracy"})
    assert "the majority rate" in printed(renamed)
    noise = NUMBERS._replace(y=np.random.default_rng(0).normal(size=110))
    said = printed(run(wk.compare, {"ours": wk.BoostingRegressor("target_only")}, noise, repeats=1))
    assert "always predicting the mean, scores 0.000" in said
    assert not gapboost_study().caveats[1:]


def test_a_baseline_that_cannot_be_fitted_is_named_with_its_cause():
    class Picky(HistGradientBoostingClassifier):
        def fit(self, X, y, sample_weight=None):
            if len(y) < 30:
                raise ValueError("too few rows for me")
            return super().fit(X, y, sample_weight)

    with pytest.warns(wk.TransferWarning, match="of target_only, said: .*too few rows for me"):
        study = run(wk.compare, {"picky": Picky(max_iter=1)}, repeats=1)
    assert "target_only could not be fitted" in printed(study)


def test_of_methods_that_tie_the_simplest_comes_first():
    study = gapboost_study()
    names = study.summary.index.tolist()
    assert names.index("error+gap+target") < names.index("all rules")
    assert all(
        names.index(name.removesuffix("+clip")) < names.index(name) for name in names if "+clip" in name
    )
    assert "+clip" not in str(study)
    idle, simple = booster(error=wk.rules.ErrorUpweight(), clip=wk.rules.Clip(1.0)), booster()
    assert run(wk.compare, {"idle": idle, "simple": simple}, repeats=1).verdict.method == "simple"


def test_pooled_trees_are_a_baseline_on_request():
    data = DATA._replace(X=pd.DataFrame(DATA.X).add_prefix("x"))
    models = {"ours": booster(), "trees": wk.GradientTransferClassifier("gradient_pooled")}
    study = run(wk.compare, models, data, pooled_trees=True, repeats=1, scoring="neg_log_loss")
    assert study.summary.loc["pooled_trees", "role"] == "baseline"
    assert scores_of(study, "pooled_trees") == scores_of(study, "trees")


@pytest.mark.parametrize("way", ["alone", "in a pipeline", "after preprocess", "in a search"])
def test_an_automatic_estimator_gains_nothing_over_its_baselines_by_scaling_the_columns(way):
    data = wk.datasets.make_shift(100, 100, regression=True, random_state=0)
    model, settings = wk.AutoTransferRegressor(n_folds=2), {}
    if way == "in a pipeline":
        model = make_pipeline(SimpleImputer(), model)
    elif way == "after preprocess":
        settings["preprocess"] = SimpleImputer()
    elif way == "in a search":
        model = wk.TargetSearchCV(model, {"n_estimators": [2]}, cv=2)
    plain, tiny = (
        wk.compare({"auto": model}, X, data.y, sample_domain=data.sample_domain, repeats=1, **settings)
        for X in (data.X, data.X / 1000)
    )
    for baseline in ("target_only", "pooled", "balanced"):
        assert scores_of(tiny, baseline) == pytest.approx(scores_of(plain, baseline), abs=1e-3)


def test_on_sparse_rows_an_automatic_estimator_shares_the_baselines_of_a_vote():
    models = {"auto": wk.AutoTransferClassifier(n_folds=2), "vote": booster()}
    study = wk.compare(models, sparse.csr_matrix(DATA.X), DATA.y, sample_domain=DATA.domain, repeats=1)
    assert set(study.summary.index) == {"auto", "vote", "target_only", "pooled", "balanced"}
