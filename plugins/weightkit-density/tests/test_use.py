"""The three ways to ask for weights, and bad input."""

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from weightkit_density import KLIEP, KMM, Discriminator, RuLSIF, importance_weighted
from weightkit_density.rows import distinct

import weightkit as wk
from weightkit.core import DataError, SchemeError
from weightkit.datasets import make_shift
from weightkit.testing import parametrize_with_checks

DATA = make_shift(60, 30, n_features=3, covariate_shift=1.5, random_state=0)
SOURCE, TARGET = DATA.X[:60], DATA.X[60:]

each_ratio = pytest.mark.parametrize(
    "ratio", [Discriminator(), KMM(), KLIEP(), RuLSIF()], ids=lambda ratio: type(ratio).__name__
)


@parametrize_with_checks([Discriminator(), KMM(), KLIEP(), RuLSIF(), importance_weighted(KMM())])
def test_laws(check):
    check()


@each_ratio
def test_a_row_of_weight_three_is_three_rows_and_one_of_weight_zero_is_absent(ratio):
    rng = np.random.default_rng(0)
    in_source, in_target = rng.integers(0, 4, 60), rng.integers(0, 4, 30)
    weighted = ratio.weights(SOURCE, TARGET, source_weight=in_source, target_weight=in_target)
    rows = rng.permutation(np.repeat(np.arange(60), in_source))
    repeated = ratio.weights(SOURCE[rows], TARGET.repeat(in_target, axis=0))
    assert_allclose(weighted, np.bincount(rows, repeated, minlength=60))


@each_ratio
def test_the_columns_units_do_not_matter(ratio):
    units = np.array([1e-3, 1, 1e4])
    assert_allclose(
        ratio.weights(SOURCE * units + 7, TARGET * units + 7), ratio.weights(SOURCE, TARGET), atol=1e-9
    )


@each_ratio
@pytest.mark.parametrize("standardise", [True, False])
def test_sparse_rows_get_the_weights_of_dense_ones(ratio, standardise):
    # More rows than centres, so that the draws matter; both signs, repeats, and a row of zeros.
    X = make_shift(150, 120, n_features=3, covariate_shift=1.5, random_state=1).X.round(1)
    X[np.abs(X) < 0.6], X[0], X[1] = 0, 0, X[2]
    X[150:] *= 0.5
    ratio = attrs.evolve(ratio, standardise=standardise)
    dense = ratio.weights(X[:150], X[150:])
    assert dense.std() > 0.2
    assert_allclose(ratio.weights(sparse.csc_matrix(X[:150]), X[150:]), dense, atol=1e-6)


@each_ratio
def test_a_sparse_column_far_from_zero_loses_no_precision(ratio):
    source, target = (np.c_[X.clip(min=0), X[:, 0] + 1e7, np.full(len(X), 1.7e12)] for X in (SOURCE, TARGET))
    weights = ratio.weights(sparse.csr_array(source), sparse.csr_array(target))
    assert_allclose(weights, ratio.weights(source, target), atol=1e-6)


def test_stored_zeros_and_repeated_entries_do_not_tell_sparse_rows_apart():
    values, columns = [1.0, 0.0, 0.5, 0.5, 1.0, -2.0], [0, 1, 0, 0, 0, 1]
    _, mass, place = distinct(sparse.csr_array((values, columns, [0, 2, 4, 5, 6]), shape=(4, 2)), np.ones(4))
    assert (mass.tolist(), place.tolist()) == ([1, 3], [1, 1, 1, 0])


def test_weights_correct_a_misspecified_model():
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(500, 1)), rng.normal(1, 0.4, size=(300, 1))
    scores = [
        LinearRegression().fit(source, source[:, 0] ** 2, weights).score(target, target[:, 0] ** 2)
        for weights in (None, KMM().weights(source, target))
    ]
    assert scores[0] < 0 < 0.6 < scores[1]


def test_sample_weight_uses_labelled_and_unlabelled_target_rows():
    names = ["old"] * 60 + ["new"] * 5
    weights = KMM().sample_weight(DATA.X[:65], names, X_unlabelled=DATA.X[65:], target_domain="new")
    assert_allclose(weights, [*KMM().weights(SOURCE, TARGET), 1, 1, 1, 1, 1])


