import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import weightkit as wk
from tests.data import Data, fit, flipped, make
from tests.estimators.auto.helpers import auto, linear, quietly, wide, with_source_labels


@pytest.mark.parametrize("n_classes", [2, 0])
def test_a_faithful_source_helps_and_a_flipped_one_hurts(n_classes):
    data = wide(0, n_classes)
    good, bad = (auto(each, n_folds=3).report_ for each in (data, with_source_labels(data, lambda y: 1 - y)))
    assert (good.verdict, bad.verdict) == ("helps", "hurts")
    assert good.loss_ratio.low < good.loss_ratio.estimate < good.loss_ratio.high < 1 < bad.pooled_ratio.low
    assert good.source_weights[0] > 0.5 > 0.2 > bad.source_weights[0]
    assert str(good).startswith("The source helps. On 30 target rows")
    assert "\n\n" not in str(bad)


@pytest.mark.parametrize("n_classes", [2, 0])
def test_a_useless_source_is_seldom_called_helpful_and_a_flipped_one_never(n_classes):
    def verdicts(change):
        return [
            linear(with_source_labels(wide(seed, n_classes), change), n_folds=3).report_.verdict
            for seed in range(4)
        ]

    assert verdicts(np.random.default_rng(0).permutation).count("helps") == 0
    assert "helps" not in verdicts(lambda y: 1 - y)


def test_a_flipped_source_costs_little():
    data, unseen = flipped(0, 200, 60), flipped(1, 0, 2000)[:2]
    alone = fit("target_only", data).score(*unseen)
    assert linear(data).score(*unseen) > alone - 0.02
    assert auto(data).score(*unseen) > alone - 0.02


@pytest.mark.parametrize("n_classes", [2, 0])
def test_a_good_source_outweighs_a_flipped_one(n_classes):
    X, y, domain = make(0, 400, 20, n_classes=n_classes, n_sources=2, turn=0, noise=0.5)
    report = auto(
        Data(X, np.where(domain == 1, 1 - y, y), np.array(["good", "bad", "target"])[domain])
    ).report_
    assert report.source_weights["good"] > 3 * report.source_weights["bad"]
    assert report.target_weight + sum(report.source_weights.values()) == pytest.approx(1)
    assert "'good'" in str(report)


def test_the_model_is_the_reported_average_of_its_candidates():
    data = make(n_classes=0)
    model = auto(data, ["gapboost_r", wk.schemes.balanced()], n_estimators=6)
    weights = model.report_.candidate_weights
    assert list(weights) == ["target_only", "gapboost_r", "candidate 2"]
    assert sum(weights.values()) == pytest.approx(1)
    alone = [(weights[name], fit(each.estimator, data)) for name, each in model.candidates_.items()]
    assert_allclose(model.predict(data.X), sum(weight * one.predict(data.X) for weight, one in alone))
    assert_allclose(model.row_relevance_, sum(weight * one.row_relevance_ for weight, one in alone))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(data.X), model.predict(data.X))


def test_results_do_not_depend_on_n_jobs():
    data = make()
    parallel, serial = (auto(data, n_folds=2, n_jobs=n_jobs).predict_proba(data.X) for n_jobs in (2, None))
    assert_allclose(parallel, serial, atol=1e-9)


@pytest.mark.parametrize("learner", [SVC(), DecisionTreeClassifier(max_depth=3), KNeighborsClassifier()])
def test_any_learner_and_penalties_only_where_there_is_one(learner):
    data = make(turn=0, noise=0.3)
    model = auto(data._replace(X=pd.DataFrame(data.X)), estimator=learner, n_folds=2)
    assert model.score(pd.DataFrame(data.X), data.y) > 0.8
    assert any("penalty" in name for name in model.candidates_) == isinstance(learner, SVC)


def test_penalties_follow_the_scale_of_the_rows():
    data = make()
    assert "pooled, penalty x100" in linear(data, n_folds=2).candidates_
    assert (
        "pooled, penalty x0.01"
        in auto(data._replace(X=sparse.csr_matrix(normalize(data.X))), n_folds=2).candidates_
    )


def test_lists_of_tokens_reach_the_learner():
    rows = [["good", "x"], ["bad", "x"]]
    data = Data(rows * 10, np.array(["up", "down"] * 10), np.repeat([0, -1], [14, 6]))
    model = auto(
        data, ["pooled"], make_pipeline(CountVectorizer(analyzer=list.copy), LogisticRegression()), n_folds=2
    )
    assert model.predict(rows).tolist() == ["up", "down"]
    assert model.feature_importances_.tolist() == [1, 0]


@pytest.mark.usefixtures("small_defaults")
def test_text_reaches_the_learner():
    texts, y = ["good thing", "bad thing", "good stuff", "bad stuff"] * 10, np.array(["up", "down"] * 20)
    model = auto(
        Data(texts, y, np.repeat([0, -1], [30, 10])),
        estimator=make_pipeline(CountVectorizer(), LogisticRegression()),
        n_folds=2,
    )
    assert model.predict(["good", "bad"]).tolist() == ["up", "down"]


@quietly
@pytest.mark.parametrize(("n_target", "n_classes"), [(1, 2), (1, 0), (2, 3), (4, 0)])
def test_a_handful_of_target_rows(n_target, n_classes):
    data = make(0, 100, n_target, n_classes=n_classes, turn=0, noise=0.2)
    model = auto(data, n_folds=2)
    assert model.report_.verdict == "cannot tell"
    assert f"(there are {n_target})" in " ".join(str(model.report_).split())
    assert model.score(data.X, data.y) > 0.45


def test_candidates_that_the_learner_cannot_fit_are_named():
    data = make(0, 60, 5)
    with pytest.warns(wk.TransferWarning, match="Left out 'target_only'.*n_neighbors"):
        model = auto(data, estimator=KNeighborsClassifier())
    assert model.report_.candidate_weights["target_only"] == 0
    with pytest.raises(ValueError, match="NaN"):
        auto(data._replace(X=data.X * np.nan))


def test_without_a_source_a_given_learner_is_fitted_plainly():
    data = make()._replace(domain=None)
    with pytest.warns(wk.TransferWarning, match="Pass sample_domain"):
        model = linear(data)
    assert_allclose(
        model.predict_proba(data.X), wk.learners.Logistic().fit(data.X, data.y).predict_proba(data.X)
    )
    assert "there was none" in str(model.report_)


@pytest.mark.usefixtures("small_defaults")
def test_a_constant_y_and_rows_of_weight_zero():
    data = make(n_classes=0)
    assert_allclose(auto(data._replace(y=np.full(105, 2.5)), n_folds=2).predict(data.X), 2.5)
    present = np.arange(105) % 7 > 0
    without = auto(Data(*(column[present] for column in data)), n_folds=2)
    assert_array_equal(auto(data, sample_weight=present, n_folds=2).predict(data.X), without.predict(data.X))


@pytest.mark.parametrize(
    ("candidates", "message"),
    [
        ("gapboost", "Wrap it in a list"),
        ([wk.schemes.gapboost], "Call it first"),
        (["clip"], "is a rule, not a candidate"),
        (["ridge"], "does not suit classification"),
        (["gapboost_r"], "Use the scheme 'gapboost'"),
        ({"target_only": "pooled"}, "Rename"),
        ([wk.Scheme(vote=type("Negative", (), {"cast": lambda *_: -1})())], "Negative cast -1"),
    ],
)
def test_bad_candidates_are_refused(candidates, message):
    with pytest.raises(wk.WeightkitError, match=message):
        auto(make(), candidates)
