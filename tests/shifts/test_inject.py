import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression

from weightkit.studies.shifts.inject import SHIFTS, TABLES, draw_tasks

X = np.random.default_rng(0).normal(size=(1500, 4))
NUMBERS = X @ [1.0, -1.0, 0.5, 0.0] + 10
LABELS = {
    "regression": NUMBERS,
    "classification": np.array(["a", "b", "c"])[np.digitize(NUMBERS, [9.4, 10.6])],
}
each_kind = pytest.mark.parametrize("kind", LABELS)


def sources(kind):
    """Each shift's source rows, with their given and their true labels."""
    tasks = draw_tasks(X, LABELS[kind], kind, 0, groups=np.arange(len(X)))
    return {
        name: (task.X[:500], task.y[:500], LABELS[kind][task.groups[:500]], task.sample_domain[:500])
        for name, task in tasks.items()
    }


@each_kind
def test_every_shift_leaves_the_same_target_with_its_true_labels(kind):
    tasks = draw_tasks(X, LABELS[kind], kind, 0, groups=np.arange(len(X)))
    assert list(tasks) == list(SHIFTS)
    target = tasks["none"].groups[tasks["none"].is_target]
    for task in tasks.values():
        np.testing.assert_array_equal(task.groups[task.is_target], target)
        np.testing.assert_array_equal(task.y[task.is_target], LABELS[kind][target])
        assert (len(set(task.groups)), task.is_target.sum()) == (1000, 500)


@each_kind
def test_each_shift_changes_its_share_of_the_labels(kind):
    wrong = {name: np.mean(y != truth) for name, (_, y, truth, _) in sources(kind).items()}
    assert wrong["none"] == wrong["covariate"] == wrong["label"] == 0
    assert wrong["label noise"] == pytest.approx(0.5 if kind == "regression" else 1 / 3, abs=0.05)
    assert [wrong["wrong region"], wrong["one bad source"]] == pytest.approx([1 / 3, 1 / 3], abs=0.003)
    assert wrong["wrong source"] == 1
    assert wrong["concept"] > 0.2


@each_kind
def test_a_region_is_told_by_x_and_a_bad_source_by_its_domain(kind):
    found = sources(kind)
    rows, y, truth, _ = found["wrong region"]
    assert LinearRegression().fit(rows, y != truth).score(rows, y != truth) > 0.5
    rows, y, truth, domain = found["one bad source"]
    assert LinearRegression().fit(rows, y != truth).score(rows, y != truth) < 0.05
    assert sorted(pd.Series(y != truth).groupby(domain).mean()) == [0, 0, 1]


def test_covariate_shift_moves_x_and_label_shift_moves_the_classes():
    found = sources("classification")
    distance = {name: np.linalg.norm(rows.mean(axis=0)) for name, (rows, *_) in found.items()}
    assert distance["covariate"] > 0.6 > 0.2 > distance["none"]
    rarest = {name: pd.Series(y).value_counts(normalize=True).min() for name, (_, y, *_) in found.items()}
    assert rarest["label"] < 0.1 < 0.25 < rarest["none"]


def test_concept_shift_turns_the_trend_by_45_degrees():
    rows, y, truth, _ = sources("regression")["concept"]
    turned, true = (LinearRegression().fit(rows, labels).coef_ for labels in (y, truth))
    assert turned @ true / (true @ true) == pytest.approx(np.sqrt(0.5), abs=0.05)
    assert np.linalg.norm(turned) == pytest.approx(np.linalg.norm(true), rel=0.07)


def test_at_most_one_group_is_in_both_the_source_and_the_target():
    task = draw_tasks(X, NUMBERS, "regression", 0, groups=np.arange(len(X)) % 70)["covariate"]
    assert len(np.intersect1d(task.groups[task.is_target], task.groups[~task.is_target])) <= 1


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"town": ["Ayr", "Rye", None] * 30, "size": [1.0, np.nan] * 45}),
        sparse.random(90, 1000, density=0.05, format="csr", random_state=0),
        np.ones((90, 1)),
    ],
)
def test_any_table_gives_finite_numbers(table):
    for task in draw_tasks(table, NUMBERS[:90], "regression", 0).values():
        assert np.isfinite(np.c_[task.X, task.y]).all()
        assert task.X.shape[1] <= 50


@each_kind
def test_the_built_in_tables_leave_rows_to_test_on(kind):
    for load in TABLES[kind].values():
        task = draw_tasks(*load(0), kind, 0)["none"]
        assert task.is_target.sum() >= 80 + 60
        assert (len(set(task.y)) == 2) == (kind == "classification")
