import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.data import fit, make
from weightkit import WeightkitError
from weightkit.diagnostics import rank_sources, suggest_labels, trusted_rows


@pytest.mark.parametrize("n_classes", [2, 0])
def test_sources_are_ranked_under_their_own_names(n_classes):
    X, y, domain = make(0, 450, 30, n_classes=n_classes, n_sources=3, turn=0)
    y = np.select([domain == 0, domain == 1], [1 - y, np.random.default_rng(0).permutation(y)], y)
    ranking = rank_sources(X, y, sample_domain=np.array(["flipped", "shuffled", "good", "target"])[domain])
    assert ranking.index.tolist() == ["good", "shuffled", "flipped"]
    assert ranking.loc["flipped", "low"] > 1
    assert (ranking["n_rows"] == 150).all()


def test_ranking_needs_target_rows_that_the_learner_can_fit():
    X, y, domain = make(0, 40, 5)
    with pytest.raises(WeightkitError, match="at least 5"):
        rank_sources(X[:-1], y[:-1], sample_domain=domain[:-1])
    with pytest.raises(ValueError, match="n_neighbors"):
        rank_sources(X, y, sample_domain=domain, estimator=KNeighborsClassifier())


@pytest.mark.parametrize(("scheme", "n_classes"), [("pooled", 2), ("tradaboost", 2), ("tradaboost_r2", 0)])
def test_mislabelled_rows_are_the_least_trusted(scheme, n_classes):
    data = make(0, 200, 30, n_classes=n_classes, noise=0.1, turn=0)
    data.y[:10] = 1 - data.y[:10] if n_classes else data.y[:10] + 8
    rows = trusted_rows(fit(scheme, data), data.X, data.y, sample_domain=data.domain)
    assert sorted(rows.index) == list(range(200))
    assert (rows.tail(15).index < 10).sum() >= 8
    assert not (rows.head(100).index < 10).any()


def test_suggestions_are_near_the_boundary_and_rank_every_row_once():
    X, y, _ = make(0, 0, 400, noise=0.2)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    order, margins = suggest_labels(model, X), np.abs(model.decision_function(X))
    assert sorted(order) == list(range(400))
    assert margins[order[:10]].mean() < margins.mean() / 2
    assert suggest_labels(model, X, 10).tolist() == order[:10].tolist()


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, lambda X: np.tile(X, 40)])
def test_suggestions_cover_distinct_clusters(container):
    cluster = np.repeat([0, 1, 2], 30)
    X = container(np.eye(3)[cluster])
    assert sorted(cluster[suggest_labels(Ridge().fit(X, cluster), X, 3)]) == [0, 1, 2]


def test_rows_that_are_not_numbers_need_features():
    model, texts = Ridge().fit(np.eye(3), [1, 2, 3]), ["a", "b", "c"]
    with pytest.raises(WeightkitError, match="features="):
        suggest_labels(model, texts)
    with pytest.raises(WeightkitError, match="same rows"):
        suggest_labels(model, texts, features=np.eye(2))
    assert len(suggest_labels(model, texts, 2, features=np.eye(3))) == 2
