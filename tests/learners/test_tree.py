"""The LightGBM tree as a regressor of its own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import weightkit as wk
from tests.data import fit, make
from weightkit.learners import Tree


@parametrize_with_checks([Tree(min_leaf_weight=1)])
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


def test_it_is_scikit_learns_best_first_tree_while_the_bins_suffice():
    data, weights = make(n_classes=0), np.random.default_rng(0).uniform(0.5, 2, 105)
    ours = Tree(6, min_leaf_weight=0.1, max_bins=255).fit(data.X, data.y, weights)
    theirs = DecisionTreeRegressor(max_leaf_nodes=6).fit(data.X, data.y, weights)
    assert_allclose(ours.predict(data.X), theirs.predict(data.X), atol=1e-5)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)


def test_it_serves_members_that_vote():
    data = make(n_classes=0, noise=0.1, turn=0.1)
    assert fit("gapboost_r", data, "tree").score(data.X, data.y) > 0.7


@pytest.mark.parametrize("setting", ["max_leaves", "min_leaf_weight", "l2", "max_bins", "max_features"])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(wk.core.SchemeError, match=setting):
        Tree(**{setting: -1}).fit([[0], [1]], [0, 1])
