"""The estimators against the known ratio, and against their own formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import norm, spearmanr
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics.pairwise import rbf_kernel
from weightkit_density import KLIEP, KMM, Discriminator, RuLSIF, kernel
from weightkit_density.rows import FoldedRows

import weightkit as wk

each_ratio = pytest.mark.parametrize(
    "ratio", [Discriminator(), KMM(), KLIEP(), RuLSIF(alpha=0)], ids=lambda ratio: type(ratio).__name__
)


def gaussians(n_source, n_target, n_columns, mean, spread=1.0):
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(n_source, n_columns)), rng.normal(mean, spread, (n_target, n_columns))
    return source, target, np.exp((norm.logpdf(source, mean, spread) - norm.logpdf(source)).sum(axis=1))


@each_ratio
@pytest.mark.parametrize(("n_columns", "mean", "spread"), [(1, 0.5, 0.6), (2, 0.5, 1.0), (1, 0.0, 0.5)])
def test_the_ratio_of_two_gaussians_is_recovered(ratio, n_columns, mean, spread):
    source, target, truth = gaussians(1000, 2000, n_columns, mean, spread)
    weights = ratio.weights(source, target)
    assert weights.mean() == pytest.approx(1)
    assert spearmanr(weights, truth).statistic > 0.9
    assert np.abs(weights - truth).mean() < 0.6 * np.abs(1 - truth).mean()


def test_rulsif_estimates_the_relative_ratio():
    source, target, truth = gaussians(1000, 1000, 1, 1.0, 0.5)
    relative = truth / (0.5 * truth + 0.5)
    weights = RuLSIF(alpha=0.5).weights(source, target)
    assert np.abs(weights - relative / relative.mean()).mean() < 0.1
    assert np.abs(weights - truth).mean() > 0.3


@each_ratio
def test_without_a_shift_the_weights_stay_flat(ratio):
    source, target, _ = gaussians(500, 200, 5, 0.0)
    assert wk.core.effective_size(ratio.weights(source, target), np.ones(500)) > 480


@pytest.mark.parametrize("ratio", [Discriminator(), KMM(), KLIEP(), RuLSIF(alpha=0)], ids=repr)
def test_a_shift_in_a_column_of_two_values_is_seen(ratio):
    source, target = np.repeat([[0.0], [1.0]], [800, 200], axis=0), np.repeat([[0.0], [1.0]], 250, axis=0)
    assert_allclose(ratio.weights(source, target)[[0, -1]], [0.625, 2.5], rtol=0.03)


def test_kmm_solves_the_quadratic_programme():
    source, target, _ = gaussians(30, 20, 2, 0.8)
    gram, kappa = rbf_kernel(source, gamma=0.5), 30 / 20 * rbf_kernel(source, target, gamma=0.5).sum(axis=1)
    exact = minimize(
        lambda w: w @ gram @ w / 2 - kappa @ w + 0.001 * 30 / 2 * ((w - 1) ** 2).sum(),
        np.ones(30),
        method="SLSQP",
        bounds=[(0, 3)] * 30,
        constraints={"type": "eq", "fun": lambda w: w.mean() - 1},
        options={"ftol": 1e-12, "maxiter": 500},
    ).x
    assert_allclose([exact.min(), exact.max()], [0, 3], atol=1e-6)
    weights = KMM(3, 0.001, bandwidth=1, standardise=False).weights(source, target)
    assert_allclose(weights, exact, atol=5e-5)


def test_kliep_reaches_the_fixed_point_of_its_likelihood():
    source, target, _ = gaussians(50, 12, 2, 0.8)
    on_source, on_target = rbf_kernel(source, target, gamma=0.5), rbf_kernel(target, gamma=0.5)
    theta = np.ones(12)
    for _ in range(5000):
        theta *= (on_target.T / (on_target @ theta)).mean(axis=1) / on_source.mean(axis=0)
    assert_allclose(
        KLIEP(bandwidth=1, standardise=False).weights(source, target), on_source @ theta, atol=2e-5
    )


def test_rulsif_follows_its_formula():
    source, target, _ = gaussians(50, 12, 2, 0.8)
    on_source, on_target = rbf_kernel(source, target, gamma=0.5), rbf_kernel(target, gamma=0.5)
    H = 0.3 * on_target.T @ on_target / 12 + 0.7 * on_source.T @ on_source / 50
    expected = on_source @ np.linalg.solve(H + 0.01 * np.eye(12), on_target.mean(axis=0)).clip(min=0)
    weights = RuLSIF(0.3, 0.01, bandwidth=1, standardise=False).weights(source, target)
    assert_allclose(weights, expected / expected.mean())


def test_the_discriminator_clips_and_seeds_any_classifier():
    source, target, truth = gaussians(400, 400, 1, 1.5)
    ratio = Discriminator(RandomForestClassifier(20), clip=0.05)
    weights = ratio.weights(source, target)
    assert weights.max() / weights.min() == pytest.approx(19**2)
    assert weights[truth > 1].mean() > 4 * weights[truth < 1].mean()
    assert np.array_equal(weights, ratio.weights(source, target))
    assert ratio.estimator.random_state is None


class Memoriser(ClassifierMixin, BaseEstimator):
    """Gives the true probability of the target on a new row, and ½ on a row that it was fitted on."""

    def fit(self, X, y, sample_weight):
        assert sample_weight[y].sum() == pytest.approx(sample_weight[~y].sum())
        self.seen_ = X[:, 0]
        return self

    def predict_proba(self, X):
        p = np.where(np.isin(X[:, 0], self.seen_), 0.5, expit(0.5 * X[:, 0] - 0.125))
        return np.column_stack([1 - p, p])


def test_the_discriminator_gives_the_out_of_fold_odds_of_balanced_domains():
    source, target, truth = gaussians(400, 150, 1, 0.5)
    weights = Discriminator(Memoriser(), standardise=False).weights(source, target)
    assert_allclose(weights, truth / truth.mean())


@pytest.mark.parametrize("ratio", [KMM(n_centres=10), RuLSIF(alpha=0, n_centres=10, bandwidth=1.0)], ids=repr)
def test_more_rows_than_one_chunk(ratio, monkeypatch):
    source, target, truth = gaussians(20_000, 500, 1, 0.3, 0.8)
    weights = ratio.weights(source, target)
    assert np.corrcoef(weights, truth)[0, 1] > 0.9
    monkeypatch.setattr(kernel, "_CHUNK_ROWS", len(source))
    assert_allclose(weights, ratio.weights(source, target), atol=1e-7)


def test_thinning_keeps_weighted_sums_unbiased():
    rng = np.random.default_rng(0)
    X, mass = np.arange(50.0)[:, np.newaxis], np.arange(1.0, 51) ** 2
    domain = FoldedRows.split(X, mass, rng)
    assert_allclose(domain.mass, mass)
    sums = [few.mass @ few.X[:, 0] for few in (domain.thinned(10, rng) for _ in range(2000))]
    assert np.mean(sums) == pytest.approx(mass @ X[:, 0], abs=3 * np.std(sums) / np.sqrt(len(sums)))