def test_the_target_share_is_the_same_alone_and_in_a_scheme():
    ratio = KMM(target_share=0.7)
    alone = ratio.sample_weight(DATA.X, DATA.sample_domain)
    model = wk.BoostingClassifier(importance_weighted(ratio), keep_weights=True)
    model.fit(DATA.X, DATA.y, sample_domain=DATA.sample_domain)
    assert alone.mean() == pytest.approx(1)
    assert alone[60:].sum() == pytest.approx(0.7 * 90)
    assert_allclose(model.sample_weights_[0] * 90, alone, atol=1e-12)


def test_with_no_source_the_start_is_uniform():
    with pytest.warns(wk.TransferWarning):
        model = wk.BoostingClassifier("density:importance_weighted").fit(DATA.X, DATA.y)
    assert_allclose(model.row_relevance_, 1 / 90)


def test_settings_survive_a_scheme_file(tmp_path):
    scheme = importance_weighted(RuLSIF(0.5, 0.1, bandwidth=2.0, standardise=False, target_share=0.5))
    wk.save_scheme(scheme, tmp_path / "scheme.toml")
    assert wk.load_scheme(tmp_path / "scheme.toml") == scheme


@each_ratio
def test_rows_that_are_all_equal_get_equal_weights(ratio):
    assert_allclose(ratio.weights(np.ones((10, 2)), np.ones((5, 2))), 1)


@pytest.mark.parametrize("ratio", [KMM(), KLIEP(), RuLSIF()], ids=repr)
def test_one_target_row_draws_the_weight_towards_it(ratio):
    weights = ratio.weights([[0.0], [1.0], [2.0]], [[2.0]])
    assert weights[0] < weights[1] < weights[2]


def test_the_discriminator_warns_that_one_row_cannot_be_held_out():
    with pytest.warns(wk.TransferWarning, match="one row only"):
        assert_allclose(Discriminator().weights(SOURCE, TARGET[:1]), 1)


def test_the_discriminator_weighs_every_row_with_fewer_target_rows_than_folds():
    weights = Discriminator(LogisticRegression(random_state=0)).weights(SOURCE, TARGET[:2])
    assert len(np.unique(weights)) == 60


def test_collapsed_weights_warn():
    source = np.linspace(0, 1, 300)[:, np.newaxis]
    with pytest.warns(wk.TransferWarning, match="of 300 source rows") as caught:
        KLIEP(bandwidth=0.005).weights(source, [[1.0]])
    assert caught[0].filename == __file__


def test_no_overlap_is_an_error():
    with pytest.raises(DataError, match="no source row near the target"):
        RuLSIF(bandwidth=0.01).weights(SOURCE, TARGET + 100)


def test_kmm_says_when_it_has_not_converged():
    with pytest.warns(wk.TransferWarning, match="did not converge"):
        KMM(penalty=1e-300, bound=1.5).weights(SOURCE, TARGET)


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ([[np.nan]], [[1.0]], "X_source.*NaN.*impute"),
        ([[1.0]], [["red"]], "X_target.*Encode"),
        ([1.0, 2.0], [[1.0]], "X_source.*2D"),
        ([[1.0]], np.empty((0, 1)), "X_target.*0 sample"),
        ([[1.0, 2.0]], [[1.0]], "have 2 and 1 columns"),
        (pd.DataFrame({"a": [1], "b": [2]}), pd.DataFrame({"b": [2], "a": [1]}), "names or order"),
    ],
)
def test_bad_rows_are_refused(source, target, message):
    with pytest.raises(DataError, match=message):
        KMM().weights(source, target)


def test_sample_weight_needs_a_source():
    with pytest.raises(DataError, match="no source rows"):
        KMM().sample_weight(TARGET, [-1] * 30)


@pytest.mark.parametrize(
    ("ratio", "setting", "value"),
    [
        (Discriminator(), "clip", 0),
        (Discriminator(), "estimator", KNeighborsClassifier()),
        (Discriminator(), "estimator", LogisticRegression),
        (KMM(), "bound", 0.5),
        (KMM(), "penalty", 0),
        (KLIEP(), "bandwidth", -1),
        (KLIEP(), "n_centres", 0),
        (RuLSIF(), "alpha", 2),
        (RuLSIF(), "target_share", 50),
    ],
)
def test_a_bad_setting_is_refused_by_name(ratio, setting, value):
    with pytest.raises(SchemeError, match=setting):
        attrs.evolve(ratio, **{setting: value})
