import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from weightkit.core.copies import find_copies

N_ROWS = 300
DOMAIN = np.repeat([0, -1], [240, 60])
ORIGINAL = np.r_[np.arange(240), np.repeat(np.arange(240, 260), 3)]
ORIGINAL[:5] = np.arange(240, 245)


def same_partition(first, second):
    return np.array_equal(pd.factorize(first)[0], pd.factorize(second)[0])


def with_gaps(X):
    return np.where(X > 1, np.nan, X)


def mixed_frame(X):
    return pd.DataFrame(
        {
            "kind": pd.Categorical(np.where(X[:, 0] > 0, "a", None)),
            "day": pd.to_datetime((X[:, 1] > 0).astype(int), unit="D"),
            "tags": [[int(value > 0)] for value in X[:, 2]],
            "size": pd.array(X[:, 3], dtype="Float64"),
        }
    )


CONTAINERS = {
    "array": np.asarray,
    "one column": lambda X: X[:, :1],
    "gaps": with_gaps,
    "images": lambda X: X.reshape(-1, 4, 5),
    "binary": lambda X: X > 0,
    "csr": lambda X: sparse.csr_array(X * (X > 0)),
    "csc": lambda X: sparse.csc_matrix(X * (X > 0)),
    "pandas": mixed_frame,
    "polars": lambda X: pl.DataFrame({"kind": np.where(X[:, 0] > 0, "a", "b"), "size": X[:, 1]}),
    "lists": lambda X: with_gaps(X).tolist(),
    "texts": lambda X: [f"order {row[0]:.9f}" for row in X],
    "series": lambda X: pd.Series([f"order {row[0]:.9f}" for row in X]),
    "dicts": lambda X: [{"size": row[0]} for row in X.tolist()],
    "ragged": lambda X: [row[: 1 + (row[0] > 0)] for row in X],
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_copies_are_found_in_every_container(container):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(N_ROWS, 20)), rng.integers(2, size=N_ROWS)
    assert same_partition(find_copies(container(X[ORIGINAL]), y[ORIGINAL], DOMAIN), ORIGINAL)
    assert same_partition(find_copies(container(X), y, DOMAIN), np.arange(N_ROWS))


def test_a_stored_zero_and_a_negative_zero_are_zero():
    X = np.random.default_rng(0).normal(size=(N_ROWS, 4))[ORIGINAL]
    X[-3:, -1] = 0.0, 0.0, 1.0
    stored = sparse.csr_array(X)
    X[-1, -1] = -0.0
    stored.data[-1] = 0.0
    for rows in (X, stored):
        assert same_partition(find_copies(rows, np.zeros(N_ROWS), DOMAIN), ORIGINAL)


def one_hot(codes):
    return np.hstack([np.eye(column.max() + 1)[column] for column in codes.T])


@pytest.mark.parametrize("encode", [np.asarray, one_hot, lambda codes: sparse.csr_array(one_hot(codes))])
@pytest.mark.parametrize(
    "levels", [[2], [8], [60], [2, 2, 2], [4, 3, 5], [50, 2], [3] * 6, [3] * 8, [2] * 12]
)
@pytest.mark.parametrize("labels", ["noisy", "continuous"])
def test_rows_that_tie_by_chance_are_not_copies(levels, encode, labels):
    rng = np.random.default_rng(1)
    codes = rng.integers(levels, size=(N_ROWS, len(levels)))
    y = codes[:, 0] / levels[0] + rng.normal(size=N_ROWS)
    copies = find_copies(encode(codes), y > 0.5 if labels == "noisy" else y, DOMAIN)
    assert same_partition(copies, np.arange(N_ROWS))


@pytest.mark.parametrize("levels", [[2], [3], [4], [12], [2, 2], [2, 3, 2]])
def test_a_few_scaled_categories_are_not_copies_even_if_they_fix_the_label(levels):
    codes = np.random.default_rng(0).integers(levels, size=(N_ROWS, len(levels)))
    X = one_hot(codes)
    copies = find_copies((X - X.mean(axis=0)) / X.std(axis=0), codes[:, 0] % 2, DOMAIN)
    assert same_partition(copies, np.arange(N_ROWS))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_distinct", "times"), [(12, 6), (5, 20)])
def test_a_few_measured_rows_are_copies_however_often_they_repeat(n_distinct, times, container):
    rows = np.repeat(np.arange(n_distinct), times)
    X = np.random.default_rng(0).normal(size=(n_distinct, 4))[rows]
    assert same_partition(find_copies(container(X), rows % 2, np.full(len(rows), -1)), rows)


def test_a_continuous_label_gives_away_copies_in_a_table_of_categories():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(N_ROWS, 2)), rng.normal(size=N_ROWS)
    assert same_partition(find_copies(X[ORIGINAL], y[ORIGINAL], DOMAIN), ORIGINAL)


def test_a_row_that_the_source_labels_differently_is_still_a_copy():
    X = np.random.default_rng(0).normal(size=(N_ROWS, 4))
    assert same_partition(find_copies(X[ORIGINAL], DOMAIN < 0, DOMAIN), ORIGINAL)


def test_empty_rows_tie_while_the_other_rows_are_copied():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(N_ROWS, 6))[ORIGINAL], rng.integers(2, size=N_ROWS)[ORIGINAL]
    X[100:140] = 0
    assert same_partition(find_copies(sparse.csr_array(X), y, DOMAIN), ORIGINAL)


@pytest.mark.parametrize("copies_in", [0, -1], ids=["source", "target"])
def test_copies_of_target_rows_stand_out_among_chance_ties(copies_in):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(2080, 10)), rng.integers(2, size=2080)
    domain, rows = (
        np.repeat([0, -1, copies_in], [2000, 80, 80]),
        np.r_[np.arange(2080), np.arange(2000, 2080)],
    )
    assert same_partition(find_copies(X, y, domain[:2080]), np.arange(2080))
    copies = find_copies(X[rows], y[rows], domain)
    # A row that also ties with one of another label counts as a tie.
    assert (copies[2000:2080] == copies[2080:]).sum() >= 76


@pytest.mark.parametrize(
    "encode",
    [
        lambda age: pd.DataFrame({"age": age}),
        lambda age: np.c_[(age - age.mean()) / age.std(), age**2, np.ones(len(age))],
        lambda age: [f"town {value}" for value in age],
        lambda age: pd.DataFrame({"born": pd.to_datetime(age, unit="D"), "sex": age % 2 == 0}),
        lambda age: sparse.csr_array(age[:, np.newaxis]),
    ],
)
@pytest.mark.parametrize("n_rows", [60, 300])
def test_one_coarse_column_ties_even_if_it_fixes_the_label(encode, n_rows):
    age = np.random.default_rng(0).integers(20, 70, n_rows)
    for y in (age > 45, np.sqrt(age)):
        assert same_partition(
            find_copies(encode(age), y, -(np.arange(n_rows) % 3 == 0).astype(int)), np.arange(n_rows)
        )


@pytest.mark.parametrize("name", ["one column", "texts", "dicts", "polars"])
def test_a_single_copy_is_found_in_one_fine_column(name):
    rows = np.r_[np.arange(N_ROWS - 1), 0]
    X = np.random.default_rng(0).normal(size=(N_ROWS, 2))[rows]
    assert same_partition(find_copies(CONTAINERS[name](X), rows % 2, DOMAIN), rows)
