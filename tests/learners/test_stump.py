import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

import weightkit as wk
from tests.data import make
from weightkit.learners import Stump


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(("n_rows", "decimals"), [(200, 6), (9000, 1), (2000, 0)])
def test_it_is_the_depth_one_tree_where_bins_allow(container, n_classes, n_rows, decimals):
    X, y, _ = make(0, n_rows, n_classes=n_classes)
    X, rng = X.round(decimals), np.random.default_rng(0)
    weights = rng.exponential(size=len(y)) * (rng.random(len(y)) < 0.8)
    ours, tree = Stump().fit(container(X), y, weights), DecisionTreeClassifier(max_depth=1).fit(X, y, weights)
    assert (ours.feature_, ours.threshold_) == (tree.tree_.feature[0], tree.tree_.threshold[0])
    np.testing.assert_allclose(ours.predict_proba(container(X)), tree.predict_proba(X), atol=1e-12)


def test_many_values_are_split_at_the_nearest_quantile():
    X = np.random.default_rng(0).lognormal(sigma=3, size=(20_000, 2))
    y = X[:, 1] > 2
    model = Stump().fit(X, y)
    assert model.score(X, y) > 0.998
    assert model.probabilities_[0, 1] == pytest.approx(y[X[:, 1] <= model.threshold_].mean())


def test_a_class_without_weight_is_kept_and_moves_no_threshold():
    model = Stump().fit([[0], [1], [4]], ["a", "b", "c"], [1, 0, 1])
    assert model.threshold_ == 2
    assert model.probabilities_.tolist() == [[1, 0, 0], [0, 0, 1]]


def test_constant_columns_give_the_weighted_majority():
    model = Stump().fit(np.zeros((3, 2)), [0, 0, 1], [1, 1, 6])
    assert model.predict_proba([[-5, 5], [5, -5]]).tolist() == [[0.25, 0.75]] * 2


def test_of_equal_splits_the_first_is_taken():
    X, y, _ = make()
    assert Stump().fit(np.tile(X, 3), y).feature_ == Stump().fit(X, y).feature_


def test_boosted_stumps_are_scikit_learns_adaboost():
    X, y, _ = make(0, 300)
    ours = wk.BoostingClassifier("adaboost", Stump(), n_estimators=15).fit(X, y)
    theirs = AdaBoostClassifier(n_estimators=15, random_state=0).fit(X, y)
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
