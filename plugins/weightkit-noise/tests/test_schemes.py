"""What the rules do in gradient boosting, at their defaults."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

import weightkit as wk

RULES = {each.name: each.factory() for each in wk.Registry().components("rule") if each.plugin == "noise"}
DOMAIN = np.repeat([0, -1], [1500, 200])


def auc(wrong, estimator, name, X, y):
    """Return how well the source's mean weights tell its right labels from the wrong ones."""
    model = estimator(f"gradient_{name}", keep_weights=True, random_state=0).fit(X, y, sample_domain=DOMAIN)
    return roc_auc_score(~wrong, model.sample_weights_.mean(axis=0)[:1500])


def test_all_eight_are_registered():
    assert len(RULES) == 8


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_weights_tell_flipped_labels_from_clean_ones(name, n_classes):
    X, y = make_classification(1700, 10, n_informative=5, n_classes=n_classes, flip_y=0, random_state=11)
    random = np.random.default_rng(0)
    wrong = random.random(1500) < 0.25
    y[:1500] = (y[:1500] + wrong * random.integers(1, n_classes, 1500)) % n_classes
    assert auc(wrong, wk.GradientTransferClassifier, name, X, y) > 0.7


@pytest.mark.parametrize("name", [name for name, rule in RULES.items() if "regression" in rule.tasks])
def test_the_weights_tell_shuffled_numbers_from_clean_ones(name):
    random = np.random.default_rng(0)
    X, wrong = random.normal(size=(1700, 4)), random.random(1500) < 0.25
    y = X[:, 0] + X[:, 1] ** 2 + 0.2 * random.normal(size=1700)
    y[:1500][wrong] = random.permutation(y[:1500][wrong])
    assert auc(wrong, wk.GradientTransferRegressor, name, X, y) > 0.65


@pytest.mark.parametrize("name", ["knn_shapley", "target_alignment"])
def test_a_rule_that_reads_the_features_says_so_when_a_loop_has_none(name):
    with pytest.raises(wk.core.DataError, match="reads the features"):
        wk.Reweighter(f"gradient_{name}", None, [0, 1, 0], sample_domain=[0, 0, -1], n_rounds=2).update(
            np.full((3, 2), 0.5)
        )
