"""A scorer that is taken apart scores as scikit-learn's does, wherever that has a score."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge

from weightkit.estimators.cached_model import CachedModel
from weightkit.estimators.scorers import MetricScorer, read_scorer

X, NOISE = np.split(np.random.default_rng(0).normal(size=(60, 4)), [3], axis=1)
NUMBERS = 10 + X[:, 0] + NOISE[:, 0]
TWO, THREE = np.digitize(NUMBERS, [10.5]), np.digitize(NUMBERS, [9.5, 10.5])


@pytest.mark.parametrize("weights", [None, np.linspace(1, 3, 60)], ids=["unweighted", "weighted"])
@pytest.mark.parametrize(
    ("scoring", "y"),
    [
        *((name, TWO) for name in ("f1", "roc_auc", "average_precision", "neg_brier_score")),
        *((name, THREE) for name in ("accuracy", "f1_macro", "neg_log_loss", "roc_auc_ovr_weighted")),
        *((name, NUMBERS) for name in ("r2", "neg_mean_absolute_error")),
        (metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="no"), np.array(["no", "yes"])[TWO]),
        (metrics.make_scorer(metrics.recall_score, labels=[0, 2], average="macro"), THREE),
        (metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False), NUMBERS),
    ],
)
def test_the_parts_of_a_scorer_give_its_score(scoring, y, weights):
    if y is NUMBERS:
        model, classes = Ridge().fit(X, y), None
    else:
        model, classes = LogisticRegression(solver="newton-cg").fit(X, y), np.unique(y)
    scorer = read_scorer(scoring, classes, y)
    assert isinstance(scorer, MetricScorer)
    if weights is not None:
        scorer = scorer.weighted(weights)
    expected = metrics.get_scorer(scoring)(model, X, y, sample_weight=weights)
    assert scorer.on_rows(CachedModel(model, X), y)(slice(None)) == pytest.approx(expected)
