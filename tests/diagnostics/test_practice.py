import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.data import booster, fit, make
from weightkit import WeightkitError
from weightkit.datasets import make_shift
from weightkit.diagnostics import (
    ensemble_bound,
    gap_by_round,
    overlapping_rows,
    rank_sources,
    suggest_labels,
)
from weightkit.estimators.protocol import fit_transfer
from weightkit.model_selection import TargetKFold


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


def patients(seed, visits=6):
    """A faithful source, and a target of 12 patients whose visits are nearly equal."""
    data = make_shift(300, 12, n_features=20, concept_shift=0.0, random_state=seed)
    patient = np.r_[np.arange(300), np.repeat(np.arange(300, 312), visits)]
    noise = 0.01 * np.random.default_rng(seed).normal(size=(len(patient), data.X.shape[1]))
    return data.X[patient] + noise, data.y[patient], data.sample_domain[patient], patient


@pytest.mark.parametrize("name", ["groups", "time"])
def test_repeated_visits_do_not_make_a_faithful_source_look_harmful(name):
    X, y, domain, patient = patients(0)
    assert rank_sources(X, y, sample_domain=domain)["low"].item() > 1
    assert rank_sources(X, y, sample_domain=domain, **{name: patient})["loss_ratio"].item() < 1


def test_the_interval_counts_copies_once():
    X, y, domain = make(0, 80, 20, n_classes=0)
    rows = np.r_[np.arange(80), np.repeat(np.arange(80, 100), 9)]
    once, repeated = (
        rank_sources(X[kept], y[kept], sample_domain=domain[kept], estimator=LinearRegression())
        for kept in (np.arange(100), rows)
    )
    assert_allclose(repeated, once)


def test_a_source_of_noise_gains_nothing_by_holding_the_target_rows():
    rng = np.random.default_rng(0)
    rows, domain = np.r_[np.arange(120), np.arange(80)], np.repeat([0, -1], [120, 80])
    X, y = rng.normal(size=(120, 60))[rows], rng.integers(2, size=120)[rows]
    assert overlapping_rows(X, y, sample_domain=domain).tolist() == list(range(80))
    assert rank_sources(X, y, sample_domain=domain, cv=KFold(4))["high"].item() > 1


@pytest.mark.parametrize("n_classes", [2, 0])
@pytest.mark.parametrize("searched", [False, True])
def test_every_diagnostic_sees_through_a_pipeline(n_classes, searched):
    X, y, domain = data = make(n_classes=n_classes)
    raw, scheme = 50 + 9 * X, "gapboost" if n_classes else "gapboost_r"
    scaled = StandardScaler().fit_transform(raw)
    model = make_pipeline(StandardScaler(copy=False), make_pipeline(booster(scheme, data, n_estimators=2)))
    model = GridSearchCV(model, {}, cv=TargetKFold(domain, 2)) if searched else model
    fit_transfer(model, raw, y, sample_domain=domain)
    bare = fit(scheme, data._replace(X=scaled), n_estimators=2)
    for function in (gap_by_round, ensemble_bound):
        piped, expected = (
            function(model, raw, y, sample_domain=domain),
            function(bare, scaled, y, sample_domain=domain),
        )
        pd.testing.assert_frame_equal(getattr(piped, "terms", piped), getattr(expected, "terms", expected))
    assert suggest_labels(model, raw, 5).tolist() == suggest_labels(bare, scaled, 5).tolist()
    assert_allclose(raw, 50 + 9 * X)
