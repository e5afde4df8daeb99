"""Small tables whose true labels are known."""

import numpy as np
import pandas as pd


def people(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    columns = {
        "a": rng.normal(size=n_rows),
        "b": rng.normal(size=n_rows),
        "age": rng.integers(18, 80, n_rows),
    }
    return pd.DataFrame(columns | {"town": rng.choice(["Ayr", "Rye", "Ely"], n_rows)})


def true_labels(X, task, noise=0.3):
    score = (X["a"] + X["b"]).to_numpy() + noise * np.random.default_rng(1).normal(size=len(X))
    return score if task == "regression" else (score > 0).astype(int)


def corrupt(truth, rates):
    """Flip a class, or add a large error to a number, at each row's rate."""
    rng = np.random.default_rng(2)
    wrong = truth + rng.normal(0, 3, len(truth)) if truth.dtype.kind == "f" else 1 - truth
    return np.where(rng.random(len(truth)) < rates, wrong, truth)


def first(truth, n_checked):
    return pd.Series(truth).where(np.arange(len(truth)) < n_checked)


def error_of(labels, truth):
    labels = np.asarray(labels)
    return np.sqrt(np.mean((labels - truth) ** 2)) if truth.dtype.kind == "f" else np.mean(labels != truth)
