import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from weightkit.core import DataError
from weightkit.tables import TableEncoder

pytestmark = pytest.mark.filterwarnings("ignore:Column 'id' has too many different values")
both_kinds = pytest.mark.parametrize("kind", ["linear", "tree"])


def raw_frame(n=90):
    rng = np.random.default_rng(0)
    words = np.array([f"word{i}" for i in range(40)])
    frame = pd.DataFrame(
        {
            "skewed": np.exp(3 * rng.normal(size=n)),
            "tiny": 1e-200 * rng.normal(size=n),
            "constant": 1.7e12,
            "count": pd.array(rng.integers(5, size=n), dtype="Int64"),
            "flag": pd.array(rng.random(n) < 0.5, dtype="boolean"),
            "town": rng.choice(["Ayr", "Rye", "Ely"], n),
            "grade": pd.Categorical(rng.integers(3, size=n)),
            "id": [f"secret{i}" for i in range(n)],
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(10_000, size=n), "h"),
            "wait": pd.to_timedelta(rng.integers(100, size=n), "s"),
            "note": [" ".join(rng.choice(words, 6)) for _ in range(n)],
            "blank": None,
        }
    )
    frame.loc[3, ["count", "flag", "town", "grade", "when", "wait", "note"]] = None
    frame.loc[4, "skewed"] = np.inf
    return frame


@parametrize_with_checks([TableEncoder(), TableEncoder("tree")])
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


@both_kinds
def test_every_column_is_encoded_and_a_row_does_not_depend_on_the_others(kind):
    X = raw_frame()
    encoder = TableEncoder(kind).fit(X)
    output = encoder.transform(X)
    assert encoder.column_types_ == [*["number"] * 5, *["category"] * 3, "date", "number", "text", "empty"]
    assert set(encoder.feature_origins_) == set(range(X.shape[1]))
    assert output.shape[1] == len(encoder.feature_origins_) == len(set(encoder.get_feature_names_out()))
    assert np.isfinite(output).all() if kind == "linear" else not np.isinf(output).any()
    for row in range(6):
        assert_allclose(encoder.transform(X.iloc[[row]]), output[[row]], rtol=1e-12)


@both_kinds
def test_it_is_stored_without_training_rows(kind):
    X = raw_frame()
    encoder = TableEncoder(kind).fit(X)
    assert b"secret" not in pickle.dumps(encoder)
    stored = skops.io.dumps(encoder)
    loaded = skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))
    assert_array_equal(loaded.transform(X), encoder.transform(X))


@both_kinds
def test_polars_frames_and_object_arrays_give_what_pandas_gives(kind):
    columns = {
        "n": [1, None, 3, 4] * 3,
        "flag": [True, None, False, True] * 3,
        "town": ["a", "b", None, "a"] * 3,
        "day": [datetime.date(2024, 3, day) for day in range(1, 12)] + [None],
        "price": [decimal.Decimal("1.5"), None, decimal.Decimal("2.5"), decimal.Decimal("4.0")] * 3,
        "wait": [datetime.timedelta(days=day) for day in range(11)] + [None],
    }
    expected = TableEncoder(kind).fit_transform(pd.DataFrame(columns))
    polars = pl.DataFrame(columns)
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    for X in (polars, polars.cast({"town": pl.Categorical}), np.array(rows, dtype=object), rows):
        assert_allclose(TableEncoder(kind).fit_transform(X), expected)


def test_numbers_are_standardised_whatever_their_unit_and_a_constant_is_zero():
    x = np.exp(np.random.default_rng(0).normal(size=200))
    output = TableEncoder().fit_transform(np.c_[x, 1e-200 * x, 1e200 * x, np.full(200, 1.7e12), x > 4])
    assert_allclose(output[:, 1:3], output[:, [0, 0]], atol=1e-9)
    assert_allclose(output.std(axis=0), [1, 1, 1, 0, np.std(x > 4)])
    assert_allclose(output.mean(axis=0), 0, atol=1e-12)


def test_rare_and_unseen_categories_are_merged_and_the_width_is_bounded():
    X = pd.DataFrame({"c": ["a"] * 4 + ["b"] * 3 + ["rare"]})
    later = pd.DataFrame({"c": ["b", "rare", "new", None]})
    assert TableEncoder().fit(X).transform(later).tolist() == [[0, 1, 0], *[[0, 0, 1]] * 3]
    tree = TableEncoder("tree").fit(X)
    assert_array_equal(tree.transform(later).ravel(), [1, np.nan, np.nan, np.nan])
    assert tree.is_categorical_.tolist() == [True]
    assert TableEncoder(max_categories=1).fit(X).get_feature_names_out().tolist() == ["c=a", "c (other)"]


def test_a_category_is_the_same_as_an_integer_and_as_a_float():
    encoder = TableEncoder("tree").fit(pd.DataFrame({"c": pd.Categorical([1, 2] * 3)}))
    assert_array_equal(encoder.transform(pd.DataFrame({"c": [2.0, np.nan]})).ravel(), [1, np.nan])


def test_dates_are_the_same_as_strings_and_in_any_zone():
    days = pd.Series(pd.date_range("2024-03-13", periods=5))
    expected = TableEncoder("tree").fit_transform(days.to_frame())
    assert expected[0].tolist() == [19795, 73, 13, 2, 0]
    zoned = days.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for same in (days.astype(str), zoned, days.dt.to_period("D")):
        assert_array_equal(TableEncoder("tree").fit_transform(same.to_frame()), expected)


def test_a_word_can_be_learnt_from_text():
    X = raw_frame(300)[["note"]].dropna()
    y = X["note"].str.contains("word7").astype(float)
    encoded = TableEncoder().fit_transform(X)
    assert Ridge().fit(encoded[:200], y[:200]).score(encoded[200:], y[200:]) > 0.7


def test_numeric_arrays_and_sparse_matrices_are_not_copied():
    X = np.random.default_rng(0).random((20, 3), dtype=np.float32)
    assert TableEncoder("tree").fit_transform(X) is X
    matrix = sparse.csr_matrix(X)
    assert np.shares_memory(TableEncoder().fit_transform(matrix).data, matrix.data)
    matrix.data[0] = np.nan
    assert TableEncoder().fit_transform(matrix)[0, 0] == 0
    assert np.isnan(matrix.data[0])


@pytest.mark.parametrize("column", ["skewed", "when"])
def test_a_value_of_another_type_is_refused_by_its_column(column):
    X = raw_frame()
    with pytest.raises(DataError, match=f"Column '{column}' held .*soon"):
        TableEncoder().fit(X).transform(X.assign(**{column: "soon"}))


def test_only_skewed_or_heavy_tailed_columns_are_bent():
    normal = np.random.default_rng(0).normal(size=2000)
    straight, bent = TableEncoder().fit_transform(np.c_[normal, np.exp(2 * normal)]).T
    assert np.corrcoef(straight, normal)[0, 1] > 1 - 1e-6
    assert np.abs(bent).max() < 8


def test_a_rare_flag_is_not_blown_up():
    flag = 7.0 * (np.arange(500) == 0)
    assert np.ptp(TableEncoder().fit_transform(flag[:, np.newaxis])) == pytest.approx(1)


def test_an_embedding_keeps_its_proportions():
    X = np.random.default_rng(0).normal(size=(300, 60)) * np.linspace(100, 10, 60)
    gains = TableEncoder().fit_transform(X).std(axis=0) / X.std(axis=0)
    assert np.ptp(gains) < 1e-3 * gains.mean()
