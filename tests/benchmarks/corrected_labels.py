"""Figures of docs/accuracy.md on corrected labels: ``python -m tests.benchmarks.corrected_labels WHAT``.

accuracy      the test loss with random checks, over that of the task's best baseline
second_round  the same after two rounds of `next_checks`, and the intervals' coverage

The loss is the Brier score or the RMSE, on unseen groups. The baselines are a linear model and LightGBM on
the cheap labels, on the checks, on both pooled or balanced, or recalibrated.
"""

import argparse
import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge

import weightkit as wk
from tests.benchmarks import cheap_labels
from tests.benchmarks.audits import Case


def loss(case, outputs):
    squares = (outputs - case.as_outputs(case.test.truth)) ** 2
    return np.sqrt(squares.mean()) if case.is_regression else squares.sum(axis=1).mean()


def with_column(X, values):
    return sparse.hstack([X, values[:, None]], format="csr") if sparse.issparse(X) else np.c_[X, values]


def baseline_losses(case, n):
    """Yield each learner's loss on the cheap labels, the checks, both (pooled, balanced) and recalibrated."""
    rows, is_checked = case.rows, np.arange(len(case.items)) < n
    y = np.where(is_checked, rows.truth, rows.cheap)
    balanced = len(y) / 2 / np.where(is_checked, n, len(y) - n)
    small_trees = case.trees().set_params(n_estimators=30, num_leaves=4, min_child_samples=5)
    line = Ridge(1e-6) if case.is_regression else LogisticRegression()

    def scores(outputs):
        return outputs[:, None] if case.is_regression else np.log(outputs + 1e-3)

    for name, model, small, X, X_test in (
        ("linear", case.linear, case.linear, case.wide, case.wide_test),
        ("trees", case.trees(), small_trees, case.dense, case.dense_test),
    ):
        marked, marked_test = with_column(X, 1.0 * is_checked), with_column(X_test, np.ones(X_test.shape[0]))
        cheap = case.outputs(clone(model).fit(X, rows.cheap), X_test)
        outputs = {
            "cheap": cheap,
            "checks": case.outputs(clone(small).fit(X[:n], y[:n]), X_test),
            "pooled": case.outputs(clone(model).fit(marked, y), marked_test),
            "balanced": case.outputs(clone(model).fit(marked, y, sample_weight=balanced), marked_test),
            "recalibrated": case.outputs(line.fit(scores(case.held_out[name][:n]), y[:n]), scores(cheap)),
        }
        yield from ((f"{name} {way}", loss(case, each)) for way, each in outputs.items())


def automatic(case, is_checked, picked):
    rows = case.rows
    model = (wk.AutoTransferRegressor if case.is_regression else wk.AutoTransferClassifier)(random_state=0)
    side = {"first_label": rows.cheap, "annotator": rows.annotator, "picked": picked}
    return model.fit(
        rows.X,
        np.where(is_checked, rows.truth, rows.cheap),
        sample_domain=np.where(is_checked, "target", "source"),
        groups=rows.groups,
        side={name: values for name, values in side.items() if values is not None},
    )


def record(case, is_checked, picked=None):
    """Score an automatic fit, and the baselines with as many random checks."""
    model, test, n = automatic(case, is_checked, picked), case.test, is_checked.sum()
    found = {"kind": test.task, "task": f"{test.name}, {n}"}
    found["automatic"] = loss(case, case.outputs(model, test.X))
    found["coverage"] = np.nan
    if case.is_regression:
        low, high = model.predict_interval(test.X).T
        found["coverage"] = np.mean((low <= test.truth) & (test.truth <= high))
    found |= baseline_losses(case, n)
    print(found, flush=True)
    return found


def accuracy(case):
    return [record(case, np.arange(len(case.items)) < n) for n in cheap_labels.BUDGETS]


def second_round(case):
    return [record(case, *case.in_two_rounds())]


def main():
    commands = {each.__name__: each for each in (accuracy, second_round)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=commands)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--tables", nargs="+", default=cheap_labels.TABLES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    cases = (Case(name, seed) for seed, name in product(arguments.seeds, arguments.tables))
    records = [each for case in cases for each in commands[arguments.what](case)]
    losses = pd.DataFrame(records).groupby(["kind", "task"]).mean()
    tasks = pd.DataFrame({name: losses.pop(name) for name in ("automatic", "coverage")})
    tasks["automatic"] /= losses.min(axis=1)
    summary = (
        tasks["automatic"].groupby("kind").agg(mean=lambda each: np.exp(np.log(each).mean()), worst="max")
    )
    print(tasks.round(3).to_string(), summary.round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
