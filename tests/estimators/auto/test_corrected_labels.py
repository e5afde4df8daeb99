"""The automatic estimators given ``first_label``, with rows checked at random or for their doubt."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import weightkit as wk
from weightkit.core.validation import read_sample
from weightkit.estimators.auto import corrected_labels, cross_validation, defaults, first_labels
from weightkit.estimators.auto.corrected_labels import KIND
from weightkit.labels import Evidence, label_posterior

N_ROWS = 1000


@pytest.fixture(autouse=True)
def few_trees(small_defaults, monkeypatch):
    monkeypatch.setattr(corrected_labels, "boosted_trees", defaults.boosted_trees)
    monkeypatch.setattr(first_labels, "boosted_trees", defaults.boosted_trees)


class Cheap:
    """Rows whose first labels come from three annotators, of whom one is careless."""

    def __init__(self, regression=False, seed=0, n_rows=N_ROWS):
        rng = np.random.default_rng(seed)
        self.regression = regression
        self.X = rng.normal(size=(n_rows, 3))
        annotator = rng.choice(["careful", "steady", "careless"], n_rows)
        self.is_wrong = (annotator == "careless") & (rng.random(n_rows) < 0.5)
        if regression:
            self.expected = 2 * self.X[:, 0]
            self.truth = self.expected + 0.5 * rng.normal(size=n_rows)
            self.first = self.truth + self.is_wrong * rng.normal(2, 2, n_rows)
        else:
            self.expected = expit(3 * self.X[:, 0])
            self.truth = (rng.random(n_rows) < self.expected).astype(int)
            self.first = self.truth ^ self.is_wrong
        self.side = {"first_label": self.first, "annotator": annotator}

    def fit(self, is_checked, X=None, side=None, **params):
        kind = wk.AutoTransferRegressor if self.regression else wk.AutoTransferClassifier
        return kind(**{"n_folds": 2, "random_state": 0} | params).fit(
            self.X if X is None else X,
            np.where(is_checked, self.truth, self.first),
            sample_domain=np.where(is_checked, "target", "source"),
            side=self.side if side is None else side,
        )

    def with_most_doubted(self, is_checked, n):
        checked = pd.Series(self.truth).where(is_checked)
        found = wk.audit(
            self.X, self.first, checked=checked, annotator=self.side["annotator"], random_state=1
        )
        doubted = found.rows["doubt"][~is_checked].nlargest(n).index
        return is_checked | np.isin(np.arange(len(self.X)), doubted)


def first_rows(n, n_rows=N_ROWS):
    return np.arange(n_rows) < n


@pytest.mark.parametrize("regression", [False, True])
def test_models_of_the_corrected_labels_join_the_average(regression):
    data, is_checked = Cheap(regression), first_rows(60)
    model = data.fit(is_checked)
    assert model.report_.kind_weights[KIND] > 0.2
    assert not model.report_.obstacle
    assert roc_auc_score(data.is_wrong[~is_checked], -model.row_relevance_[~is_checked]) > 0.8
    assert model.row_relevance_[is_checked].sum() == pytest.approx(model.report_.target_weight)
    assert b"careless" not in pickle.dumps(model)


@pytest.mark.parametrize("regression", [False, True])
def test_models_of_the_corrected_labels_can_be_passed_back_in(regression):
    data, is_checked = Cheap(regression, n_rows=300), first_rows(60, 300)
    averaging = wk.estimators.ExponentialAveraging()
    model = data.fit(is_checked, averaging=averaging)
    again = data.fit(is_checked, averaging=averaging, candidates=model.candidates_)
    assert again.report_.kind_weights[KIND] > 0
    assert again.report_.candidate_weights == pytest.approx(model.report_.candidate_weights)
    np.testing.assert_allclose(again.predict(data.X), model.predict(data.X))


def test_nothing_changes_without_a_checked_rows_first_label():
    data, is_checked = Cheap(n_rows=200), first_rows(40, 200)
    plain = data.fit(is_checked, side={})
    unpaired = data.fit(
        is_checked, side=data.side | {"first_label": np.where(is_checked, np.nan, data.first)}
    )
    assert KIND not in plain.report_.kind_weights
    np.testing.assert_array_equal(unpaired.predict_proba(data.X), plain.predict_proba(data.X))
    with pytest.raises(wk.core.DataError, match=r"'mine' learns from corrected labels.*first_label"):
        data.fit(is_checked, side={}, extra_candidates={"mine": wk.Candidate("pooled", rows="corrected")})


def test_a_held_out_rows_true_label_does_not_inform_its_fold(monkeypatch):
    data, is_checked = Cheap(n_rows=300), first_rows(60, 300)
    test = np.arange(20)
    folds = [(np.setdiff1d(np.arange(300), test), test)]
    seen, gathered = [], []
    predict_fold, gather = cross_validation._predict_fold, corrected_labels.gather_evidence

    def spy(candidate, *args):
        outcome = predict_fold(candidate, *args)
        seen.extend([outcome.plain] if candidate.rows == "corrected" else [])
        return outcome

    monkeypatch.setattr(cross_validation, "_predict_fold", spy)
    monkeypatch.setattr(
        corrected_labels, "gather_evidence", lambda *args: gathered.append(1) or gather(*args)
    )
    before = data.fit(is_checked, estimator="logistic", cv=folds)
    data.truth[test] = 1 - data.truth[test]
    after = data.fit(is_checked, estimator="logistic", cv=folds)
    np.testing.assert_array_equal(*seen)
    assert not np.allclose(before.row_relevance_, after.row_relevance_)
    assert len(gathered) == 2


@pytest.mark.parametrize("form", ["sparse", "text", "learner without weights"])
def test_it_takes_any_table_and_any_learner(form):
    data, is_checked = Cheap(n_rows=300), first_rows(50, 300)
    rng = np.random.default_rng(0)
    filler = [" ".join(f"word{n}" for n in rng.integers(200, size=8)) for _ in data.X]
    words = np.where(data.X[:, 0] > 0, "good ", "bad ").astype(object) + filler
    X = {"sparse": sparse.csr_matrix(data.X), "text": pd.DataFrame({"text": words})}.get(form, data.X)
    model = data.fit(is_checked, X, estimator=KNeighborsClassifier(15) if X is data.X else None)
    assert model.report_.kind_weights[KIND] > 0
    assert model.score(X, data.truth) > 0.7


def test_labels_that_are_all_reversed_still_teach():
    data, is_checked = Cheap(), first_rows(40)
    data.first[:] = 1 - data.truth
    model = data.fit(is_checked)
    assert model.report_.kind_weights[KIND] > 0.2
    assert model.score(data.X, data.truth) > 0.8


@pytest.mark.parametrize("n_random", [0, 50])
@pytest.mark.parametrize("regression", [False, True])
def test_checking_the_most_doubted_rows_misleads_no_fit(regression, n_random):
    data, unseen = Cheap(regression), Cheap(regression, seed=1)
    model = data.fit(data.with_most_doubted(first_rows(n_random), 150))
    assert model.report_.verdict == "cannot tell"
    assert "far more doubtful than the rest" in " ".join(str(model.report_).split())
    assert model.report_.kind_weights == {KIND: pytest.approx(1)}
    assert np.isnan(model.report_.loss_ratio.estimate)
    if regression:
        low, high = model.predict_interval(unseen.X).T
        # Three standard errors of a share of 90% among these rows are 0.03.
        assert 0.87 < np.mean((low <= unseen.truth) & (unseen.truth <= high)) < 0.97
        assert np.abs(model.predict(unseen.X) - unseen.expected).mean() < 0.25
    else:
        assert np.abs(model.predict_proba(unseen.X)[:, 1] - unseen.expected).mean() < 0.08


@pytest.mark.parametrize("regression", [False, True])
def test_random_checks_are_not_taken_for_doubted_ones(regression):
    data, rng = Cheap(regression, n_rows=400), np.random.default_rng(0)
    groups = np.argsort(np.argsort(np.abs(data.X[:, 0]))) // 20  # Rows of one group are alike in doubt.
    task = "regression" if regression else "classification"
    sample, _ = read_sample(data.X, data.first, groups=groups, side=data.side, task=task)
    outputs = data.expected if regression else np.c_[1 - data.expected, data.expected]
    evidence = Evidence.of(sample, outputs, data.X, 0)
    truth = data.truth if regression else np.eye(2)[data.truth]
    choices = [rng.permutation(400)[:n] for n in (1, 2, 5, 20, 50, 50, 200, 390, 400)]
    choices += [np.flatnonzero(np.isin(groups, rng.permutation(20)[:3])) for _ in range(6)]
    assert not any(label_posterior(evidence, rows, truth[rows], 0).held_out.biases for rows in choices)
